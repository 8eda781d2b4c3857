//! `tenon mcp --http`. Every server here listens on loopback.

use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};

use insta::assert_snapshot;
use serde_json::{Value, json};
use tenon_bridge::Access;

use super::asking::asking;
use super::{accept, elicits, error, flip, served, switch};
use crate::support::{Called, Mcp, PATIENCE, Running, Tenon, World, assert_contains, eventually};

type Headers<'a> = &'a [(&'a str, &'a str)];

pub(super) struct Http {
    pub(super) process: Running,
    pub(super) url: String,
    address: String,
}

struct Response {
    status: u16,
    /// In lower case.
    head: String,
    body: BufReader<TcpStream>,
}

impl Http {
    pub(super) fn start(mcp: Tenon) -> Self {
        let mut process = mcp.args(["--http", "0"]).spawn();
        process.expect_stderr("listening on ");
        let url = process.expect_stderr("\n").trim_end().to_owned();
        let port = url.strip_prefix("http://127.0.0.1:").and_then(|rest| rest.strip_suffix("/mcp")).unwrap();
        Self { process, address: format!("127.0.0.1:{port}"), url }
    }

    /// Sends a stateless request, and does not wait for its response.
    pub(super) fn begin(&self, method: &str, mut params: Value, headers: Headers) -> TcpStream {
        params["_meta"] = Mcp::stateless_meta(elicits());
        let mut all = vec![("MCP-Protocol-Version", "2026-07-28"), ("Mcp-Method", method)];
        all.extend(params["name"].as_str().map(|name| ("Mcp-Name", name)));
        self.send("POST /mcp", &[&all, headers].concat(), &request(method, &params))
    }

    fn request(&self, method: &str, params: Value, headers: Headers) -> Response {
        Response::read(self.begin(method, params, headers))
    }

    fn initialize(&self) -> Response {
        let client = json!({ "name": "test", "version": "1" });
        let hello = json!({ "protocolVersion": "2025-11-25", "capabilities": elicits(), "clientInfo": client });
        Response::read(self.send("POST /mcp", &[], &request("initialize", &hello)))
    }

    fn in_session(&self, session: &str, target: &str, body: &str) -> Response {
        Response::read(self.send(target, &[("Mcp-Session-Id", session)], body))
    }

    /// In HTTP/1.0 a body ends with its connection, and has no chunks to undo.
    fn send(&self, target: &str, headers: Headers, body: &str) -> TcpStream {
        let length = body.len().to_string();
        let usual = [
            ("Host", self.address.as_str()),
            ("Accept", "application/json, text/event-stream"),
            ("Content-Type", "application/json"),
            ("Content-Length", &length),
        ];
        let usual = usual.iter().filter(|(name, _)| headers.iter().all(|(given, _)| given != name));
        let head: String = usual.chain(headers).map(|(name, value)| format!("{name}: {value}\r\n")).collect();
        let mut stream = TcpStream::connect(&self.address).unwrap();
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        stream.write_all(format!("{target} HTTP/1.0\r\n{head}\r\n{body}").as_bytes()).unwrap();
        stream
    }
}

impl Response {
    fn read(stream: TcpStream) -> Self {
        let mut body = BufReader::new(stream);
        let lines = (&mut body).lines().map(Result::unwrap).take_while(|line| !line.is_empty());
        let head = lines.collect::<Vec<_>>().join("\n").to_lowercase();
        Self { status: head.split(' ').nth(1).unwrap().parse().unwrap(), head, body }
    }

    fn session(&self) -> String {
        self.head.lines().find_map(|line| line.strip_prefix("mcp-session-id: ")).unwrap().to_owned()
    }

    /// The next message, of a stream of events or of a plain body.
    #[track_caller]
    fn message(&mut self) -> Value {
        let mut lines = (&mut self.body).lines().map(Result::unwrap);
        lines.find_map(|line| serde_json::from_str(line.trim_start_matches("data:")).ok()).expect("a message comes")
    }

    fn refusal(mut self) -> String {
        let message = self.message();
        format!("{} {}", self.status, error(&message))
    }
}

fn request(method: &str, params: &Value) -> String {
    json!({ "jsonrpc": "2.0", "id": 1, "method": method, "params": params }).to_string()
}

#[test]
fn a_session_is_asked_on_the_stream_of_its_call_and_ends_when_it_is_deleted() {
    let world = World::new();
    let http = Http::start(asking(&world).tenon(["mcp"]));
    let (session, ask) = (http.initialize().session(), request("tools/call", &json!({ "name": "ask" })));
    let mut call = http.in_session(&session, "POST /mcp", &ask);
    let answer = json!({ "jsonrpc": "2.0", "id": call.message()["id"], "result": accept(json!({ "answer": "Ada" })) });
    assert_eq!(http.in_session(&session, "POST /mcp", &answer.to_string()).status, 202);
    assert_eq!(Called(call.message()["result"].take()).ok(), "Ada");
    assert_eq!(http.in_session(&session, "DELETE /mcp", "").status, 202);
    assert_eq!(http.in_session(&session, "POST /mcp", &ask).status, 404);
}

#[test]
fn a_stateless_call_takes_its_answer_from_another_connection() {
    let world = World::new();
    let http = Http::start(asking(&world).tenon(["mcp"]));
    let state = http.request("tools/call", json!({ "name": "ask" }), &[]).message()["result"]["requestState"].take();
    let answer = json!({ "question": accept(json!({ "answer": "Ada" })) });
    let again = json!({ "name": "ask", "requestState": state, "inputResponses": answer });
    assert_eq!(Called(http.request("tools/call", again, &[]).message()["result"].take()).ok(), "Ada");
}

#[test]
fn a_change_reaches_clients_of_both_generations() {
    let world = World::new();
    let switch = switch(&world).write();
    let http = Http::start(switch.tenon(["mcp"]));
    let session = http.initialize().session();
    http.in_session(&session, "POST /mcp", r#"{"jsonrpc":"2.0","method":"notifications/initialized"}"#);
    let mut old = http.in_session(&session, "GET /mcp", "");
    let mut new = http.request("subscriptions/listen", json!({ "notifications": { "toolsListChanged": true } }), &[]);
    assert_eq!(new.message()["method"], "notifications/subscriptions/acknowledged");
    assert_eq!(http.request("tools/list", json!({}), &[]).message()["result"]["tools"], json!([]));
    flip(&switch, "default");
    assert_eq!([&old.message()["method"], &new.message()["method"]], ["notifications/tools/list_changed"; 2]);
}

#[test]
fn closing_the_connection_cancels_a_stateless_call() {
    let world = World::new();
    let http = Http::start(served(&world).tenon(["mcp"]));
    let sleeps = || http.process.descendants().iter().any(|it| it.name == "sleep");
    let connection = http.begin("tools/call", json!({ "name": "sleep" }), &[]);
    eventually("the program runs", sleeps);
    drop(connection);
    eventually("it has ended", || !sleeps());
}

#[test]
fn only_the_server_s_own_names_and_origin_are_accepted() {
    let world = World::new();
    let http = Http::start(served(&world).tenon(["mcp", "--allow-host", "tools.example"]));
    let list = |headers: Headers| http.request("tools/list", json!({}), headers);
    let own_origin = format!("http://{}", http.address);
    let accepted: [Headers; 5] = [
        &[],
        &[("Origin", &own_origin)],
        &[("Host", "localhost:1")],
        &[("Host", "[::1]:1")],
        &[("Host", "Tools.Example"), ("Origin", "https://tools.example")],
    ];
    assert_eq!(accepted.map(|headers| list(headers).status), [200; 5]);
    let refused: [Headers; 6] = [
        &[("Host", "other.example"), ("Origin", "http://other.example")],
        &[("Origin", "http://other.example")],
        &[("Host", "localhost.example")],
        &[("Host", "")],
        &[("Origin", "null")],
        &[("Origin", "http://127.0.0.1:1")],
    ];
    assert_eq!(refused.map(|headers| list(headers).status), [403; 6]);
    let elsewhere = Response::read(http.send("GET /", &[], ""));
    assert_snapshot!([list(refused[0]), list(refused[1]), elsewhere].map(Response::refusal).join("\n"));
}

#[test]
fn a_token_is_needed_on_loopback_too_once_there_is_one() {
    let world = World::new();
    let http = Http::start(served(&world).tenon(["mcp"]).env("TENON_TOKEN", "open-sesame"));
    let list = |value: &str| http.request("tools/list", json!({}), &[("Authorization", value)]).status;
    assert_eq!(["Bearer open-sesame", "bearer open-sesame"].map(list), [200; 2]);
    assert_eq!(
        ["Bearer open", "Bearer open-sesame2", "Bearer ", "Basic open-sesame", "open-sesame"].map(list),
        [401; 5]
    );
    let refused = http.initialize();
    assert_contains(&refused.head, "www-authenticate: bearer");
    assert_snapshot!(refused.refusal());
}

#[test]
fn an_address_off_loopback_needs_a_token() {
    let allows = |address: &str, token| Access::new(address.parse().unwrap(), token, &[]).is_ok();
    for address in ["0.0.0.0:0", "[::]:0", "192.0.2.1:80", "[::ffff:192.0.2.1]:80"] {
        assert!(!allows(address, None) && !allows(address, Some("")) && allows(address, Some("token")), "{address}");
    }
    assert!(["127.0.0.1:0", "127.0.0.2:80", "[::1]:0"].iter().all(|address| allows(address, None)));
}

#[test]
fn a_server_that_cannot_start_says_why() {
    let world = World::new();
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = taken.local_addr().unwrap().port().to_string();
    let refused = [
        world.tenon(["mcp", "--http", "0.0.0.0:0"]),
        world.tenon(["mcp", "--http", "0.0.0.0:0"]).env("TENON_TOKEN", ""),
        world.tenon(["mcp", "--http", "0"]).env("TENON_TOKEN", "two words"),
        world.tenon(["mcp", "--http", "0", "--allow-host", "https://tools.example"]),
        world.tenon(["mcp", "--http", "tools.example:80"]),
        world.tenon(["mcp", "--http", &port]),
    ];
    assert_snapshot!(refused.map(|it| it.run().to_string()).join("\n").replace(&format!(":{port}:"), ":[PORT]:"));
}

#[test]
fn bodies_requests_and_sessions_are_bounded() {
    let world = World::new();
    let http = Http::start(served(&world).tenon(["mcp"]));
    let padded = |bytes: usize| {
        let ping = request("ping", &json!({}));
        " ".repeat(bytes - ping.len()) + &ping
    };
    let first = http.initialize().session();
    assert_eq!(http.in_session(&first, "POST /mcp", &padded(4 << 20)).message()["result"], json!({}));
    assert_eq!(http.in_session(&first, "POST /mcp", "{").status, 400);
    let too_large = http.in_session(&first, "POST /mcp", &padded((4 << 20) + 1)).refusal();

    assert!((1..1000).all(|_| http.initialize().status == 200));
    let too_many_sessions = http.initialize().refusal();
    http.in_session(&first, "DELETE /mcp", "");
    assert_eq!(http.initialize().status, 200);

    let list = || http.request("tools/list", json!({}), &[]);
    let mut unfinished = Vec::new();
    eventually("requests are refused", || {
        unfinished.extend((0..64).map(|_| http.send("POST /mcp", &[("Content-Length", "1")], "")));
        list().status != 200
    });
    assert!(unfinished.len() >= 256);
    assert_snapshot!([too_large, too_many_sessions, list().refusal()].join("\n"));
    drop(unfinished);
    eventually("there is room again", || list().status == 200);
}

#[test]
fn a_batch_and_a_request_before_initialize_are_told_what_to_do() {
    let world = World::new();
    let list = request("tools/list", &json!({}));
    let http = Http::start(world.tenon(["mcp"]));
    for (body, told) in [(format!(" [{list}]"), "batches are not supported"), (list, "with `initialize`")] {
        let refusal = Response::read(http.send("POST /mcp", &[], &body)).refusal();
        assert!(refusal.starts_with("400 ") && refusal.contains(told), "{refusal}");
        assert_contains(world.tenon(["mcp"]).stdin(body + "\n").run().stdout, told);
    }
    assert_eq!(http.initialize().status, 200);
}
