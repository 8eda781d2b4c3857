//! The contract: all that an extension offers, as data.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{Acts, Code, Diagnostic, Grant, Grants, Location, Problems, tool_name};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Contract {
    pub tools: Vec<Tool>,
    /// The JSON Schema of the extension's configuration.
    pub config: Option<Value>,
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

impl Contract {
    /// All that the extension asks for: its manifest's capabilities, and the grants that follow from what it defines.
    pub fn requested(&self, capabilities: &Grants) -> Grants {
        let mut grants = capabilities.clone();
        if !self.tools.is_empty() {
            grants.request(Grant::Tools);
        }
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
        problems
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
        json!({ "tools": tools.collect::<Value>(), "hooks": [], "config": self.config, "capabilities": capabilities })
    }
}

impl Tool {
    /// Its name, and then its aliases.
    pub fn spellings(&self) -> impl Iterator<Item = &str> {
        std::iter::once(&self.name).chain(&self.aliases).map(String::as_str)
    }
}
