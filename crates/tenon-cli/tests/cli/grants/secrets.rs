//! `secrets`, and `tenon secret`.

use std::os::unix::fs::PermissionsExt;

use insta::assert_snapshot;
use serde_json::json;

use crate::support::{Extension, Response, Server, World, assert_contains};

const VALUE: &str = "s3cr3t/Value+1";
const MARK: &str = "[redacted:TOKEN]";

/// It may connect to all of `servers`, and send `TOKEN` to the first.
fn sender<'a>(world: &'a World, servers: &[&Server], more: &str) -> Extension<'a> {
    let net: Vec<String> = servers.iter().map(|it| it.address()).collect();
    world
        .extension("sender")
        .capabilities(&format!("net = {net:?}\nsecrets.TOKEN = {:?}\nrun = [\"bash\"]\n{more}", &net[..1]))
        .bash()
        .tool(
            "send",
            "const reply = await fetch(input.url, { headers: { 'x-key': `Key ${ctx.secret(input.name ?? 'TOKEN')}` } });
             const seen = `${await reply.text()} ${reply.headers.get('x-echo')} ${reply.url}`;
             // Backwards, so that it shows what the code saw, and not what was redacted from the result.
             return [...seen].reverse().join('');",
        )
        .tool("misplace", "const it = ctx.secret('TOKEN'); await fetch(`${input.url}?${it}`, { method: 'POST', body: it });")
        .tool("variable", "return ctx.env('TOKEN');")
        .tool("leak", "const it = await ctx.files.read('leaked'); console.log(it); ctx.progress(1, 1, it); return { [it]: it };")
        .tool("throw", "throw new Error(await ctx.files.read('leaked'));")
        .write()
}

fn url(server: &Server) -> String {
    format!("url={}", server.url("/"))
}

fn last_key(server: &Server) -> Option<String> {
    server.requests().last()?.headers.get("x-key").cloned()
}

#[test]
fn a_stored_secret_comes_before_the_environment_and_reaches_a_running_host() {
    let (world, server) = (World::new(), Server::saying(""));
    let sender = sender(&world, &[&server], "");
    assert_snapshot!(sender.call("send").arg(url(&server)).run().stderr.lines().next().unwrap(), @"error[secret]: the secret TOKEN has no value");
    let mut mcp = sender.tenon(["mcp"]).env("TOKEN", "ambient").connect();
    let mut sent = || {
        mcp.call("send", json!({ "url": server.url("/") })).ok();
        last_key(&server).unwrap()
    };
    assert_eq!(sent(), "Key ambient");
    assert_eq!(world.tenon(["secret", "set", "TOKEN"]).stdin("stored\n").ok(), "The secret TOKEN is set.\n");
    assert_eq!(world.tenon_home.join("secrets/TOKEN.json").metadata().unwrap().permissions().mode() & 0o077, 0);
    assert_eq!(sent(), "Key stored");
    assert_eq!(world.tenon(["secret", "unset", "TOKEN"]).ok(), "The secret TOKEN is unset.\n");
    assert_eq!(sent(), "Key ambient");
    assert_eq!(world.tenon(["secret", "unset", "TOKEN"]).ok(), "The secret TOKEN was not set.\n");
}

#[test]
fn secret_set_asks_at_a_terminal_and_refuses_what_cannot_be_used() {
    let (world, server) = (World::new(), Server::saying(""));
    world.tenon(["secret", "set", "../TOKEN"]).stdin("value").fails("secret");
    for value in ["", "two\nlines"] {
        world.tenon(["secret", "set", "TOKEN"]).stdin(value).fails("secret");
    }
    world.tenon(["secret", "set", "TOKEN"]).stdin("x".repeat(40_000)).fails("limit");
    let mut terminal = world.tenon(["secret", "set", "TOKEN"]).at_terminal();
    terminal.expect("(not shown)");
    terminal.wait_until_echo_is_off();
    terminal.send(format!("{VALUE}\n"));
    assert!(!terminal.finish().ok().contains(VALUE));
    sender(&world, &[&server], "").call("send").arg(url(&server)).ok();
    assert_eq!(last_key(&server), Some(format!("Key {VALUE}")));
}

#[test]
fn a_secret_goes_only_into_headers_for_its_own_host() {
    let (world, other) = (World::new(), Server::saying(""));
    let location = other.url("/");
    let own =
        Server::start(move |it| if it.path == "/away" { Response::redirect(&location) } else { Response::ok("") });
    let sender = sender(&world, &[&own, &other], "");
    let mut mcp = sender.tenon(["mcp"]).env("TOKEN", VALUE).env("OTHER", "not its own").connect();
    assert_contains(mcp.call("send", json!({ "url": other.url("/") })).fails("not-granted"), "`secret:TOKEN`");
    mcp.call("send", json!({ "url": own.url("/"), "name": "OTHER" })).fails("not-granted");
    sender.call("send").args([&url(&own), "--deny", "secret:TOKEN"]).env("TOKEN", VALUE).fails("not-granted");
    assert!(own.requests().is_empty() && other.requests().is_empty());

    mcp.call("misplace", json!({ "url": own.url("/") })).ok();
    assert!(!format!("{:?}", own.requests()).contains("s3cr3t"));
    mcp.call("send", json!({ "url": own.url("/away") })).ok();
    assert_eq!((last_key(&own), other.requests().len(), last_key(&other)), (Some(format!("Key {VALUE}")), 1, None));
}

#[test]
fn code_never_sees_a_secret_that_is_echoed_back() {
    let world = World::new();
    let server = Server::start(|request| match request.path.as_str() {
        "/" => Response::redirect("/landed?s3cr3t%2FValue%2B1"),
        _ => Response::ok(format!("{0} s3cr3t\\/Value+1", request.headers["x-key"]))
            .header("x-echo", &request.headers["x-key"]),
    });
    let backwards = sender(&world, &[&server], "").call("send").arg(url(&server)).env("TOKEN", VALUE).ok();
    let seen: String = backwards.chars().rev().collect();
    assert_eq!(seen, format!("Key {MARK} {MARK} Key {MARK} {}", server.url(&format!("/landed?{MARK}"))));
}

#[test]
fn a_secret_is_taken_out_of_results_errors_logs_and_progress() {
    let (world, server) = (World::new(), Server::saying(""));
    world.write("leaked", VALUE);
    world.tenon(["secret", "set", "TOKEN"]).stdin(VALUE).ok();
    let sender = sender(&world, &[&server], "read = [\".\"]");
    let runs =
        [sender.call("leak"), sender.call("throw"), sender.bash("cat leaked"), sender.bash("cat leaked >&2; false")];
    let shown = runs.map(|it| it.run().to_string()).join("\n");
    assert!(!shown.contains("s3cr3t"), "{shown}");
    assert_snapshot!(shown);
}

#[test]
fn a_program_gets_a_secret_only_through_env_and_code_not_even_then() {
    let (world, server) = (World::new(), Server::saying(""));
    world.tenon(["secret", "set", "TOKEN"]).stdin(VALUE).ok();
    let script = "printf '%s %s' ${#TOKEN} $TOKEN";
    assert_eq!(sender(&world, &[&server], "").bash(script).env("TOKEN", VALUE).ok(), "0 ");
    let sender = sender(&world, &[&server], "env = [\"TOKEN\"]");
    assert_eq!(sender.bash(script).ok(), format!("{} {MARK}", VALUE.len()));
    sender.call("variable").env("TOKEN", VALUE).fails("not-granted");
    sender.bash(&format!("cat {}/secrets/TOKEN.json", world.tenon_home.display())).fails("program-failed");
}
