//! A model that follows a script, on each agent's own protocol.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};
use tenon_model::dialect::Dialect;

use crate::support::{Response, Server};

pub(super) const INPUT_TOKENS: u64 = 11;

pub(super) enum Step {
    Say(&'static str),
    Shell(&'static str),
    Write(&'static str),
    /// An extension's tool.
    Served(&'static str, Value),
    /// One of the agent's own.
    Call(&'static str, Value),
    /// Codex keeps some tools from the model until it has searched for them.
    Search(&'static str),
    /// Makes the step from the request.
    Reading(fn(&str) -> Step),
    /// Is shown the request, and leaves the reply to the next step.
    Meanwhile(Box<dyn FnOnce(&str) + Send>),
}

pub(super) struct Model {
    pub(super) server: Server,
    script: Arc<Mutex<VecDeque<Step>>>,
    requests: Arc<Mutex<Vec<String>>>,
}

enum Reply {
    Text(&'static str),
    Call(String, Value),
    Search(&'static str),
}

impl Model {
    pub(super) fn start(dialect: Dialect) -> Self {
        let (script, requests) = (Arc::<Mutex<VecDeque<Step>>>::default(), Arc::<Mutex<Vec<String>>>::default());
        let (steps, seen) = (script.clone(), requests.clone());
        let server = Server::start(move |request| {
            if !["/responses", ":streamGenerateContent", "/completions"].iter().any(|it| request.path.contains(it)) {
                return Response::ok("{}").header("content-type", "application/json");
            }
            seen.lock().unwrap().push(request.body.clone());
            let id = format!("call_{}", seen.lock().unwrap().len());
            let reply = loop {
                // A specialist may work beside the agent that it works for, so it has no place in the script.
                if request.body.contains("PERSONA-MARK") {
                    break match dialect {
                        Dialect::Gemini => Reply::Call("complete_task".to_owned(), json!({ "result": "CHECKED-MARK" })),
                        _ => Reply::Text("CHECKED-MARK"),
                    };
                }
                let step = steps.lock().unwrap().pop_front();
                match step.unwrap_or(Step::Say("The script is over.")) {
                    Step::Reading(make) => steps.lock().unwrap().push_front(make(&request.body)),
                    Step::Search(query) => break Reply::Search(query),
                    Step::Meanwhile(act) => act(&request.body),
                    Step::Say(text) => break Reply::Text(text),
                    Step::Shell(command) => break shell(dialect, command),
                    Step::Write(path) => break write(dialect, path),
                    Step::Served(tool, input) => break Reply::Call(dialect.served_name(tool), input),
                    Step::Call(tool, input) => break Reply::Call(tool.to_owned(), input),
                }
            };
            let events = match dialect {
                Dialect::Codex => as_responses(reply, &id),
                Dialect::Gemini => as_gemini(reply),
                _ => as_chat_completions(reply, &id),
            };
            let stream: String = events.iter().map(|event| format!("data: {event}\n\n")).collect();
            Response::ok(stream).header("content-type", "text/event-stream")
        });
        Self { server, script, requests }
    }

    /// Also forgets the requests so far.
    pub(super) fn follow(&self, steps: impl IntoIterator<Item = Step>) {
        *self.script.lock().unwrap() = steps.into_iter().collect();
        self.requests.lock().unwrap().clear();
    }

    pub(super) fn requests(&self) -> Vec<String> {
        self.requests.lock().unwrap().clone()
    }

    pub(super) fn steps_left(&self) -> usize {
        self.script.lock().unwrap().len()
    }
}

fn shell(dialect: Dialect, command: &str) -> Reply {
    let (tool, input) = match dialect {
        Dialect::Codex => ("exec_command", json!({ "cmd": command, "login": false })),
        Dialect::Gemini => ("run_shell_command", json!({ "command": command })),
        _ => ("bash", json!({ "command": command })),
    };
    Reply::Call(tool.to_owned(), input)
}

fn write(dialect: Dialect, path: &str) -> Reply {
    let (tool, input) = match dialect {
        Dialect::Codex => {
            ("apply_patch", json!(format!("*** Begin Patch\n*** Add File: {path}\n+Text.\n*** End Patch\n")))
        }
        Dialect::Gemini => ("write_file", json!({ "file_path": path, "content": "Text.\n" })),
        Dialect::Opencode => ("write", json!({ "filePath": path, "content": "Text.\n" })),
        _ => ("write", json!({ "path": path, "content": "Text.\n" })),
    };
    Reply::Call(tool.to_owned(), input)
}

fn as_responses(reply: Reply, id: &str) -> Vec<Value> {
    let item = match reply {
        Reply::Text(text) => {
            json!({ "type": "message", "role": "assistant", "content": [{ "type": "output_text", "text": text }] })
        }
        Reply::Search(query) => {
            json!({ "type": "tool_search_call", "call_id": id, "execution": "client", "arguments": { "query": query } })
        }
        Reply::Call(name, Value::String(input)) => {
            json!({ "type": "custom_tool_call", "call_id": id, "name": name, "input": input })
        }
        Reply::Call(name, input) => {
            let (namespace, name) = name.rsplit_once("__").map_or((None, &*name), |(space, name)| (Some(space), name));
            let arguments = input.to_string();
            json!({ "type": "function_call", "call_id": id, "namespace": namespace, "name": name, "arguments": arguments })
        }
    };
    let usage = json!({ "input_tokens": INPUT_TOKENS, "output_tokens": 3, "total_tokens": INPUT_TOKENS + 3 });
    vec![
        json!({ "type": "response.created", "response": { "id": id } }),
        json!({ "type": "response.output_item.done", "item": item }),
        json!({ "type": "response.completed", "response": { "id": id, "usage": usage } }),
    ]
}

fn as_gemini(reply: Reply) -> Vec<Value> {
    let part = match reply {
        Reply::Text(text) => json!({ "text": text }),
        Reply::Call(name, input) => json!({ "functionCall": { "name": name, "args": input } }),
        Reply::Search(_) => unreachable!("only Codex searches"),
    };
    vec![json!({
        "candidates": [{ "content": { "role": "model", "parts": [part] }, "finishReason": "STOP" }],
        "usageMetadata": { "promptTokenCount": INPUT_TOKENS, "candidatesTokenCount": 3 },
    })]
}

fn as_chat_completions(reply: Reply, id: &str) -> Vec<Value> {
    let (delta, reason) = match reply {
        Reply::Text(text) => (json!({ "role": "assistant", "content": text }), "stop"),
        Reply::Search(_) => unreachable!("only Codex searches"),
        Reply::Call(name, input) => {
            let function = json!({ "name": name, "arguments": input.to_string() });
            (
                json!({ "tool_calls": [{ "index": 0, "id": id, "type": "function", "function": function }] }),
                "tool_calls",
            )
        }
    };
    let usage = json!({ "prompt_tokens": INPUT_TOKENS, "completion_tokens": 3, "total_tokens": INPUT_TOKENS + 3 });
    vec![
        json!({ "id": id, "choices": [{ "index": 0, "delta": delta }] }),
        json!({ "id": id, "choices": [{ "index": 0, "delta": {}, "finish_reason": reason }], "usage": usage }),
    ]
}
