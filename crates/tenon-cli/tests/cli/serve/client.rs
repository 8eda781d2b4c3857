//! A node on a loopback port, and a client of it. In HTTP/1.0 a body ends with its connection, and has no chunks.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::time::Duration;

use serde_json::{Value, json};

use crate::support::{PATIENCE, Running, Tenon, eventually};

pub(super) struct Node {
    pub(super) process: Running,
    pub(super) address: String,
}

#[derive(Clone)]
pub(super) struct Client {
    pub(super) address: String,
    pub(super) token: String,
    pub(super) patience: Duration,
}

#[derive(Debug)]
pub(super) struct Answer {
    pub(super) status: u16,
    /// In lower case.
    pub(super) head: String,
    pub(super) text: String,
}

pub(super) struct Events {
    lines: BufReader<TcpStream>,
    pub(super) last_id: Option<String>,
}

impl Node {
    #[track_caller]
    pub(super) fn start(serve: Tenon) -> Self {
        let mut process = serve.args(["--listen", "0"]).spawn();
        process.expect_stderr("listening on http://");
        let address = process.expect_stderr("\n").trim_end().to_owned();
        assert!(address.starts_with("127.0.0.1:"), "{address}");
        Self { process, address }
    }

    pub(super) fn client(&self, token: &str) -> Client {
        Client { address: self.address.clone(), token: token.to_owned(), patience: PATIENCE }
    }
}

impl Client {
    /// `target` is a method and a path, and each of `headers` a whole line.
    pub(super) fn begin(&self, target: &str, headers: &[&str], body: &[u8]) -> io::Result<TcpStream> {
        let mut head = format!("{target} HTTP/1.0\r\nContent-Length: {}\r\n", body.len());
        if !self.token.is_empty() {
            head += &format!("Authorization: Bearer {}\r\n", self.token);
        }
        headers.iter().for_each(|line| head += &format!("{line}\r\n"));
        let mut stream = TcpStream::connect(&self.address)?;
        stream.set_read_timeout(Some(self.patience))?;
        // A server may answer, and hang up, before it has read all.
        let _ = stream.write_all(&[head.as_bytes(), b"\r\n", body].concat());
        Ok(stream)
    }

    pub(super) fn try_send(&self, target: &str, body: &[u8]) -> io::Result<Answer> {
        Answer::read(self.begin(target, &[], body)?)
    }

    #[track_caller]
    pub(super) fn send(&self, target: &str, body: &[u8]) -> Answer {
        self.try_send(target, body).unwrap()
    }

    #[track_caller]
    pub(super) fn get(&self, path: &str) -> Answer {
        self.send(&format!("GET /v1/{path}"), b"")
    }

    #[track_caller]
    pub(super) fn post(&self, path: &str, body: Value) -> Answer {
        self.send(&format!("POST /v1/{path}"), body.to_string().as_bytes())
    }

    /// Gives the run's id.
    #[track_caller]
    pub(super) fn prompt(&self, session: &str, text: &str) -> String {
        let run = self.post(&format!("sessions/{session}/prompts"), json!({ "text": text })).ok();
        run["id"].as_str().unwrap().to_owned()
    }

    #[track_caller]
    pub(super) fn settled(&self, run: &str) -> Value {
        let run = self.get(&format!("runs/{run}?wait=50")).ok();
        assert_eq!(run["status"], "settled");
        run
    }

    /// Waits until exactly one is open.
    #[track_caller]
    pub(super) fn question(&self) -> Value {
        let open = || self.get("questions").ok()["questions"].take();
        eventually("one question is open", || open().as_array().unwrap().len() == 1);
        open()[0].take()
    }

    #[track_caller]
    pub(super) fn answer(&self, question: &Value, answer: Value) -> Answer {
        self.post(&format!("questions/{}/answer", question["id"].as_str().unwrap()), answer)
    }

    #[track_caller]
    pub(super) fn events(&self, session: &str, after: Option<&str>) -> Events {
        let header = after.map(|id| format!("Last-Event-ID: {id}"));
        let target = format!("GET /v1/sessions/{session}/events");
        let mut lines = BufReader::new(self.begin(&target, header.as_deref().as_slice(), b"").unwrap());
        let (status, head) = read_head(&mut lines).unwrap();
        assert!(status == 200 && head.contains("text/event-stream"), "{head}");
        Events { lines, last_id: after.map(str::to_owned) }
    }
}

impl Answer {
    pub(super) fn read(stream: TcpStream) -> io::Result<Self> {
        let mut stream = BufReader::new(stream);
        let (status, head) = read_head(&mut stream)?;
        let length = head.lines().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
        let mut body = vec![0; length.unwrap_or(0)];
        stream.read_exact(&mut body)?;
        Ok(Self { status, head, text: String::from_utf8(body).unwrap() })
    }

    #[track_caller]
    pub(super) fn ok(self) -> Value {
        assert!((200..300).contains(&self.status), "{self:?}");
        serde_json::from_str(&self.text).unwrap()
    }

    /// Gives the message.
    #[track_caller]
    pub(super) fn fails(self, status: u16, code: &str) -> String {
        let body: Value = serde_json::from_str(&self.text).unwrap_or_else(|_| panic!("{self:?}"));
        assert_eq!((self.status, &body["diagnostics"][0]["code"]), (status, &json!(code)), "{self:?}");
        assert_eq!(body["ok"], false);
        body["diagnostics"][0]["message"].as_str().unwrap().to_owned()
    }
}

impl Events {
    /// `None` at the end of the stream. A stored event has its id among its fields.
    pub(super) fn next(&mut self) -> Option<Value> {
        let (mut name, mut data, mut id) = (String::new(), Value::Null, None);
        for line in self.lines.by_ref().lines().map(Result::unwrap) {
            match line.split_once(": ") {
                Some(("event", text)) => name = text.to_owned(),
                Some(("data", text)) => data = serde_json::from_str(text).unwrap(),
                Some(("id", text)) => id = Some(text.to_owned()),
                _ if line.is_empty() && !data.is_null() => {
                    assert_eq!(data["type"], name);
                    if let Some(id) = id {
                        data["id"] = id.as_str().into();
                        self.last_id = Some(id);
                    }
                    return Some(data);
                }
                _ => {}
            }
        }
        None
    }

    /// The events up to the first that `is_last`, with it.
    #[track_caller]
    pub(super) fn until(&mut self, is_last: impl Fn(&Value) -> bool) -> Vec<Value> {
        let (mut events, start) = (Vec::new(), std::time::Instant::now());
        while !events.last().is_some_and(&is_last) {
            assert!(start.elapsed() < PATIENCE, "it never came: {events:?}");
            events.push(self.next().unwrap_or_else(|| panic!("the stream ended: {events:?}")));
        }
        events
    }

    /// The stored events up to the next run's end, each in a few words.
    #[track_caller]
    pub(super) fn story(&mut self) -> Vec<String> {
        let events = self.until(|event| event["type"] == "settled");
        events.iter().filter(|event| event.get("id").is_some()).map(brief).collect()
    }
}

pub(super) fn brief(event: &Value) -> String {
    let (message, text) = (&event["message"], |value: &Value| value.as_str().unwrap_or_default().to_owned());
    let words = match event["type"].as_str().unwrap() {
        "message" => {
            format!("{}: {}{}", text(&message["role"]), text(&message["text"]), text(&message["toolCalls"][0]["name"]))
        }
        other => format!("{other} {}", text(&event["run"]["outcome"])),
    };
    words.trim_end().to_owned()
}

fn read_head(stream: &mut impl BufRead) -> io::Result<(u16, String)> {
    let mut head = String::new();
    while !head.ends_with("\r\n\r\n") {
        if stream.read_line(&mut head)? == 0 {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
    }
    Ok((head[9..12].parse().unwrap(), head.to_lowercase()))
}
