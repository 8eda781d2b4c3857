//! A Chat Completions server on loopback. As real ones do, it refuses a history that parts a call from its result.

use std::collections::VecDeque;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use crate::support::{Tenon, World, eventually};

pub(crate) const KEY: &str = "key-for-a-test";

/// How one request is answered.
pub(crate) enum Turn {
    Say(&'static str),
    /// Reasoning, and then another turn.
    Think(&'static str, &'static Turn),
    /// Each tool's name, and its arguments as the model wrote them.
    Call(&'static [(&'static str, &'static str)]),
    /// The second text waits for [`Model::release`].
    Stall(&'static str, &'static str),
    /// The model's limit on output is reached after this text.
    RunOut(&'static str),
    /// The connection ends after this text.
    Cut(&'static str),
    Refuse(u16, &'static str),
}

pub(crate) struct Model {
    port: u16,
    shared: Arc<Shared>,
    release: Sender<()>,
}

struct Shared {
    turns: Mutex<VecDeque<Turn>>,
    requests: Mutex<Vec<Value>>,
    released: Mutex<Receiver<()>>,
}

impl Model {
    pub(crate) fn start(turns: impl Into<VecDeque<Turn>>) -> Self {
        let (listener, (release, released)) = (TcpListener::bind("127.0.0.1:0").unwrap(), mpsc::channel());
        let shared = Shared { turns: Mutex::new(turns.into()), requests: Mutex::default(), released: released.into() };
        let model = Self { port: listener.local_addr().unwrap().port(), shared: Arc::new(shared), release };
        let shared = model.shared.clone();
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let shared = shared.clone();
                std::thread::spawn(move || shared.serve(&stream));
            }
        });
        model
    }

    /// `tenon run`, with this server for its model.
    pub(crate) fn run(&self, world: &World, prompt: &str) -> Tenon {
        self.behind(world.tenon(["run", prompt]))
    }

    pub(crate) fn behind(&self, command: Tenon) -> Tenon {
        let command = command.args(["--model", "llamacpp/main"]).env("LLAMA_API_KEY", KEY);
        command.env("LLAMA_BASE_URL", format!("http://127.0.0.1:{}", self.port)).env("TENON_CONTEXT_TOKENS", "100000")
    }

    pub(crate) fn release(&self) {
        self.release.send(()).unwrap();
    }

    pub(crate) fn requests(&self) -> Vec<Value> {
        self.shared.requests.lock().unwrap().clone()
    }

    /// The messages of one request, less the system prompt, each as `role: text`.
    #[track_caller]
    pub(crate) fn heard(&self, request: usize) -> Vec<String> {
        eventually("the model is asked", || self.requests().len() > request);
        let line = |it: &Value| format!("{}: {}", it["role"].as_str().unwrap(), text(&it["content"]));
        list(&self.requests()[request]["messages"]).iter().filter(|it| it["role"] != "system").map(line).collect()
    }
}

impl Shared {
    fn serve(&self, mut stream: &TcpStream) -> io::Result<()> {
        let mut reader = BufReader::new(stream);
        let head: Vec<String> = (&mut reader).lines().map_while(Result::ok).take_while(|it| !it.is_empty()).collect();
        let field = |name: &str| head.iter().find_map(|line| line.strip_prefix(name)).unwrap_or_default();
        let request: Value = serde_json::from_reader(reader.take(field("content-length: ").parse().unwrap_or(0)))?;
        let (turn, number) = {
            let mut requests = self.requests.lock().unwrap();
            let turn = match (field("authorization: Bearer ") == KEY, is_paired(list(&request["messages"]))) {
                (false, _) => Turn::Refuse(401, "Invalid API Key"),
                (_, false) => Turn::Refuse(400, "each tool call must be followed by its result"),
                _ => self.turns.lock().unwrap().pop_front().unwrap_or(Turn::Refuse(400, "no turn is left")),
            };
            requests.push(request);
            (turn, requests.len())
        };
        if let Turn::Refuse(status, message) = turn {
            let body = json!({ "error": { "message": message } });
            return write!(stream, "HTTP/1.1 {status} -\r\nconnection: close\r\n\r\n{body}");
        }
        write!(stream, "HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\nconnection: close\r\n\r\n")?;
        self.play(&turn, number, stream)
    }

    fn play(&self, turn: &Turn, number: usize, mut stream: &TcpStream) -> io::Result<()> {
        let mut send = |delta: Value, finish: Option<&str>| {
            let frame = json!({ "choices": [{ "delta": delta, "finish_reason": finish }] });
            stream.write_all(format!("data: {frame}\n\n").as_bytes())
        };
        match turn {
            Turn::Say(text) | Turn::RunOut(text) => send(json!({ "content": text }), None)?,
            Turn::Think(thought, then) => {
                send(json!({ "reasoning_content": thought }), None)?;
                return self.play(then, number, stream);
            }
            Turn::Call(calls) => {
                for (index, (name, arguments)) in calls.iter().enumerate() {
                    let (id, function) =
                        (format!("c{number}_{index}"), json!({ "name": name, "arguments": arguments }));
                    send(json!({ "tool_calls": [{ "index": index, "id": id, "function": function }] }), None)?;
                }
            }
            Turn::Stall(first, second) => {
                send(json!({ "content": first }), None)?;
                self.released.lock().unwrap().recv().map_err(io::Error::other)?;
                send(json!({ "content": second }), None)?;
            }
            Turn::Cut(text) | Turn::Refuse(_, text) => return send(json!({ "content": text }), None),
        }
        let reason = match turn {
            Turn::Call(_) => "tool_calls",
            Turn::RunOut(_) => "length",
            _ => "stop",
        };
        send(json!({}), Some(reason))?;
        stream.write_all(b"data: [DONE]\n\n")
    }
}

fn is_paired(messages: &[Value]) -> bool {
    let mut open = VecDeque::new();
    let is_in_order = messages.iter().all(|message| {
        if message["role"] == "tool" {
            return open.pop_front() == Some(&message["tool_call_id"]);
        }
        let was_closed = open.is_empty();
        open.extend(list(&message["tool_calls"]).iter().map(|call| &call["id"]));
        was_closed
    });
    is_in_order && open.is_empty()
}

fn text(content: &Value) -> String {
    content.as_str().into_iter().chain(list(content).iter().filter_map(|part| part["text"].as_str())).collect()
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

#[test]
fn the_server_tells_a_paired_history_from_a_broken_one() {
    let call = json!({ "role": "assistant", "tool_calls": [{ "id": "a" }] });
    let (result, user) = (json!({ "role": "tool", "tool_call_id": "a" }), json!({ "role": "user" }));
    assert!(is_paired(&[call.clone(), result.clone(), user.clone()]));
    assert!(!is_paired(&[call.clone(), user.clone(), result.clone()]));
    assert!(!is_paired(&[user.clone(), call]));
    assert!(!is_paired(&[user, result]));
}
