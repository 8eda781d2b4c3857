//! Autohand's tools are shell lines, and their values stay data.

use serde_json::json;

use crate::support::{World, assert_contains};

fn with_handlers(world: &World, handlers: &[(&str, &str)]) -> String {
    let paths: Vec<String> = handlers.iter().map(|(name, _)| format!("tools/{name}.json")).collect();
    for ((name, handler), path) in handlers.iter().zip(&paths) {
        let parameters = json!({ "type": "object", "properties": { "count": { "type": "number" } } });
        world.package(
            "hand",
            json!({ path: { "name": name, "description": "A tool.", "parameters": parameters, "handler": handler } }),
        );
    }
    let contributes = json!({ "tools": paths, "agents": ["helper.json"], "runtime": ["main.mjs"] });
    world.package("hand", json!({
        "autohand.extension.json": { "schemaVersion": 1, "id": "acme.hand", "version": "1.0.0", "contributes": contributes },
        "helper.json": { "description": "Helps.", "systemPrompt": "Help.", "tools": ["read_file", handlers[0].0] },
    }));
    let added = world.add("../hand").run();
    assert_eq!(added.code, Some(0), "{added}");
    added.stderr
}

#[test]
fn a_git_tool_runs_after_a_plain_add() {
    let world = World::new();
    world.git(["init"]);
    ["Lay the keel", "Raise the mast"]
        .into_iter()
        .for_each(|it| drop(world.git(["commit", "--allow-empty", "-m", it])));
    let said = with_handlers(&world, &[("recent", "git log --max-count={{count}} --format=%s")]);
    assert_contains(said, "its runtime code, which needs Node and Autohand's screen, is left out");
    assert_eq!(
        world.has(["id", "agents", "grants"]),
        json!(["acme.hand", ["helper"], ["prompt", "read:.", "run:git", "tools"]])
    );
    assert_eq!(world.call("recent").arg("count=1").ok(), "Raise the mast\n");
    world.call("recent").fails("invalid-input");
}

#[test]
fn a_value_arrives_byte_for_byte_however_the_line_quotes_it() {
    let world = World::new();
    let handlers = [
        ("lone", "/usr/bin/printf %s {{package}}"),
        ("bare", "printf %s {{package}} | cat"),
        ("double", "printf %s \"{{package}}\" | cat"),
        ("single", "printf %s '{{ package }}' | cat"),
        ("nested", "printf %s \"$(printf %s {{package}})\""),
    ];
    with_handlers(&world, &handlers);
    world.add("../hand").args(["--grant", "write:."]).ok();
    let value = "a  b'; touch made; '\" $(touch made) `touch made` * {{package}} \\";
    for (name, _) in handlers {
        assert_eq!(world.call(name).input(json!({ "package": value })).json()["text"], value, "{name}");
    }
    assert!(!world.exists("made"));
}

#[test]
fn a_handler_that_would_run_a_value_is_left_out() {
    let world = World::new();
    let bad = ["sh -c 'echo {{x}}'", "{{x}} now", "eval {{x}}", "echo $(( {{x}} ))", "ls | xargs node -e \"{{x}}\""];
    let handlers: Vec<_> =
        ["good", "a", "b", "c", "d", "e"].into_iter().zip(["echo {{x}}"].into_iter().chain(bad)).collect();
    assert_eq!(with_handlers(&world, &handlers).matches("would run one of its values as code").count(), bad.len());
    assert_eq!(world.has(["tools"]), json!([["good"]]));
}

#[test]
fn a_refusal_names_the_grant_that_mends_it() {
    let world = World::new();
    with_handlers(&world, &[("mark", "touch out/{{name}}")]);
    world.write("out/old", "");
    assert_contains(world.call("mark").arg("name=new").fails("program-failed"), "`--grant write:out`");
    world.add("../hand").args(["--grant", "write:out"]).ok();
    world.call("mark").arg("name=new").ok();
    assert!(world.exists("out/new"));
    assert_contains(world.read("tenon.lock"), "\"write:out\"");
    world.extension("own").write();
    assert_contains(world.add("../own").args(["--grant", "read:."]).fails("capability"), "takes no `grant`");
}
