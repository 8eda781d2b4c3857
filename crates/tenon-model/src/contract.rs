//! The contract: all that an extension offers, as data.

use std::collections::{BTreeMap, HashSet};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{Acts, Code, Diagnostic, Grant, Grants, Location, Problems, tool_name};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Contract {
    pub tools: Vec<Tool>,
    /// The JSON Schema of the extension's configuration.
    pub config: Option<Value>,
    pub commands: Vec<Command>,
    pub state: Option<StateShape>,
    /// The JSON Schema of the projection's value.
    pub projection: Option<Value>,
    /// Whether it has a handler for that hook.
    pub start: bool,
    pub timer: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Tool {
    pub name: String,
    pub description: String,
    /// A JSON Schema, with an object at its root.
    pub input: Value,
    pub output: Option<Value>,
    pub effect: Effect,
    /// Other spellings that are accepted from a model, and never advertised.
    pub aliases: Vec<String>,
    pub timeout_ms: Option<u64>,
    /// How guards see its calls.
    #[serde(default)]
    pub acts: Option<Acts>,
    pub defined_at: Option<Location>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Effect {
    Read,
    #[default]
    Write,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Command {
    pub name: String,
    pub description: String,
    pub input: Value,
    pub output: Option<Value>,
    pub scope: CommandScope,
    /// Whether it is one transaction from start to end.
    pub transacts: bool,
    /// The tool, among the contract's, that it is also offered as.
    pub tool: Option<String>,
    pub defined_at: Option<Location>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum CommandScope {
    Session,
    Space,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StateShape {
    pub version: u32,
    pub scope: StateScope,
    pub collections: BTreeMap<String, CollectionShape>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum StateScope {
    Space,
    User,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CollectionShape {
    /// A JSON Schema.
    pub row: Value,
    pub indexed: bool,
}

impl Contract {
    pub fn command(&self, name: &str) -> Option<&Command> {
        self.commands.iter().find(|command| command.name == name)
    }

    /// The command that a tool stands for, if it stands for one.
    pub fn command_behind(&self, tool: &str) -> Option<&Command> {
        self.commands.iter().find(|command| command.tool.as_deref() == Some(tool))
    }

    /// All that the extension asks for: its manifest's capabilities, and the grants that follow from what it defines.
    pub fn requested(&self, capabilities: &Grants) -> Grants {
        let mut grants = capabilities.clone();
        let scope = self.state.as_ref().map(|state| state.scope);
        let implied = [
            (!self.tools.is_empty(), Grant::Tools),
            (!self.commands.is_empty(), Grant::Commands),
            (scope == Some(StateScope::Space), Grant::State),
            (scope == Some(StateScope::User), Grant::UserState),
            (self.projection.is_some(), Grant::Projection),
            (self.timer, Grant::Timers),
            (self.start, Grant::Start),
        ];
        implied.into_iter().filter(|(is_defined, _)| *is_defined).for_each(|(_, grant)| grants.request(grant));
        grants
    }

    /// Applies the name gate, and finds names that are used twice.
    pub fn name_problems(&self) -> Problems {
        let mut problems = Problems::default();
        let mut taken = HashSet::new();
        for tool in &self.tools {
            let clashes = tool.spellings().filter(|name| !taken.insert(*name)).map(|name| {
                Diagnostic::error(Code::NameClash, format!("{name:?} is already the name or an alias of a tool"))
                    .help("give each tool names of its own")
            });
            problems.extend(tool_name::judge(&tool.name).into_iter().chain(clashes).map(|it| it.at(&tool.defined_at)));
        }
        let mut taken = HashSet::new();
        for Command { name, defined_at, .. } in &self.commands {
            problems.extend(word_problem("command", name, &mut taken).map(|problem| problem.at(defined_at)));
        }
        problems
    }

    /// State of scope "user" belongs to no one project, and so has none of a project's sessions to reach.
    pub fn scope_problems(&self, capabilities: &Grants) -> Vec<Diagnostic> {
        let is_users = self.state.as_ref().is_some_and(|state| state.scope == StateScope::User);
        let of_sessions = self.requested(capabilities);
        let lacking = of_sessions.held().filter(|grant| is_users && matches!(grant, Grant::Send | Grant::Attention));
        let problems = lacking.map(|grant| {
            Diagnostic::error(Code::StateSchema, format!("state of scope \"user\" goes without `{grant}`"))
                .help("give the state the scope \"space\", or do without that")
        });
        problems.collect()
    }

    /// The form that programs read, in `check --json` and in tests.
    pub fn describe(&self, grants: &Grants) -> Value {
        let tools = self.tools.iter().map(|tool| {
            json!({
                "name": tool.name,
                "description": tool.description,
                "input": tool.input,
                "output": tool.output,
                "effect": tool.effect,
                "aliases": tool.aliases,
            })
        });
        let mut capabilities: Vec<String> = grants.held().map(Grant::to_string).collect();
        capabilities.sort();
        let commands = self.commands.iter().map(|Command { name, description, input, output, scope, tool, .. }| {
            json!({ "name": name, "description": description, "input": input, "output": output, "scope": scope, "tool": tool })
        });
        let hooks =
            [(self.start, "start"), (self.timer, "timer")].into_iter().filter_map(|(has, name)| has.then_some(name));
        json!({
            "tools": tools.collect::<Value>(),
            "commands": commands.collect::<Value>(),
            "hooks": hooks.collect::<Value>(),
            "config": self.config,
            "state": self.state,
            "projection": self.projection,
            "capabilities": capabilities,
        })
    }
}

impl Tool {
    /// Its name, and then its aliases.
    pub fn spellings(&self) -> impl Iterator<Item = &str> {
        std::iter::once(&self.name).chain(&self.aliases).map(String::as_str)
    }
}

/// Judges a name that people type, as in `/NAME`.
fn word_problem<'a>(kind: &str, name: &'a str, taken: &mut HashSet<&'a str>) -> Option<Diagnostic> {
    let is_word = name.len() <= 64
        && name.starts_with(|c: char| c.is_ascii_alphanumeric())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "_-.:".contains(c));
    if !is_word {
        let problem = Diagnostic::error(Code::Name, format!("{name:?} cannot name a {kind}"));
        return Some(problem.help("use up to 64 letters, digits, _, -, . and :"));
    }
    let clash = Diagnostic::error(Code::NameClash, format!("{name:?} already names a {kind}"));
    (!taken.insert(name)).then(|| clash.help("give each a name of its own"))
}
