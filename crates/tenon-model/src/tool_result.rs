//! What a tool call gives back.

use serde::{Deserialize, Serialize};
use serde_json::Value;

/// What a tool gave.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ToolResult {
    /// What a model reads: the text that the tool returned, or else its value as JSON.
    pub text: String,
    /// The result, unless it is text. If the text had to be cut, only a declared output is kept here.
    pub value: Option<Value>,
    /// The pictures in it.
    pub images: Vec<Image>,
}

/// A picture in a result or a message.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Image {
    /// Such as `image/png`.
    pub mime_type: String,
    /// In JSON it is Base64.
    #[serde(with = "as_base64")]
    pub data: Vec<u8>,
}

mod as_base64 {
    use base64::Engine;
    use base64::engine::general_purpose::STANDARD;
    use serde::{Deserialize, Deserializer, Serializer};

    pub(super) fn serialize<S: Serializer>(bytes: &[u8], serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&STANDARD.encode(bytes))
    }

    pub(super) fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<u8>, D::Error> {
        STANDARD.decode(String::deserialize(deserializer)?).map_err(serde::de::Error::custom)
    }
}
