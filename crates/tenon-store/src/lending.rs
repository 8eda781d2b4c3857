//! Runs that another agent carries out. Its hooks come and go, so no process holds the session while it works.

use crate::history::Origin;
use crate::limits::check_name;
use crate::tenure::{News, check_messages};
use crate::{Result, Run, Tenure};

/// A lent run has this before its borrower's name, in the place of an intent: any call of its may be under way.
const LENT_TO: &str = "lent to ";

impl Tenure {
    /// Makes a queued run the current one, and marks it as the borrower's. Without an id it takes the oldest.
    pub async fn lend(&mut self, id: Option<&str>, borrower: &str) -> Result<Option<Run>> {
        check_name("the borrower", borrower)?;
        let mut link = self.write().await?;
        self.refuse_if_busy(&mut link).await?;
        let run = match id {
            Some(id) => link.queued_run(id).await?,
            None => link.oldest_queued_run(self.number).await?,
        };
        let Some(run) = run.filter(|run| run.session == self.session) else { return Ok(None) };
        link.start_run(&run.id)?;
        link.set_intent(self.number, Some(&format!("{LENT_TO}{borrower}"))).await?;
        link.set_tool_calls(self.number, 0)?;
        self.commit(link, News::History).await?;
        Ok(Some(run))
    }

    /// Whom the current run is lent to, if there is one and it is lent.
    pub async fn borrower(&mut self) -> Result<Option<String>> {
        Ok(self.abandoned().await?.and_then(|(_, intent)| Some(intent?.strip_prefix(LENT_TO)?.to_owned())))
    }

    /// Adds to the conversation, and leaves the run lent.
    pub async fn append(&mut self, messages: &[Vec<u8>]) -> Result<()> {
        check_messages(messages)?;
        let mut link = self.write().await?;
        link.add_messages(self.number, messages, Origin::Conversation)?;
        self.commit(link, News::of(messages)).await
    }

    /// Says how many tool calls the borrower has made in the current run.
    pub async fn count_tool_calls(&mut self, count: u32) -> Result<()> {
        let mut link = self.write().await?;
        link.set_tool_calls(self.number, count)?;
        self.commit(link, News::None).await
    }
}
