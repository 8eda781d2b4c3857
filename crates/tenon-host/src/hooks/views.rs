//! Tool calls and messages as extensions see them.

use std::path::{Component, Path, PathBuf};

use serde_json::{Value, json};
use tenon_model::{Action, Code, Diagnostic, Message, Role, Tool};

use crate::{Caller, Host};

impl Host {
    /// The SDK's form of a conversation. Each message has its place as its id.
    #[doc(hidden)]
    pub fn show_messages(&self, messages: &[Message]) -> Value {
        messages
            .iter()
            .enumerate()
            .map(|(place, message)| self.show_message(Some(place.to_string()), message))
            .collect()
    }

    pub(super) fn show_message(&self, id: Option<String>, message: &Message) -> Value {
        let mut shown = match &message.role {
            Role::User => json!({ "role": "user" }),
            Role::Tool { call_id, is_error } => json!({ "role": "tool", "callId": call_id, "isError": is_error }),
            Role::Assistant { tool_calls, .. } if tool_calls.is_empty() => json!({ "role": "assistant" }),
            Role::Assistant { tool_calls, .. } => {
                let calls = tool_calls.iter().map(|call| {
                    let acts = self.tool(&call.name).ok().and_then(|tool| tool.acts.as_ref());
                    json!(Action::new(&call.id, &call.name, call.input.clone(), acts))
                });
                json!({ "role": "assistant", "toolCalls": calls.collect::<Value>() })
            }
        };
        shown["text"] = message.text.as_str().into();
        if let Some(id) = id {
            shown["id"] = id.into();
        }
        if !message.images.is_empty() {
            shown["images"] = json!(message.images);
        }
        self.0.vault.redactor().json(&mut shown);
        shown
    }

    /// A call that is about to be judged, with its links resolved.
    pub(crate) fn action(&self, tool: &Tool, input: Value, caller: &Caller) -> Action {
        self.resolved(Action::new(&caller.call_id, &tool.name, input, tool.acts.as_ref()))
    }

    /// An event's call. One that does not say its kind is taken as a call of the tool with its name.
    pub(super) fn read_action(&self, event: &Value, caller: &Caller) -> Result<Action, Diagnostic> {
        let action: Action = serde_json::from_value(event.clone()).map_err(|error| {
            Diagnostic::error(Code::Invalid, format!("the event is no tool call: {error}"))
                .help("give at least name and input")
        })?;
        Ok(match self.find_tool(&action.name).ok().filter(|_| event.get("kind").is_none()) {
            Some(found) => self.action(found.tool, action.input, caller),
            None => action,
        })
    }

    /// Where a path leads. After a link, `..` means one thing to the system and another to a tool that tidies the path
    /// first, and a guard has to see both. Last comes the name as it was given, since `.env` may itself be a link.
    pub(super) fn places(&self, path: &str) -> Vec<String> {
        let workspace = self.0.workspace.path();
        let written = workspace.join(path);
        let tidy = walk(&written, 0);
        let mut places = vec![walk(&written, MOST_LINKS), walk(&tidy, MOST_LINKS)];
        // A name outside the workspace may be only another way into it.
        places.extend(Some(tidy).filter(|tidy| tidy.starts_with(workspace)));
        places.dedup();
        let shown = |place: &PathBuf| match place.strip_prefix(workspace).unwrap_or(place).to_string_lossy() {
            inside if inside.is_empty() => ".".to_owned(),
            place => place.into_owned(),
        };
        places.iter().map(shown).collect()
    }
}

/// As many as Linux follows.
const MOST_LINKS: usize = 40;

/// Resolves an absolute path through up to `links` links. Unlike `canonicalize`, it takes one that does not exist.
fn walk(path: &Path, links: usize) -> PathBuf {
    let (mut reached, mut rest) = (PathBuf::new(), path.components());
    while let Some(part) = rest.next() {
        match part {
            Component::ParentDir => drop(reached.pop()),
            part => reached.push(part),
        }
        if links > 0
            && let Ok(target) = reached.read_link()
        {
            return walk(&reached.with_file_name(target).join(rest.as_path()), links - 1);
        }
    }
    reached
}
