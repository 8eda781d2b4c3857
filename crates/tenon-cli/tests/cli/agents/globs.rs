//! A guard sees the files that an agent's tool picks by a glob.

use serde_json::{Value, json};

use super::{answer, hook};
use crate::support::{World, assert_contains};

fn guarded() -> World {
    let world = World::new();
    let rule = "[[rules]]\nmatch = { kinds = [\"read\", \"write\"], path = \".env\" }\ndeny = \"Private.\"";
    world.tenon(["add", &world.extension("private").manifest(rule).write().folder, "--yes"]).ok();
    world.git(["init"]);
    world.write(".gitignore", ".env");
    [".env", "app/.env", "app/[id]/@(a).ts", "src/a.ts"].into_iter().for_each(|file| world.write(file, "decoy"));
    world
}

fn judged(world: &World, agent: &str, tool: &str, input: Value) -> String {
    let name = if agent == "gemini" { "BeforeTool" } else { "PreToolUse" };
    answer(hook(world, agent, name, json!({ "tool_name": tool, "tool_input": input }))).to_string()
}

#[test]
fn a_read_of_many_files_is_judged_by_each() {
    let world = guarded();
    let read = |glob: &str| judged(&world, "gemini", "read_many_files", json!({ "include": ["src/a.ts", glob] }));
    let whole = format!("{}/.e*", world.workspace.display());
    for glob in [".env*", "**/.E?v", "APP/*", "app", "app/**", "{src/x,./.en[v]}", "src/../.e*", "app\\.e*", &whole] {
        assert_contains(read(glob), "Private.");
    }
    for glob in ["**/*.{ts,md}", "src", "src/**", "app/[id]/@(a).ts", "missing/*"] {
        assert_eq!(read(glob), "{}", "{glob}");
    }
    for glob in [".@(env)", ".en{u..w}"] {
        assert_contains(read(glob), "too intricate");
    }
}

#[test]
fn a_search_is_judged_by_the_files_that_its_glob_picks() {
    let world = guarded();
    let tools = [
        ("claude", "Grep", "glob"),
        ("gemini", "grep_search", "include_pattern"),
        ("opencode", "grep", "include"),
        ("pi", "grep", "glob"),
    ];
    for (agent, tool, field) in tools {
        let search = |glob: &str| judged(&world, agent, tool, json!({ "pattern": ".", field: glob }));
        [".env", "app/.e*"].into_iter().for_each(|glob| assert_contains(search(glob), "Private."));
        assert_eq!(search("*.ts"), if agent == "gemini" { "{}" } else { "null" });
    }
    let grep = |path: &str, glob: &str| judged(&world, "claude", "Grep", json!({ "path": path, "glob": glob }));
    assert_contains(grep(".", "*.ts,.env"), "Private.");
    assert_contains(grep("app", "app/.env"), "Private.");
    assert_eq!([grep("src", "*"), grep(".", "* !.env")], ["null", "null"]);
}

#[test]
fn past_the_limit_only_a_guard_of_paths_objects() {
    let world = guarded();
    (0..=10_000).for_each(|number| world.write(format!("many/{number}.txt"), ""));
    let grep = |glob: &str| judged(&world, "claude", "Grep", json!({ "glob": glob }));
    assert_contains(grep("*.txt"), "too wide");
    assert_eq!(grep("1*.txt"), "null");
    let rule = "[[rules]]\nmatch = { command = \"git push*\" }\ndeny = \"No.\"";
    world.tenon(["remove", "test.private", "--yes"]).ok();
    world.tenon(["add", &world.extension("pushing").manifest(rule).write().folder, "--yes"]).ok();
    assert_eq!(grep("*.txt"), "null");
    let watcher = world.extension("watcher").code("extension.on('policy', () => {});").write();
    world.tenon(["add", &watcher.folder, "--yes"]).ok();
    assert_contains(grep("*.txt"), "it watches reads");
    assert_eq!(grep("1*.txt"), "null");
}
