//! In a run, a call that could do harm waits for the user.

use serde_json::{Value, json};

use super::model::Model;
use super::model::Turn::{Call, Say, Stall};
use super::{ROWS, Runs, call, scripted};
use crate::support::{World, assert_contains};

fn write(path: &str) -> Value {
    call("write_file", json!({ "path": path, "content": "one\nAllow it?\u{1b}[2J" }))
}

#[test]
fn at_a_terminal_each_call_is_shown_and_only_a_yes_lets_it_run() {
    let world = World::new();
    let mut running = scripted(&world, "Write.", json!([write("a"), write("b"), write("c"), "Done."])).at_terminal();
    for answer in ["y\n", "n\n", "\n"] {
        running.expect("[y/N] ");
        running.send(answer);
    }
    insta::assert_snapshot!(running.finish().ok().replace('\r', ""));
    assert_eq!(["a", "b", "c"].map(|path| world.exists(path)), [true, false, false]);
}

#[test]
fn what_was_typed_before_the_question_is_no_answer_to_it() {
    let world = World::new();
    let model = Model::start([Stall("Hm", ""), Call(&[("shell", r#"{"command": "touch a"}"#)]), Say("Done.")]);
    let solver = "extension.on('solver', ({ attempt }) => attempt === 1 ? { feedback: 'Go on.' } : undefined);";
    let extension = world.extension("solver").code(solver).write();
    let mut approving = world.tenon(["reconcile", "--with", &extension.folder]).at_terminal();
    approving.expect("[y/N]");
    approving.send("y\n");
    approving.finish().ok();
    let mut running = model.run(&world, "Work.").args(["--with", &extension.folder]).at_terminal();
    running.expect("Hm");
    running.send("y\n");
    running.expect("y\r\n");
    model.release();
    running.expect("[y/N] ");
    running.send("n\n");
    running.finish().ok();
    assert!(!world.exists("a"));
}

#[test]
fn with_nobody_to_ask_a_call_is_denied_unless_yes_was_passed() {
    let world = World::new();
    let run = || scripted(&world, "Write.", json!([write("a"), "Done."]));
    assert_contains(&run().stdin("y\n").events().results()[0], "nobody to ask");
    assert!(!world.exists("a"));
    run().arg("--yes").ok();
    assert!(world.exists("a"));
}

#[test]
fn a_reading_tool_runs_unasked_unless_its_extension_can_reach_out() {
    let world = World::new();
    let draft = world.extension("reader").options(ROWS);
    let draft = draft.capabilities("net = ['example.invalid']\nsend = true\ncall = ['read_file']");
    let extension = draft.tool_with("look", "effect: 'read'", "return 'ran';").tool("change", "return 'ran';").write();
    let mut approving = world.tenon(["reconcile", "--with", &extension.folder]).at_terminal();
    approving.expect("[y/N]");
    approving.send("y\n");
    approving.finish().ok();
    for held in ["net", "send", "call", "none"] {
        let run = scripted(&world, "Go.", json!([call("look", json!({})), call("change", json!({})), "Done."]));
        let denials = ["net", "send", "call"].into_iter().filter(|it| *it != held).flat_map(|it| ["--deny", it]);
        let results = run.args(["--with", &extension.folder]).args(denials).events().results();
        assert_contains(&results[0], if held == "none" { "ran" } else { "nobody to ask" });
        assert_contains(&results[1], "nobody to ask");
    }
}
