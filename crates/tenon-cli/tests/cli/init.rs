//! `tenon init`, and the examples: what a new author starts from works as it is.

use std::fs;
use std::path::{Path, PathBuf};

use insta::assert_snapshot;
use serde_json::{Value, json};

use crate::support::{World, assert_contains, repository};

#[test]
fn every_template_passes_its_check_and_its_tests_untouched() {
    let templates = folders_in(&repository().join("crates/tenon-author/templates"));
    let names: Vec<&str> = templates.iter().map(|it| name(it)).filter(|name| *name != "common").collect();
    assert!(names.contains(&"tool") && names.contains(&"declarative"));
    for template in names {
        let world = World::new();
        world.tenon(["init", "made", "--template", template]).ok();
        assert_sound(&world, &world.path("made"));
        let assertions = world.read("made/tests/smoke.test.ts").matches("expect(").count();
        assert!((3..=5).contains(&assertions), "{template} has {assertions} assertions");
        assert_contains(world.read("made/tenon.d.ts"), "declare module \"tenon\"");
    }
}

#[test]
fn every_example_passes_its_check_and_its_tests() {
    let examples = folders_in(&repository().join("examples"));
    assert!(examples.iter().any(|it| name(it) == "hello"));
    // The one that needs Node has a test of its own.
    let examples: Vec<_> = examples.into_iter().filter(|it| name(it) != "mcp-bridge").collect();
    examples.iter().for_each(|example| assert_sound(&World::new(), example));
}

#[test]
fn the_release_assistant_prints_a_real_history() {
    let world = World::new();
    world.git(["init"]);
    for subject in ["Lay the keel", "Raise the mast"] {
        world.git(["commit", "--allow-empty", "--message", subject]);
    }
    let example = repository().join("examples/release-assistant");
    let commits = world.tenon(["call", "list_commits", "--yes", "--with"]).arg(example).ok();
    assert!(commits.find("Raise the mast").unwrap() < commits.find("Lay the keel").unwrap(), "{commits}");
}

#[test]
fn init_says_what_it_made_and_names_it_after_its_folder() {
    let world = World::new();
    assert_snapshot!(world.tenon(["init", "My Notes"]).run());
    assert_eq!(world.tenon(["init", "other", "--id", "acme.notes"]).json()["id"], "acme.notes");
    assert_contains(world.read("other/extension.toml"), "id = \"acme.notes\"");
    world.tenon(["init", "third", "--id", "Notes"]).fails("extension-id");
    assert!(!world.exists("third"));
}

#[test]
fn init_overwrites_nothing() {
    let world = World::new();
    world.write("taken/src/index.ts", "mine");
    assert_snapshot!(world.tenon(["init", "taken"]).run());
    assert_eq!(world.read("taken/src/index.ts"), "mine");
    assert!(!world.exists("taken/extension.toml"));

    world.write("repository/README.md", "mine");
    world.tenon(["init", "repository"]).ok();
    assert_eq!(world.read("repository/README.md"), "mine");
}

#[track_caller]
fn assert_sound(world: &World, folder: &Path) {
    let checked = world.tenon(["check"]).arg(folder).json();
    let serious: Vec<&Value> =
        checked["diagnostics"].as_array().unwrap().iter().filter(|it| it["severity"] != "note").collect();
    assert!(serious.is_empty(), "{}: {serious:#?}", folder.display());
    let tested = world.tenon(["test"]).arg(folder).json();
    assert_eq!(tested["diagnostics"], json!([]), "{}", folder.display());
    assert!(tested["passed"].as_u64().unwrap() > 0);
}

fn folders_in(folder: &Path) -> Vec<PathBuf> {
    fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).filter(|path| path.is_dir()).collect()
}

fn name(folder: &Path) -> &str {
    folder.file_name().unwrap().to_str().unwrap()
}
