//! `tenon.toml` as people write it.

use insta::assert_snapshot;
use serde_json::json;

use crate::support::{World, assert_contains};

fn world() -> World {
    let world = World::new();
    ["a", "b", "c"].iter().for_each(|name| drop(world.extension(name).write()));
    world
}

#[test]
fn every_spelling_means_the_same_and_survives_each_edit() {
    let spellings = [
        "# Ours.\n[extensions] # in order\n# The first.\n\"test.b\"   = { path = \"../b\" } # why\n\n# The second.\n'test.a' = { path = '../a' }\n\n[limits]\ntool_seconds = 200 # slow\n",
        "[extensions]\ntest.b = { path = \"../b\" }\ntest.a = { path = \"../a\" }\n",
        "[extensions]\ntest.b.path = \"../b\"\n\"test.a\".path = \"../a\"\n",
        "# First.\n[extensions.\"test.b\"]\npath = \"../b\" # why\n\n# Second.\n[extensions.test.a]\npath = \"../a\"\n",
        "\u{feff}[extensions]\r\n\r\n# First.\r\n\"test.b\" = { path = \"../b\" }\r\n\"test.a\" = { path = \"../a\" }\r\n",
        "extensions = { \"test.b\" = { path = \"../b\" }, \"test.a\" = { path = \"../a\" } }\n",
    ];
    for text in spellings {
        let world = world();
        world.write("tenon.toml", text);
        world.sync().ok();
        world.tenon(["disable", "test.b"]).ok();
        assert_contains(world.read("tenon.toml"), "enabled = false");
        world.tenon(["enable", "test.b"]).ok();
        assert_eq!(world.read("tenon.toml"), text);
        world.add("../c").ok();
        assert_eq!(world.listed("id"), json!(["test.b", "test.a", "test.c"]), "{text}");
        world.tenon(["remove", "test.b"]).ok();
        assert_eq!(world.tenon(["sync", "--locked"]).ok(), "All is as it was approved.\n");
        assert_eq!(world.listed("id"), json!(["test.a", "test.c"]));
        let edited = world.read("tenon.toml");
        text.lines().filter(|line| line.starts_with('#')).for_each(|comment| assert_contains(&edited, comment));
        assert_eq!(
            edited.contains("\r\n").then(|| edited.replace("\r\n", "").contains('\n')),
            text.contains('\r').then_some(false)
        );
    }
}

#[test]
fn the_first_add_makes_both_files_at_the_root_of_the_repository() {
    let world = world();
    world.git(["init"]);
    world.write("deep/er/file", "");
    world.add("../../../a/extension.toml").args(["--prefix", "a_", "--deny", "net"]).in_folder("deep/er").ok();
    world.add("../b/").arg("--copy").ok();
    assert_snapshot!(world.project_files().join("\n"));
    world.write("tenon.toml", "# Only a comment.");
    world.add("../c").ok();
    assert_eq!(world.read("tenon.toml"), "# Only a comment.\n\n[extensions]\n\"test.c\" = { path = \"../c\" }\n");
}

#[test]
fn a_new_source_keeps_the_settings_and_the_comment() {
    let world = world();
    world.write("tenon.toml", "[extensions]\n\"test.a\" = { path = \"../old\", prefix = \"x_\" } # why\n");
    world.add("../a").ok();
    assert_eq!(world.read("tenon.toml"), "[extensions]\n\"test.a\" = { path = \"../a\", prefix = \"x_\" } # why\n");
}

#[test]
fn each_mistake_is_named_with_its_line_and_the_file_is_left_alone() {
    let world = world();
    let text = "[extension]\n[extensions]\n\"Test.A\" = \"1\"\n\"test.b\" = { pth = \"../b\" }\n\"test.c\" = \"../c\"\n\
                \"test.d\" = { path = \"../a\", rev = \"v1\", deny = [\"nett\"], prefix = \"a-\", enabled = \"no\" }\n\
                test.d = \"1\"\nlone = { path = \"../a\" }\n[limits]\ntool_second = 1\nresult_kib = 99999\n";
    world.write("tenon.toml", text);
    assert_snapshot!(world.add("../a").run());
    assert_eq!(world.project_files(), [text, ""]);
}

#[test]
fn a_lock_in_conflict_or_of_a_newer_format_is_named() {
    let world = world();
    world.add("../a").arg("--copy").ok();
    let lock = world.read("tenon.lock");
    world.write("tenon.lock", format!("<<<<<<< HEAD\n{lock}"));
    assert_contains(world.sync().fails("lock"), "finish the merge");
    world.write("tenon.lock", format!("garbled\n{lock}"));
    assert_contains(world.sync().fails("lock"), "delete it and run `tenon lock`");
    world.write("tenon.lock", lock.replace("sha256:", "sha256:../"));
    assert_contains(world.sync().fails("lock"), "is not a hash");
    world.write("tenon.lock", lock.replace("format = 1", "format = 2"));
    assert_contains(world.sync().fails("stored-format"), "has format 2");
    let as_on_windows = format!("\u{feff}{}", lock.replace('\n', "\r\n"));
    world.write("tenon.lock", &as_on_windows);
    world.sync().arg("--locked").ok();
    assert_eq!(world.read("tenon.lock"), as_on_windows);
}

#[test]
fn lock_pins_and_approves_nothing_and_order_needs_a_yes() {
    let world = world();
    world.write("tenon.toml", "[extensions]\ntest.a = { path = \"../a\" }\ntest.b = { path = \"../b\" }\n");
    world.sync().arg("--locked").fails("lock");
    world.tenon(["lock"]).ok();
    assert_eq!(world.listed("status"), json!(["unapproved", "unapproved"]));
    world.sync().arg("--locked").ok();
    world.write("tenon.toml", "[extensions]\ntest.b = { path = \"../b\" }\ntest.a = { path = \"../a\" }\n");
    assert_contains(world.tenon(["sync"]).fails("not-approved"), "Hooks will run in a new order: test.b, test.a.");
}
