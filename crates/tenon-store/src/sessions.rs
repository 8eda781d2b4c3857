//! What anyone may do with a space's sessions: queue runs, ask for a tenure, and read what has happened.

use tenon_model::{Code, Diagnostic, Outcome, SettledRun};

use crate::backend::SessionNumber;
use crate::limits::check_name;
use crate::{Admission, Changes, Ending, OpenRun, Prompt, Result, Run, Space, Tenure};

const RUN_BELL: &str = "runs";
/// How much of a session's first prompt is listed with it.
const OPENING_CHARACTERS: u32 = 200;

impl Space {
    /// Names the session and queues a run, once for each session and request id. The first answer stands for good: a
    /// repeat gets the same run or is dropped again, and one with other text is a `Conflict`.
    pub async fn admit(&self, prompt: &Prompt) -> Result<Admission> {
        let bytes = prompt.weigh()?;
        let (mut link, session) = self.store().write(&prompt.session).await?;
        if let Some((number, same_text)) = link.find_prompt(session, prompt).await? {
            if !same_text {
                return Err(reused(prompt));
            }
            return Ok(link.run_of_prompt(number).await?.map_or(Admission::Dropped, Admission::Repeat));
        }
        let number = link.add_prompt(session, prompt, bytes).await?;
        if prompt.only_if_idle && (link.has_active_run(session).await? || link.has_queued_run(session).await?) {
            return link.commit(|| ()).await.map(|()| Admission::Dropped);
        }
        let run = Run {
            id: link.queue_run(session, number).await?,
            session: prompt.session.clone(),
            request_id: prompt.request_id.clone(),
            prompt: prompt.text.clone(),
            tool_calls: 0,
            ending: None,
        };
        let space = self.clone();
        link.commit(move || space.ring_runs()).await?;
        Ok(Admission::New(run))
    }

    /// Settles the run as cancelled if it is still queued, and says whether it was.
    pub async fn withdraw(&self, id: &str) -> Result<bool> {
        let Some(Run { session, .. }) = self.store().read().await?.queued_run(id).await? else { return Ok(false) };
        let (mut link, _) = self.store().write(&session).await?;
        if link.queued_run(id).await?.is_none() {
            return Ok(false);
        }
        link.settle_run(id, &Ending { outcome: Outcome::Cancelled, text: String::new() })?;
        let space = self.clone();
        link.commit(move || {
            space.ring_runs();
            space.ring_history(&session);
        })
        .await?;
        Ok(true)
    }

    /// Names the session and waits, for as long as it takes, until no other task or process holds it.
    pub async fn enter(&self, session: &str) -> Result<Tenure> {
        let number = self.session_number(session).await?;
        let hold = self.store().hold(session, number).await?;
        Ok(Tenure::new(self.clone(), session, number, hold))
    }

    /// As [`enter`](Self::enter), but gives `None` where that would wait for a holder.
    pub async fn try_enter(&self, session: &str) -> Result<Option<Tenure>> {
        let number = self.session_number(session).await?;
        let hold = self.store().try_hold(session, number).await?;
        Ok(hold.map(|hold| Tenure::new(self.clone(), session, number, hold)))
    }

    /// Follows every run that is admitted or settles from now on.
    pub fn run_changes(&self) -> Changes {
        Changes::new(self.store().listen(RUN_BELL))
    }

    pub(crate) fn ring_runs(&self) {
        self.store().ring(RUN_BELL);
    }

    async fn session_number(&self, session: &str) -> Result<SessionNumber> {
        check_name("the session id", session)?;
        self.store().add_session(session).await
    }
}

/// Reading. None of these waits for a writer, or creates anything.
impl Space {
    pub async fn run(&self, id: &str) -> Result<Option<Run>> {
        self.store().read().await?.run_by_id(id).await
    }

    /// The first `limit` session ids that come after `after`, in the order of their bytes.
    pub async fn sessions(&self, after: Option<&str>, limit: usize) -> Result<Vec<String>> {
        // No id sorts between another and that one with a zero after it.
        let from = after.map(|id| format!("{id}\0")).unwrap_or_default();
        self.store().read().await?.sessions_from(&from, limit).await
    }

    /// The runs that are queued or active, oldest first.
    pub async fn open_runs(&self) -> Result<Vec<OpenRun>> {
        self.store().read().await?.open_runs().await
    }

    /// The session's run that settled last.
    pub async fn last_run(&self, session: &str) -> Result<Option<Run>> {
        self.store().read().await?.last_settled_run(session).await
    }

    /// The sessions with an active run, oldest session first. If one can be entered, its run was abandoned.
    pub async fn unsettled_sessions(&self) -> Result<Vec<String>> {
        self.store().read().await?.active_sessions().await
    }

    /// The sessions with a run that has yet to start, oldest session first.
    pub async fn queued_sessions(&self) -> Result<Vec<String>> {
        self.store().read().await?.queued_sessions().await
    }

    /// The sessions that were last given a prompt, latest first, each with the start of its first prompt.
    pub async fn recent_sessions(&self, limit: usize) -> Result<Vec<(String, Option<String>)>> {
        self.store().read().await?.recent_sessions(limit, OPENING_CHARACTERS).await
    }

    /// The texts of the last prompts whose request ids start so, latest first.
    pub async fn recent_prompts(&self, request_prefix: &str, limit: usize) -> Result<Vec<String>> {
        self.store().read().await?.recent_prompts(request_prefix, limit).await
    }

    /// The session's messages from its last compaction on, in order.
    pub async fn context(&self, session: &str) -> Result<Vec<Vec<u8>>> {
        self.store().read().await?.context(session).await
    }

    /// The number of the run that settled last, or 0. Runs are numbered as they settle, from 1 and without gaps, and
    /// none can be read before those with lower numbers.
    pub async fn settled_head(&self) -> Result<u64> {
        self.store().read().await?.settled_head().await
    }

    /// The first `limit` runs with numbers above `cursor`, in order.
    pub async fn settled_after(&self, cursor: u64, limit: usize) -> Result<Vec<(u64, SettledRun)>> {
        self.store().read().await?.settled_after(cursor, limit).await
    }
}

fn reused(Prompt { session, request_id, .. }: &Prompt) -> Diagnostic {
    let message = format!("the request id {request_id:?} has been used for another prompt in the session {session:?}");
    Diagnostic::error(Code::Conflict, message).help("give each prompt a request id of its own")
}
