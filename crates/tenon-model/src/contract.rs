//! The contract: all that an extension offers, as data.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::Location;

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
    pub defined_at: Option<Location>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Effect {
    Read,
    #[default]
    Write,
}
