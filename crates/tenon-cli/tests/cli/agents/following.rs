//! A connected agent's skills, templates and specialists follow the roster, and what cannot work there is named.

use std::os::unix::fs::PermissionsExt;

use serde_json::json;
use tenon_model::dialect::Dialect;

use super::connecting::{tenon, tree};
use super::install;
use crate::support::{Extension, Tenon, World, assert_contains};

const SKILL: &str = ".claude/skills/tidy/SKILL.md";

fn guide<'a>(world: &'a World, text: &str) -> Extension<'a> {
    world.extension("guide").file("skills/tidy/SKILL.md", format!("---\ndescription: Tidies.\n---\n{text}\n")).write()
}

#[test]
fn each_agent_gets_them_in_its_own_form_with_nothing_that_it_would_run() {
    let world = World::new();
    for agent in Dialect::ALL {
        tenon(&world, ["connect", agent.as_str()]).ok();
    }
    install(&world, ["probe"]);
    let is_guidance = |text: &String| text.contains("-MARK") || text.contains("implicit");
    let files = tree(&world.workspace).into_iter().filter_map(|(path, text)| Some((path, text.filter(is_guidance)?)));
    let shown =
        files.map(|(path, text)| format!("=== {}\n{text}", path.strip_prefix(&world.workspace).unwrap().display()));
    insta::assert_snapshot!(shown.collect::<String>());
    assert_ne!(world.path(".pi/skills/tidy/scripts/tidy.sh").metadata().unwrap().permissions().mode() & 0o100, 0);
}

#[test]
fn a_connected_agent_is_not_offered_them_again_as_prompts() {
    let world = World::new();
    install(&world, ["probe"]);
    let prompts = |server: Tenon| {
        let listed = server.connect().request("prompts/list", json!({}));
        listed["result"]["prompts"].as_array().unwrap().iter().map(|it| it["name"].clone()).collect::<Vec<_>>()
    };
    assert_eq!(prompts(world.tenon(["mcp"])), ["ship", "tidy", "heard"]);
    assert_eq!(prompts(world.tenon(["mcp", "--agent", "gemini"])), ["heard"]);
}

#[test]
fn they_follow_add_update_disable_enable_and_remove() {
    let world = World::new();
    tenon(&world, ["connect", "claude"]).ok();
    world.write(".claude/skills/mine/SKILL.md", "Mine.");
    let extension = guide(&world, "First.");
    extension.write("skills/tidy/old.txt", "Old.");
    tenon(&world, ["add", &extension.folder, "--copy", "--yes"]).ok();
    assert_contains(world.read(SKILL), "First.");
    assert!(world.exists(".claude/skills/tidy/old.txt"));

    guide(&world, "Second.");
    std::fs::remove_file(world.path("../guide/skills/tidy/old.txt")).unwrap();
    tenon(&world, ["update", "--yes"]).ok();
    assert_contains(world.read(SKILL), "Second.");
    assert!(!world.exists(".claude/skills/tidy/old.txt"));
    for (command, is_there) in [("disable", false), ("enable", true), ("remove", false)] {
        tenon(&world, [command, "test.guide", "--yes"]).ok();
        assert_eq!(world.exists(".claude/skills/tidy"), is_there, "{command}");
    }
    assert_eq!(world.read(".claude/skills/mine/SKILL.md"), "Mine.");
}

#[test]
fn a_skill_of_the_user_s_is_never_replaced() {
    let world = World::new();
    world.write(SKILL, "Mine.");
    tenon(&world, ["connect", "claude"]).ok();
    let ran = tenon(&world, ["add", &guide(&world, "Theirs.").folder, "--yes"]).run();
    assert_contains(&ran.stderr, "is taken, so the one of test.guide is not put there");
    tenon(&world, ["disconnect", "claude"]).ok();
    assert_eq!(world.read(SKILL), "Mine.");
}

#[test]
fn the_user_s_own_extensions_stay_out_of_the_project() {
    let world = World::new();
    tenon(&world, ["connect", "claude"]).ok();
    let ran = tenon(&world, ["add", &guide(&world, "Private.").folder, "--user", "--yes"]).run();
    assert_contains(&ran.stderr, "run `tenon connect claude --user` too");
    tenon(&world, ["connect", "claude", "--user"]).ok();
    assert!(world.exists(world.home.join(SKILL)) && !world.exists(SKILL));
}

#[test]
fn connect_add_and_doctor_name_what_cannot_work() {
    let world = World::new();
    let extension = world.extension("deep").code("extension.on('budget', () => {});").write();
    let named = "warning[unsupported]: test.deep, `budget`: not in Codex: the agent has no such event";
    tenon(&world, ["connect", "codex"]).ok();
    tenon(&world, ["connect", "pi"]).ok();
    for command in [&["add", &extension.folder, "--yes"][..], &["connect", "codex"], &["doctor"]] {
        let ran = tenon(&world, []).args(command).run();
        assert_eq!((ran.code, ran.stderr.matches("[unsupported]").count()), (Some(0), 1), "{ran}");
        assert_contains(&ran.stderr, named);
    }
}

#[test]
fn doctor_finds_what_has_become_of_a_connection() {
    let world = World::new();
    tenon(&world, ["connect", "claude"]).ok();
    assert_contains(tenon(&world, ["doctor"]).ok(), "connected in this project");
    assert_contains(world.tenon(["doctor"]).run().stderr, "`tenon` is not on PATH");

    let settings = world.read(".claude/settings.json");
    world.write(".claude/settings.json", settings.replace("PreToolUse", "Notification"));
    assert_contains(tenon(&world, ["doctor"]).fails("agent-settings"), "run `tenon connect claude`");
    tenon(&world, ["connect", "claude"]).ok();
    assert!(!world.read(".claude/settings.json").contains("Notification"));
    tenon(&world, ["doctor"]).ok();

    world.write(".claude/settings.json", settings.replacen('{', "{ \"disableAllHooks\": true,", 1));
    assert_contains(tenon(&world, ["doctor"]).run().stderr, "switches every guard off");
    world.write(".claude/settings.json", &settings[1..]);
    assert_contains(tenon(&world, ["doctor"]).fails("agent-settings"), "not valid JSON");
}
