//! A model that answers from a script, for tests and for trying an extension without a key.

use std::sync::atomic::{AtomicUsize, Ordering};

use futures_util::future::BoxFuture;
use serde_json::{Value, json};
use tenon_model::{Code, Diagnostic, Reply, Role, ToolCall, Usage};

use super::{Provider, Request, Streamed, estimate_tokens};

/// Each request takes the next step.
#[derive(Debug)]
pub struct Scripted {
    steps: Vec<Step>,
    next: AtomicUsize,
    starts_over: bool,
}

#[derive(Clone, Debug)]
enum Step {
    Text(String),
    Call(ToolCall),
    EchoSystem,
    EchoToolResult,
}

impl Scripted {
    /// A step is a string, `{"call": NAME, "input": INPUT}`, `{"echo": "system"}` or `{"echo": "tool_result"}`.
    pub fn new(steps: Vec<Value>) -> Result<Self, Diagnostic> {
        let steps = steps.into_iter().enumerate().map(|(index, step)| {
            Step::parse(&step).ok_or_else(|| {
                Diagnostic::error(Code::Model, format!("the script has no valid step at index {index}"))
                    .detail(step.to_string())
                    .help(r#"write a string, {"call": NAME, "input": INPUT}, or {"echo": "system" or "tool_result"}"#)
            })
        });
        Ok(Self { steps: steps.collect::<Result<_, _>>()?, next: AtomicUsize::new(0), starts_over: false })
    }

    /// For a conversation that has had this many replies. It starts over at its end, unless that would go on for ever.
    #[doc(hidden)]
    pub fn resumed_after(&self, replies: usize) -> Self {
        let starts_over = self.steps.iter().any(|step| !matches!(step, Step::Call(_)));
        Self { steps: self.steps.clone(), next: AtomicUsize::new(replies), starts_over }
    }

    fn answer(&self, request: Request<'_>) -> Result<Reply, Diagnostic> {
        let index = self.next.fetch_add(1, Ordering::Relaxed);
        let index = if self.starts_over { index % self.steps.len() } else { index };
        let step = self.steps.get(index).ok_or_else(|| {
            Diagnostic::error(Code::Model, format!("the script ran out: it has no step for request {}", index + 1))
                .help("add a step: the model is asked again after each tool call")
        })?;
        let mut reply = Reply::default();
        match step {
            Step::Text(text) => reply.text.clone_from(text),
            Step::Call(call) => reply.tool_calls.push(call.clone()),
            Step::EchoSystem => reply.text.push_str(request.system),
            Step::EchoToolResult => {
                let result = request.messages.iter().rfind(|message| matches!(message.role, Role::Tool { .. }));
                let result = result.ok_or_else(|| {
                    let message = format!("the step at index {index} echoes a tool result, and there is none yet");
                    Diagnostic::error(Code::Model, message).help("put a call before it in the script")
                })?;
                reply.text.clone_from(&result.text);
            }
        }
        // Only the last message counts, so that a step costs the same however long the conversation is.
        let read = request.messages.last().map_or(0, |message| message.text.len());
        let called: usize = reply.tool_calls.iter().map(|call| call.name.len() + call.input.to_string().len()).sum();
        let written = reply.text.len() + called;
        reply.usage = Usage { input_tokens: estimate_tokens(read), output_tokens: estimate_tokens(written) };
        Ok(reply)
    }
}

impl Provider for Scripted {
    fn name(&self) -> &str {
        "scripted/script"
    }

    fn context_tokens(&self) -> u64 {
        1_000_000
    }

    fn complete<'a>(
        &'a self,
        request: Request<'a>,
        listener: &'a (dyn Fn(Streamed<'_>) + Sync),
    ) -> BoxFuture<'a, Result<Reply, Diagnostic>> {
        Box::pin(async move {
            let reply = self.answer(request)?;
            if !reply.text.is_empty() {
                listener(Streamed::Text(&reply.text));
            }
            Ok(reply)
        })
    }
}

impl Step {
    fn parse(step: &Value) -> Option<Self> {
        if let Some(text) = step.as_str() {
            return Some(Self::Text(text.to_owned()));
        }
        let has_only = |known: &[&str]| step.as_object().is_some_and(|it| it.keys().all(|key| known.contains(&&**key)));
        match (step["call"].as_str(), step["echo"].as_str()) {
            (Some(name), None) if has_only(&["call", "input"]) => {
                let input = step.get("input").cloned().unwrap_or_else(|| json!({}));
                Some(Self::Call(ToolCall { id: String::new(), name: name.to_owned(), input }))
            }
            (None, Some("system")) if has_only(&["echo"]) => Some(Self::EchoSystem),
            (None, Some("tool_result")) if has_only(&["echo"]) => Some(Self::EchoToolResult),
            _ => None,
        }
    }
}
