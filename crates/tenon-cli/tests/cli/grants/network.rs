//! `net`, for `fetch` and for programs, against servers on this machine's loopback.

use serde_json::json;

use crate::support::{Extension, Response, Server, World, assert_contains};

fn client<'a>(world: &'a World, endpoints: &[&str]) -> Extension<'a> {
    let body = "const reply = await fetch(input.url, input.init); return `${reply.status} ${await reply.text()}`;";
    world
        .extension("client")
        .capabilities(&format!("run = [\"bash\"]\nnet = {endpoints:?}"))
        .bash()
        .tool("get", body)
        .write()
}

/// A script that sends `request` to a port, as it is seen from inside, and prints the answer.
fn exchange(port: &str, request: &str) -> String {
    format!("exec 3<>/dev/tcp/127.0.0.1/{port} && printf '{request}\\r\\nconnection: close\\r\\n\\r\\n' >&3 && cat <&3")
}

fn directly(server: &Server) -> String {
    exchange(&server.port.to_string(), "GET / HTTP/1.1\\r\\nhost: it")
}

fn by_proxy(method: &str, target: &str) -> String {
    exchange("${http_proxy##*:}", &format!("{method} {target} HTTP/1.1\\r\\nhost: it"))
}

#[test]
fn fetch_reaches_its_server_and_no_other() {
    let (world, granted, other) = (World::new(), Server::saying("granted"), Server::saying("other"));
    let mut mcp = client(&world, &[&granted.address()]).mcp();
    let init = json!({ "method": "PUT", "body": "sent", "headers": { "x-a": "b", "host": "elsewhere.example" } });
    assert_eq!(mcp.call("get", json!({ "url": granted.url("/a?b"), "init": init })).ok(), "200 granted");
    let seen = &granted.requests()[0];
    assert_eq!([&seen.method, &seen.path, &seen.body, &seen.headers["x-a"]], ["PUT", "/a?b", "sent", "b"]);
    assert_eq!(seen.headers["host"], granted.address());

    let refusal = mcp.call("get", json!({ "url": other.url("/") })).fails("not-granted");
    assert_contains(refusal, &format!("`net:{}`", other.address()));
    mcp.call("get", json!({ "url": format!("http://{}@{}/", granted.address(), other.address()) })).fails("exception");
    world.write("decoy", "");
    mcp.call("get", json!({ "url": format!("file://{}", world.path("decoy").display()) })).fails("network");
    assert!(other.requests().is_empty());
}

#[test]
fn localhost_is_reached_when_it_is_spelled_out() {
    let (world, server) = (World::new(), Server::saying("here"));
    let name = format!("localhost:{}", server.port);
    let url = format!("url=http://{name}/");
    assert_eq!(client(&world, &[&name]).call("get").arg(&url).ok(), "200 here");
    assert_contains(client(&world, &[&name]).bash(&by_proxy("GET", &format!("http://{name}/"))).ok(), "here");
    client(&world, &[&server.address()]).call("get").arg(&url).fails("not-granted");
}

#[test]
fn without_the_grant_there_is_no_network() {
    let (world, server) = (World::new(), Server::saying("here"));
    let url = format!("url={}", server.url("/"));
    let bare = client(&world, &[]);
    bare.call("get").arg(&url).fails("not-granted");
    bare.bash(&directly(&server)).fails("program-failed");
    let datagrams = std::net::UdpSocket::bind("127.0.0.1:0").unwrap();
    bare.bash(&format!("echo > /dev/udp/127.0.0.1/{}", datagrams.local_addr().unwrap().port())).fails("program-failed");
    let client = client(&world, &[&server.address()]);
    for denial in ["net", &format!("net:{}", server.address())] {
        client.call("get").args([&url, "--deny", denial]).fails("not-granted");
        client.bash(&directly(&server)).args(["--deny", denial]).fails("program-failed");
    }
    assert!(server.requests().is_empty());
    assert_contains(client.bash(&directly(&server)).ok(), "here");
}

#[test]
fn every_redirect_is_checked() {
    let (world, granted, other) = (World::new(), Server::saying("granted"), Server::saying("other"));
    let hub = Server::start(|request| Response::redirect(request.path.strip_prefix("/to/").unwrap_or("/again")));
    let mut mcp = client(&world, &[&hub.address(), &granted.address()]).mcp();
    let to = |server: &Server| hub.url(&format!("/to/{}", server.url("/")));
    let init = json!({ "method": "POST", "body": "sent", "headers": { "authorization": "mine" } });
    assert_eq!(mcp.call("get", json!({ "url": to(&granted), "init": init })).ok(), "200 granted");
    let seen = &granted.requests()[0];
    assert!(seen.method == "GET" && seen.body.is_empty() && !seen.headers.contains_key("authorization"));

    mcp.call("get", json!({ "url": to(&other) })).fails("not-granted");
    assert_eq!(mcp.call("get", json!({ "url": to(&other), "init": { "redirect": "manual" } })).ok(), "302 ");
    assert!(other.requests().is_empty());
    assert_contains(mcp.call("get", json!({ "url": hub.url("/again") })).fails("limit"), "20 redirects");
}

#[test]
fn fetch_ignores_the_user_s_proxy() {
    let (world, server, proxy) = (World::new(), Server::saying("direct"), Server::saying("proxied"));
    let get = client(&world, &[&server.address()]).call("get").arg(format!("url={}", server.url("/")));
    assert_eq!(get.env("http_proxy", proxy.url("")).ok(), "200 direct");
}

#[test]
fn a_program_reaches_its_server_through_the_proxy_and_no_other() {
    let (world, granted, other) = (World::new(), Server::saying("granted"), Server::saying("other"));
    let client = client(&world, &[&granted.address()]);
    assert_contains(client.bash(&by_proxy("GET", &granted.url("/"))).ok(), "granted");
    assert_contains(client.bash(&directly(&granted)).ok(), "granted");
    for script in [by_proxy("GET", &other.url("/")), by_proxy("CONNECT", &other.address())] {
        let answer = client.bash(&script).ok();
        assert!(answer.starts_with("HTTP/1.1 403") && answer.contains(&format!("net:{}", other.address())), "{answer}");
    }
    client.bash(&directly(&other)).fails("program-failed");
    assert!(other.requests().is_empty());
}

#[test]
fn a_program_s_redirect_is_checked_too() {
    const REFS: &str = "0123456789012345678901234567890123456789\trefs/heads/main\n";
    let (world, repository) = (World::new(), Server::saying(REFS));
    let base = repository.url("");
    let hub = Server::start(move |request| Response::redirect(&format!("{base}{}", request.path)));
    let script = format!("git ls-remote {}", hub.url("/it.git"));
    assert_contains(client(&world, &[&hub.address()]).bash(&script).fails("program-failed"), "403");
    assert!(!hub.requests().is_empty() && repository.requests().is_empty());
    assert_contains(client(&world, &[&hub.address(), &repository.address()]).bash(&script).ok(), REFS);
}
