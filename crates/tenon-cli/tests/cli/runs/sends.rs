//! `tx.send` queues a prompt, which `tenon run` takes up before it ends.

use rustix::process::Signal;
use serde_json::{Value, json};

use super::model::Model;
use super::model::Turn::{Say, Stall};
use super::{Events, ROWS, Runs, call, scripted};
use crate::support::{Extension, Tenon, World, assert_contains};

fn sender(world: &World) -> Extension<'_> {
    let body = "ctx.update((tx) => {
        tx.send(tx.session, input.text ?? 'Go on.', { requestId: input.id, onlyIfIdle: input.idle });
        if (input.fail) throw new Error('changed its mind');
    });";
    world.extension("sender").capabilities("send = true").options(ROWS).tool("queue", body).write()
}

/// After each run it asks for one more, always under one request id.
fn follower(world: &World) -> Extension<'_> {
    let hook = "extension.on('settled', (runs, tx) => {
        for (const run of runs) tx.send(run.session, 'Go on.', { requestId: 'more', onlyIfIdle: true });
    });";
    world.extension("follower").capabilities("send = true").options(ROWS).code(hook).write()
}

/// A run that makes this call, and has an answer ready for each run that follows from it.
fn run_that_queues(world: &World, extension: &Extension<'_>, input: Value) -> Tenon {
    scripted(world, "Go.", json!([call("queue", input), "One.", "Two.", "Three."])).with(extension)
}

#[test]
fn a_send_from_settled_continues_the_run_once_for_its_request_id() {
    let world = World::new();
    let (extension, steps) = (follower(&world), json!(["One.", "Two.", "Three."]));
    insta::assert_snapshot!(scripted(&world, "Go.", steps.clone()).with(&extension).run());
    assert_eq!(scripted(&world, "Go.", steps).with(&extension).ok(), "One.\n");
}

#[test]
fn the_failure_of_a_run_that_another_follows_is_still_told() {
    let world = World::new();
    let ran = scripted(&world, "Go.", json!(["", "Two."])).with(&follower(&world)).run();
    assert_contains(&ran.stderr, "warning[model]: the model's reply was empty");
    assert_eq!(ran.ok(), "Two.\n");
}

#[test]
fn only_if_idle_drops_a_prompt_for_a_busy_session() {
    let world = World::new();
    let extension = sender(&world);
    assert_eq!(run_that_queues(&world, &extension, json!({ "id": "a", "idle": true })).ok(), "One.\n");
    assert_eq!(run_that_queues(&world, &extension, json!({ "id": "b", "idle": false })).ok(), "One.\nTwo.\n");
}

#[test]
fn a_send_is_rolled_back_with_its_transaction_and_its_request_id_stays_free() {
    let world = World::new();
    let extension = sender(&world);
    assert_eq!(run_that_queues(&world, &extension, json!({ "id": "a", "fail": true })).ok(), "One.\n");
    assert_eq!(run_that_queues(&world, &extension, json!({ "id": "a" })).ok(), "One.\nTwo.\n");
}

#[test]
fn a_send_needs_its_grant() {
    let world = World::new();
    let extension = sender(&world);
    let events = run_that_queues(&world, &extension, json!({ "id": "a" })).args(["--deny", "send"]).events();
    assert_contains(&events.results()[0], "`send`");
    assert_eq!(events.each("settled", "text"), ["One."]);
    assert_eq!(run_that_queues(&world, &extension, json!({ "id": "a" })).ok(), "One.\nTwo.\n");
}

#[test]
fn what_was_queued_while_no_agent_ran_comes_first_and_once() {
    let (world, model) = (World::new(), Model::start([Say("One."), Say("Two."), Say("Unasked for.")]));
    let extension = sender(&world);
    extension.call("queue").input(json!({ "id": "a" })).ok();
    extension.call("queue").input(json!({ "id": "a" })).ok();
    let other = extension.call("queue").input(json!({ "id": "a", "text": "Other words." })).run();
    assert_contains(other.stderr, "was dropped");
    assert_eq!(model.run(&world, "Mine.").with(&extension).ok(), "One.\nTwo.\n");
    assert_eq!(model.heard(1), ["user: Go on.", "assistant: One.", "user: Mine."]);
}

#[test]
fn ctrl_c_during_a_queued_run_withdraws_the_prompt_that_waits_behind_it() {
    let (world, model) = (World::new(), Model::start([Stall("Hm", ""), Say("Fresh."), Say("Unasked for.")]));
    sender(&world).call("queue").input(json!({ "id": "a" })).ok();
    let mut running = model.run(&world, "Delete it all.").spawn();
    running.expect("Hm");
    running.signal(Signal::INT);
    running.finish().fails("cancelled");
    assert_eq!(model.run(&world, "Hello.").ok(), "Fresh.\n");
    assert!(!model.heard(1).concat().contains("Delete"));
}

#[test]
fn a_send_of_no_text_starts_no_run() {
    let world = World::new();
    let extension = sender(&world);
    assert_eq!(run_that_queues(&world, &extension, json!({ "id": "a", "text": " " })).ok(), "One.\n");
    assert_eq!(run_that_queues(&world, &extension, json!({ "id": "b", "text": "More." })).ok(), "One.\nTwo.\n");
}

#[test]
fn an_extension_that_sends_whatever_the_outcome_is_cut_off_after_five_failures() {
    let world = World::new();
    let code = "extension.on('settled', (runs, tx) => {
        for (const run of runs) tx.send(run.session, 'More.', { requestId: run.id });
    });";
    let extension = world.extension("nag").capabilities("send = true").code(code).write();
    // The script has six answers, and every request after those fails.
    let ran = scripted(&world, "Go.", json!(["1", "2", "3", "4", "5", "6"])).with(&extension).arg("--json").run();
    assert_eq!(Events::of(&ran).each("settled", "outcome"), [&["completed"; 6][..], &["failed"; 5]].concat());
    assert_contains(ran.stderr, "5 runs in a row have failed");
}
