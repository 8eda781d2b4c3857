//! From a worker's start to the system prompt: `start`, the session's hooks, `user_prompt`, sections, `system_prompt`.

use insta::assert_snapshot;
use serde_json::json;

use super::{FAULTS, Story, assert_names_the_way_round, call, hooked, run, spy};
use crate::support::{World, assert_contains};

fn starting(world: &World, name: &str, body: &str) {
    let start = format!("extension.on('start', async () => {{ {body} }});");
    world.extension(name).code(&start).tool(name, "console.log('called'); return 'it ran';").write();
}

fn section(world: &World, name: &str, body: &str) {
    world.extension(name).code(&format!("extension.prompt('notes', async () => {{ {body} }});")).write();
}

#[test]
fn start_runs_once_for_each_extension_s_worker_and_its_clean_up_comes_last() {
    let world = World::new();
    for name in ["a", "b"] {
        starting(&world, name, "console.log('started'); return () => console.log('ended');");
    }
    let script = json!([call("a", json!({})), call("b", json!({})), call("a", json!({})), "Done."]);
    let story = Story::of(run(&world, &["a", "b"], script));
    assert_eq!(story.log("a"), ["started", "called", "called", "ended"]);
    assert_eq!(story.log("b"), ["started", "called", "ended"]);
}

#[test]
fn a_broken_start_fails_that_call_alone() {
    let world = World::new();
    starting(&world, "sound", "");
    for (fault, why) in FAULTS {
        starting(&world, "broken", fault);
        let script = json!([call("broken", json!({})), call("sound", json!({})), "Done."]);
        let story = Story::of(run(&world, &["broken", "sound"], script));
        assert_contains(story.results()[0], "the start hook of test.broken");
        assert_contains(story.results()[0], why);
        assert_eq!((story.results()[1], story.answer()), ("it ran", "Done."));
        assert!(story.log("broken").is_empty());
    }
}

#[test]
fn every_extension_hears_a_session_start_and_end() {
    let world = World::new();
    for name in ["a", "b"] {
        hooked(&world, name, "session_start", &format!("return {{ context: `{name} ${{event.resumed}}` }};"))
            .code("extension.on('session_end', (_, ctx) => console.log(`end of ${ctx.session}`));")
            .write();
    }
    for resumed in [false, true] {
        let story = Story::of(run(&world, &["b", "a"], json!([{ "echo": "system" }])));
        assert_contains(story.answer(), &format!("b {resumed}\n\na {resumed}"));
        assert_eq!(story.ran.stderr, "[test.b] end of default\n[test.a] end of default\n");
    }
}

#[test]
fn a_broken_observer_is_reported_and_stops_nothing() {
    let world = World::new();
    for hook in ["session_start", "session_end", "step_complete"] {
        hooked(&world, "sound", hook, "console.log('heard');").write();
        for (fault, why) in FAULTS {
            hooked(&world, "broken", hook, fault).write();
            let story = Story::of(run(&world, &["broken", "sound"], json!(["Done."])));
            story.assert_reported(hook, why);
            assert_eq!((story.answer(), story.log("sound")), ("Done.", vec!["heard"]));
        }
    }
}

#[test]
fn context_for_a_prompt_adds_up_and_a_block_wins() {
    let world = World::new();
    spy(&world);
    hooked(&world, "a", "user_prompt", "return { context: `A saw ${event.text}` };").write();
    hooked(&world, "b", "user_prompt", "return { context: `B saw ${event.text}` };").write();
    hooked(&world, "blocker", "user_prompt", "return { block: 'Not today.' };").write();
    for roster in [["a", "blocker"], ["blocker", "a"]] {
        let story = Story::of(run(&world, &roster, json!(["Done."])));
        assert_eq!(story.stop(), "the prompt was blocked: Not today.");
        assert!(story.systems().is_empty());
    }
    // The blocked prompts have left nothing in the session.
    let story = Story::of(run(&world, &["a", "b", "spy"], json!(["Done."])));
    assert_eq!(story.log("spy"), [json!(["Go.\n\nA saw Go.\n\nB saw Go."]).to_string()]);
}

#[test]
fn a_broken_user_prompt_hook_blocks() {
    let world = World::new();
    for (fault, why) in FAULTS {
        hooked(&world, "broken", "user_prompt", fault).write();
        let story = Story::of(run(&world, &["broken"], json!(["Done."])));
        assert_contains(story.stop(), why);
        assert_names_the_way_round(story.stop());
        assert!(story.systems().is_empty());
    }
    assert_snapshot!(run(&world, &["broken"], json!(["Done."])).run());
}

#[test]
fn sections_come_in_order_and_unchanged_text_keeps_its_bytes() {
    let world = World::new();
    world.extension("a").code("extension.prompt('z', 'First.'); extension.prompt('y', () => undefined);").write();
    section(&world, "b", "globalThis.count = (globalThis.count ?? 0) + 1; return count < 3 ? 'Same.' : 'Changed.';");
    let look = call("list_files", json!({}));
    let story = Story::of(run(&world, &["a", "b"], json!([look, look, "Done."])));
    let systems = story.systems();
    assert!(systems[0].ends_with("\n\nFirst.\n\nSame."), "{}", systems[0]);
    assert_eq!(systems[1], systems[0]);
    assert_eq!(systems[2], systems[0].replace("Same.", "Changed."));
    assert_eq!(Story::of(run(&world, &["a", "b"], json!(["Done."]))).systems(), [systems[0]]);
}

#[test]
fn a_broken_section_is_reported_and_left_out() {
    let world = World::new();
    section(&world, "sound", "return 'Sound.';");
    let alone = Story::of(run(&world, &["sound"], json!([{ "echo": "system" }])));
    for (fault, why) in FAULTS.into_iter().chain([("return { text: 'Hello.' };", "it gave no text")]) {
        section(&world, "broken", fault);
        let story = Story::of(run(&world, &["broken", "sound"], json!([{ "echo": "system" }])));
        assert_eq!(story.answer(), alone.answer());
        assert_contains(&story.ran.stderr, "the prompt section \"notes\" of test.broken is left out");
        assert_contains(&story.ran.stderr, why);
    }
}

#[test]
fn a_section_has_16_kib_and_all_together_128() {
    let world = World::new();
    let sections = "extension.prompt('long', () => '@'.repeat(16 * 1024 + 1));
        for (let n = 0; n < 8; n++) extension.prompt(`full${n}`, () => '#'.repeat(16 * 1024));";
    world.extension("wordy").code(sections).write();
    section(&world, "late", "return '@';");
    let story = Story::of(run(&world, &["wordy", "late"], json!(["Done."])));
    let count = |mark: char| story.systems()[0].matches(mark).count();
    assert_eq!((count('#'), count('@')), (128 * 1024, 0));
    assert_snapshot!(story.ran.stderr);
}

#[test]
fn system_prompt_hooks_are_chained_after_the_sections_and_a_broken_one_is_skipped() {
    let world = World::new();
    hooked(&world, "a", "system_prompt", "return { text: event.text.split('\\n').at(-1) + ' A.' };").write();
    hooked(&world, "b", "system_prompt", "return { text: event.text + ' B.' };")
        .code("extension.prompt('notes', 'Section.');")
        .write();
    for (fault, why) in FAULTS {
        hooked(&world, "broken", "system_prompt", fault).write();
        let story = Story::of(run(&world, &["a", "broken", "b"], json!([{ "echo": "system" }])));
        assert_eq!(story.answer(), "Section. A. B.");
        story.assert_reported("system_prompt", why);
    }
}

#[test]
fn a_withheld_hook_or_section_has_no_say() {
    let world = World::new();
    hooked(&world, "a", "system_prompt", "return { text: event.text + ' Hook.' };")
        .code("extension.prompt('notes', 'Section.');")
        .write();
    let said = |options: &[&str]| {
        let system = run(&world, &["a"], json!([{ "echo": "system" }])).args(options).ok();
        (system.contains("Section."), system.contains("Hook."))
    };
    assert_eq!(said(&[]), (true, true));
    assert_eq!(said(&["--deny", "prompt"]), (false, true));
    assert_eq!(said(&["--deny", "hook:system_prompt"]), (true, false));
    assert_eq!(said(&["--deny", "hook"]), (true, false));
}
