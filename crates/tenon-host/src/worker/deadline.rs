//! When a piece of work has to be over.

use std::time::Duration;

use tenon_model::limits::LOAD_DEADLINE;
use tenon_model::{Code, Diagnostic};
use tokio::time::Instant;

#[derive(Clone, Copy)]
#[doc(hidden)]
pub struct Deadline {
    pub(crate) at: Instant,
    /// Whether the code is told, and gets a moment to tidy up, before its worker is killed.
    pub(crate) is_polite: bool,
    limit: Duration,
    what: &'static str,
    help: &'static str,
}

impl Deadline {
    /// `what` is the subject of "... did not finish".
    pub fn after(limit: Duration, what: &'static str, help: &'static str) -> Self {
        Self { at: Instant::now() + limit, is_polite: true, limit, what, help }
    }

    pub fn for_loading() -> Self {
        let help = "move slow work from the module's top level into a handler";
        Self::after(LOAD_DEADLINE, "loading the module", help).at_once()
    }

    /// The worker is killed at the deadline, with no moment to tidy up.
    pub(crate) fn at_once(self) -> Self {
        Self { is_polite: false, ..self }
    }

    pub(crate) fn overrun(&self) -> Diagnostic {
        let message = format!("{} did not finish within its deadline of {:?}", self.what, self.limit);
        Diagnostic::error(Code::Deadline, message).help(self.help)
    }
}
