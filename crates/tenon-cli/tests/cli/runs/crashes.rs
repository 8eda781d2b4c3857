//! A run that is killed or cancelled settles once, repeats no call, and leaves a history that a provider accepts.

use rustix::process::Signal;
use serde_json::Value;

use super::model::Turn::{Call, Say, Stall};
use super::model::{Model, Turn};
use super::{Events, Runs, in_store};
use crate::support::{Running, World, assert_contains, eventually};

const THREE_CALLS: Turn = Call(&[
    ("shell", r#"{"command": "echo first >> log"}"#),
    ("shell", r#"{"command": "echo second >> log; sleep 600"}"#),
    ("shell", r#"{"command": "echo third >> log"}"#),
]);

fn in_the_second_call(world: &World, model: &Model) -> Running {
    let running = model.run(world, "Work.").args(["--yes", "--json", "--request-id", "r"]).spawn();
    eventually("the second call is under way", || running.descendants().iter().any(|it| it.name == "sleep"));
    running
}

/// Also waits for the end of all that it started.
fn end(running: Running, signal: Signal) -> crate::support::Ran {
    let started = running.descendants();
    running.signal(signal);
    let ran = running.finish();
    eventually("its programs have ended", || !started.iter().any(|it| it.is_alive()));
    ran
}

fn outcomes(world: &World) -> Vec<Value> {
    let runs = in_store(&world.tenon_home, async |space| space.settled_after(0, 10).await.unwrap());
    runs.iter().map(|(_, run)| serde_json::json!(run.outcome)).collect()
}

#[test]
fn killed_during_a_call_the_run_is_unknown_and_the_session_goes_on() {
    let (world, model) = (World::new(), Model::start([THREE_CALLS, Say("Going on.")]));
    end(in_the_second_call(&world, &model), Signal::KILL);
    let ran = model.run(&world, "And now?").arg("--yes").run();
    assert_contains(&ran.stderr, "died during a call of shell");
    assert_eq!(ran.ok(), "Going on.\n");
    assert_eq!(world.read("log"), "first\nsecond\n");
    assert_eq!(outcomes(&world), ["unknown", "completed"]);
    insta::assert_snapshot!(model.heard(1).join("\n"));
}

#[test]
fn the_repeat_of_a_killed_request_runs_nothing() {
    let (world, model) = (World::new(), Model::start([THREE_CALLS, THREE_CALLS]));
    end(in_the_second_call(&world, &model), Signal::KILL);
    let events = model.run(&world, "Work.").args(["--yes", "--request-id", "r"]).events();
    assert_eq!(events.last("outcome"), "unknown");
    assert_eq!(events.last("toolCalls"), 2);
    assert_eq!(model.requests().len(), 1);
}

#[test]
fn killed_after_a_call_has_its_result_the_run_is_interrupted() {
    let (world, list) = (World::new(), Call(&[("shell", r#"{"command": "echo kept"}"#)]));
    let model = Model::start([list, Stall("Hm", ""), Say("Going on.")]);
    let mut running = model.run(&world, "Work.").arg("--yes").spawn();
    running.expect("Hm");
    end(running, Signal::KILL);
    assert_eq!(model.run(&world, "And now?").ok(), "Going on.\n");
    assert_eq!(outcomes(&world), ["interrupted", "completed"]);
    assert_eq!(model.heard(2), ["user: Work.", "assistant: ", "tool: kept\n", "user: And now?"]);
}

#[test]
fn reconcile_settles_the_run_of_a_dead_process_once_and_spares_a_live_one() {
    let (world, model) = (World::new(), Model::start([THREE_CALLS, Stall("Hm", "")]));
    let working = in_the_second_call(&world, &model);
    let mut thinking = model.run(&world, "Think.").args(["--session", "other"]).spawn();
    thinking.expect("Hm");
    end(working, Signal::KILL);
    world.tenon(["reconcile"]).ok();
    assert_eq!(outcomes(&world), ["unknown"]);
    end(thinking, Signal::KILL);
    world.tenon(["reconcile"]).ok();
    world.tenon(["reconcile"]).ok();
    assert_eq!(outcomes(&world), ["unknown", "interrupted"]);
}

#[test]
fn ctrl_c_during_a_request_cancels_the_run() {
    let (world, model) = (World::new(), Model::start([Stall("Hm", ""), Say("Going on.")]));
    let mut running = model.run(&world, "Think.").spawn();
    running.expect("Hm");
    end(running, Signal::INT).fails("cancelled");
    assert_eq!(model.run(&world, "And now?").ok(), "Going on.\n");
    assert_eq!(outcomes(&world), ["cancelled", "completed"]);
    assert_contains(model.heard(1).concat(), "The user cancelled that.");
}

#[test]
fn ctrl_c_during_a_call_ends_its_program_and_makes_no_further_call() {
    let (world, model) = (World::new(), Model::start([THREE_CALLS, Say("Going on.")]));
    let ran = end(in_the_second_call(&world, &model), Signal::INT);
    assert_eq!(Events::of(&ran).last("outcome"), "cancelled");
    assert_eq!(model.run(&world, "And now?").arg("--yes").ok(), "Going on.\n");
    assert_eq!(world.read("log"), "first\nsecond\n");
}

#[test]
fn ctrl_c_at_an_approval_makes_no_call() {
    let (world, model) = (World::new(), Model::start([THREE_CALLS, Say("Going on.")]));
    let mut running = model.run(&world, "Work.").at_terminal();
    running.expect("[y/N]");
    running.send("\u{3}");
    assert_eq!(running.finish().code, Some(1));
    assert_eq!(model.run(&world, "And now?").arg("--yes").ok(), "Going on.\n");
    assert_eq!(outcomes(&world), ["cancelled", "completed"]);
    assert!(!world.exists("log"));
}
