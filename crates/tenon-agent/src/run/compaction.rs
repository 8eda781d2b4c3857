//! Makes room in a context that is nearly full, by putting a summary in the place of all but its end.

use serde_json::json;
use tenon_model::{Code, Diagnostic, HookName, Message, Role};

use super::steps::Thread;
use super::transcript::{BYTES_PER_TOKEN, guess_tokens};
use crate::Event;
use crate::provider::Request;

const INSTRUCTIONS: &str = "Summarise this conversation for the agent that has to carry on from your summary alone. Keep \
what the user asked for, what was decided and done, the names and values that still matter, and what is left to do.";

impl Thread<'_, '_> {
    pub(super) async fn compact_if_nearly_full(&mut self) -> Result<(), Diagnostic> {
        let window = self.window();
        if self.transcript.tokens() < window / 5 * 4 {
            return Ok(());
        }
        // Where the system prompt and the tools fill the context, summing up would gain nothing, step after step.
        if self.transcript.messages()[..self.older()].iter().map(guess_tokens).sum::<u64>() >= window / 10 {
            self.compact().await?;
        }
        Ok(())
    }

    /// Says whether it made room. If not, the context is as it was.
    pub(super) async fn compact(&mut self) -> Result<bool, Diagnostic> {
        let older = &self.transcript.messages()[..self.older()];
        if older.is_empty() {
            return Ok(false);
        }
        let event = json!({ "messages": self.host.show_messages(older) });
        let verdict = self.host.fire(HookName::Compaction, event, self.caller).await?;
        let summary = match (verdict.cancel, verdict.summary) {
            (Some(_), _) => return Ok(false),
            (None, Some(summary)) => summary,
            (None, None) => match self.summarise(older).await {
                Ok(summary) => summary,
                Err(problem) if problem.code == Code::Cancelled => return Err(problem),
                Err(problem) => {
                    self.host.report(problem.within("the conversation could not be summarised"));
                    return Ok(false);
                }
            },
        };
        let (messages, text) = (older.len(), format!("A summary of the conversation so far:\n\n{summary}"));
        self.transcript.compact(messages, Message::user(text)).await?;
        self.run.agent.emit(&Event::Compaction { messages, summary: &summary });
        Ok(true)
    }

    fn window(&self) -> u64 {
        self.run.agent.0.options.context_tokens.unwrap_or_else(|| self.model.context_tokens())
    }

    /// How many messages a summary would replace. The last prompt stays, or else the last calls with their results,
    /// unless those are what is too large.
    fn older(&self) -> usize {
        let messages = self.transcript.messages();
        let last = messages.iter().rposition(|message| !matches!(message.role, Role::Tool { .. })).unwrap_or(0);
        let is_small = messages[last..].iter().map(guess_tokens).sum::<u64>() <= self.window() / 4;
        if is_small || last + 1 == messages.len() { last } else { messages.len() }
    }

    async fn summarise(&self, messages: &[Message]) -> Result<String, Diagnostic> {
        let mut room = (self.window().saturating_mul(BYTES_PER_TOKEN) / 2) as usize;
        let text: String = messages.iter().map(|message| render(message, room / 8)).collect();
        loop {
            let messages = [Message::user(shorten(&text, room))];
            let request = Request { system: INSTRUCTIONS, messages: &messages, tools: &[] };
            match self.model.complete(request, self.host, self.caller, &|_| {}).await {
                // The model takes less than was thought.
                Err(problem) if problem.code == Code::ContextFull && room > 2048 => room = room.min(text.len()) / 4,
                Err(problem) => return Err(problem),
                Ok(reply) if reply.text.trim().is_empty() => {
                    return Err(Diagnostic::error(Code::Model, "the model's reply was empty"));
                }
                Ok(reply) => {
                    self.run.count(reply.usage);
                    return Ok(reply.text);
                }
            }
        }
    }
}

fn render(message: &Message, room: usize) -> String {
    let speaker = match message.role {
        Role::User => "User",
        Role::Assistant { .. } => "Agent",
        Role::Tool { .. } => "Result",
    };
    let calls: String =
        message.tool_calls().iter().map(|call| format!("\nCalls {} with {}", call.name, call.input)).collect();
    format!("{speaker}: {}\n\n", shorten(&format!("{}{calls}", message.text), room))
}

/// Keeps the start, which says what was asked, and the end, which says how far it got.
fn shorten(text: &str, room: usize) -> String {
    if text.len() <= room {
        return text.to_owned();
    }
    let (head, tail) = (text.floor_char_boundary(room / 3), text.ceil_char_boundary(text.len() - room / 3 * 2));
    format!("{}\n[...]\n{}", &text[..head], &text[tail..])
}
