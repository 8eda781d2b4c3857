//! A prompt, and the run that it becomes: queued when admitted, active once started, and then settled for good.

use tenon_model::{Outcome, SettledRun};

use crate::Result;
use crate::limits::{PROMPT_BYTES, check_bytes, check_name, weigh};

/// A request to run a session. Its session and request id together say which request it is.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Prompt {
    pub session: String,
    pub request_id: String,
    pub text: String,
    /// Drop the prompt if the session has a run, active or queued.
    pub only_if_idle: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Run {
    /// Random, so that an id which travels with an extension's rows names no run of another space.
    pub id: String,
    pub session: String,
    pub request_id: String,
    pub prompt: String,
    /// How many intents to call a tool were recorded.
    pub tool_calls: u32,
    /// `None` until it settles.
    pub ending: Option<Ending>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Ending {
    pub outcome: Outcome,
    /// The answer, or why there is none.
    pub text: String,
}

/// A run that has not settled, without its prompt.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct OpenRun {
    pub id: String,
    pub session: String,
    pub request_id: String,
    /// It has started. Otherwise it is queued.
    pub active: bool,
}

/// What became of a prompt.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Admission {
    New(Run),
    /// It was admitted before, and this is its run as it stands now.
    Repeat(Run),
    /// It was for an idle session only, and the session was busy when it first came.
    Dropped,
}

impl Run {
    /// What extensions are told of it, once it has settled.
    pub fn settled(&self) -> Option<SettledRun> {
        self.ending.as_ref().map(|ending| SettledRun {
            id: self.id.clone(),
            session: self.session.clone(),
            request_id: self.request_id.clone(),
            outcome: ending.outcome,
            tool_calls: self.tool_calls,
        })
    }
}

impl Prompt {
    /// Checks each part against its limit. The outbox and admission share it, so nothing sent is too large to admit.
    pub(crate) fn weigh(&self) -> Result<u64> {
        check_name("the session id", &self.session)?;
        check_name("the request id", &self.request_id)?;
        check_bytes("the prompt", self.text.len(), PROMPT_BYTES)?;
        Ok(weigh(&[self.session.len(), self.request_id.len(), self.text.len()]))
    }
}

/// As it is stored.
pub(crate) fn outcome_name(outcome: Outcome) -> &'static str {
    match outcome {
        Outcome::Completed => "completed",
        Outcome::Failed => "failed",
        Outcome::Cancelled => "cancelled",
        Outcome::Interrupted => "interrupted",
        Outcome::Unknown => "unknown",
    }
}
