//! Running a session: starting its runs, recording their messages, and settling them.

use std::sync::Arc;

use tenon_model::{Code, Diagnostic};

use crate::backend::{Hold, Link, SessionNumber};
use crate::history::Origin;
use crate::limits::{MESSAGE_BYTES, check_bytes};
use crate::{Ending, Result, Run, Space};

/// The sole right to run one session. It ends when it is dropped or its process dies. On PostgreSQL it is a lease,
/// which also ends if it cannot be renewed in time: from then on each step is a `Conflict`.
///
/// Each step is one durable commit, and one that is refused has no effect. If a step's future is dropped, either all
/// of it is stored or none. The current run is the one that the store has as active, and nothing of it is kept here:
/// so a tenure is sound after any of these.
pub struct Tenure {
    space: Space,
    pub(crate) session: String,
    pub(crate) number: SessionNumber,
    /// Shared with a commit under way, so that none lands after the next holder has entered.
    hold: Arc<Hold>,
}

/// What a step has for those who follow the space.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum News {
    None,
    History,
    Settled,
}

impl Tenure {
    /// The run that was started and has not settled, with the id of the tool call whose intent stands. Ask on
    /// entering: such a run was left by an earlier holder, and must be settled before the next can start.
    pub async fn abandoned(&mut self) -> Result<Option<(Run, Option<String>)>> {
        // As a writer, to come after a commit whose future was dropped.
        self.write().await?.active_run(self.number).await
    }

    /// Makes the oldest queued run the current one.
    pub async fn start_next(&mut self) -> Result<Option<Run>> {
        let mut link = self.write().await?;
        self.refuse_if_busy(&mut link).await?;
        let Some(run) = link.oldest_queued_run(self.number).await? else { return Ok(None) };
        link.start_run(&run.id)?;
        self.commit(link, News::History).await?;
        Ok(Some(run))
    }

    /// Appends messages, and sets or clears the current run's intent to call a tool. Setting one counts a tool call.
    pub async fn record(&mut self, messages: &[Vec<u8>], intent: Option<&str>) -> Result<()> {
        check_messages(messages)?;
        check_bytes("the tool call's id", intent.map_or(0, str::len), MESSAGE_BYTES)?;
        let mut link = self.write().await?;
        if !link.set_intent(self.number, intent).await? {
            return Err(self.no_current_run());
        }
        link.add_messages(self.number, messages, Origin::Conversation)?;
        self.commit(link, News::of(messages)).await
    }

    /// Makes these messages the whole context, during a run or between two. The older ones stay stored.
    pub async fn compact(&mut self, messages: &[Vec<u8>]) -> Result<()> {
        check_messages(messages)?;
        let mut link = self.write().await?;
        link.restart_context(self.number)?;
        link.add_messages(self.number, messages, Origin::Compaction)?;
        self.commit(link, News::None).await
    }

    /// Appends the last messages, ends the current run, and gives it the next number in the log of settled runs.
    pub async fn settle(&mut self, messages: &[Vec<u8>], ending: Ending) -> Result<Run> {
        check_messages(messages)?;
        check_bytes("the run's final text", ending.text.len(), MESSAGE_BYTES)?;
        let mut link = self.write().await?;
        let (run, _) = link.active_run(self.number).await?.ok_or_else(|| self.no_current_run())?;
        link.add_messages(self.number, messages, Origin::Conversation)?;
        link.settle_run(&run.id, &ending)?;
        self.commit(link, News::Settled).await?;
        Ok(Run { ending: Some(ending), ..run })
    }

    /// Resolves once the session is known to be no longer this tenure's. On SQLite that cannot happen.
    pub fn lost(&self) -> impl Future<Output = ()> + Send + 'static + use<> {
        self.hold.lost()
    }

    pub(crate) fn new(space: Space, session: &str, number: SessionNumber, hold: Hold) -> Self {
        Self { space, session: session.to_owned(), number, hold: Arc::new(hold) }
    }

    pub(crate) async fn refuse_if_busy(&self, link: &mut Link) -> Result<()> {
        if link.has_active_run(self.number).await? {
            let message = format!("the session {:?} has a run that has not settled", self.session);
            return Err(Diagnostic::error(Code::Conflict, message).help("settle that run before starting the next"));
        }
        Ok(())
    }

    pub(crate) async fn write(&self) -> Result<Link> {
        self.space.store().write_held(&self.session, &self.hold).await
    }

    pub(crate) async fn commit(&self, link: Link, news: News) -> Result<()> {
        let (space, session, hold) = (self.space.clone(), self.session.clone(), self.hold.clone());
        link.commit(move || {
            drop(hold);
            if news != News::None {
                space.ring_history(&session);
            }
            if news == News::Settled {
                space.ring_runs();
            }
        })
        .await
    }

    fn no_current_run(&self) -> Diagnostic {
        let message = format!("the session {:?} has no run under way", self.session);
        Diagnostic::error(Code::Conflict, message).help("start a run first: one that has settled cannot change")
    }
}

impl News {
    pub(crate) fn of(messages: &[Vec<u8>]) -> Self {
        if messages.is_empty() { Self::None } else { Self::History }
    }
}

pub(crate) fn check_messages(messages: &[Vec<u8>]) -> Result<()> {
    messages.iter().try_for_each(|message| check_bytes("the message", message.len(), MESSAGE_BYTES))
}
