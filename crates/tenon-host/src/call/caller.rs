//! Who makes a call, and how they follow it.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tenon_model::limits::{NESTED_CALLS, NESTED_CALLS_UNDER_WAY};
use tenon_model::protocol::Progress;
use tenon_model::{Code, Diagnostic};
use tokio::sync::Semaphore;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use crate::hooks::ReadCall;
use crate::{Agent, Approver, Settings};

/// Who makes a call: in which session, for which run, and how they follow it.
#[derive(Clone)]
pub struct Caller {
    pub(crate) session: Option<String>,
    /// Set for a call that a model made, which the user has not yet agreed to.
    pub(crate) run_id: Option<String>,
    pub(crate) call_id: String,
    pub(crate) agent: Option<Arc<dyn Agent>>,
    pub(crate) approver: Option<Arc<dyn Approver>>,
    pub(crate) cancel: CancellationToken,
    pub(crate) progress: Option<Arc<dyn Fn(Progress) + Send + Sync>>,
    /// How many calls this one is inside of.
    pub(crate) depth: usize,
    /// It is a hook about a tool call, and a call of its own would come back to it.
    pub(crate) is_judging: bool,
    /// Set where the call is of another agent's tool, which the host does not know.
    pub(crate) read_call: Option<ReadCall>,
    pub(crate) family: Arc<Family>,
}

/// What one outer call shares with all the calls below it.
pub(crate) struct Family {
    pub(crate) nested: Semaphore,
    waiting: Mutex<Waiting>,
}

/// The time that has gone into waiting for a person.
#[derive(Default)]
struct Waiting {
    over: Duration,
    /// When the oldest open question was put, and how many are open.
    open: Option<(Instant, usize)>,
}

impl Caller {
    /// A person's own call, which needs no further approval. Any text names a session.
    pub fn new(session: &str) -> Self {
        Self { session: Some(session.to_owned()), ..Self::without_session() }
    }

    /// The token aborts the code's `ctx.signal`, and then ends the call. Dropping a call's future ends it at once.
    pub fn cancelled_by(self, cancel: CancellationToken) -> Self {
        Self { cancel, ..self }
    }

    /// `report` gets each `ctx.progress`.
    pub fn on_progress(self, report: impl Fn(Progress) + Send + Sync + 'static) -> Self {
        Self { progress: Some(Arc::new(report)), ..self }
    }

    /// The person to ask and to tell, for this call and all below it, in place of the host's own.
    pub fn attended_by(self, approver: Arc<dyn Approver>) -> Self {
        Self { approver: Some(approver), ..self }
    }

    /// Gives extensions a model to ask.
    pub fn for_agent(self, agent: Arc<dyn Agent>) -> Self {
        Self { agent: Some(agent), ..self }
    }

    /// Marks its calls as a model's, so that the user is asked about each that could do harm.
    pub fn in_run(self, run_id: &str) -> Self {
        Self { run_id: Some(run_id.to_owned()), ..self }
    }

    /// The id that hooks see the call under.
    pub fn with_call_id(self, call_id: &str) -> Self {
        Self { call_id: call_id.to_owned(), ..self }
    }

    #[doc(hidden)]
    pub fn agent(&self) -> Option<&dyn Agent> {
        self.agent.as_deref()
    }

    /// The caller of what this one's call sets going: another tool, a specialist or a model.
    #[doc(hidden)]
    pub fn nested(&self) -> Result<Self, Diagnostic> {
        if self.depth == NESTED_CALLS {
            let message = format!("calls are nested over the limit of {NESTED_CALLS} deep");
            return Err(Diagnostic::error(Code::Limit, message).help("look for tools that call each other"));
        }
        Ok(Self { depth: self.depth + 1, progress: None, ..self.clone() })
    }

    /// Waits for `work`, or drops it if the caller has cancelled.
    #[doc(hidden)]
    pub async fn unless_cancelled<T>(&self, work: impl Future<Output = T>) -> Result<T, Diagnostic> {
        self.cancel.run_until_cancelled(work).await.ok_or_else(crate::worker::cancelled)
    }

    /// The host itself, at work for no one session.
    pub(crate) fn without_session() -> Self {
        Self {
            session: None,
            run_id: None,
            call_id: "call".to_owned(),
            agent: None,
            approver: None,
            cancel: CancellationToken::new(),
            progress: None,
            depth: 0,
            is_judging: false,
            read_call: None,
            family: Arc::new(Family { nested: Semaphore::new(NESTED_CALLS_UNDER_WAY), waiting: Mutex::default() }),
        }
    }

    pub(crate) fn approver<'a>(&'a self, settings: &'a Settings) -> Option<&'a dyn Approver> {
        self.approver.as_deref().or(settings.approver.as_deref())
    }

    /// Waits for a person's answer. The deadlines of this call, and of those that it is inside of, wait with it.
    pub(crate) async fn wait_for<T>(&self, answer: impl Future<Output = T>) -> Result<T, Diagnostic> {
        self.family.waiting.lock().open.get_or_insert((Instant::now(), 0)).1 += 1;
        let _open = OpenQuestion(&self.family);
        self.unless_cancelled(answer).await
    }
}

impl Family {
    /// All the time spent waiting for a person so far. While a question is open it runs a little ahead.
    pub(crate) fn waited(&self) -> Duration {
        const AHEAD: Duration = Duration::from_millis(250);
        let waiting = self.waiting.lock();
        waiting.over + waiting.open.map_or(Duration::ZERO, |(since, _)| since.elapsed() + AHEAD)
    }
}

struct OpenQuestion<'a>(&'a Family);

impl Drop for OpenQuestion<'_> {
    fn drop(&mut self) {
        let mut waiting = self.0.waiting.lock();
        match waiting.open.take() {
            Some((since, 1)) => waiting.over += since.elapsed(),
            open => waiting.open = open.map(|(since, count)| (since, count - 1)),
        }
    }
}
