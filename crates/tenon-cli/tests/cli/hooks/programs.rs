//! Hooks without code: a program gets the event on stdin, and prints its verdict.

use insta::assert_snapshot;
use serde_json::{Value, json};

use super::{Story, assert_denied, call, echoing, hooked, run, write_file};
use crate::support::{World, assert_contains};

/// The extension `broken`, whose hook is a shell script that may write in `out`. `keys` are the hook's, less `command`.
pub(super) fn program(world: &World, keys: &str, script: &str) {
    world.write("out/.keep", "");
    world
        .extension("broken")
        .capabilities("run = [\"sh\", \"cat\", \"sleep\"]\nwrite = [\"out\"]")
        .manifest(&format!("[[hooks]]\n{keys}\ncommand = [\"sh\", \"{{{{package}}}}/hook.sh\"]"))
        .file("hook.sh", script)
        .write();
}

#[test]
fn the_event_goes_in_and_no_output_is_no_opinion() {
    let world = World::new();
    program(&world, "on = \"policy\"\nmatch = { kinds = [\"write\"] }", "cat >> out/events; echo; echo noise >&2");
    let story =
        Story::of(run(&world, &["broken"], json!([call("list_files", json!({})), write_file("made"), "Done."])));
    let event: Value = serde_json::from_str(&world.read("out/events")).unwrap();
    let (id, input) = (story.all("tool_call", "id")[1], story.all("tool_call", "input")[1]);
    let expected =
        json!({ "id": id, "name": "write_file", "input": input, "kind": "write", "paths": ["made"], "content": "new" });
    assert_eq!(event, expected);
    assert!(world.exists("made"));
}

#[test]
fn a_program_s_verdict_counts_as_one_in_code_does() {
    let world = World::new();
    program(&world, "on = \"policy\"", r#"echo '{"deny": "No."}'"#);
    assert_denied(&run(&world, &["broken"], echoing(write_file("made"))).ok(), "test.broken denies write_file: No.");
    program(&world, "on = \"system_prompt\"", r#"echo '{"text": "Program."}'"#);
    hooked(&world, "code", "system_prompt", "return { text: event.text + ' Code.' };").write();
    assert_eq!(run(&world, &["broken", "code"], json!([{ "echo": "system" }])).ok(), "Program. Code.\n");
}

#[test]
fn a_program_need_not_read_a_large_event() {
    let world = World::new();
    program(&world, "on = \"policy\"", "");
    let content = "x".repeat(1 << 20);
    run(&world, &["broken"], echoing(call("write_file", json!({ "path": "made", "content": content })))).ok();
    assert_eq!(world.read("made").len(), content.len());
}

#[test]
fn a_failing_exit_code_and_junk_are_failures() {
    let world = World::new();
    let mut seen = String::new();
    for script in ["echo '{}'; echo 'it broke' >&2; exit 2", "echo 'Looks fine.'", "echo '{\"decision\": \"block\"}'"] {
        program(&world, "on = \"policy\"", script);
        seen += &format!("# {script}\n{}\n", run(&world, &["broken"], json!([write_file("made"), "Done."])).run());
    }
    assert!(!world.exists("made"));
    assert_snapshot!(seen);
}

#[test]
fn a_program_can_fail_closed() {
    let world = World::new();
    world.write("note", "hunter2");
    let read = || run(&world, &["broken"], echoing(call("read_file", json!({ "path": "note" })))).ok();
    program(&world, "on = \"tool_result\"", "exit 1");
    assert_eq!(read(), "hunter2\n");
    program(&world, "on = \"tool_result\"\nmatch = { fail_closed = true }", "cat; exit 1");
    let withheld = read();
    assert_contains(&withheld, "the result is withheld");
    assert!(!withheld.contains("hunter2"));
}

#[test]
fn a_program_is_held_to_its_extension_s_grants() {
    let world = World::new();
    world.write("../home/decoy", "private");
    world.write("ungranted", "private");
    world.write("out/granted", "granted");
    let script =
        "cat out/granted ungranted ../home/decoy > out/seen; echo \"$DECOY\" >> out/seen; echo x > made; exit 0";
    program(&world, "on = \"session_start\"", script);
    run(&world, &["broken"], json!(["Done."])).env("DECOY", "private").ok();
    assert_eq!(world.read("out/seen"), "granted\n");
    assert!(!world.exists("made"));
}

#[test]
fn a_guard_whose_program_may_not_run_denies() {
    let world = World::new();
    program(&world, "on = \"policy\"", "");
    let write = || run(&world, &["broken"], echoing(write_file("made")));
    assert_denied(&write().args(["--deny", "run"]).ok(), "`run:sh`");
    assert!(!world.exists("made"));
    write().ok();
    assert!(world.exists("made"));
}
