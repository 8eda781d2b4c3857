//! What a worker can ask of the host, and the answers.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{StateRequest, TestRequest};
use crate::{Message, Tone};

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Request {
    /// While building: gives the module's path in the package, or `null` where the package that imports it asks for
    /// an empty module in its place.
    Resolve {
        specifier: String,
        importer: String,
        kind: ImportKind,
    },
    /// While building: gives a module's bytes as a blob. The worker compiles each before it asks for the next, so
    /// that the host knows which file ended it.
    Source {
        path: String,
    },
    /// Gives a blob.
    ReadFile {
        path: String,
    },
    /// Takes a blob.
    WriteFile {
        path: String,
    },
    /// Gives a list of paths.
    ListFiles {
        glob: String,
    },
    RemoveFile {
        path: String,
    },
    /// Gives a blob.
    Asset {
        path: String,
    },
    /// Gives a string, or `null`.
    Env {
        name: String,
    },
    /// Gives the stand-in, a string.
    Secret {
        name: String,
    },
    /// Takes the body as a blob, if there is one. Gives a [`Fetched`], and the body as a blob.
    Fetch(Fetch),
    /// Takes stdin as a blob, if there is any. Gives a [`Ran`], and stdout and stderr as blobs.
    Run(Run),
    /// Gives a [`ToolReply`].
    CallTool {
        name: String,
        input: Value,
    },
    /// Gives a [`Reply`](crate::Reply).
    Complete {
        system: String,
        messages: Vec<Message>,
    },
    /// Gives the SDK's list of messages.
    Messages {},
    /// Gives the `messages` of the hook's event, which has `null` for them: most handlers never look.
    EventMessages {},
    /// Gives a string, or `null`.
    Ask {
        question: String,
        choices: Vec<String>,
    },
    Notify {
        text: String,
        tone: Option<Tone>,
    },
    State(StateRequest),
    Test(TestRequest),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum ImportKind {
    Import,
    Require,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Fetch {
    pub method: String,
    pub url: String,
    pub headers: Vec<(String, String)>,
    /// `follow`, `manual` or `error`.
    pub redirect: String,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Fetched {
    pub status: u16,
    pub status_text: String,
    pub url: String,
    pub redirected: bool,
    pub headers: Vec<(String, String)>,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Run {
    pub argv: Vec<String>,
    pub cwd: Option<String>,
    pub timeout_ms: Option<u64>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Ran {
    pub code: i32,
    pub truncated: bool,
}

/// The SDK's `ToolResult`. Each blob is an image, whose type stands in `images`.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ToolReply {
    pub text: String,
    pub is_error: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub value: Option<Value>,
    pub images: Vec<String>,
}
