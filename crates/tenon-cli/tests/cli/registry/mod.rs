//! The registry: publishing, pinning what was published, and running one.

mod formats;
mod gates;
mod journey;
mod notices;
mod pages;
mod pinning;
mod refusals;
mod s3;
mod shelf;
mod stores;
mod tokens;

use serde_json::Value;

use self::shelf::{Served, Shelf};
use crate::support::{Draft, Extension, Tenon, World};

const PASSING: &str = "test('adds', () => expect(1 + 1).toBe(2));";

/// `test.NAME` with a passing test, and the tool `NAME`, which gives `answer`.
fn draft<'a>(world: &'a World, name: &str, answer: &str) -> Draft<'a> {
    world.extension(name).tool(name, &format!("return {answer:?};")).tests("smoke", PASSING)
}

fn at_version<'a>(world: &World, draft: Draft<'a>, version: &str) -> Extension<'a> {
    let extension = draft.write();
    world.replace(&format!("{}/extension.toml", extension.folder), "1.0.0", version);
    extension
}

/// A version of `test.notes` whose tool gives that version.
fn notes<'a>(world: &'a World, version: &str) -> Extension<'a> {
    at_version(world, draft(world, "notes", version), version)
}

/// Publishes to the folder `../registry`, with no server.
fn shelve(world: &World, extension: &Extension<'_>) -> Tenon {
    std::fs::create_dir_all(world.path("../registry")).unwrap();
    world.tenon(["publish", &extension.folder, "--registry", "../registry"])
}

fn errors(printed: &Value) -> Vec<Value> {
    printed["diagnostics"].as_array().unwrap().iter().filter(|it| it["severity"] == "error").cloned().collect()
}
