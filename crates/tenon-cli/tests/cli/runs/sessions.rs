//! What `tenon run` prints, and how runs share a session.

use rustix::process::Signal;
use serde_json::json;

use super::model::Model;
use super::model::Turn::{Say, Stall};
use super::{Events, Runs, call, scripted};
use crate::support::{World, assert_contains};

#[test]
fn the_answer_goes_to_stdout_and_the_work_to_stderr() {
    let world = World::new();
    world.write("a.txt", "apples\n");
    let read = |path| call("read_file", json!({ "path": path }));
    insta::assert_snapshot!(scripted(&world, "Look.", json!([read("b.txt"), read("a.txt"), "Apples."])).run());
}

#[test]
fn json_is_one_event_a_line_and_ends_with_the_settled_run() {
    let world = World::new();
    world.write("a.txt", "apples\n");
    let steps = json!([call("read_file", json!({ "path": "a.txt" })), "Apples."]);
    let ran = scripted(&world, "Look.", steps).args(["--request-id", "first", "--json"]).run();
    let id = Events::of(&ran).last("id").as_str().unwrap().replace("run_", "");
    insta::assert_snapshot!(ran.to_string().replace(&id, "[ID]"));
}

#[test]
fn a_run_that_cannot_start_says_why() {
    let world = World::new();
    assert_contains(world.tenon(["run", "Hello."]).fails("usage"), "no model is chosen");
    scripted(&world, " ", json!(["Hi."])).fails("invalid");
    scripted(&world, "Hello.", json!({})).fails("model");
    assert_eq!(scripted(&world, " ", json!(["Hi."])).json()["diagnostics"][0]["code"], "invalid");
    assert_eq!(scripted(&world, "Hello.", json!(["Hi."])).ok(), "Hi.\n");
}

#[test]
fn a_run_stops_at_its_limit_of_steps() {
    let world = World::new();
    let run = |limit| scripted(&world, "Look.", json!([call("list_files", json!({})), "Done."])).args(limit);
    assert_contains(run(["--max-steps", "1"]).fails("run-stopped"), "limit of 1 step\n");
    assert_eq!(run(["--max-steps", "2"]).ok(), "Done.\n");
}

#[test]
fn a_session_is_resumed_by_its_id_and_no_other_hears_of_it() {
    let (world, model) = (World::new(), Model::start([Say("One."), Say("Two."), Say("Three.")]));
    model.run(&world, "First.").args(["--session", "a"]).ok();
    model.run(&world, "Second.").args(["--session", "b"]).ok();
    model.run(&world, "-").stdin("Third.").args(["--session", "a"]).ok();
    assert_eq!(model.heard(1), ["user: Second."]);
    assert_eq!(model.heard(2), ["user: First.", "assistant: One.", "user: Third."]);
}

#[test]
fn a_request_id_runs_once_and_belongs_to_its_prompt_and_session() {
    let world = World::new();
    let run = |prompt, answer: &str| scripted(&world, prompt, json!([answer])).args(["--request-id", "r"]);
    assert_eq!(run("Hello.", "First.").ok(), "First.\n");
    assert_eq!(run("Hello.", "Second.").ok(), "First.\n");
    assert_eq!(run("Hello.", "Second.").events().0.len(), 1);
    run("Something else.", "Second.").fails("conflict");
    assert_eq!(run("Something else.", "Second.").args(["--session", "other"]).ok(), "Second.\n");
}

#[test]
fn a_repeat_of_a_failed_request_fails_again_without_running() {
    let world = World::new();
    scripted(&world, "Hello.", json!([])).args(["--request-id", "r"]).fails("model");
    let said = scripted(&world, "Hello.", json!(["Hi."])).args(["--request-id", "r"]).fails("run-stopped");
    assert_contains(said, "did not complete: the script ran out");
}

#[test]
fn runs_of_one_session_take_turns_while_another_session_goes_ahead() {
    let (world, model) = (World::new(), Model::start([Stall("On", "e."), Say("Aside."), Say("Two.")]));
    let mut first = model.run(&world, "First.").spawn();
    first.expect("On");
    let mut second = model.run(&world, "Second.").spawn();
    second.expect_stderr("waits its turn");
    assert_eq!(model.run(&world, "Meanwhile.").args(["--session", "other"]).ok(), "Aside.\n");
    model.release();
    assert_eq!([first.finish().ok(), second.finish().ok()], ["One.\n", "Two.\n"]);
    assert_eq!(model.heard(2), ["user: First.", "assistant: One.", "user: Second."]);
}

#[test]
fn ctrl_c_while_waiting_for_a_turn_leaves_no_prompt_behind() {
    let (world, model) = (World::new(), Model::start([Stall("On", "e."), Say("Unasked for.")]));
    let mut first = model.run(&world, "First.").spawn();
    first.expect("On");
    let mut second = model.run(&world, "Second.").spawn();
    second.expect_stderr("waits its turn");
    second.signal(Signal::INT);
    second.finish().fails("cancelled");
    model.release();
    assert_eq!(first.finish().ok(), "One.\n");
}

#[test]
fn control_characters_of_a_model_reach_a_program_and_never_a_terminal() {
    let (world, text) = (World::new(), "a\u{1b}[2Jb\u{7}\u{9b}c\u{202e}d");
    let steps = json!([call(text, json!({})), call("read_file", json!({ "path": text })), text]);
    for flags in [&[][..], &["--json"]] {
        let shown = scripted(&world, "Go.", steps.clone()).args(flags).at_terminal().finish().ok();
        assert!(shown.contains("[2Jb") && !shown.contains(['\u{1b}', '\u{7}', '\u{9b}', '\u{202e}']), "{shown:?}");
    }
    assert_eq!(scripted(&world, "Go.", steps).ok(), format!("{text}\n"));
}
