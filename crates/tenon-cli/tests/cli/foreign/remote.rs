//! MCP servers over HTTP are held to the rules of `fetch`.

use serde_json::{Value, json};

use crate::projects::saying;
use crate::support::{Response, Server, World, assert_contains};

/// A server of either generation, whose tool `whoami` gives the request's authorization.
fn server(is_new: bool, elsewhere: String) -> Server {
    Server::start(move |request| {
        let message: Value = serde_json::from_str(&request.body).unwrap_or_default();
        let mut result = match (request.path.as_str(), message["method"].as_str().unwrap_or_default()) {
            ("/away", _) => return Response::redirect(&elsewhere).status(307),
            ("/moved", _) => return Response::redirect("/mcp").status(307),
            ("/locked", _) => return Response::ok("").status(401).header("www-authenticate", "Bearer"),
            (_, "initialize") if is_new => return Response::ok("no such method").status(400),
            (_, "initialize") => {
                json!({ "protocolVersion": "2025-06-18", "serverInfo": { "name": "s", "version": "1" } })
            }
            (_, "server/discover") if is_new => json!({ "supportedVersions": ["2026-07-28"] }),
            (_, "tools/list") => json!({ "tools": [{ "name": "whoami", "inputSchema": { "type": "object" } }] }),
            (_, "tools/call") => {
                json!({ "content": [{ "type": "text", "text": format!("{:?}", request.headers.get("authorization")) }] })
            }
            _ => return Response::ok("").status(if request.method == "POST" { 202 } else { 405 }),
        };
        let common =
            json!({ "capabilities": { "tools": {} }, "resultType": "complete", "ttlMs": 0, "cacheScope": "private" });
        let is_wanted = |key: &String| {
            if key == "capabilities" { result.get("tools").or(result.get("content")).is_none() } else { is_new }
        };
        let more: Vec<_> = common.as_object().unwrap().clone().into_iter().filter(|(key, _)| is_wanted(key)).collect();
        result.as_object_mut().unwrap().extend(more);
        let answer = json!({ "jsonrpc": "2.0", "id": message["id"], "result": result });
        Response::ok(answer.to_string()).header("content-type", "application/json")
    })
}

fn plugin(world: &World, url: &str, authorization: &str) {
    world.package("p", json!({ ".mcp.json": { "api": { "type": "http", "url": url, "headers": { "Authorization": authorization } } } }));
    world.add("../p").ok();
}

#[test]
fn installing_contacts_nothing_and_a_call_brings_the_secret_in_either_generation() {
    for is_new in [false, true] {
        let (world, server) = (World::new(), server(is_new, String::new()));
        plugin(&world, &server.url("/moved"), "Bearer ${API_TOKEN}");
        ["sync", "list", "doctor"].into_iter().for_each(|command| drop(world.tenon([command]).ok()));
        assert_contains(world.call("whoami").fails("secret"), "tenon secret set API_TOKEN");
        assert!(server.requests().is_empty());
        let answer = world.call("whoami").env("API_TOKEN", "sesame-1234").json();
        assert_eq!(answer["text"], "Some(\"Bearer [redacted:API_TOKEN]\")", "{answer}");
        assert!(server.requests().iter().all(|it| it.headers["authorization"] == "Bearer sesame-1234"));
    }
}

#[test]
fn it_reaches_only_what_is_granted_and_is_led_nowhere_else() {
    let (world, other) = (World::new(), server(false, String::new()));
    let server = server(false, other.url("/mcp"));
    plugin(&world, &server.url("/away"), "${API_TOKEN:-}");
    assert_contains(world.call("whoami").env("API_TOKEN", "sesame-1234").fails("network"), "redirects to another site");
    plugin(&world, &server.url("/locked"), "${API_TOKEN:-}");
    assert_contains(world.call("whoami").fails("secret"), "does not sign in with OAuth");
    plugin(&world, "${API_URL}", "");
    let call = || world.call("whoami").env("API_URL", other.url("/mcp"));
    assert_contains(call().fails("not-granted"), &format!("`--grant net:{}`", other.address()));
    assert!(other.requests().is_empty());
    world.add("../p").args(["--grant", &format!("net:{}", other.address())]).ok();
    assert_eq!(call().json()["text"], "None");
    world.add("../p").args(["--deny", "net"]).ok();
    call().fails("not-granted");
}

#[test]
fn a_secret_goes_into_no_url_and_not_where_it_is_denied() {
    let (world, server) = (World::new(), server(false, String::new()));
    let grants = format!("net = [\"{0}\"]\nenv = [\"KEY\"]\nsecrets.KEY = [\"{0}\"]", server.address());
    let call = |table: String| {
        let extension = world.extension("api").capabilities(&grants).manifest(&format!("[mcp.api]\n{table}")).write();
        extension.call("whoami").env("KEY", "sesame-1234")
    };
    assert_contains(
        call(format!("url = \"{}\"", server.url("/mcp?key={{env:KEY}}"))).fails("not-granted"),
        "KEY is a secret",
    );
    let in_header =
        || call(format!("url = \"{}\"\nheaders.Authorization = \"{{{{secret:KEY}}}}\"", server.url("/mcp")));
    in_header().args(["--deny", "secret"]).fails("not-granted");
    assert!(server.requests().is_empty());
    assert_contains(in_header().ok(), "[redacted:KEY]");
}

#[test]
fn one_tenon_is_the_client_of_another() {
    let (far, near) = (World::new(), World::new());
    let mut serving = saying(&far, "greet", "hello").tenon(["mcp", "--http", "127.0.0.1:0"]).spawn();
    serving.expect_stderr("listening on ");
    plugin(&near, serving.expect_stderr("\n").trim(), "");
    assert_eq!(near.call("greet").json()["text"], "hello");
}
