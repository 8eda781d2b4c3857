//! The host makes room in a context that is full, or nearly so.

use super::Runs;
use super::model::Turn::{Call, Refuse, Say};
use super::model::{Model, Turn};
use crate::support::{World, assert_contains};

const FULL: Turn = Refuse(400, "the request exceeds the available context size");

#[test]
fn an_overfull_context_is_compacted_for_good_and_the_request_made_again() {
    let (world, model) = (World::new(), Model::start([Say("One."), FULL, Say("The gist."), Say("Two."), Say("3.")]));
    model.run(&world, "First.").ok();
    insta::assert_snapshot!(model.run(&world, "Second.").run());
    assert_contains(model.heard(2).concat(), "User: First.\n\nAgent: One.");
    model.run(&world, "Third.").ok();
    let heard = model.heard(4).concat();
    assert!(heard.contains("The gist.") && heard.contains("Second.") && !heard.contains("First."), "{heard}");
}

#[test]
fn a_context_that_is_nearly_full_is_compacted_between_calls_with_each_pair_kept_whole() {
    let world = World::new();
    world.write("a.txt", "apples");
    let turns = [Call(&[("read_file", r#"{"path": "a.txt"}"#)]), Say("The gist."), Say("Done.")];
    let (model, prompt) = (Model::start(turns), "word ".repeat(1400));
    let events = model.run(&world, &prompt).env("TENON_CONTEXT_TOKENS", "2000").events();
    assert_eq!(events.each("compaction", "summary"), ["The gist."]);
    assert_eq!(model.heard(2)[1..], ["assistant: ", "tool: apples"]);
    assert_eq!(events.last("text"), "Done.");
}

#[test]
fn a_prompt_that_alone_is_too_long_fails_and_does_not_block_the_session() {
    let (world, model) = (World::new(), Model::start([FULL, FULL, Say("The gist."), Say("Hi.")]));
    model.run(&world, "A very long prompt.").fails("context-full");
    assert_eq!(model.run(&world, "Hello.").ok(), "Hi.\n");
}

#[test]
fn a_summary_that_fails_leaves_the_context_as_it_was() {
    let (world, model) = (World::new(), Model::start([Say("One."), FULL, Say(" "), Say("Three.")]));
    model.run(&world, "First.").ok();
    assert_contains(model.run(&world, "Second.").fails("context-full"), "could not be summarised");
    model.run(&world, "Third.").ok();
    assert_eq!(model.heard(3)[..2], ["user: First.", "assistant: One."]);
}
