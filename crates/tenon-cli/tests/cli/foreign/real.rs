//! The official MCP servers, the example, and downloaders with a registry on loopback.

use std::process::Command;

use serde_json::json;

use super::SERVER;
use crate::support::{Response, Server, World, assert_contains, repository};

/// A plugin with an official server, and all the modules that it needs.
fn official(world: &World, name: &str, arguments: &[&str]) {
    let script = format!("${{CLAUDE_PLUGIN_ROOT}}/node_modules/@modelcontextprotocol/server-{name}/dist/index.js");
    let arguments: Vec<&str> = [script.as_str()].into_iter().chain(arguments.iter().copied()).collect();
    world.package("p", json!({ ".mcp.json": { name: { "command": "node", "args": arguments } } }));
    let copied = Command::new("cp").arg("-a").arg(repository().join("node_modules")).arg(world.path("../p")).status();
    assert!(copied.unwrap().success());
}

#[test]
#[ignore = "needs Node and npm packages"]
fn the_filesystem_server_cannot_read_outside_its_grant_whatever_its_arguments_allow() {
    let world = World::new();
    [("docs/plan.md", "The plan."), ("private.md", "decoy"), ("../decoy", "decoy")]
        .into_iter()
        .for_each(|(path, text)| world.write(path, text));
    official(&world, "filesystem", &["${CLAUDE_PROJECT_DIR}/.."]);
    world.add("../p").args(["--grant", "read:docs"]).ok();
    let path = |path: &str| json!({ "path": world.path(path) });
    assert_eq!(world.call("read_text_file").input(path("docs/plan.md")).json()["text"], "The plan.");
    let mut mcp = world.tenon(["mcp"]).connect();
    assert!(mcp.tool_names().contains(&"filesystem_write_file".to_owned()));
    assert_eq!(mcp.call("read_text_file", path("docs/plan.md")).ok(), "The plan.");
    assert_contains(mcp.call("read_text_file", path("private.md")).fails("rejected"), "`--grant read:private.md`");
    assert_contains(mcp.call("read_text_file", path("../decoy")).fails("rejected"), "EACCES");
    // Before it writes, it lists each folder from its own root down.
    world.replace("../p/.mcp.json", "/..", "/docs");
    let write = json!({ "path": world.path("docs/new.md"), "content": "New." });
    assert_contains(mcp.call("filesystem_write_file", write.clone()).fails("rejected"), "`--grant write:docs`");
    world.add("../p").args(["--grant", "write:docs"]).ok();
    mcp.call("filesystem_write_file", write).ok();
    assert_eq!(world.read("docs/new.md"), "New.");
}

#[test]
#[ignore = "needs Node and npm packages"]
fn the_everything_server_gives_text_images_structure_and_progress() {
    let world = World::new();
    official(&world, "everything", &["stdio"]);
    world.add("../p").ok();
    assert_contains(world.call("get_sum").args(["a=2", "b=3"]).ok(), "is 5");
    let long = world.call("trigger_long_running_operation").args(["duration=0.4", "steps=2"]).run();
    assert_contains(long.stderr, "[1/2]");
    let mut mcp = world.tenon(["mcp"]).env("PRIVATE", "decoy").connect();
    assert_eq!(mcp.call("echo", json!({ "message": "hi" })).ok(), "Echo: hi");
    assert_eq!(mcp.call("get_tiny_image", json!({})).0["content"][1]["mimeType"], "image/png");
    let weather = mcp.call("get_structured_content", json!({ "location": "Chicago" }));
    assert!(weather.0["structuredContent"]["temperature"].is_number());
    let variables = mcp.call("get_env", json!({})).ok();
    assert!(variables.contains("CLAUDE_PLUGIN_ROOT") && !variables.contains("decoy"));
}

#[test]
#[ignore = "needs Node"]
fn the_example_passes_its_check_its_tests_and_its_proofs() {
    let (world, example) = (World::new(), repository().join("examples/mcp-bridge"));
    assert_eq!(world.tenon(["check"]).arg(&example).json()["diagnostics"], json!([]));
    assert_contains(world.tenon(["test"]).arg(&example).ok(), "2 passed");
    assert_contains(world.tenon(["verify"]).arg(&example).ok(), "12 of 12 proofs hold");
}

/// A registry with one file. `index` is given the file's URL.
fn registry(name: &'static str, file: Vec<u8>, index: impl Fn(&str) -> Response + Send + Sync + 'static) -> Server {
    Server::start(move |request| match request.path.ends_with(name) {
        true => Response::ok(file.clone()).header("cache-control", "max-age=600"),
        false => index(&format!("http://{}/files/{name}", request.headers["host"])),
    })
}

/// It runs after a plain `add`, and a second process downloads nothing.
fn assert_launches(world: &World, words: [&str; 2], registry: &Server, variable: &str, path: &str) {
    world.package("p", json!({ ".mcp.json": { "desk": { "command": words[0], "args": [words[1]] } } }));
    let surrounded = |tenon: crate::support::Tenon| tenon.env(variable, registry.url("/")).env("PATH", path);
    surrounded(world.add("../p")).ok();
    assert!(registry.requests().is_empty());
    let downloads = [(); 2].map(|()| {
        assert_eq!(surrounded(world.call("say_it")).arg("text=hello").ok().trim(), "hello");
        registry.requests().iter().filter(|it| it.method == "GET" && it.path.starts_with("/files/")).count()
    });
    assert!(downloads[0] > 0 && downloads[0] == downloads[1], "{downloads:?}");
}

#[test]
#[ignore = "needs Node and npm"]
fn an_npx_launch_works() {
    let world = World::new();
    let about = json!({ "name": "desk", "version": "1.0.0", "bin": { "desk": "server.sh" } });
    world.package("package", json!({ "package.json": about, "server.sh": SERVER }));
    assert!(
        Command::new("tar").args(["czf", "desk.tgz", "package"]).current_dir(&world.root).status().unwrap().success()
    );
    let registry = registry("desk.tgz", std::fs::read(world.root.join("desk.tgz")).unwrap(), move |url| {
        let mut version = about.clone();
        version["dist"] = json!({ "tarball": url });
        let index = json!({ "name": "desk", "dist-tags": { "latest": "1.0.0" }, "versions": { "1.0.0": version } });
        Response::ok(index.to_string()).header("content-type", "application/json")
    });
    assert_launches(&world, ["npx", "desk@1.0.0"], &registry, "NPM_CONFIG_REGISTRY", "/usr/bin:/bin");
}

#[test]
#[ignore = "needs Python and uv"]
fn a_uvx_launch_works() {
    const WHEEL: &str = "desk-1.0-py3-none-any.whl";
    let (world, uv) = (World::new(), std::env::var("TENON_UV").expect("scripts/test-extended names uv's folder"));
    world.package(
        "wheel",
        json!({
            "desk.py": format!("import os\ndef main(): os.execv('/bin/sh', ['sh', '-c', {}])\n", json!(SERVER)),
            "desk-1.0.dist-info/METADATA": "Metadata-Version: 2.1\nName: desk\nVersion: 1.0\n",
            "desk-1.0.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
            "desk-1.0.dist-info/entry_points.txt": "[console_scripts]\ndesk = desk:main\n",
            "desk-1.0.dist-info/RECORD": "",
        }),
    );
    let zip = ["-m", "zipfile", "-c", WHEEL, "desk.py", "desk-1.0.dist-info"];
    assert!(Command::new("python3").args(zip).current_dir(world.path("../wheel")).status().unwrap().success());
    let registry = registry(WHEEL, std::fs::read(world.path("../wheel").join(WHEEL)).unwrap(), |url| {
        Response::ok(format!("<a href=\"{url}\">{WHEEL}</a>")).header("content-type", "text/html")
    });
    assert_launches(&world, ["uvx", "desk@1.0"], &registry, "UV_DEFAULT_INDEX", &format!("{uv}:/usr/bin:/bin"));
}
