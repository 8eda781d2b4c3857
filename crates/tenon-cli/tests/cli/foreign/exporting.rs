//! `pack --format agent-plugin`.

use serde_json::{Value, json};

use super::SERVER;
use crate::support::{World, assert_contains};

#[test]
fn it_carries_skills_and_servers_names_the_rest_and_installs_again() {
    let world = World::new();
    let servers = "[mcp.desk]\ncommand = [\"sh\", \"{{package}}/server.sh\"]\n\
                   [mcp.mine]\ncommand = [\"sh\", \"{{env:SCRIPT}}\"]";
    let draft = world
        .extension("kit")
        .capabilities("run = [\"sh\"]\nenv = [\"SCRIPT\"]")
        .manifest(servers)
        .tool("own", "return 1;");
    let draft = draft
        .file("server.sh", SERVER)
        .file("skills/Tidy_Up/SKILL.md", "---\ndescription: \"Tidies: all.\"\n---\nTidy.");
    draft.file("skills/Tidy_Up/list.txt", "floor").file("commands/go.md", "Go.").write();
    let pack = || world.tenon(["pack", "../kit", "--format", "agent-plugin"]);
    insta::assert_snapshot!(pack().run());
    let file = |name: &str| serde_json::from_str::<Value>(&world.read(format!("kit-plugin/{name}"))).unwrap();
    assert_eq!(file("plugin.json")["$schema"], "https://agent-plugins.org/schemas/1.0.0/plugin.schema.json");
    let desk = json!({ "type": "stdio", "command": "sh", "args": ["${PLUGIN_ROOT}/server.sh"], "env": {} });
    assert_eq!(file("mcp.json")["mcpServers"], json!({ "desk": desk }));
    assert_eq!(world.read("kit-plugin/skills/tidy-up/list.txt"), "floor");
    pack().fails("conflict");
    pack().args(["--out", "kit.tar.gz"]).ok();
    for source in ["kit-plugin", "kit.tar.gz"] {
        world.add(source).ok();
        assert_eq!(world.has(["id", "format", "skills"]), json!(["test.kit", "agent-plugin", ["tidy-up"]]));
        assert_eq!(world.call("say_it").arg("text=back").json()["text"], "back");
    }
}

#[test]
fn a_package_with_nothing_to_carry_is_refused() {
    let world = World::new();
    world.extension("code").tool("own", "return 1;").write();
    assert_contains(world.tenon(["pack", "../code", "--format", "agent-plugin"]).fails("unsupported"), "the tool own");
    assert!(!world.exists("code-plugin"));
}
