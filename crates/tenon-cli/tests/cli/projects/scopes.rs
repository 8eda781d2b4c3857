//! The user's scope, the project's, and folders on top of both.

use serde_json::json;

use super::{counter, saying};
use crate::support::{World, assert_contains};

#[test]
fn a_project_s_extension_hides_the_user_s_and_a_folder_hides_both() {
    let world = World::new();
    world.write("../outside/file", "");
    saying(&world, "hello", "user");
    world.add("../hello").args(["--user", "--copy"]).ok();
    assert!(!world.exists("tenon.toml") && world.exists("../tenon-home/tenon.lock"));
    saying(&world, "hello", "project");
    world.add("../hello").arg("--copy").ok();
    saying(&world, "hello", "folder");
    let calls = [
        world.call("hello").in_folder("../outside"),
        world.call("hello"),
        world.call("hello").args(["--with", "../hello", "--yes"]),
    ];
    assert_eq!(calls.map(|call| call.ok()), ["user", "project", "folder"]);
    assert_eq!(
        [world.listed("scope"), world.listed("status")],
        [json!(["user", "project"]), json!(["shadowed", "active"])]
    );
    assert_contains(world.tenon(["disable", "test.hello"]).ok(), "now runs in its place");
    assert_eq!(world.call("hello").ok(), "user");
    world.tenon(["remove", "test.hello"]).ok();
    world.tenon(["disable", "test.hello"]).ok();
    assert_contains(world.call("hello").fails("disabled"), "tenon enable test.hello --user");
}

#[test]
fn hooks_run_for_the_user_first_and_then_in_the_project_s_order() {
    let world = World::new();
    saying(&world, "hello", "");
    for (name, flags) in [("z", &[][..]), ("a", &[]), ("own", &["--user"])] {
        world
            .extension(name)
            .code(&format!("extension.on('tool_result', ({{ result }}) => ({{ text: result.text + '{name} ' }}));"))
            .write();
        world.add(&format!("../{name}")).args(flags).ok();
    }
    assert_eq!(world.call("hello").args(["--with", "../hello", "--yes"]).ok(), "own z a ");
}

#[test]
fn the_project_s_folder_is_the_workspace_from_anywhere_in_it() {
    let world = World::new();
    world.extension("where").tool("where", "return ctx.workspace;").write();
    world.add("../where").ok();
    world.write("deep/file", "");
    assert_eq!(world.call("where").in_folder("deep").ok(), world.workspace.to_str().unwrap());
}

#[test]
fn state_outlives_remove_until_a_purge_and_a_folder_s_is_apart() {
    let world = World::new();
    counter(&world, "space");
    let count = || {
        world.add("../counter").ok();
        world.call("count").ok()
    };
    assert_eq!([count(), count(), world.call("count").args(["--with", "../counter", "--yes"]).ok()], ["1", "2", "1"]);
    assert_contains(world.tenon(["remove", "test.counter"]).ok(), "Its state is kept");
    assert_eq!(count(), "3");
    assert_contains(world.tenon(["remove", "test.counter", "--purge"]).ok(), "Deleted the state");
    assert_eq!(count(), "1");
    world.tenon(["remove", "test.counter"]).ok();
    world.tenon(["remove", "test.counter", "--purge"]).ok();
    world.tenon(["remove", "test.counter", "--purge"]).fails("not_found");
    assert_eq!(count(), "1");
}

#[test]
fn a_purge_spares_the_state_that_another_project_uses() {
    let world = World::new();
    counter(&world, "user");
    world.write("../second/file", "");
    [".", "../second"].iter().for_each(|folder| drop(world.add("../counter").in_folder(folder).ok()));
    world.call("count").ok();
    assert_contains(world.tenon(["remove", "test.counter", "--purge"]).ok(), "also installed elsewhere");
    assert_eq!(world.call("count").in_folder("../second").ok(), "2");
    assert_contains(
        world.tenon(["remove", "test.counter", "--purge"]).in_folder("../second").ok(),
        "Deleted the state",
    );
}
