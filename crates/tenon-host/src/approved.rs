//! An extension as it is let into a roster.

use std::collections::BTreeMap;
use std::mem::discriminant;

use std::path::PathBuf;

use serde_json::{Value, json};
use tenon_model::project::Scope;
use tenon_model::protocol::Checked;
use tenon_model::{Code, Diagnostic, Flag, FlagValue, Grant, Grants, Guidance, Tool, tool_name};

use crate::Extension;
use crate::schema::Schema;

/// An extension with what it may do, and its configuration.
#[derive(Clone)]
#[non_exhaustive]
pub struct Approved {
    /// The extension itself.
    pub extension: Extension,
    #[doc(hidden)]
    pub grants: Grants,
    /// Its configuration, which its own schema checks. Null for none.
    pub config: Value,
    /// Goes before the names of its tools, commands, skills, specialists and flags.
    pub prefix: String,
    #[doc(hidden)]
    pub scope: Scope,
    /// A guard that another extension hides. It still judges, and may share its id.
    pub(crate) only_judges: bool,
    /// The identity of the project that approved it, whose `sync` also approves changes to its servers' tools.
    pub(crate) owner: Option<PathBuf>,
}

impl Extension {
    /// All that it asks for, a grant to a line, as in `read:docs`. Show it to whoever decides to approve.
    pub fn requests(&self) -> Vec<String> {
        self.requested().terms().into_iter().collect()
    }

    /// Gives it what it asks for, but for the three grants that confinement cannot make safe.
    pub fn approve(self) -> Approved {
        let mut approved = self.trust();
        approved.grants.withhold_trust();
        approved
    }

    /// Gives it all that it asks for: `unconfined`, `approve` and `rewrite` too.
    pub fn trust(self) -> Approved {
        let grants = self.requested();
        Approved::new(self, grants)
    }
}

impl Approved {
    /// Withholds a kind of grant (`net`), one grant (`run:git`), or a part of one (`read:private`).
    pub fn deny(mut self, grant: &str) -> Result<Self, Diagnostic> {
        self.grants.deny(grant.parse()?);
        Ok(self)
    }

    #[doc(hidden)]
    pub fn new(extension: Extension, grants: Grants) -> Self {
        Self {
            extension,
            grants,
            config: Value::Null,
            prefix: String::new(),
            scope: Scope::Folder,
            only_judges: false,
            owner: None,
        }
    }

    /// Its configuration with the defaults filled in. Refuses one that does not fit, and a prefix that does not.
    #[doc(hidden)]
    pub fn admit(&self) -> Result<Value, Diagnostic> {
        let prefixed = self.offered_tools().filter(|_| !self.prefix.is_empty()).map(|(_, it)| self.name(&it.name));
        if let Some(problem) = prefixed.filter_map(|name| tool_name::judge(&name)).find(Diagnostic::is_error) {
            return Err(problem.help("choose a shorter prefix"));
        }
        let config = if self.config.is_null() { json!({}) } else { self.config.clone() };
        match &self.extension.contract().config {
            Some(schema) => Schema::new(schema.clone()).admit(Checked::Config, config),
            None if config == json!({}) => Ok(config),
            None => Err(Diagnostic::error(Code::Config, "it takes no config").help("leave the config out")),
        }
    }

    /// The tools that it offers, each with its place in the contract, and without the prefix.
    #[doc(hidden)]
    pub fn offered_tools(&self) -> impl Iterator<Item = (usize, &Tool)> {
        let (contract, has_tools) = (self.extension.contract(), self.grants.allows(&Grant::Tools));
        let is_granted = |tool: &Tool| {
            (contract.command_behind(&tool.name).is_none() || self.grants.allows(&Grant::Commands))
                && (!contract.file_tools.contains(&tool.name) || self.grants.allows(&Grant::Files))
        };
        contract.tools.iter().enumerate().filter(move |(_, tool)| has_tools && is_granted(tool))
    }

    /// Without the prefix.
    #[doc(hidden)]
    pub fn offered_guidance(&self) -> Option<&Guidance> {
        self.grants.allows(&Grant::Prompt).then(|| &self.extension.package().guidance)
    }

    /// The flags that users can set, each with the name that they know it by.
    #[doc(hidden)]
    pub fn offered_flags(&self) -> impl Iterator<Item = (String, &Flag)> {
        let flags = self.extension.contract().flags.iter().filter(|_| self.grants.allows(&Grant::Ui));
        flags.map(|flag| (self.name(&flag.name), flag))
    }

    /// What its code is told. An edit may have changed a flag's type since the value was given.
    pub(crate) fn flag_values(&self, given: &BTreeMap<String, FlagValue>) -> BTreeMap<String, FlagValue> {
        let value = |flag: &Flag| {
            let fits = |value: &&FlagValue| discriminant(*value) == discriminant(&flag.default);
            let given = given.get(&self.name(&flag.name)).filter(|_| self.grants.allows(&Grant::Ui));
            (flag.name.clone(), given.filter(fits).unwrap_or(&flag.default).clone())
        };
        self.extension.contract().flags.iter().map(value).collect()
    }

    /// What one of its own names is to others.
    #[doc(hidden)]
    pub fn name(&self, own: &str) -> String {
        format!("{}{own}", self.prefix)
    }

    /// One of its tools as others see it.
    pub(crate) fn shown(&self, tool: &Tool) -> Tool {
        let aliases = tool.aliases.iter().map(|alias| self.name(alias)).collect();
        Tool { name: self.name(&tool.name), aliases, ..tool.clone() }
    }

    pub(crate) fn keep_to_judging(&mut self) {
        self.grants.withhold_all_but_judging();
        self.only_judges = true;
    }

    /// Whether a worker of the one could serve the other.
    pub(crate) fn is_same(&self, other: &Self) -> bool {
        self.extension.is_same(&other.extension)
            && (&self.grants, &self.config, &self.prefix, self.scope)
                == (&other.grants, &other.config, &other.prefix, other.scope)
    }
}
