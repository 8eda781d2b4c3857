//! The JSON that more than one route gives. It is a promise to clients, so it has types apart from the host's own.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tenon_host::AttentionItem;
use tenon_model::{Outcome, Role, Tone};
use tenon_store::Millis;
use utoipa::{IntoParams, ToSchema};

use crate::serve::desk::Question;
use crate::serve::wire::Problem;

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Path)]
pub(super) struct InSession {
    /// Any text of up to 1 KiB. A session exists once something has been done in it.
    #[param(min_length = 1)]
    pub(super) session: String,
}

/// The data of a server-sent event, whose name is its `type`. A client should skip a type that it does not know.
#[derive(Serialize, ToSchema)]
#[serde(tag = "type", rename_all = "camelCase")]
pub(in crate::serve) enum Event {
    /// Stored, and has an id.
    Started { run: Run },
    /// Stored, and has an id.
    Message { message: Message },
    /// Stored, and has an id.
    Settled { run: Run },
    /// Sent at the start, and whenever it has changed. It has either a projection or an error.
    Projection { extension: String, projection: Option<Projection>, error: Option<Problem> },
    /// Sent at the start, and whenever it has changed.
    Attention { items: Vec<Attention> },
    /// Sent at the start, and whenever it has changed.
    Questions { items: Vec<Question> },
    /// The next piece of a reply, ahead of its message. Only the node that has the run sends it.
    Text { text: String },
    /// The pieces so far are void. Only the node that has the run sends it.
    Retrying,
    /// An extension tells the user something. Only the node that it runs on sends it.
    Notice {
        extension: String,
        text: String,
        #[schema(value_type = Option<String>)]
        tone: Option<Tone>,
    },
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub(in crate::serve) struct Run {
    id: String,
    session: String,
    request_id: String,
    status: Status,
    /// Once it has settled: completed, failed, cancelled, interrupted or unknown.
    #[schema(value_type = Option<String>)]
    outcome: Option<Outcome>,
    /// Once it has settled: the answer, or why there is none.
    text: Option<String>,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "lowercase")]
enum Status {
    Queued,
    Active,
    Settled,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub(in crate::serve) struct Message {
    /// user, assistant or tool.
    pub(super) role: &'static str,
    text: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tool_calls: Vec<ToolCall>,
    /// The call that a tool's message answers.
    #[serde(skip_serializing_if = "Option::is_none")]
    call_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    is_error: Option<bool>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schema(value_type = Vec<Image>)]
    images: Vec<tenon_model::Image>,
}

#[derive(Serialize, ToSchema)]
struct ToolCall {
    id: String,
    name: String,
    input: Value,
}

#[derive(ToSchema)]
#[schema(rename_all = "camelCase")]
#[expect(dead_code, reason = "it only describes how the host's image is written")]
pub(super) struct Image {
    mime_type: String,
    /// In Base64.
    data: String,
}

#[derive(Serialize, ToSchema)]
pub(in crate::serve) struct Projection {
    value: Value,
    /// The SDK's `Presentation`: chips, rows, timeline and waiting, each only if there are any.
    #[schema(value_type = Object)]
    presentation: Value,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub(in crate::serve) struct Attention {
    extension: String,
    session: String,
    id: String,
    summary: String,
    kind: Option<String>,
    /// Milliseconds since 1970. From then on it is gone, with no event to say so.
    expires_at: Option<Millis>,
}

impl Run {
    /// `has_started` matters only for one that has not settled.
    pub(super) fn new(run: tenon_store::Run, has_started: bool) -> Self {
        let tenon_store::Run { id, session, request_id, ending, .. } = run;
        let (outcome, text) = ending.map(|ending| (ending.outcome, ending.text)).unzip();
        let status = if outcome.is_some() { Status::Settled } else { Status::open(has_started) };
        Self { id, session, request_id, status, outcome, text }
    }
}

impl Status {
    fn open(has_started: bool) -> Self {
        if has_started { Self::Active } else { Self::Queued }
    }
}

impl From<tenon_store::OpenRun> for Run {
    fn from(tenon_store::OpenRun { id, session, request_id, active }: tenon_store::OpenRun) -> Self {
        Self { id, session, request_id, status: Status::open(active), outcome: None, text: None }
    }
}

/// It leaves out what only the provider needs, such as signed reasoning.
impl From<tenon_model::Message> for Message {
    fn from(tenon_model::Message { role, text, images }: tenon_model::Message) -> Self {
        let message = Self { role: "user", text, tool_calls: Vec::new(), call_id: None, is_error: None, images };
        match role {
            Role::User => message,
            Role::Assistant { tool_calls, .. } => {
                let calls =
                    tool_calls.into_iter().map(|call| ToolCall { id: call.id, name: call.name, input: call.input });
                Self { role: "assistant", tool_calls: calls.collect(), ..message }
            }
            Role::Tool { call_id, is_error } => {
                Self { role: "tool", call_id: Some(call_id), is_error: Some(is_error), ..message }
            }
        }
    }
}

impl From<tenon_model::Projection> for Projection {
    fn from(projection: tenon_model::Projection) -> Self {
        Self { value: projection.value, presentation: json!(projection.presentation) }
    }
}

impl From<AttentionItem> for Attention {
    fn from(AttentionItem { extension, session, id, summary, kind, expires_at, .. }: AttentionItem) -> Self {
        Self { extension: extension.to_string(), session, id, summary, kind, expires_at }
    }
}
