//! A session that was written by this version has to resume in every later one. Never edit a fixture: add one.

use serde_json::{Value, json};

use super::model::Model;
use super::model::Turn::{Call, Say, Think};
use super::{Runs, in_store, scripted};
use crate::support::World;

const FORM_1: &str = include_str!("fixtures/messages-1.jsonl");

#[test]
fn messages_are_written_in_the_latest_form() {
    let (world, calls) = (World::new(), Think("A thought.", &Call(&[("draw", r#"{"size": 1}"#), ("draw", "{")])));
    let body = "return content('A dot.', { mimeType: 'image/png', data: new Uint8Array([137, 80, 78, 71]) });";
    let extension = world.extension("painter").tool("draw", body).write();
    Model::start([calls, Say("Drawn.")]).run(&world, "Draw.").with(&extension).ok();
    let stored = in_store(&world.tenon_home, async |space| space.context("default").await.unwrap());
    let stored: Value = stored.iter().map(|message| serde_json::from_slice::<Value>(message).unwrap()).collect();
    let expected: Value = FORM_1.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()).collect();
    assert!(stored == expected, "{stored}");
}

#[test]
fn a_session_in_the_first_form_resumes() {
    let (world, model) = (World::new(), Model::start([Say("Yes.")]));
    scripted(&world, "Go.", json!(["Ok."])).ok();
    let messages: Vec<Vec<u8>> = FORM_1.lines().map(Vec::from).collect();
    in_store(&world.tenon_home, async |space| space.enter("default").await.unwrap().compact(&messages).await.unwrap());
    assert_eq!(model.run(&world, "Done?").ok(), "Yes.\n");
    let sent: Vec<String> = model.requests()[0]["messages"].as_array().unwrap().iter().map(Value::to_string).collect();
    insta::assert_snapshot!(sent[1..].join("\n"));
}
