//! What happens in a run, as it happens.

use serde::Serialize;
use serde_json::Value;
use tenon_model::protocol::Progress;
use tenon_model::{Diagnostic, ToolCall};

use crate::Settled;

/// Where `specialist` is set, the event is that specialist's and no part of the session's conversation.
#[derive(Debug, Serialize)]
#[serde(tag = "type", rename_all = "snake_case", rename_all_fields = "camelCase")]
#[non_exhaustive]
pub enum Event<'a> {
    /// A run starts that was queued, as by an extension.
    #[serde(skip)]
    Queued {
        prompt: &'a str,
    },
    ModelRequest {
        step: u64,
        model: &'a str,
        system: &'a str,
        tools: Vec<&'a str>,
        #[serde(skip_serializing_if = "Option::is_none")]
        specialist: Option<&'a str>,
    },
    /// The next piece of the reply's text.
    #[serde(skip)]
    Text(&'a str),
    /// The request failed and is made again, so the text so far is void.
    #[serde(skip)]
    Retrying(&'a Diagnostic),
    /// A whole reply, as hooks have left it.
    Message {
        role: &'static str,
        text: &'a str,
        tool_calls: &'a [ToolCall],
        #[serde(skip_serializing_if = "Option::is_none")]
        specialist: Option<&'a str>,
    },
    ToolCall {
        id: &'a str,
        name: &'a str,
        input: &'a Value,
        #[serde(skip_serializing_if = "Option::is_none")]
        specialist: Option<&'a str>,
    },
    /// How far the call under way has come.
    #[serde(skip)]
    Progress(&'a Progress),
    ToolResult {
        id: &'a str,
        name: &'a str,
        text: &'a str,
        is_error: bool,
        #[serde(skip_serializing_if = "Option::is_none")]
        specialist: Option<&'a str>,
    },
    /// A summary has taken the place of this many messages.
    Compaction {
        messages: usize,
        summary: &'a str,
    },
    Settled(&'a Settled),
}
