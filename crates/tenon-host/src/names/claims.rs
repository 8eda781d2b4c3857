//! The spaces of names in a roster. A clash is refused.

use std::collections::HashMap;
use std::path::PathBuf;

use tenon_model::project::Scope;
use tenon_model::{Code, Diagnostic, ExtensionId, Grant, HookName};

use crate::Approved;

/// Who has which name.
#[derive(Default)]
pub struct Claims {
    ids: HashMap<ExtensionId, PathBuf>,
    names: HashMap<(&'static str, String), ExtensionId>,
}

const PROVIDER: &str = "a provider";
const SHORTCUT: &str = "a shortcut";

impl Claims {
    /// Gives an extension all of its names, or else none of them and each clash.
    pub fn take(&mut self, approved: &Approved) -> Vec<Diagnostic> {
        if approved.only_judges {
            return Vec::new();
        }
        let (id, folder) = (approved.extension.id(), approved.extension.package().folder.path());
        if let Some(other) = self.ids.get(id) {
            let message = format!("{} and {} are both {id}", other.display(), folder.display());
            return vec![Diagnostic::error(Code::NameClash, message).help("load only one of them")];
        }
        let wanted = claims(approved);
        let clash = |claim @ (what, name): &(&'static str, String)| {
            let other = self.names.get(claim)?;
            let named = if name.is_empty() { String::new() } else { format!(" named {name:?}") };
            let help = match approved.scope {
                Scope::Folder => "load only one of them".to_owned(),
                _ if *what == SHORTCUT => format!("keep one of them, or deny `ui` to {id}"),
                _ if name.is_empty() || *what == PROVIDER => format!("keep one of them, or deny that to {id}"),
                _ => Self::prefix_help(id),
            };
            Some(Diagnostic::error(Code::NameClash, format!("{other} and {id} both have {what}{named}")).help(help))
        };
        let clashes: Vec<Diagnostic> = wanted.iter().filter_map(clash).collect();
        if clashes.is_empty() {
            self.ids.insert(id.clone(), folder.to_owned());
            self.names.extend(wanted.into_iter().map(|claim| (claim, id.clone())));
        }
        clashes
    }

    /// Names a prefix that would mend a clash.
    pub fn prefix_help(id: &ExtensionId) -> String {
        let prefix = format!("{}_", tenon_model::tool_name::rewrites(id.name()).0);
        format!("give {id} a prefix: add it with --prefix {prefix}, or write prefix = \"{prefix}\" in tenon.toml")
    }
}

/// What only one extension can have, each with its name if it has one.
fn claims(approved: &Approved) -> Vec<(&'static str, String)> {
    let (holds, contract) = (|grant| approved.grants.allows(&grant), approved.extension.contract());
    let mut own: Vec<_> =
        approved.offered_tools().flat_map(|(_, it)| it.spellings()).map(|it| ("a tool", it)).collect();
    own.extend(contract.commands.iter().filter(|_| holds(Grant::Commands)).map(|it| ("a command", it.name.as_str())));
    if let Some(guidance) = approved.offered_guidance() {
        own.extend(guidance.skills.iter().map(|it| ("a skill", it.name.as_str())));
        own.extend(guidance.specialists.iter().map(|it| ("a specialist", it.name.as_str())));
        own.extend(guidance.templates.iter().map(|it| ("a command", it.name.as_str())));
    }
    // `tenon command` names the extension, so two that are only loaded can keep their commands apart.
    own.retain(|(what, name)| {
        *what != "a command" || approved.scope != Scope::Folder || contract.command(name).is_none()
    });
    let mut claims: Vec<_> = own.into_iter().map(|(what, name)| (what, approved.name(name))).collect();
    claims.extend(contract.providers.iter().filter(|_| holds(Grant::Provider)).map(|it| (PROVIDER, it.name.clone())));
    claims.extend(contract.shortcuts.iter().filter(|_| holds(Grant::Ui)).map(|it| (SHORTCUT, it.name())));
    claims.extend(approved.offered_flags().map(|(name, _)| ("a flag", name)));
    claims.extend(holds(Grant::Files).then_some(("tools that stand in for the file tools", String::new())));
    claims.extend(holds(Grant::Hook(HookName::Compaction)).then_some(("the compaction hook", String::new())));
    claims
}
