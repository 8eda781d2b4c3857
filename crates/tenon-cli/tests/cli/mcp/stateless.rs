//! The 2026-07-28 generation, in which a question is a result and its answer comes with the same request again.

use insta::assert_snapshot;
use serde_json::{Value, json};

use super::asking::asking;
use super::{accept, elicits, error, served, still_serves};
use crate::support::{Called, Extension, Mcp, World, assert_contains};

fn connect(extension: &Extension) -> Mcp {
    Mcp::stateless(extension.tenon(["mcp"]).spawn(), elicits())
}

#[track_caller]
fn begin(mcp: &mut Mcp, tool: &str) -> Value {
    let result = mcp.call(tool, json!({})).0;
    assert_eq!(result["resultType"], "input_required", "{result}");
    result
}

/// The parameters of the call that `asked` answered, with the user's answer.
fn again(tool: &str, asked: &Value, answer: Value) -> Value {
    json!({ "name": tool, "requestState": asked["requestState"], "inputResponses": { "question": answer } })
}

fn send(mcp: &mut Mcp, params: Value) -> Value {
    mcp.request("tools/call", params)["result"].take()
}

#[test]
fn a_client_can_discover_the_server_or_begin_with_any_request() {
    let world = World::new();
    let served = served(&world);
    let mut mcp = connect(&served);
    let discovered = format!("{:#}", mcp.request("server/discover", json!({}))["result"]);
    assert_snapshot!(discovered.replace(env!("CARGO_PKG_VERSION"), "[VERSION]"));
    assert_eq!(mcp.tool_names()[0], "add");
    still_serves(&mut connect(&served));
}

#[test]
fn a_call_goes_on_from_its_question_and_is_not_begun_again() {
    let world = World::new();
    let mut mcp = connect(&asking(&world));
    let first = begin(&mut mcp, "twice");
    assert_snapshot!(format!("{first:#}").replace(first["requestState"].as_str().unwrap(), "[STATE]"));
    let second = send(&mut mcp, again("twice", &first, accept(json!({ "answer": "one" }))));
    assert_contains(second["inputRequests"].to_string(), "Second?");
    assert_eq!(Called(send(&mut mcp, again("twice", &second, accept(json!({ "answer": "two" }))))).ok(), "one two");
    assert_eq!(mcp.process.finish().stderr, "[test.asking] begun\n");
}

#[test]
fn a_yes_counts_once_and_only_for_the_call_that_was_shown() {
    let world = World::new();
    let mut mcp = connect(&asking(&world));
    let (asked, yes) = (begin(&mut mcp, "guarded"), accept(json!({ "allow": true })));
    let right = again("guarded", &asked, yes.clone());
    for (field, value) in [("name", json!("ask")), ("arguments", json!({ "a": 1 })), ("requestState", json!("0"))] {
        let mut wrong = right.clone();
        wrong[field] = value;
        assert_contains(error(&mcp.request("tools/call", wrong)), "no call waits");
    }
    let unasked = json!({ "name": "guarded", "inputResponses": { "question": yes } });
    assert_eq!(send(&mut mcp, unasked)["resultType"], "input_required");
    assert!(!world.exists("made"));
    assert_eq!(Called(send(&mut mcp, right.clone())).ok(), "it ran");
    assert_snapshot!(mcp.request("tools/call", right)["error"]);
}

#[test]
fn a_no_denies_and_an_answer_that_cannot_be_read_brings_the_question_back() {
    let world = World::new();
    let mut mcp = connect(&asking(&world));
    let first = begin(&mut mcp, "guarded");
    let second = send(&mut mcp, again("guarded", &first, json!(7)));
    assert_eq!(second["inputRequests"], first["inputRequests"]);
    Called(send(&mut mcp, again("guarded", &second, json!({ "action": "decline" })))).fails("denied");
    assert!(!world.exists("made"));
}

#[test]
fn questions_that_nobody_comes_back_for_give_way_to_newer_ones() {
    let world = World::new();
    let mut mcp = connect(&asking(&world));
    let answer = accept(json!({ "answer": "Ada", "allow": true }));
    // The first holds a worker for each question, and the second none.
    for (tool, kept, text) in [("ask", 7, "Ada"), ("guarded", 64, "it ran")] {
        let asked: Vec<Value> = (0..kept + 3).map(|_| begin(&mut mcp, tool)).collect();
        assert_contains(error(&mcp.request("tools/call", again(tool, &asked[2], answer.clone()))), "no call waits");
        assert_eq!(Called(send(&mut mcp, again(tool, &asked[3], answer.clone()))).ok(), text);
    }
}

#[test]
fn questions_about_nested_calls_cannot_hold_every_worker_either() {
    let world = World::new();
    let guard = "extension.on('policy', { tools: ['inner'] }, () => ({ ask: 'Sure?' }));";
    let draft = world.extension("nesting").capabilities("call = [\"inner\"]").code(guard).tool("inner", "");
    let mut mcp = connect(&draft.tool("outer", "return (await ctx.callTool('inner', {})).isError;").write());
    let asked: Vec<Value> = (0..10).map(|_| begin(&mut mcp, "outer")).collect();
    assert_eq!(Called(send(&mut mcp, again("outer", &asked[9], accept(json!({ "allow": true }))))).ok(), "false");
}

#[test]
fn the_rest_of_a_call_goes_on_while_its_question_is_open() {
    let world = World::new();
    let body = "const answer = ctx.ask('Now?'); await ctx.run(['sh', '-c', 'until [ -e go ]; do sleep 0.05; done']);
        console.log('went on'); return answer;";
    let busy = world.extension("busy").capabilities("run = [\"sh\"]\nread = [\".\"]").tool("busy", body).write();
    let mut mcp = connect(&busy);
    let asked = begin(&mut mcp, "busy");
    world.write("go", "");
    mcp.process.expect_stderr("went on");
    assert_eq!(Called(send(&mut mcp, again("busy", &asked, accept(json!({ "answer": "now" }))))).ok(), "now");
}

#[test]
fn only_a_request_that_names_a_log_level_gets_notices() {
    let world = World::new();
    let mut mcp = connect(&asking(&world));
    mcp.call("notify", json!({})).ok();
    assert!(mcp.unclaimed.is_empty());
    send(&mut mcp, json!({ "name": "notify", "_meta": { "io.modelcontextprotocol/logLevel": "info" } }));
    assert_eq!(mcp.unclaimed.iter().map(|it| &it["params"]["data"]).collect::<Vec<_>>(), ["Plain.", "Loud."]);
}
