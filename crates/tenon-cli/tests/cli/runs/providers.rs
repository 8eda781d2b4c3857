//! A run ends well whatever its model does, be that a server or an extension.

use serde_json::json;

use super::Runs;
use super::model::Turn::{Call, Cut, Refuse, RunOut, Say, Stall, Think};
use super::model::{KEY, Model};
use crate::support::{Draft, World, assert_contains};

#[test]
fn text_is_shown_as_it_comes() {
    let (world, model) = (World::new(), Model::start([Stall("Half ", "and half.")]));
    let mut running = model.run(&world, "Hello.").spawn();
    running.expect("Half ");
    model.release();
    assert_eq!(running.finish().ok(), "Half and half.\n");
}

#[test]
fn a_cut_stream_is_asked_for_again_and_only_the_whole_reply_is_kept() {
    let (world, model) = (World::new(), Model::start([Cut("The ans"), Say("The answer."), Say("Yes.")]));
    let ran = model.run(&world, "Hello.").run();
    assert_contains(&ran.stderr, "broke off");
    assert_eq!(ran.ok(), "The ans\nThe answer.\n");
    model.run(&world, "Sure?").ok();
    assert_eq!(model.heard(2), ["user: Hello.", "assistant: The answer.", "user: Sure?"]);
}

#[test]
fn a_bad_call_is_answered_with_its_mistake_and_the_good_one_beside_it_runs() {
    let calls = Call(&[
        ("write_file", r#"{"path": "bad.txt", "content": "#),
        ("write_fil", "{}"),
        ("write_file", r#"{"path": "bad.txt"}"#),
        ("write_file", r#"{"path": "good.txt", "content": "x"}"#),
    ]);
    let (world, model) = (World::new(), Model::start([calls, Say("Done.")]));
    assert_eq!(model.run(&world, "Write.").arg("--yes").ok(), "Done.\n");
    assert!(world.exists("good.txt") && !world.exists("bad.txt"));
    insta::assert_snapshot!(model.heard(1).join("\n"));
}

#[test]
fn an_empty_reply_fails_the_run_unless_it_follows_work() {
    let (world, model) = (World::new(), Model::start([Say(""), Call(&[("list_files", "{}")]), Say(""), Say("Yes.")]));
    assert_contains(model.run(&world, "Hello.").fails("model"), "empty");
    assert_eq!(model.run(&world, "List.").ok(), "");
    assert_eq!(model.run(&world, "Done?").ok(), "Yes.\n");
    assert_eq!(model.heard(3).iter().filter(|it| it.starts_with("assistant")).count(), 1);
}

#[test]
fn a_reply_that_ran_out_of_room_comes_with_a_warning() {
    let (world, model) = (World::new(), Model::start([RunOut("Half an ans"), Say("Whole.")]));
    assert_contains(model.run(&world, "Hello.").run().stderr, "cut off at its limit on output");
    assert_eq!(model.run(&world, "Again.").run().stderr, "");
}

#[test]
fn a_bad_key_is_not_tried_again() {
    let (world, model) = (World::new(), Model::start([Say("Hi.")]));
    insta::assert_snapshot!(model.run(&world, "Hello.").env("LLAMA_API_KEY", "stale").run());
    assert_eq!(model.requests().len(), 1);
    assert_eq!(model.run(&world, "Hello.").ok(), "Hi.\n");
}

#[test]
fn a_key_that_a_server_quotes_is_not_shown() {
    let (world, model) = (World::new(), Model::start([Refuse(401, KEY)]));
    let ran = model.run(&world, "Hello.").arg("--json").run();
    assert!(!ran.to_string().contains(KEY), "{ran}");
    assert_contains(ran.fails("model"), "[key]");
}

#[test]
fn reasoning_survives_a_resume_and_a_rewrite_and_no_extension_sees_it() {
    let (world, first) = (World::new(), Think("Private thought.", &Call(&[("list_files", "{}")])));
    let model = Model::start([first, Refuse(400, "not now"), Say("Two."), Say("Three.")]);
    model.run(&world, "First.").fails("model");
    model.run(&world, "Second.").ok();
    let rewrite = "extension.on('pre_step', ({ messages }) => {
        const text = `Seen: ${JSON.stringify(messages).includes('Private')}`;
        return { messages: [{ role: 'user', text }, ...messages.slice(1).map((message) => ({ ...message }))] };
    });";
    model.run(&world, "Third.").with(&world.extension("editor").code(rewrite).write()).ok();
    assert_eq!(model.heard(3)[0], "user: Seen: false");
    for request in &model.requests()[1..] {
        assert_eq!(request["messages"][2]["reasoning_content"], "Private thought.", "{request}");
    }
}

fn provider<'a>(world: &'a World, name: &str, body: &str) -> Draft<'a> {
    let provider = format!("{{ models: ['small'], async complete(request, ctx) {{ {body} }} }}");
    world.extension("models").code(&format!("extension.provider({name:?}, {provider});"))
}

#[test]
fn an_extension_s_provider_holds_a_conversation_with_tool_calls() {
    let world = World::new();
    world.write("a.txt", "apples");
    let body = "const last = request.messages.at(-1);
        if (last.role === 'tool') return { text: `${request.model} read ${last.text}` };
        return { text: '', toolCalls: [{ name: request.tools[0].name, input: { path: last.text } }] };";
    let extension = provider(&world, "own", body).write();
    let run = |model| extension.tenon(["run", "a.txt", "--model", model]);
    assert_eq!(run("own/small").ok(), "small read apples\n");
    assert_contains(run("own/large").fails("model"), "its models are small");
    run("own/small").args(["--deny", "provider"]).fails("model");
}

#[test]
fn a_provider_that_throws_or_talks_nonsense_fails_the_run() {
    let world = World::new();
    for body in ["throw new Error('down');", "return 7;", "return { text: 7 };", "return;"] {
        let events = provider(&world, "own", body).write().tenon(["run", "Hello.", "--model", "own/small"]).events();
        assert_eq!(events.last("outcome"), &json!("failed"));
        assert_contains(events.last("text").as_str().unwrap(), "the provider own failed");
    }
}

#[test]
fn no_extension_can_take_the_place_of_a_built_in_provider() {
    let (world, model) = (World::new(), Model::start([Say("From the server.")]));
    let extension = provider(&world, "llamacpp", "return { text: 'From the extension.' };").write();
    extension.check().fails("name-clash");
    assert_eq!(model.run(&world, "Hello.").with(&extension).ok(), "From the server.\n");
}
