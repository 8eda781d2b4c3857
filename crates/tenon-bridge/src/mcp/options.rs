//! What the server is told by whoever starts it.

use std::sync::Arc;

use rmcp::model::RequestMetaObject;
use serde_json::Value;
use tenon_model::Diagnostic;

/// Finds the conversation that a call belongs to, from the tool's name, its input and the call's `_meta.sessionId`.
pub type SessionOf = Arc<dyn Fn(&str, &Value, Option<&str>) -> Option<String> + Send + Sync>;

pub struct McpOptions {
    /// The session of whatever `session_of` does not place.
    pub session: String,
    pub session_of: Option<SessionOf>,
    /// Is told of each line that makes no sense.
    pub report: fn(&Diagnostic),
}

impl McpOptions {
    pub(super) fn session_for(&self, name: &str, input: &Value, meta: &RequestMetaObject) -> String {
        let named = meta.get("sessionId").and_then(Value::as_str);
        let found = self.session_of.as_ref().and_then(|find| find(name, input, named));
        found.unwrap_or_else(|| self.session.clone())
    }
}
