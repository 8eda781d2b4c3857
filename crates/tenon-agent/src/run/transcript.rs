//! A conversation under way. A session's is stored as it grows, and a specialist's is gone with its task.

use std::collections::HashSet;

use tenon_model::{Code, Diagnostic, Message, Role, ToolCall, ToolResult, Usage};
use tenon_store::{Ending, Run, Tenure};

pub(crate) struct Transcript<'a> {
    messages: Vec<Message>,
    tenure: Option<&'a mut Tenure>,
    /// How many of the messages are stored.
    stored: usize,
    /// A running guess, so that no step has to go over the whole conversation.
    tokens: u64,
    call_ids: HashSet<String>,
    /// A write has failed, and may have been stored all the same.
    is_in_doubt: bool,
}

pub(super) const BYTES_PER_TOKEN: u64 = 4;
const IMAGE_TOKENS: u64 = 1500;

impl<'a> Transcript<'a> {
    pub(crate) fn durable(stored: Vec<Message>, tenure: &'a mut Tenure) -> Self {
        Self { stored: stored.len(), ..Self::of(stored, Some(tenure)) }
    }

    pub(super) fn passing(task: Message) -> Self {
        Self::of(vec![task], None)
    }

    pub(super) fn messages(&self) -> &[Message] {
        &self.messages
    }

    pub(super) fn tokens(&self) -> u64 {
        self.tokens
    }

    pub(super) fn is_in_doubt(&self) -> bool {
        self.is_in_doubt
    }

    pub(super) fn has_call(&self, id: &str) -> bool {
        self.call_ids.contains(id)
    }

    pub(super) fn push(&mut self, message: Message) {
        self.tokens += guess_tokens(&message);
        self.call_ids.extend(message.tool_calls().iter().map(|call| call.id.clone()));
        self.messages.push(message);
    }

    /// The provider's own count is better than a guess, where it is the larger.
    pub(super) fn measure(&mut self, usage: Usage) {
        self.tokens = self.tokens.max(usage.input_tokens);
    }

    pub(super) fn push_result(&mut self, call: &ToolCall, ToolResult { text, images, .. }: ToolResult, is_error: bool) {
        self.push(Message { role: Role::Tool { call_id: call.id.clone(), is_error }, text, images });
    }

    pub(crate) fn push_failure(&mut self, call: &ToolCall, why: &str) {
        self.push_result(call, ToolResult { text: why.to_owned(), ..ToolResult::default() }, true);
    }

    /// The calls of the last reply that have no result. They are answered in order.
    pub(crate) fn unanswered(&self) -> Vec<ToolCall> {
        let answered = self.messages.iter().rev().take_while(|it| matches!(it.role, Role::Tool { .. })).count();
        let reply = self.messages.iter().rev().nth(answered);
        reply.iter().flat_map(|reply| reply.tool_calls()).skip(answered).cloned().collect()
    }

    /// Stores what is new, together with the call that is about to be made, if there is one.
    pub(super) async fn store(&mut self, intent: Option<&str>) -> Result<(), Diagnostic> {
        if let Some(tenure) = self.tenure.as_mut().filter(|_| intent.is_some() || self.stored < self.messages.len()) {
            let recorded = tenure.record(&encode(&self.messages[self.stored..]), intent).await;
            self.note(recorded)?;
        }
        self.stored = self.messages.len();
        Ok(())
    }

    /// Puts a summary in the place of the first `count` messages.
    pub(super) async fn compact(&mut self, count: usize, summary: Message) -> Result<(), Diagnostic> {
        let messages: Vec<Message> = [summary].into_iter().chain(self.messages[count..].iter().cloned()).collect();
        if let Some(tenure) = &mut self.tenure {
            let compacted = tenure.compact(&encode(&messages)).await;
            self.note(compacted)?;
        }
        *self = Self { stored: messages.len(), ..Self::of(messages, self.tenure.take()) };
        Ok(())
    }

    /// A prompt that got no reply would read as part of the next one, and be carried out after all.
    pub(super) fn note_cancellation(&mut self) {
        if self.messages.last().is_some_and(|message| message.role == Role::User) {
            self.push(Message::user("[The user cancelled that. Do not act on it unless they ask again.]"));
        }
    }

    /// Ends the run. Every call gets a result first, since no provider takes a conversation where one lacks it.
    pub(crate) async fn settle(mut self, ending: Ending) -> Result<Option<Run>, Diagnostic> {
        for call in self.unanswered() {
            self.push_failure(&call, "This call was not made: the run ended before it.");
        }
        let Some(tenure) = self.tenure else { return Ok(None) };
        tenure.settle(&encode(&self.messages[self.stored..]), ending).await.map(Some)
    }

    fn note(&mut self, written: Result<(), Diagnostic>) -> Result<(), Diagnostic> {
        written.inspect_err(|problem| self.is_in_doubt |= problem.code == Code::Io)
    }

    fn of(messages: Vec<Message>, tenure: Option<&'a mut Tenure>) -> Self {
        let mut transcript =
            Self { messages: Vec::new(), tenure, stored: 0, tokens: 0, call_ids: HashSet::new(), is_in_doubt: false };
        messages.into_iter().for_each(|message| transcript.push(message));
        transcript
    }
}

pub(super) fn guess_tokens(message: &Message) -> u64 {
    let calls: usize = message.tool_calls().iter().map(|call| call.name.len() + call.input.to_string().len()).sum();
    (message.text.len() + calls) as u64 / BYTES_PER_TOKEN + 4 + message.images.len() as u64 * IMAGE_TOKENS
}

fn encode(messages: &[Message]) -> Vec<Vec<u8>> {
    messages.iter().map(|message| serde_json::json!(message).to_string().into_bytes()).collect()
}
