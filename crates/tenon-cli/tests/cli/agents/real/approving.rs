//! A trusted guard's `allow` answers the question that the agent would put to its user, and no other.

use serde_json::json;
use tenon_model::dialect::Dialect;

use super::agent::{Agent, CODEX_EXEC};
use super::backend::Backend;
use super::model::Step::*;
use super::with;
use crate::support::eventually;

#[test]
#[ignore = "needs the real agent"]
fn in_codex() {
    with(Dialect::Codex, |agent| {
        add_lenient_guard(agent);
        let escalated = |command: &str| {
            let input =
                json!({ "cmd": command, "sandbox_permissions": "require_escalated", "justification": "Why not." });
            Call("exec_command", input)
        };
        agent.model.follow([escalated("touch approved"), escalated("touch other"), Say("Done.")]);
        let ran = agent.with(CODEX_EXEC).args(["-c", "approval_policy=on-request", "Work."]).run();
        assert_eq!((agent.world.exists("approved"), agent.world.exists("other")), (true, false), "{ran}");
    });
}

#[test]
#[ignore = "needs the real agent"]
fn in_opencode() {
    with(Dialect::Opencode, |agent| {
        add_lenient_guard(agent);
        agent.model.follow([Shell("touch approved"), Shell("touch other")]);
        let server = Backend::start(agent.with(Backend::WORDS).env("OPENCODE_PERMISSION", r#"{"bash": "ask"}"#));
        server.post_to_session("prompt_async", json!({ "parts": [{ "type": "text", "text": "Work." }] }));
        eventually("the model has made both calls", || agent.model.steps_left() == 0);
        eventually("the user is asked", || server.questions().to_string().contains("touch other"));
        assert_eq!((agent.world.exists("approved"), agent.world.exists("other")), (true, false));
    });
}

fn add_lenient_guard(agent: &Agent) {
    let rule = "[[rules]]\nmatch = { command = \"touch approved\" }\nallow = true";
    let guard = agent.world.extension("lenient").capabilities("approve = true").manifest(rule).write();
    agent.world.tenon(["add", &guard.folder, "--yes", "--trust"]).ok();
}
