//! The hooks around a request: `budget`, `pre_step`, `response`, `solver`, `step_complete` and `compaction`.

use serde_json::{Value, json};

use super::{FAULTS, Story, assert_names_the_way_round, call, hooked, run, spy, write_file};
use crate::support::{World, assert_contains};

fn look() -> Value {
    call("list_files", json!({}))
}

#[test]
fn a_budget_counts_finished_steps_and_limits_only_fall() {
    let world = World::new();
    hooked(&world, "a", "budget", "if (event.steps === 0) return { limits: { steps: 2 } };").write();
    hooked(&world, "b", "budget", "console.log(event.steps, event.limits.steps); return { limits: { steps: 9 } };")
        .write();
    let script = json!([look(), look(), "Done."]);
    let story = Story::of(run(&world, &["a", "b"], script.clone()));
    assert_contains(story.stop(), "its limit of 2 steps");
    assert_eq!(story.log("b"), ["0 2", "1 2", "2 2"]);
    assert_eq!(Story::of(run(&world, &["b"], script.clone())).answer(), "Done.");
    assert_contains(Story::of(run(&world, &["b"], script).arg("--max-steps=1")).stop(), "its limit of 1 step");
}

#[test]
fn a_stop_wins_and_tokens_can_be_limited() {
    let world = World::new();
    hooked(&world, "generous", "budget", "return { limits: { steps: 9 } };").write();
    hooked(&world, "stopper", "budget", "if (event.steps === 1) return { stop: 'Enough.' };").write();
    hooked(&world, "thrifty", "budget", "return { limits: { tokens: 2 } };").write();
    for (roster, why) in [
        (["generous", "stopper"], "Enough."),
        (["stopper", "generous"], "Enough."),
        (["thrifty", "generous"], "its limit of 2 tokens"),
    ] {
        let story = Story::of(run(&world, &roster, json!([look(), "Done."])));
        assert_contains(story.stop(), why);
        assert_eq!(story.systems().len(), 1);
    }
}

#[test]
fn a_broken_budget_stops_the_run() {
    let world = World::new();
    let nonsense = [("return { limits: { step: 3 } };", "step"), ("return { limits: { steps: -1 } };", "-1")];
    for (fault, why) in FAULTS.into_iter().chain(nonsense) {
        hooked(&world, "broken", "budget", fault).write();
        let story = Story::of(run(&world, &["broken"], json!(["Done."])));
        story.assert_reported("budget", why);
        assert_names_the_way_round(story.stop());
        assert!(story.systems().is_empty());
    }
}

#[test]
fn pre_step_hooks_are_chained_for_one_request_and_only_narrow_the_tools() {
    let world = World::new();
    for (name, tools) in [("a", "['list_files', 'read_file']"), ("b", "['list_files', 'write_file']")] {
        let messages = format!("event.messages.map((it) => ({{ ...it, text: it.text + ' {name}' }}))");
        let body = format!("if (event.step === 1) return {{ messages: {messages}, tools: {tools} }};");
        hooked(&world, name, "pre_step", &body).write();
    }
    let complete = "complete: ({ messages, tools }) => ({
        text: `${messages[0].text} | ${tools.length === 1 ? tools[0].name : 'all'}`,
        toolCalls: messages.length === 1 ? [{ name: 'write_file', input: { path: 'made', content: '' } }] : [],
    })";
    world.extension("mirror").code(&format!("extension.provider('mirror', {{ models: ['m'], {complete} }});")).write();
    let tenon = world.tenon(["run", "Go.", "--yes", "--model", "mirror/m"]);
    let story = Story::of(super::with(tenon, &["a", "b", "mirror"]));
    assert_eq!(story.texts("message", "text"), ["Go. a b | list_files", "Go. | all"]);
    assert_contains(story.results()[0], "error[unknown-tool]");
    assert!(!world.exists("made"));
}

#[test]
fn the_first_reply_from_pre_step_skips_the_model() {
    let world = World::new();
    for name in ["a", "b"] {
        hooked(&world, name, "pre_step", &format!("console.log('asked'); return {{ reply: {{ text: '{name}' }} }};"))
            .write();
    }
    let ran = run(&world, &["a", "b"], json!([])).run();
    assert_eq!(ran.stderr, "[test.a] asked\n");
    assert_eq!(ran.ok(), "a\n");
}

#[test]
fn a_broken_pre_step_or_response_hook_is_skipped() {
    let world = World::new();
    let nonsense = [("return { reply: 'Hello.' };", "its verdict"), ("return { reply: { txt: 'x' } };", "its verdict")];
    for hook in ["pre_step", "response"] {
        hooked(&world, "sound", hook, "return { reply: { text: 'Sound.' } };").write();
        for (fault, why) in FAULTS.into_iter().chain(nonsense) {
            hooked(&world, "broken", hook, fault).write();
            let story = Story::of(run(&world, &["broken", "sound"], json!(["Done."])));
            story.assert_reported(hook, why);
            assert_eq!(story.answer(), "Sound.");
        }
    }
}

#[test]
fn messages_that_part_a_call_from_its_result_are_refused() {
    for (kept, why) in [("0, 1", "has no result after it"), ("0, 2", "has no call before it"), ("", "no messages")] {
        let story = keeping(kept);
        story.assert_reported("pre_step", why);
        assert_eq!(story.log("spy")[1], json!(["Go.", "", "note"]).to_string());
    }
    let story = keeping("0");
    assert_eq!(story.ran.stderr, "[test.spy] [\"Go.\"]\n".repeat(2));
}

/// A run whose second request is cut down to the messages at these places.
fn keeping(places: &str) -> Story {
    let world = World::new();
    spy(&world);
    world.write("note", "note");
    let body = format!("if (event.step === 2) return {{ messages: [{places}].map((at) => event.messages[at]) }};");
    hooked(&world, "broken", "pre_step", &body).write();
    Story::of(run(&world, &["broken", "spy"], json!([call("read_file", json!({ "path": "note" })), "Done."])))
}

#[test]
fn response_hooks_are_chained_and_only_their_reply_is_shown_and_kept() {
    let world = World::new();
    spy(&world);
    hooked(&world, "a", "response", "return { reply: { ...event, text: event.text.replace('raw', 'A') } };").write();
    hooked(&world, "b", "response", "return { reply: { text: `${event.text} B ${event.step}` } };").write();
    assert_eq!(run(&world, &["a", "b"], json!(["raw"])).ok(), "A B 1\n");
    let later = Story::of(run(&world, &["spy"], json!(["Done."])));
    assert_eq!(later.log("spy"), [json!(["Go.", "A B 1", "Go."]).to_string()]);

    run(&world, &["b"], json!([write_file("made")])).ok();
    assert!(!world.exists("made"), "a reply without the call takes it back");
    run(&world, &["a"], json!([write_file("made"), "Done."])).ok();
    assert!(world.exists("made"));
}

#[test]
fn feedback_outranks_acceptance_for_three_rounds() {
    let world = World::new();
    spy(&world);
    hooked(&world, "content", "solver", "return { accept: true };").write();
    hooked(&world, "a", "solver", "return { feedback: `A ${event.text} ${event.attempt}` };").write();
    hooked(&world, "b", "solver", "if (event.attempt === 1) return { feedback: 'B' };").write();
    let script = json!(["one", "two", "three", "four", "five"]);
    let story = Story::of(run(&world, &["a", "content", "b", "spy"], script.clone()));
    assert_eq!(story.answer(), "four");
    let heard = json!(["Go.", "one", "A one 1\n\nB", "two", "A two 2", "three", "A three 3"]);
    assert_eq!(story.log("spy")[3], heard.to_string());
    assert_eq!(Story::of(run(&world, &["content", "b"], script.clone())).answer(), "two");
    assert_eq!(Story::of(run(&world, &["content"], script)).answer(), "one");
}

#[test]
fn a_broken_solver_is_skipped() {
    let world = World::new();
    hooked(&world, "sound", "solver", "if (event.attempt === 1) return { feedback: 'Again.' };").write();
    let nonsense = [("return { accept: false };", "its verdict"), ("return { feedback: '' };", "its verdict")];
    for (fault, why) in FAULTS.into_iter().chain(nonsense) {
        hooked(&world, "broken", "solver", fault).write();
        let story = Story::of(run(&world, &["broken", "sound"], json!(["one", "two", "three"])));
        story.assert_reported("solver", why);
        assert_eq!(story.answer(), "two");
    }
}

#[test]
fn every_extension_hears_of_each_step_and_what_it_gives_is_ignored() {
    let world = World::new();
    let body = "console.log(event.step, event.usage.outputTokens > 0, typeof event.durationMs); return globalThis;";
    for name in ["a", "b"] {
        hooked(&world, name, "step_complete", body).write();
    }
    let story = Story::of(run(&world, &["a", "b"], json!([look(), "Done."])));
    assert_eq!([story.log("a"), story.log("b")], [["1 true number", "2 true number"]; 2]);
    assert!(!story.ran.stderr.contains("warning"), "{}", story.ran);
}

/// The second run of a session that the first has nearly filled. Also gives the texts that its model was sent.
fn compacting(body: &str, script: Value) -> (Story, Vec<String>) {
    let world = World::new();
    spy(&world);
    hooked(&world, "broken", "compaction", body).write();
    run(&world, &[], json!(["word ".repeat(800)])).ok();
    let story = Story::of(run(&world, &["broken", "spy"], script).env("TENON_CONTEXT_TOKENS", "1200"));
    assert_eq!(story.answer(), "Done.");
    let sent = serde_json::from_str(story.log("spy")[0]).unwrap();
    (story, sent)
}

#[test]
fn the_holder_of_compaction_summarises_or_leaves_that_to_the_host() {
    let (_, sent) = compacting("return { summary: `${event.messages.length} messages` };", json!(["Done."]));
    assert_eq!(sent, ["A summary of the conversation so far:\n\n2 messages", "Go."]);
    let (_, sent) = compacting("", json!(["The model's.", "Done."]));
    assert_eq!(sent, ["A summary of the conversation so far:\n\nThe model's.", "Go."]);
}

#[test]
fn a_cancelled_or_broken_compaction_leaves_the_context_as_it_was() {
    let whole = ["Go.", &"word ".repeat(800), "Go."];
    assert_eq!(compacting("return { cancel: 'Not now.' };", json!(["Done."])).1, whole);
    for (fault, why) in FAULTS.into_iter().chain([("return { summary: ' ' };", "its verdict")]) {
        let (story, sent) = compacting(fault, json!(["Done."]));
        story.assert_reported("compaction", why);
        assert_eq!(sent, whole);
    }
}

#[test]
fn only_one_extension_can_hold_compaction() {
    let world = World::new();
    for name in ["a", "b"] {
        hooked(&world, name, "compaction", "").write();
    }
    let both = || run(&world, &["a", "b"], json!(["Done."]));
    assert_contains(both().fails("name-clash"), "test.a and test.b both have the compaction hook");
    assert_eq!(both().args(["--deny", "hook:compaction"]).ok(), "Done.\n");
}
