//! A bad part is named and costs only itself. A package with nothing else is refused.

use serde_json::json;

use super::{hook, skill};
use crate::support::{World, assert_contains};

fn bomb() -> String {
    let levels: String = (1..12).map(|n| format!("a{n}: &a{n} [{}]\n", format!("*a{}, ", n - 1).repeat(9))).collect();
    format!("---\nname: bomb\ndescription: Big.\na0: &a0 [x]\n{levels}---\nBoom.")
}

#[test]
fn each_bad_part_is_reported_and_the_rest_installs() {
    let world = World::new();
    world.package("outside", json!({ "SKILL.md": skill("decoy") }));
    world.package("kit", json!({
        ".claude-plugin/plugin.json": { "name": "kit", "skills": ["../outside", "./gone"], "mcpServers": {
            "away": { "command": "${CLAUDE_PLUGIN_ROOT}/../outside/run" }, "empty": {}, "odd": { "url": "ftp://example.com" },
        } },
        ".mcp.json": "{ \"cut\": ",
        "hooks/hooks.json": hook("PreToolUse", "^(?!Read)", "true"),
        "skills/good/SKILL.md": skill("good"),
        "skills/bomb/SKILL.md": bomb(),
        "skills/bare/SKILL.md": "---\nname: bare\n---\n# Sorts things\n",
    }));
    world.link("../kit/skills/linked", "../../outside");
    insta::assert_snapshot!(world.add("../kit").run());
    assert_eq!(world.has(["skills", "servers", "hooks"]), json!([["bare", "good"], [], []]));
    assert_contains(world.tenon(["doctor"]).run().to_string(), "\"../outside\" leads out of the package");
    assert_contains(world.add("../kit").arg("--copy").fails("archive"), "is a link that leads nowhere, or out");
}

#[test]
fn a_package_with_nothing_that_can_be_read_is_refused_and_leaves_no_trace() {
    let deep = format!("{{\"name\":{}1{}}}", "[".repeat(100), "]".repeat(100));
    let cases = [
        (json!({ "SKILL.md": bomb() }), "limit", "over the limit of 64 levels"),
        (json!({ "SKILL.md": "---\nname: hollow\n---\n" }), "guidance", "no description"),
        (json!({ "plugin.json": deep }), "limit", "nested over the limit"),
        (json!({ "gemini-extension.json": "{\n\"name\": \"a\",\n}" }), "format", "gemini-extension.json:3"),
        (
            json!({ "plugin.json": { "$schema": "https://agent-plugins.org/schemas/2.0.0/plugin.schema.json" } }),
            "format",
            "version 2",
        ),
        (json!({ "autohand.extension.json": { "contributes": { "tools": ["/etc/x.json"] } } }), "format", "leads out"),
        (json!({ "notes.txt": "" }), "manifest-missing", "has no extension.toml"),
    ];
    for (files, code, cause) in cases {
        let world = World::new();
        world.package("p", files);
        assert_contains(world.add("../p").fails(code), cause);
        assert!(!world.exists("tenon.toml"));
    }
}
