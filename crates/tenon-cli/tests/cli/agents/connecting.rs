//! `connect` and `disconnect` in settings that are the user's.

use std::collections::BTreeMap;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use serde_json::Value;
use tenon_model::Digest;
use tenon_model::dialect::Dialect;

use super::{install, path_with_tenon};
use crate::support::{Tenon, World, assert_contains};

const JSON: &str = "\u{feff}// Mine.\r\n{\r\n\t\"model\": \"m\", /* inline */\r\n\t\"mcpServers\": {},\r\n\t\"hooks\": {\"Stop\": [{\"hooks\": [{\"type\": \"command\", \"command\": \"say done\"}]}]},\r\n}";
const TOML: &str = "# Mine.\r\nmodel = 'm' # inline\r\n\r\n[tui]\r\ntheme = \"dark\"\r\n# The end.\r\n";
const SETTINGS: [&str; 7] = [
    ".mcp.json",
    ".claude/settings.json",
    ".codex/config.toml",
    ".codex/hooks.json",
    ".gemini/settings.json",
    "opencode.jsonc",
    ".pi/mcp.json",
];

pub(super) fn tenon<const N: usize>(world: &World, arguments: [&str; N]) -> Tenon {
    world.tenon(arguments).env("PATH", path_with_tenon())
}

/// Every file with its text, and every folder.
pub(super) fn tree(folder: &Path) -> BTreeMap<PathBuf, Option<String>> {
    let entries = folder.read_dir().unwrap().flatten().map(|entry| entry.path());
    let with_inner = |path: PathBuf| {
        let inner = if path.is_dir() { tree(&path) } else { BTreeMap::new() };
        inner.into_iter().chain([(path.clone(), std::fs::read_to_string(&path).ok())])
    };
    entries.flat_map(with_inner).collect()
}

fn with_settings() -> World {
    let world = World::new();
    SETTINGS.into_iter().for_each(|file| world.write(file, if file.ends_with("toml") { TOML } else { JSON }));
    world
}

#[test]
fn connect_shows_what_it_writes() {
    let world = World::new();
    let shown = Dialect::ALL.map(|agent| tenon(&world, ["connect", agent.as_str()]).run().to_string());
    insta::assert_snapshot!(shown.concat());
}

#[test]
fn both_can_be_repeated_and_disconnect_leaves_every_byte_as_it_was() {
    for world in [World::new(), with_settings()] {
        install(&world, ["probe"]);
        std::fs::create_dir_all(world.path(".claude/skills")).unwrap();
        let everything = || (tree(&world.workspace), tree(&world.home));
        let before = everything();
        for (agent, scope) in
            Dialect::ALL.into_iter().flat_map(|it| [(it.as_str(), None), (it.as_str(), Some("--user"))])
        {
            let run = |command: &str| tenon(&world, [command, agent]).args(scope);
            assert_contains(run("connect").arg("--dry-run").ok(), "Nothing was changed");
            assert_eq!(everything(), before);
            assert_contains(run("connect").ok(), "Connected");
            let connected = everything();
            assert_eq!((connected.0 != before.0, connected.1 != before.1), (scope.is_none(), scope.is_some()));
            assert_contains(run("connect").ok(), "is already connected");
            assert_eq!(everything(), connected);
            assert_contains(run("disconnect").ok(), "Disconnected");
            assert_contains(run("disconnect").ok(), "is not connected");
            assert_eq!(everything(), before, "{agent} {scope:?}");
        }
    }
}

#[test]
fn what_the_user_changes_in_between_stays() {
    let world = with_settings();
    for agent in Dialect::ALL {
        tenon(&world, ["connect", agent.as_str()]).ok();
    }
    for file in SETTINGS {
        let text = world.read(file);
        assert_eq!(text.matches('\n').count(), text.matches("\r\n").count(), "{text:?}");
        world.write(file, text.replace("Mine.", "Still mine."));
    }
    for agent in Dialect::ALL {
        tenon(&world, ["disconnect", agent.as_str()]).ok();
    }
    assert_eq!(world.read(".codex/config.toml"), TOML.replace("Mine.", "Still mine."));
    for text in SETTINGS.into_iter().filter(|file| !file.ends_with("toml")).map(|file| world.read(file)) {
        assert!(text.starts_with("\u{feff}// Still mine.\r\n") && !text.contains("tenon"), "{text}");
        ["\"model\": \"m\", /* inline */", "say done"].into_iter().for_each(|kept| assert_contains(&text, kept));
    }
}

#[test]
fn a_clone_can_be_disconnected_without_the_record_of_connecting() {
    let world = World::new();
    for agent in Dialect::ALL.map(Dialect::as_str) {
        tenon(&world, ["connect", agent]).env("TENON_HOME", world.root.join("a-colleague-s")).ok();
        tenon(&world, ["disconnect", agent]).ok();
        assert_eq!(tree(&world.workspace), BTreeMap::new(), "{agent}");
    }
}

#[test]
fn settings_that_cannot_be_edited_are_left_untouched() {
    let cases: [(&str, &str, &[u8]); 9] = [
        ("claude", ".claude/settings.json", b"{\n  \"model\": \"m\"\n  \"x\": 1\n}"),
        ("claude", ".mcp.json", br#"{"mcpServers": {"tenon": {"command": "other"}}}"#),
        ("codex", ".codex/config.toml", b"model = 'm'\n[oops\n"),
        ("codex", ".codex/config.toml", b"mcp_servers = 1"),
        ("codex", ".codex/hooks.json", br#"{"hooks": {"Stop": {}}}"#),
        ("gemini", ".gemini/settings.json", br#"{"hooks": {}, "hooks": {}}"#),
        ("opencode", "opencode.json", b"[]"),
        ("opencode", ".opencode/plugins/tenon.ts", b"// Mine."),
        ("pi", ".pi/mcp.json", b"\xff\xfe{\0}\0"),
    ];
    let refusals = cases.map(|(agent, file, contents)| {
        let world = World::new();
        world.write(file, contents);
        let before = tree(&world.workspace);
        let ran = tenon(&world, ["connect", agent]).run();
        assert_eq!((tree(&world.workspace), std::fs::read(world.path(file)).unwrap()), (before, contents.into()));
        std::fs::remove_file(world.path(file)).unwrap();
        tenon(&world, ["connect", agent]).ok();
        ran.to_string()
    });
    insta::assert_snapshot!(refusals.concat());
}

#[test]
fn linked_and_private_settings_stay_so_wherever_the_agent_keeps_them() {
    let world = World::new();
    world.write("../dotfiles/codex.toml", "mcp_servers = { other = { command = \"x\" } }\n");
    let (target, link) = (world.path("../dotfiles/codex.toml"), world.path("../codex/config.toml"));
    std::fs::set_permissions(&target, PermissionsExt::from_mode(0o600)).unwrap();
    std::fs::create_dir(world.path("../codex")).unwrap();
    world.link(&link, &target);
    let printed = tenon(&world, ["connect", "codex", "--user"]).env("CODEX_HOME", world.root.join("codex")).json();
    assert_eq!(printed["changes"][0]["action"], "change");
    assert_contains(printed["step"].as_str().unwrap(), "/hooks");
    assert_contains(world.read(&target), "tenon = {");
    assert!(link.is_symlink() && target.metadata().unwrap().permissions().mode() & 0o777 == 0o600);
    assert_eq!(tree(&world.home), BTreeMap::new());
}

#[test]
fn a_record_of_format_1_is_undone_and_a_newer_one_is_refused() {
    let world = World::new();
    tenon(&world, ["connect", "pi"]).ok();
    let record = world.tenon_home.join("connections").read_dir().unwrap().next().unwrap().unwrap().path();
    let fixture = include_str!("fixtures/undo-1.json").replace("[WORKSPACE]", world.workspace.to_str().unwrap());
    let mut fixture: Value =
        serde_json::from_str(&fixture.replace("[DIGEST]", Digest::of([world.read(".pi/mcp.json")]).hex())).unwrap();
    fixture["format"] = 99.into();
    world.write(&record, fixture.to_string());
    tenon(&world, ["disconnect", "pi"]).fails("stored-format");
    fixture["format"] = 1.into();
    world.write(&record, fixture.to_string());
    tenon(&world, ["disconnect", "pi"]).ok();
    assert_eq!(world.read(".pi/mcp.json"), "{ /* as it was */ }");
}
