//! Resuming and switching sessions.

use serde_json::json;

use super::{Screen, call, ctrl, install_example, scripted, with_parrot};
use crate::runs::model::Model;
use crate::runs::model::Turn::{Say, Stall};
use crate::support::{World, assert_contains};

#[test]
fn a_session_is_resumed_as_it_looked() {
    let world = World::new();
    let write = call("write_file", json!({ "path": "a.txt", "content": "one\ntwo\n" }));
    let steps = json!([write, call("read_file", json!({ "path": "missing" })), "It is **done**."]);
    let chat = || scripted(&world, steps.clone()).args(["--yes", "--session", "Ada's work"]);
    let mut screen = Screen::open(chat());
    let before = screen.enter("Write it.").rests_on("It is done.").text();
    assert_contains(screen.quit().ok(), r"tenon chat --session 'Ada'\''s work'");
    assert_eq!(Screen::open(chat()).text(), before);
}

#[test]
fn each_session_has_its_own_transcript_and_state() {
    let world = World::new();
    install_example(&world, "bookmarks");
    let mut screen = Screen::open(with_parrot(&world));
    screen
        .enter("In the first.")
        .rests_on("heard: In the first.")
        .enter("/add https://example.com")
        .shows("1 bookmark");
    screen.enter("/new default").shows("there is a session \"default\" already");
    screen.shows("─\n› /new default\n").press(&ctrl('u'));
    screen
        .enter("/sessions defualt")
        .shows("› /sessions defualt\n! There is no session defualt. Did you mean default?");
    screen.shows("\ndefault  ").press(&ctrl('u'));
    screen.enter("/new").hides("In the first.").hides("1 bookmark").shows("\n20");
    screen.enter("/new second").shows("\nsecond  ").enter("In the second.").rests_on("heard: In the second.");
    screen.enter("/sessions").shows("(this one) In the second.").enter("the first");
    screen.shows("heard: In the first.").shows("1 bookmark").hides("In the second.");
    screen.enter("/sessions second").shows("heard: In the second.");
}

#[test]
fn a_run_goes_on_while_another_session_is_shown() {
    let world = World::new();
    let model = Model::start([Stall("Slowly ", "does it."), Say("Quickly.")]);
    let mut screen = Screen::open(model.behind(world.tenon(["chat"])));
    screen.enter("Slow.").shows("Slowly").enter("/new aside").shows("1 other session at work");
    screen.enter("Quick.").rests_on("Quickly.");
    model.release();
    screen.hides("at work").hides("does it.").enter("/sessions default").shows("Slowly does it.");
}

#[test]
fn a_run_that_another_process_makes_appears() {
    let world = World::new();
    let mut screen = Screen::open(with_parrot(&world));
    screen.enter("From here.").rests_on("grey heard: From here.");
    world.tenon(["run", "From there.", "--model", "parrot/green"]).ok();
    screen.rests_on("grey heard: From here.\n\n› From there.\n\n  green heard: From there.");
}
