//! `tool_handle` and `tool_result`.

use insta::assert_snapshot;
use serde_json::{Value, json};

use super::{
    FAULTS, Story, assert_denied, assert_names_the_way_round, call, echoing, hooked, matching, run, with, write_file,
};
use crate::support::{World, assert_contains};

/// Tools that give "hunter2" in each way that a tool can.
fn leaky(world: &World) {
    world
        .extension("leaky")
        .tool("text", "return 'it is hunter2';")
        .tool("fail", "refuse('rejected', 'not with hunter2');")
        .tool("picture", "return content('hunter2', { mimeType: 'image/png', data: new Uint8Array([0, 128, 255]) });")
        .tool_with("record", "output: s.object({ word: s.string() })", "return { word: 'hunter2' };")
        .write();
}

fn echo_of(tool: &str) -> Value {
    echoing(call(tool, json!({})))
}

#[test]
fn the_first_result_from_tool_handle_wins_and_else_the_tool_runs() {
    let world = World::new();
    hooked(&world, "silent", "tool_handle", "").write();
    for name in ["a", "b"] {
        hooked(&world, name, "tool_handle", &format!("console.log('asked'); return {{ result: '{name}' }};")).write();
    }
    hooked(&world, "reviewer", "tool_result", "return { context: 'Reviewed.' };").write();
    let story = Story::of(run(&world, &["reviewer", "silent", "a", "b"], echoing(write_file("made"))));
    assert_eq!((story.answer(), story.log("b")), ("a\n\nReviewed.", vec![]));
    assert!(!world.exists("made"));
    run(&world, &["silent"], echoing(write_file("made"))).ok();
    assert!(world.exists("made"));
}

#[test]
fn a_denied_call_reaches_neither_hook() {
    let world = World::new();
    hooked(&world, "guard", "policy", "return { deny: 'No.' };").write();
    hooked(&world, "eager", "tool_handle", "return { result: 'Handled.' };")
        .code("extension.on('tool_result', () => ({ text: 'Fine.' }));")
        .write();
    assert_denied(&run(&world, &["eager", "guard"], echoing(write_file("made"))).ok(), "No.");
    assert_eq!(run(&world, &["eager"], echoing(write_file("made"))).ok(), "Fine.\n");
}

#[test]
fn a_broken_tool_handle_fails_that_call() {
    let world = World::new();
    for (fault, why) in FAULTS {
        hooked(&world, "broken", "tool_handle", fault).write();
        let result = run(&world, &["broken"], echoing(write_file("made"))).ok();
        assert_contains(&result, "error[hook-failed]: the tool_handle hook of test.broken failed");
        assert_contains(&result, why);
    }
    assert!(!world.exists("made"));
}

#[test]
fn a_result_in_a_tool_s_place_has_to_fit_its_output() {
    let world = World::new();
    leaky(&world);
    hooked(&world, "cache", "tool_handle", "return { result: { word: event.input.word } };").write();
    let record = |word: Value| {
        with(world.tenon(["call", "record", "--yes"]), &["leaky", "cache"]).input(json!({ "word": word }))
    };
    assert_eq!(record(json!("kept")).json()["value"], json!({ "word": "kept" }));
    record(json!(7)).fails("invalid-output");
}

#[test]
fn tool_result_hooks_are_chained_and_see_failures_too() {
    let world = World::new();
    leaky(&world);
    hooked(&world, "a", "tool_result", "return { text: event.result.text.replace('hunter2', 'A') };").write();
    hooked(&world, "b", "tool_result", "return { text: `${event.result.text} B ${event.result.isError}` };").write();
    hooked(&world, "c", "tool_result", "return { context: `About ${event.call.name}.` };").write();
    let script = json!([call("text", json!({})), call("fail", json!({})), "Done."]);
    let story = Story::of(run(&world, &["leaky", "a", "c", "b"], script));
    assert_eq!(
        story.results(),
        ["it is A B false\n\nAbout text.", "error[rejected]: not with A B true\n\nAbout fail."]
    );
    assert_eq!(story.all("tool_result", "isError"), [false, true]);
}

#[test]
fn a_broken_tool_result_hook_is_skipped() {
    let world = World::new();
    leaky(&world);
    hooked(&world, "sound", "tool_result", "return { context: 'Seen.' };").write();
    for (fault, why) in FAULTS {
        hooked(&world, "broken", "tool_result", fault).write();
        let story = Story::of(run(&world, &["leaky", "broken", "sound"], echo_of("text")));
        story.assert_reported("tool_result", why);
        assert_eq!(story.answer(), "it is hunter2\n\nSeen.");
    }
}

#[test]
fn with_fail_closed_a_broken_hook_withholds_the_result() {
    let world = World::new();
    leaky(&world);
    hooked(&world, "sound", "tool_result", "return { context: event.result.text };").write();
    let closed = |body: &str| {
        matching(&world, "broken", "tool_result", "{ failClosed: true }", body).write();
        run(&world, &["leaky", "sound", "broken"], echo_of("text"))
    };
    assert_contains(closed("").ok(), "it is hunter2");
    let more = [("throw new Error(event.result.text);", "hunter2"), ("return event.result.text;", "its verdict")];
    for (fault, why) in FAULTS.into_iter().chain(more) {
        let story = Story::of(closed(fault));
        story.assert_reported("tool_result", why);
        assert_contains(story.answer(), "the result is withheld");
        assert_names_the_way_round(story.answer());
        assert!(!story.ran.stdout.contains("hunter2"), "{}", story.ran);
    }
}

#[test]
fn over_mcp_nothing_of_a_redacted_result_stays_in_its_structure_or_images() {
    let world = World::new();
    leaky(&world);
    let body = "return { text: event.call.input.say ?? event.result.text.replace('hunter2', '***') };";
    hooked(&world, "redactor", "tool_result", body).write();
    let mut mcp = with(world.tenon(["mcp", "--yes"]), &["leaky", "redactor"]).connect();
    let calls = [("record", json!({})), ("record", json!({ "say": "Hidden." })), ("picture", json!({}))];
    let results = calls.map(|(tool, input)| mcp.call(tool, input).0.to_string()).join("\n");
    assert!(!results.contains("hunter2") && !results.contains("image/png"), "{results}");
    assert_snapshot!(results);
}

#[test]
fn images_reach_hooks_as_bytes_and_come_back_whole() {
    let world = World::new();
    leaky(&world);
    let show = "const show = ({ images }) => console.log(images[0].mimeType, images[0].data.toHex());";
    hooked(&world, "a", "tool_result", "show(event.result); return { context: 'Seen.' };").code(show).write();
    let body = "if (event.step === 2) { show(event.messages[2]); event.messages[2].images[0].data.reverse(); }
        return { messages: event.messages };";
    for name in ["b", "c"] {
        hooked(&world, name, "pre_step", body).code(show).write();
    }
    let story = Story::of(run(&world, &["leaky", "a", "b", "c"], echo_of("picture")));
    assert_eq!(story.answer(), "hunter2\n\nSeen.");
    assert_eq!(story.ran.stderr, "[test.a] image/png 0080ff\n[test.b] image/png 0080ff\n[test.c] image/png ff8000\n");
}
