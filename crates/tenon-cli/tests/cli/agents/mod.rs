//! Other agents: `tenon hook`, `tenon connect` and `tenon disconnect`.

mod claude;
mod connecting;
mod failing;
mod following;
mod globs;
mod manual;
mod real;
mod sessions;
mod sparing;

use std::path::Path;

use serde_json::{Value, json};

use crate::support::{Tenon, World, repository};

/// What the extension `fixtures/probe` has written down.
#[derive(Debug)]
struct Heard {
    session: String,
    what: String,
}

impl Heard {
    fn in_world(world: &World) -> Vec<Self> {
        let rows: Vec<Value> = serde_json::from_str(&world.tenon(["command", "test.probe", "heard"]).ok()).unwrap();
        let text = |value: &Value| value.as_str().unwrap().to_owned();
        rows.iter().map(|row| Self { session: text(&row["session"]), what: text(&row["what"]) }).collect()
    }
}

/// Adds extensions of `fixtures` to the project.
fn install<const N: usize>(world: &World, names: [&str; N]) {
    for name in names {
        let folder = repository().join("crates/tenon-cli/tests/cli/agents/fixtures").join(name);
        world.tenon(["add", "--yes"]).args((name == "guard").then_some("--trust")).arg(folder).ok();
    }
}

fn path_with_tenon() -> String {
    format!("{}:/usr/bin:/bin", Path::new(env!("CARGO_BIN_EXE_tenon")).parent().unwrap().display())
}

/// An event of the session `s1`, unless its fields name another.
fn event(world: &World, name: &str, fields: Value) -> String {
    let mut event = json!({ "session_id": "s1", "cwd": world.workspace, "hook_event_name": name });
    event.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    event.to_string()
}

fn hook(world: &World, agent: &str, name: &str, fields: Value) -> Tenon {
    world.tenon(["hook", agent]).stdin(event(world, name, fields))
}

/// The answer of a hook that succeeds, and `null` if it prints nothing.
#[track_caller]
fn answer(hook: Tenon) -> Value {
    let printed = hook.ok();
    if printed.is_empty() { Value::Null } else { serde_json::from_str(&printed).unwrap() }
}

fn bash(command: &str) -> Value {
    json!({ "tool_name": "Bash", "tool_input": { "command": command }, "tool_use_id": "toolu_1" })
}

/// Why Claude Code or Codex is told to deny a call.
#[track_caller]
fn denial(answer: &Value) -> &str {
    assert_eq!(answer["hookSpecificOutput"]["permissionDecision"], "deny", "{answer}");
    answer["hookSpecificOutput"]["permissionDecisionReason"].as_str().unwrap()
}
