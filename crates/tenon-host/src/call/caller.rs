//! Who makes a call, and how they follow it.

use std::sync::Arc;

use tenon_model::limits::NESTED_CALLS_UNDER_WAY;
use tenon_model::protocol::Progress;
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;

#[derive(Clone)]
pub struct Caller {
    pub(crate) session: Option<String>,
    pub(crate) cancel: CancellationToken,
    pub(crate) progress: Option<Arc<dyn Fn(Progress) + Send + Sync>>,
    /// How many calls this one is inside of.
    pub(crate) depth: usize,
    /// Shared by all the calls below one outer call.
    pub(crate) nested: Arc<Semaphore>,
}

impl Caller {
    pub fn new(session: &str) -> Self {
        Self { session: Some(session.to_owned()), ..Self::without_session() }
    }

    /// The token aborts the code's `ctx.signal`, and then ends the call. Dropping a call's future ends it at once.
    pub fn cancelled_by(self, cancel: CancellationToken) -> Self {
        Self { cancel, ..self }
    }

    pub fn on_progress(self, report: impl Fn(Progress) + Send + Sync + 'static) -> Self {
        Self { progress: Some(Arc::new(report)), ..self }
    }

    /// The host itself, at work for no one session.
    pub(crate) fn without_session() -> Self {
        let nested = Arc::new(Semaphore::new(NESTED_CALLS_UNDER_WAY));
        Self { session: None, cancel: CancellationToken::new(), progress: None, depth: 0, nested }
    }

    pub(crate) fn nested_without_session(&self) -> Self {
        Self { session: None, progress: None, ..self.clone() }
    }
}
