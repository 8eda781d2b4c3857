//! What the server is told by whoever starts it.

use std::sync::Arc;

use rmcp::model::RequestMetaObject;
use serde_json::Value;
use tenon_model::{Diagnostic, ExtensionId};
use tokio_util::sync::CancellationToken;

/// Finds the conversation that a call belongs to, from the tool's name, its input and the call's `_meta.sessionId`.
pub type SessionOf = Arc<dyn Fn(&str, &Value, Option<&str>) -> Option<String> + Send + Sync>;

pub struct McpOptions {
    /// The session of whatever `session_of` does not place.
    pub session: String,
    /// With one, a list of tools belongs to no one session. It then has every tool, and `when` is asked at the call.
    pub session_of: Option<SessionOf>,
    /// Whether templates and skills are among the prompts. A connected agent has them as files, and Gemini CLI takes a
    /// name from both if it comes twice.
    pub lists_guidance: bool,
    /// Answers every approval question but a guard's.
    pub yes: bool,
    /// Is told of each line that makes no sense.
    pub report: fn(&Diagnostic),
    /// Is told of each `ctx.notify`, since many clients show none.
    pub log: fn(&ExtensionId, &str),
    /// Cancels the calls under way, and ends the server.
    pub stop: CancellationToken,
}

impl McpOptions {
    pub(super) fn session_for(&self, name: &str, input: &Value, meta: &RequestMetaObject) -> String {
        let named = meta.get("sessionId").and_then(Value::as_str);
        let found = self.session_of.as_ref().and_then(|find| find(name, input, named));
        found.unwrap_or_else(|| self.session.clone())
    }
}
