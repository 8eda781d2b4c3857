//! What `connect` puts into an agent's settings. None of it names a path or an extension, so it can be committed, and
//! stays the same as extensions come and go: Codex wants a changed hook trusted anew.

use serde_json::{Value, json};
use tenon_model::dialect::{Dialect, Moment};

use super::Connection;
use crate::hook::TIME_OUT;

/// Tenon has deadlines of its own for a tool, and stops the clock while a person is asked.
const TOOL_SECONDS: u64 = 3600;
/// Codex warns of a longer wait for a hook that runs while it is leaving.
const CODEX_LEAVING_SECONDS: u64 = 3;

const CLIENT: &str = include_str!("../../shims/client.ts");

impl Connection {
    /// The key that MCP servers are listed under, and Tenon's entry.
    pub(super) fn server(&self) -> (&'static str, Value) {
        let (agent, milliseconds) = (self.dialect.as_str(), TOOL_SECONDS * 1000);
        let mut entry = json!({ "command": "tenon", "args": ["mcp", "--agent", agent] });
        match self.dialect {
            Dialect::Claude => {}
            Dialect::Gemini => entry["timeout"] = milliseconds.into(),
            Dialect::Pi => (entry["exposure"], entry["timeout"]) = ("direct".into(), TOOL_SECONDS.into()),
            Dialect::Codex => {
                // Its hooks get the whole environment and its servers do not, yet both must find one home.
                entry["env_vars"] = json!(["TENON_HOME", "XDG_DATA_HOME", "XDG_CACHE_HOME"]);
                entry["tool_timeout_sec"] = TOOL_SECONDS.into();
                return ("mcp_servers", entry);
            }
            Dialect::Opencode => {
                let command = ["tenon", "mcp", "--agent", agent];
                return ("mcp", json!({ "type": "local", "command": command, "timeout": milliseconds }));
            }
        }
        ("mcpServers", entry)
    }

    /// For each event, by its name, the hook that the agent is to run.
    pub(super) fn handlers(&self) -> Vec<(&'static str, Value)> {
        self.dialect.moments().iter().map(|(name, moment)| (*name, self.handler(*moment))).collect()
    }

    pub(super) fn hook_command(&self) -> String {
        format!("tenon hook {}", self.dialect)
    }

    /// The one file that opencode or pi loads.
    pub(super) fn shim(&self) -> Option<String> {
        let own = match self.dialect {
            Dialect::Opencode => include_str!("../../shims/opencode.ts"),
            Dialect::Pi => include_str!("../../shims/pi.ts"),
            _ => return None,
        };
        let (imports, rest) = own.split_once("\"./client.ts\";\n")?;
        // opencode would take each export for a plugin.
        let (imports, client) = (&imports[..imports.rfind("import ")?], CLIENT.replace("\nexport ", "\n"));
        Some(format!(
            "// {}\n{imports}{client}{rest}",
            self.mark(&self.hooks(), "It passes the agent's events to `tenon hook`")
        ))
    }

    fn handler(&self, moment: Moment) -> Value {
        let is_codex = self.dialect == Dialect::Codex;
        let mut command = self.hook_command() + if is_codex && self.is_user_scope { " --user" } else { "" };
        // Exit code 2 with a reason is the one failure that every agent takes as a refusal.
        if moment.is_gate() {
            command += " || { echo 'tenon hook gave no answer. Run: tenon doctor' >&2; exit 2; }";
        }
        let timeout = match (self.dialect, moment) {
            (Dialect::Gemini, _) => TIME_OUT.as_secs() * 1000,
            (Dialect::Codex, Moment::Interrupt | Moment::SessionEnd) => CODEX_LEAVING_SECONDS,
            _ => TIME_OUT.as_secs(),
        };
        let mut handler = json!({ "type": "command", "command": command, "timeout": timeout });
        if self.dialect == Dialect::Gemini {
            handler["name"] = "tenon".into();
        } else if matches!(moment, Moment::Prompt | Moment::BeforeTool) {
            handler["onFailure"] = "block".into();
        }
        // Codex would otherwise put long prompt sections in a file, and show the model their ends.
        if is_codex && matches!(moment, Moment::SessionStart | Moment::Prompt | Moment::AfterTool) {
            handler["additionalContextLimit"] = 0.into();
        }
        handler
    }
}
