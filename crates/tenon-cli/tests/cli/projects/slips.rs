//! Mistakes that are easy to make in a project, and must not pass in silence.

use super::saying;
use crate::support::{World, assert_contains};

#[test]
fn a_denial_that_withholds_nothing_is_warned_of() {
    let world = World::new();
    world.extension("a").capabilities("run = [\"echo\"]\nwrite = [\".\"]").tool("a", "").write();
    let warnings = |denial: &str| {
        let loaded = world.tenon(["call", "a", "--yes", "--with", "../a", "--deny", denial]).run().stderr;
        let added = world.tenon(["add", "../a", "--yes", "--deny", denial]).run().stderr;
        world.tenon(["remove", "test.a"]).ok();
        [loaded, added].map(|stderr| stderr.contains(&format!("denying `{denial}` withholds nothing")))
    };
    assert_eq!(["run:ecko", "net"].map(warnings), [[true; 2]; 2]);
    assert_eq!(["run:echo", "run", "read:private", "read"].map(warnings), [[false; 2]; 4]);
}

#[test]
fn lock_says_what_it_writes() {
    let world = World::new();
    saying(&world, "a", "a");
    world.tenon(["add", "../a", "--yes"]).ok();
    std::fs::remove_file(world.path("tenon.lock")).unwrap();
    assert_eq!(world.tenon(["lock"]).ok(), "Locked test.a 1.0.0, from ../a.\nWrote tenon.lock.\n");
    assert_eq!(world.tenon(["lock"]).ok(), "tenon.lock is up to date.\n");
}

#[test]
fn a_change_to_the_user_s_own_says_so_and_a_bare_name_is_completed() {
    let world = World::new();
    saying(&world, "a", "a");
    world.tenon(["add", "../a", "--yes", "--user"]).ok();
    world.tenon(["add", "../a", "--yes"]).ok();
    assert_contains(world.tenon(["remove", "a"]).fails("extension-id"), "did you mean test.a?");
    assert!(!world.tenon(["remove", "test.a"]).ok().contains("in every workspace"));
    assert_contains(world.tenon(["remove", "test.a"]).ok(), "in every workspace");
}

#[test]
fn files_of_credentials_and_earlier_archives_are_not_packed() {
    let world = World::new();
    let extension = world.extension("a").write();
    for path in [".npmrc", ".envrc", "config/prod.env", "dist/test.a-0.9.0.tar.gz", "environment.md"] {
        extension.write(path, "decoy");
    }
    assert_eq!(world.tenon(["pack", "../a"]).json()["files"], serde_json::json!(["environment.md", "extension.toml"]));
    assert_contains(world.tenon(["verify", "../a"]).ok(), "it has no code, and no tests to run");
}
