//! Drives opencode through its server, as its screen does. `opencode run` would leave after one turn.

use std::io::{Read, Write};
use std::net::TcpStream;

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::support::{PATIENCE, Running, Tenon, eventually};

/// Nothing else listens in the test's namespace.
const ADDRESS: &str = "127.0.0.1:4096";

pub(super) struct Backend {
    process: Running,
    session: String,
}

impl Backend {
    pub(super) const WORDS: &str = "serve --hostname 127.0.0.1 --port 4096";

    pub(super) fn start(opencode: Tenon) -> Self {
        let mut process = opencode.spawn();
        process.expect(ADDRESS);
        let session = request("POST /session", json!({ "title": "t" }))["id"].as_str().unwrap().to_owned();
        Self { process, session }
    }

    pub(super) fn post_to_session(&self, action: &str, body: Value) {
        request(&format!("POST /session/{}/{action}", self.session), body);
    }

    /// Those that wait for the user.
    pub(super) fn questions(&self) -> Value {
        request("GET /permission", Value::Null)
    }

    /// Gives what it has printed. The session has ended once `has_ended`, which opencode does not wait for.
    pub(super) fn stop(self, has_ended: impl Fn() -> bool) -> String {
        request("POST /instance/dispose", json!({}));
        eventually("the session has ended", has_ended);
        self.process.signal(Signal::TERM);
        self.process.finish().to_string()
    }
}

fn request(target: &str, body: Value) -> Value {
    let body = if body.is_null() { String::new() } else { body.to_string() };
    let head = format!("Host: {ADDRESS}\r\nContent-Type: application/json\r\nContent-Length: {}", body.len());
    let (mut stream, mut response) = (TcpStream::connect(ADDRESS).unwrap(), String::new());
    stream.set_read_timeout(Some(PATIENCE * 2)).unwrap();
    write!(stream, "{target} HTTP/1.0\r\n{head}\r\n\r\n{body}").unwrap();
    stream.read_to_string(&mut response).unwrap();
    assert!(response.split(' ').nth(1).unwrap().starts_with('2'), "{target}: {response}");
    serde_json::from_str(response.split_once("\r\n\r\n").unwrap().1).unwrap_or_default()
}
