//! What a tool call gives back.

use serde_json::Value;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct ToolResult {
    /// What a model reads: the text that the tool returned, or else its value as JSON.
    pub text: String,
    /// The result, unless it is text. If the text had to be cut, only a declared output is kept here.
    pub value: Option<Value>,
    pub images: Vec<Image>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Image {
    pub mime_type: String,
    pub data: Vec<u8>,
}
