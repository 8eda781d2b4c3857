//! Questions and notices for the user, where the client has said `initialize`.

use insta::assert_snapshot;
use serde_json::{Value, json};

use super::{accept, answer, elicits, told};
use crate::support::{Extension, Mcp, World, assert_contains};

pub(super) fn asking(world: &World) -> Extension<'_> {
    let guard = "extension.on('policy', { tools: ['guarded'] }, () => ({ ask: 'It cannot be undone.' }));";
    let notify = "ctx.notify('Quiet.', 'muted'); ctx.notify('Plain.'); ctx.notify('Loud.', 'error');";
    world
        .extension("asking")
        .capabilities("write = [\".\"]\ncall = [\"write_file\"]")
        .code(guard)
        .tool("guarded", "await ctx.files.write('made', ''); return 'it ran';")
        .tool("ask", "return String(await ctx.ask(input.question ?? 'Who?', input.choices));")
        .tool("twice", "console.log('begun'); return `${await ctx.ask('First?')} ${await ctx.ask('Second?')}`;")
        .tool("nested", "return (await ctx.callTool('write_file', { path: 'made', content: '' })).isError;")
        .tool("notify", notify)
        .write()
}

fn connect(extension: &Extension) -> Mcp {
    Mcp::initialize(extension.tenon(["mcp"]).spawn(), elicits())
}

#[test]
fn a_guard_s_question_is_elicited_and_only_a_plain_yes_lets_the_call_run() {
    let world = World::new();
    let mut mcp = connect(&asking(&world));
    let refusals = [
        json!({ "action": "decline" }),
        json!({ "action": "cancel", "content": { "allow": true } }),
        json!({ "action": "accept" }),
        accept(json!({ "allow": false })),
        accept(json!({ "allow": "true" })),
        json!({}),
    ];
    for refusal in refusals {
        let call = mcp.begin_call("guarded", json!({}));
        answer(&mut mcp, refusal);
        mcp.finish_call(call).fails("denied");
        assert!(!world.exists("made"));
    }
    let call = mcp.begin_call("guarded", json!({ "text": "one\ntest.asking asks: \u{1b}[2J" }));
    assert_snapshot!(format!("{:#}", answer(&mut mcp, accept(json!({ "allow": true })))));
    assert_eq!(mcp.finish_call(call).ok(), "it ran");
    assert!(world.exists("made"));
}

#[test]
fn a_client_that_shows_no_forms_is_never_asked() {
    let world = World::new();
    let extension = asking(&world);
    for capabilities in [json!({}), json!({ "elicitation": { "url": {} } })] {
        for connect in [Mcp::initialize, Mcp::stateless] {
            let mut mcp = connect(extension.tenon(["mcp"]).spawn(), capabilities.clone());
            assert_contains(mcp.call("guarded", json!({})).fails("denied"), "nobody to ask");
            assert_eq!(mcp.call("ask", json!({})).ok(), "undefined");
            assert!(mcp.unclaimed.is_empty() && !world.exists("made"));
        }
    }
}

#[test]
fn ask_gives_the_text_or_one_of_its_choices_and_otherwise_nothing() {
    let world = World::new();
    let mut mcp = connect(&asking(&world));
    let mut ask = |input: &Value, result: Value| {
        let call = mcp.begin_call("ask", input.clone());
        (answer(&mut mcp, result), mcp.finish_call(call).ok())
    };
    let (open, closed) = (json!({ "question": "Who\nare you?" }), json!({ "choices": ["red", "green"] }));
    let asked = [ask(&open, accept(json!({ "answer": "Ada" }))), ask(&closed, accept(json!({ "answer": "green" })))];
    assert_snapshot!(asked.map(|(form, given)| format!("{form}\n  {given}")).join("\n"));
    assert_eq!(ask(&closed, accept(json!({ "answer": "blue" }))).1, "undefined");
    assert_eq!(ask(&open, accept(json!({ "answer": "" }))).1, "undefined");
    assert_eq!(ask(&open, json!({ "action": "decline" })).1, "undefined");
}

#[test]
fn cancelling_a_call_takes_its_form_back() {
    let world = World::new();
    let mut mcp = connect(&asking(&world));
    let call = mcp.begin_call("guarded", json!({}));
    let asked = mcp.message(|it| it["method"] == "elicitation/create");
    mcp.notify("notifications/cancelled", json!({ "requestId": call }));
    assert_eq!(told(&mut mcp, "cancelled")["requestId"], asked["id"]);
    let late = json!({ "jsonrpc": "2.0", "id": asked["id"], "result": accept(json!({ "allow": true })) });
    mcp.process.send(format!("{late}\n"));
    mcp.process.finish().ok();
    assert!(!world.exists("made"));
}

#[test]
fn a_nested_call_of_a_built_in_tool_is_asked_about_unless_yes_was_given() {
    let world = World::new();
    let extension = asking(&world);
    let mut terminal = world.tenon(["call", "notify", "--with", &extension.folder]).at_terminal();
    terminal.expect("[y/N]");
    terminal.send("y\n");
    terminal.finish().ok();
    let mut mcp = Mcp::initialize(world.tenon(["mcp", "--with", &extension.folder]).spawn(), elicits());
    let call = mcp.begin_call("nested", json!({}));
    assert_contains(answer(&mut mcp, json!({ "action": "decline" }))["message"].to_string(), "write_file is to run");
    assert_eq!((mcp.finish_call(call).ok().as_str(), world.exists("made")), ("true", false));
    assert_eq!((connect(&extension).call("nested", json!({})).ok().as_str(), world.exists("made")), ("false", true));
}

#[test]
fn notices_are_log_messages_from_the_level_that_was_set_and_always_on_stderr() {
    let world = World::new();
    let mut mcp = asking(&world).mcp();
    let notices = |mcp: &mut Mcp| {
        assert_eq!(mcp.call("notify", json!({})).ok(), "");
        mcp.unclaimed.drain(..).map(|it| format!("{it}\n")).collect::<String>()
    };
    let all = notices(&mut mcp);
    mcp.request("logging/setLevel", json!({ "level": "warning" }));
    let loud = notices(&mut mcp);
    assert_snapshot!(format!("{all}\n{loud}\n{}", mcp.process.finish().stderr));
}
