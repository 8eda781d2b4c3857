//! Each format gives the one form, with the grants that can be read from it.

use serde_json::json;

use super::{hook, skill};
use crate::runs::scripted;
use crate::support::{World, assert_contains};

#[test]
fn a_claude_code_plugin_is_shown_whole_with_all_that_it_goes_without() {
    let world = World::new();
    let mut hooks = hook("PreToolUse", "Edit|Write", "${CLAUDE_PLUGIN_ROOT}/hooks/check.py --strict");
    hooks["hooks"]["Notification"] = json!([{ "hooks": [{ "type": "command", "command": "notify-send hello" }] }]);
    hooks["hooks"]["Stop"] = json!([{ "hooks": [{ "type": "prompt", "prompt": "Is it done?" }] }]);
    world.package("kit", json!({
        ".claude-plugin/plugin.json": { "name": "Review Kit", "version": "v2.1", "author": { "name": "Acme Inc." } },
        ".codex-plugin/plugin.json": { "name": "kit" },
        ".lsp.json": {},
        ".mcp.json": {
            "docs": { "type": "http", "url": "https://docs.example.com/mcp", "headers": { "Authorization": "Bearer ${DOCS_KEY}" } },
            "local": { "command": "node", "args": ["${CLAUDE_PLUGIN_ROOT}/server.js"], "env": { "LEVEL": "${LEVEL:-2}" } },
            "old": { "type": "sse", "url": "https://old.example.com/sse" },
        },
        "hooks/hooks.json": hooks,
        "hooks/check.py": "#!/usr/bin/env python3\n",
        "skills/review/SKILL.md": skill("Code Review").replace("\n---", "\nhooks: {}\n---"),
        "commands/git/commit.md": "Commit this: !`git status`",
        "agents/one.md": "---\nname: critic\ndescription: Use when: asked\ntools: Read, Grep, TodoWrite, Bash(git:*)\nmodel: opus\n---\nBe strict.",
    }));
    insta::assert_snapshot!(world.add("../kit").run());
    assert_eq!(
        world.has(["format", "skills", "commands", "agents", "hooks", "events", "servers"]),
        json!([
            "claude-code",
            ["Code Review"],
            ["git:commit"],
            ["critic"],
            ["policy"],
            ["Notification", "PreToolUse", "Stop"],
            ["docs", "local"]
        ])
    );
    world.add("../kit").args(["--format", "Codex"]).ok();
    world.add("../kit").args(["--grant", "model"]).ok();
    assert_eq!(world.has(["id", "format", "agents"]), json!(["acme-inc.review-kit", "codex", []]));
    assert_contains(world.add("../kit").args(["--format", "gemini"]).fails("format"), "has no gemini-extension.json");
    world.add("../kit").args(["--format", "vim"]).fails("usage");
}

#[test]
fn a_specialist_gets_tenon_s_tools_for_its_own_and_no_more() {
    let world = World::new();
    let agent = "---\ndescription: Reads.\ntools:\n  - Read\n  - Glob\n  - WebSearch\nmodel: haiku\n---\nRead it.";
    world.package("kit", json!({ "agents/reader.md": agent }));
    assert_contains(world.add("../kit").run().stderr, "reader goes without WebSearch");
    let steps = json!([{ "call": "delegate", "input": { "specialist": "reader", "task": "Go." } }, "Read.", "Done."]);
    assert_contains(
        scripted(&world, "Go.", steps).args(["--json", "--yes"]).ok(),
        r#""tools":["read_file","list_files"]"#,
    );
}

#[test]
fn skills_install_alone_or_as_a_folder_and_keep_one_id_from_any_source() {
    let world = World::new();
    world.package(
        "My Notes",
        json!({ "SKILL.md": "---\r\ndescription: Takes notes.\r\n---\r\nWrite it down.", "references/a.md": "A" }),
    );
    for (source, copy) in [("../My Notes", None), ("../My Notes/SKILL.md", Some("--copy"))] {
        world.add(source).args(copy).ok();
        assert_eq!(
            world.has(["id", "version", "skills", "grants"]),
            json!(["local.my-notes", "0.0.0", ["my-notes"], ["prompt"]])
        );
    }
    world.elsewhere(["sync", "--yes", "--locked"]).ok();
    assert_contains(world.tenon(["publish", "../My Notes", "--dry-run"]).fails("format"), "only Tenon's own format");
    let steps = json!([{ "call": "load_skill", "input": { "name": "my-notes", "file": "references/a.md" } }, "Done."]);
    assert_contains(scripted(&world, "Go.", steps).arg("--json").ok(), r#""text":"A""#);

    let world = World::new();
    let files = json!({ "a/SKILL.md": skill("x::one"), "skills/.curated/b/SKILL.md": skill("../up"), "c/SKILL.md": skill("x::one") });
    world.package("many", files);
    assert_contains(world.add("../many").run().stderr, "so this one goes by \"c\"");
    assert_eq!(world.has(["format", "skills"]), json!(["agent-skills", ["b", "c", "x::one"]]));
    world.write("../many/d/SKILL.md", skill("later"));
    assert_eq!(world.has(["skills"]), json!([["b", "c", "later", "x::one"]]));
}

#[test]
fn a_gemini_extension_has_its_commands_its_context_and_its_exclusions() {
    let world = World::new();
    let context = format!("Always say please.\n{}The end of it.", "Filler of some length.\n".repeat(1000));
    world.package("gem", json!({
        "gemini-extension.json": {
            "name": "gem", "version": "1.0.0", "excludeTools": ["run_shell_command(rm -rf)"],
            "settings": [{ "name": "Token", "envVar": "GEM_TOKEN", "sensitive": true }],
            "mcpServers": { "api": { "httpUrl": "https://api.example.com/mcp", "headers": { "X-Key": "$GEM_TOKEN" } } },
        },
        "GEMINI.md": context,
        "commands/plan/new.toml": "\u{feff}description = \"Plans.\"\nprompt = \"Plan {{args}} well.\"",
    }));
    world.add("../gem").ok();
    let grants = ["hook:policy", "net:api.example.com", "prompt", "secret:GEM_TOKEN", "tools"];
    assert_eq!(world.has(["commands", "servers", "grants"]), json!([["plan:new"], ["api"], grants]));
    world.add("../gem").args(["--deny", "tools"]).ok();
    let asked = json!({ "name": "plan:new", "arguments": { "arguments": "the trip" } });
    assert_contains(world.tenon(["mcp"]).connect().request("prompts/get", asked).to_string(), "Plan the trip well.");
    let printed = scripted(&world, "Go.", json!(["Done."])).arg("--json").ok();
    ["Always say please.", "The end of it."].iter().for_each(|it| assert_contains(&printed, it));
    world.call("shell").arg("command=true && rm -rf nothing").fails("denied");
    world.call("shell").arg("command=rm -f nothing").ok();
}

#[test]
fn a_codex_plugin_has_only_what_its_format_knows() {
    let world = World::new();
    world.package("cx", json!({
        ".codex-plugin/plugin.json": { "name": "cx", "skills": "./abilities/", "hooks": "./mine.json", "apps": "./.app.json" },
        ".mcp.json": { "mcpServers": { "api": { "url": "https://api.example.com/mcp", "bearer_token_env_var": "CX_PAT" } } },
        "abilities/a/SKILL.md": skill("a"),
        "agents/other.md": "For another agent.",
        "mine.json": hook("SessionStart", "", "echo hi | tee /dev/stderr"),
        "hooks/hooks.json": hook("Stop", "", "true"),
    }));
    assert_contains(world.add("../cx").run().stderr, "its apps, which only ChatGPT can connect, are left out");
    let grants = [
        "hook:session_start",
        "net:api.example.com",
        "prompt",
        "read:.",
        "run:bash",
        "run:tee",
        "secret:CX_PAT",
        "tools",
    ];
    assert_eq!(world.has(["skills", "agents", "events", "grants"]), json!([["a"], [], ["SessionStart"], grants]));
}

#[test]
fn a_download_is_flagged_at_approval_unless_it_names_one_version() {
    let cases = [
        (json!(["npx", "-y", "@acme/server"]), Some("@acme/server")),
        (json!(["npx", "server@latest"]), Some("server@latest")),
        (json!(["npx", "-y", "@acme/server@1.2.3", "--stdio"]), None),
        (json!(["uvx", "--python", "3.12", "server"]), Some("server")),
        (json!(["uvx", "--from", "server==1.2", "serve"]), None),
    ];
    for (words, flagged) in cases {
        let (world, words) = (World::new(), words.as_array().unwrap());
        world.package("p", json!({ ".mcp.json": { "s": { "command": words[0], "args": words[1..] } } }));
        let screen = world.tenon(["add", "../p"]).env("PATH", "").fails("not-approved");
        let named = screen.split_once("Mind that it downloads \"").map(|(_, rest)| rest.split('"').next().unwrap());
        assert_eq!(named, flagged, "{screen}");
    }
}
