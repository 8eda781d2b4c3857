//! Tenon with the real things that `cargo test` may not assume: Node, npm packages and Python.

use std::fs;
use std::path::Path;
use std::process::Command;

use insta::assert_snapshot;
use serde_json::{Value, json};

use crate::support::{Extension, Server, Tenon, World, assert_contains, repository};

const ORDINARY_USER: u32 = 65534;

#[test]
#[ignore = "needs Node and `npm ci`"]
fn the_official_mcp_client_lists_and_calls_a_zod_tool() {
    let world = World::new();
    let fields = "input: z.object({
            url: z.url().describe('Where.'),
            mail: z.email().optional(),
            port: z.int().default(80).refine((it) => it % 2 === 0, 'must be even'),
        }),
        output: z.object({ host: z.string(), port: z.int() })";
    let zod = world
        .extension("zod")
        .code("import { z } from 'zod';")
        .tool_with("locate", fields, "return { host: new URL(input.url).host, port: input.port };")
        .write();
    install(&world, &zod, "zod");
    let client = repository().join("crates/tenon-cli/tests/cli/fixtures/mcp-client.js");
    let inputs = json!([
        { "url": "https://example.com/a b?c", "mail": "ada@example.com" },
        { "url": "nowhere" },
        { "url": "https://example.com", "port": 81 },
    ]);
    let node = world
        .tenon([])
        .binary("node")
        .arg(client)
        .arg(env!("CARGO_BIN_EXE_tenon"))
        .arg(world.path(&zod.folder))
        .input(inputs);
    assert_snapshot!(with_installed_tools(node).ok());
}

#[test]
#[ignore = "needs `npm ci`"]
fn a_commonjs_package_can_be_imported() {
    let world = World::new();
    let versions = world
        .extension("versions")
        .code("import semver, { inc } from 'semver'; import valid from 'semver/functions/valid.js';")
        .tool("next", "return [semver.satisfies(input.v, '^1.2'), inc(input.v, 'minor'), valid('nonsense')];")
        .write();
    versions.call("next").fails("import");
    install(&world, &versions, "semver");
    assert_eq!(versions.call("next").arg("v=1.2.3").json()["value"], json!([true, "1.3.0", null]));
}

#[test]
#[ignore = "needs Node and `npm ci`"]
fn the_real_tsc_passes_the_template_and_finds_a_type_error() {
    let world = World::new();
    world.tenon(["init", "made"]).ok();
    let path = format!("{}:{}", repository().join("node_modules/.bin").display(), std::env::var("PATH").unwrap());
    let check = || with_installed_tools(world.tenon(["check", "made"])).env("PATH", &path).json()["diagnostics"].take();
    assert_eq!(check(), json!([]));

    // The project that an editor opens has the tests in it too.
    let tsc = world.tenon(["--project", "made"]).binary("tsc");
    with_installed_tools(tsc).env("PATH", &path).ok();

    let source = world.read("made/src/index.ts");
    world.write("made/src/index.ts", format!("const count: number = 'one';\n{source}"));
    let found = check();
    assert_eq!(
        (&found[0]["code"], &found[0]["file"], &found[0]["line"]),
        (&json!("types"), &json!("src/index.ts"), &json!(1))
    );
    assert_contains(found[0]["message"].as_str().unwrap(), "TS2322");
}

#[test]
#[ignore = "needs Node and Python"]
fn git_python_and_node_run_confined() {
    let world = World::new();
    let server = furnish(&world);
    assert_confined(&world, &server, with_installed_tools);
}

#[test]
#[ignore = "needs Node and Python in /usr/bin"]
fn git_python_and_node_run_confined_for_an_ordinary_user() {
    let world = World::new();
    let server = furnish(&world);
    if !rustix::process::geteuid().is_root() {
        return assert_confined(&world, &server, |tenon| tenon);
    }
    // The build folder may be closed to other users.
    let binary = world.root.join("tenon");
    succeed(Command::new("cp").arg(env!("CARGO_BIN_EXE_tenon")).arg(&binary));
    succeed(Command::new("chown").arg("-R").arg(format!("{ORDINARY_USER}:{ORDINARY_USER}")).arg(&world.root));
    assert_confined(&world, &server, |tenon| tenon.binary(&binary).user(ORDINARY_USER));
}

/// A repository, a decoy beside it, and an extension that may write the one and reach the server that this gives.
fn furnish(world: &World) -> Server {
    let server = Server::saying("granted");
    world.write("inside", "inside");
    world.write("../home/decoy", "private");
    world.git(["init"]);
    world.git(["commit", "--allow-empty", "--message", "First"]);
    let grants = format!("run = [\"git\", \"python3\", \"node\"]\nwrite = [\".\"]\nnet = [\"{}\"]", server.address());
    world.extension("runner").capabilities(&grants).tool("run", "return ctx.run(input.argv);").write();
    server
}

fn assert_confined(world: &World, granted: &Server, prepare: impl Fn(Tenon) -> Tenon) {
    let mut mcp = prepare(world.tenon(["mcp", "--yes", "--with", "../runner"])).connect();
    let other = Server::saying("other");
    // Gives stdout, or else stderr.
    let mut run = |argv: &[&str]| {
        let ran: Value = serde_json::from_str(&mcp.call("run", json!({ "argv": argv })).ok()).unwrap();
        let stream = |name: &str| ran[name].as_str().unwrap().trim().to_owned();
        if ran["code"] == 0 { Ok(stream("stdout")) } else { Err(stream("stderr")) }
    };
    assert_eq!(run(&["git", "log", "--format=%s"]).unwrap(), "First");
    assert_contains(run(&["git", "hash-object", "../home/decoy"]).unwrap_err(), "Permission denied");
    run(&["git", "tag", "v1"]).unwrap_err();

    let python = [
        "import sys; print(open(sys.argv[1]).read())",
        "import sys; open(sys.argv[1], 'w').write('python3')",
        "import sys, urllib.request; print(urllib.request.urlopen(sys.argv[1]).read().decode())",
    ];
    let node = [
        "console.log(fs.readFileSync(process.argv[1], 'utf8'))",
        "fs.writeFileSync(process.argv[1], 'node')",
        "fetch(process.argv[1]).then(async (it) => { console.log(await it.text()); process.exit(it.ok ? 0 : 1); })",
    ];
    for (program, option, [read, write, get]) in [("python3", "-c", python), ("node", "-e", node)] {
        let mut run = |script: &str, argument: &str| run(&[program, option, script, argument]);
        assert_eq!(run(read, "inside").unwrap(), "inside");
        assert_contains(run(read, "../home/decoy").unwrap_err().to_lowercase(), "permission denied");
        run(write, "written").unwrap();
        assert_eq!(world.read("written"), program);
        run(write, ".git/config").unwrap_err();
        run(write, "../home/decoy").unwrap_err();
        assert_eq!(run(get, &granted.url("/")).unwrap(), "granted");
        run(get, &other.url("/")).unwrap_err();
    }
    assert!(other.requests().is_empty() && !world.exists(".git/refs/tags/v1"));
    assert_contains(world.read(".git/config"), "[core]");
    assert_eq!(world.read("../home/decoy"), "private");
}

/// The developer's own `PATH` and home folder, where pyenv, nvm and the like keep their programs.
fn with_installed_tools(tenon: Tenon) -> Tenon {
    ["PATH", "HOME"].into_iter().fold(tenon, |tenon, name| tenon.env(name, std::env::var_os(name).unwrap()))
}

fn install(world: &World, extension: &Extension, package: &str) {
    let modules = world.path(Path::new(&extension.folder).join("node_modules"));
    fs::create_dir_all(&modules).unwrap();
    succeed(Command::new("cp").arg("-R").arg(repository().join("node_modules").join(package)).arg(modules));
}

#[track_caller]
fn succeed(command: &mut Command) {
    assert!(command.status().unwrap().success(), "{command:?} failed");
}
