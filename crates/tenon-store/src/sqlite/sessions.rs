//! The SQL for sessions, their messages, prompts and runs.

use rusqlite::Row;
use rusqlite::types::FromSqlError;
use tenon_model::{Outcome, SettledRun};

use super::Link;
use crate::backend::{PromptNumber, SessionNumber, clamp};
use crate::history::Origin;
use crate::query::Batch;
use crate::run::outcome_name;
use crate::{Ending, Happening, OpenRun, Prompt, Result, Run};

const RUN_OF_PROMPT: &str = "SELECT * FROM whole_runs WHERE number = ?1";

/// Sessions and messages.
impl Link {
    pub(crate) fn session(&mut self, id: &str) -> Result<Option<SessionNumber>> {
        self.one("SELECT number FROM sessions WHERE id = ?1", [id], |row| row.get(0))
    }

    /// Adds the session if it is not there.
    pub(crate) fn add_session(&mut self, id: &str) -> Result<SessionNumber> {
        match self.session(id)? {
            Some(number) => Ok(number),
            None => self.insert("INSERT INTO sessions (id, context_after) VALUES (?1, 0) RETURNING number", [id], 0),
        }
    }

    pub(crate) fn sessions_from(&mut self, from: &str, limit: usize) -> Result<Vec<String>> {
        self.all("SELECT id FROM sessions WHERE id >= ?1 ORDER BY id LIMIT ?2", (from, clamp(limit)), |row| row.get(0))
    }

    pub(crate) fn add_messages(&mut self, session: SessionNumber, messages: &[Vec<u8>], origin: Origin) -> Result<()> {
        let sql = "INSERT INTO history (session, kind, body) VALUES (?1, ?2, ?3)";
        messages
            .iter()
            .try_for_each(|body| self.execute(sql, (session, origin.kind(), body), body.len() as u64).map(drop))
    }

    /// Leaves every message so far out of the context.
    pub(crate) fn restart_context(&mut self, session: SessionNumber) -> Result<()> {
        let sql = "UPDATE sessions SET context_after = coalesce((SELECT max(number) FROM history), 0)
                   WHERE number = ?1";
        self.execute(sql, [session], 0).map(drop)
    }

    pub(crate) async fn context(&mut self, session: &str) -> Result<Vec<Vec<u8>>> {
        let find = "SELECT number, context_after FROM sessions WHERE id = ?1";
        let Some(start) = self.one(find, [session], |row| <(SessionNumber, u64)>::try_from(row))? else {
            return Ok(Vec::new());
        };
        let sql = "SELECT body FROM history WHERE session = ?1 AND number > ?2 AND run IS NULL ORDER BY number";
        self.off_thread(move |link| link.all(sql, start, |row| row.get(0))).await
    }

    pub(crate) fn history(&mut self, session: &str, after: u64, batch: Batch) -> Result<Vec<(u64, Happening)>> {
        let sql = "SELECT number, kind, run, body FROM history
                   WHERE session = (SELECT number FROM sessions WHERE id = ?1) AND number > ?2 AND kind != 'compacted'
                   ORDER BY number";
        self.run(|connection| {
            let mut statement = connection.prepare_cached(sql)?;
            let mut found = statement.query((session, clamp(after)))?;
            let (mut page, mut bytes) = (Vec::new(), 0);
            while batch.has_room(page.len(), bytes)
                && let Some(row) = found.next()?
            {
                let (number, kind, run, body): (u64, String, Option<u64>, Option<Vec<u8>>) = row.try_into()?;
                let happening = if let Some(body) = body {
                    bytes += body.len();
                    Happening::Message(body)
                } else {
                    let run = connection.prepare_cached(RUN_OF_PROMPT)?.query_row([run], read_run)?;
                    bytes += run.prompt.len() + run.ending.as_ref().map_or(0, |ending| ending.text.len());
                    if kind == "started" { Happening::Started(run) } else { Happening::Settled(run) }
                };
                page.push((number, happening));
            }
            Ok(page)
        })
    }
}

/// Prompts, and the steps of a run's life.
impl Link {
    /// The earlier prompt with that request id, and whether its text is the same.
    pub(crate) fn find_prompt(
        &mut self,
        session: SessionNumber,
        prompt: &Prompt,
    ) -> Result<Option<(PromptNumber, bool)>> {
        let sql = "SELECT number, text = ?3 FROM prompts WHERE session = ?1 AND request_id = ?2";
        self.one(sql, (session, &prompt.request_id, &prompt.text), |row| row.try_into())
    }

    pub(crate) fn add_prompt(&mut self, session: SessionNumber, prompt: &Prompt, bytes: u64) -> Result<PromptNumber> {
        let sql = "INSERT INTO prompts (session, request_id, text) VALUES (?1, ?2, ?3) RETURNING number";
        self.insert(sql, (session, &prompt.request_id, &prompt.text), bytes)
    }

    /// Gives the run's id.
    pub(crate) fn queue_run(&mut self, session: SessionNumber, prompt: PromptNumber) -> Result<String> {
        let sql = "INSERT INTO runs (number, id, session, phase, tool_calls)
                   VALUES (?1, 'run_' || lower(hex(randomblob(8))), ?2, 'queued', 0) RETURNING id";
        self.insert(sql, (prompt, session), 0)
    }

    pub(crate) fn start_run(&mut self, id: &str) -> Result<()> {
        self.execute("UPDATE runs SET phase = 'active' WHERE id = ?1", [id], 0)?;
        self.note_run(id, "started")
    }

    /// Says whether the session has an active run to set it on.
    pub(crate) fn set_intent(&mut self, session: SessionNumber, intent: Option<&str>) -> Result<bool> {
        let sql = "UPDATE runs SET intent = ?2, tool_calls = tool_calls + (?2 IS NOT NULL)
                   WHERE session = ?1 AND phase = 'active'";
        self.execute(sql, (session, intent), intent.map_or(0, str::len) as u64)
    }

    pub(crate) fn set_tool_calls(&mut self, session: SessionNumber, count: u32) -> Result<()> {
        let sql = "UPDATE runs SET tool_calls = ?2 WHERE session = ?1 AND phase = 'active'";
        self.execute(sql, (session, count), 0).map(drop)
    }

    /// Writers take turns and no run is ever removed, so the highest number serves as the counter.
    pub(crate) fn settle_run(&mut self, id: &str, Ending { outcome, text }: &Ending) -> Result<()> {
        let number = self.settled_head()? + 1;
        let sql = "UPDATE runs SET phase = 'settled', settled = ?2, outcome = ?3, text = ?4 WHERE id = ?1";
        self.execute(sql, (id, number, outcome_name(*outcome), text), text.len() as u64)?;
        self.note_run(id, "settled")
    }

    fn note_run(&mut self, id: &str, kind: &str) -> Result<()> {
        let sql = "INSERT INTO history (session, kind, run) SELECT session, ?2, number FROM runs WHERE id = ?1";
        self.execute(sql, [id, kind], 0).map(drop)
    }
}

/// Finding runs. Each condition on `phase` or `settled` is spelled as in the partial index that serves it.
impl Link {
    pub(crate) fn run_by_id(&mut self, id: &str) -> Result<Option<Run>> {
        self.one("SELECT * FROM whole_runs WHERE id = ?1", [id], read_run)
    }

    pub(crate) fn run_of_prompt(&mut self, prompt: PromptNumber) -> Result<Option<Run>> {
        self.one(RUN_OF_PROMPT, [prompt], read_run)
    }

    /// Gives its standing intent as well.
    pub(crate) fn active_run(&mut self, session: SessionNumber) -> Result<Option<(Run, Option<String>)>> {
        let sql = "SELECT * FROM whole_runs WHERE session = ?1 AND phase = 'active'";
        self.one(sql, [session], |row| Ok((read_run(row)?, row.get("intent")?)))
    }

    pub(crate) fn oldest_queued_run(&mut self, session: SessionNumber) -> Result<Option<Run>> {
        let sql = "SELECT * FROM whole_runs WHERE session = ?1 AND phase = 'queued' ORDER BY number LIMIT 1";
        self.one(sql, [session], read_run)
    }

    pub(crate) fn last_settled_run(&mut self, session: &str) -> Result<Option<Run>> {
        let sql = "SELECT * FROM whole_runs WHERE session_id = ?1 AND settled NOT NULL ORDER BY settled DESC LIMIT 1";
        self.one(sql, [session], read_run)
    }

    pub(crate) fn queued_run(&mut self, id: &str) -> Result<Option<Run>> {
        self.one("SELECT * FROM whole_runs WHERE id = ?1 AND phase = 'queued'", [id], read_run)
    }

    pub(crate) fn open_runs(&mut self) -> Result<Vec<OpenRun>> {
        let sql = "SELECT id, session_id, request_id, phase = 'active' FROM whole_runs WHERE number IN (
                       SELECT number FROM runs WHERE phase = 'active'
                       UNION ALL SELECT number FROM runs WHERE phase = 'queued'
                   ) ORDER BY number";
        self.all(sql, [], |row| {
            let (id, session, request_id, active) = row.try_into()?;
            Ok(OpenRun { id, session, request_id, active })
        })
    }

    pub(crate) fn has_active_run(&mut self, session: SessionNumber) -> Result<bool> {
        self.exists("SELECT 1 FROM runs WHERE session = ?1 AND phase = 'active'", [session])
    }

    pub(crate) fn has_queued_run(&mut self, session: SessionNumber) -> Result<bool> {
        self.exists("SELECT 1 FROM runs WHERE session = ?1 AND phase = 'queued'", [session])
    }

    pub(crate) fn active_sessions(&mut self) -> Result<Vec<String>> {
        let sql = "SELECT id FROM sessions WHERE number IN (SELECT session FROM runs WHERE phase = 'active')
                   ORDER BY number";
        self.all(sql, [], |row| row.get(0))
    }

    pub(crate) fn queued_sessions(&mut self) -> Result<Vec<String>> {
        let sql = "SELECT id FROM sessions WHERE number IN (SELECT session FROM runs WHERE phase = 'queued')
                   ORDER BY number";
        self.all(sql, [], |row| row.get(0))
    }

    pub(crate) fn recent_sessions(&mut self, limit: usize, characters: u32) -> Result<Vec<(String, Option<String>)>> {
        let sql = "SELECT id, (SELECT substr(text, 1, ?2) FROM prompts WHERE number = earliest) FROM sessions
                   LEFT JOIN (SELECT session, min(number) AS earliest, max(number) AS latest FROM prompts GROUP BY session)
                   ON session = sessions.number ORDER BY latest DESC NULLS LAST, sessions.number DESC LIMIT ?1";
        self.all(sql, (clamp(limit), characters), |row| row.try_into())
    }

    pub(crate) fn recent_prompts(&mut self, request_prefix: &str, limit: usize) -> Result<Vec<String>> {
        let sql = "SELECT text FROM prompts WHERE substr(request_id, 1, length(?1)) = ?1 ORDER BY number DESC LIMIT ?2";
        self.all(sql, (request_prefix, clamp(limit)), |row| row.get(0))
    }

    pub(crate) fn settled_head(&mut self) -> Result<u64> {
        let sql = "SELECT settled FROM runs WHERE settled NOT NULL ORDER BY settled DESC LIMIT 1";
        Ok(self.one(sql, [], |row| row.get(0))?.unwrap_or(0))
    }

    pub(crate) fn settled_after(&mut self, cursor: u64, limit: usize) -> Result<Vec<(u64, SettledRun)>> {
        let sql = "SELECT settled, id, session_id, request_id, outcome, tool_calls FROM whole_runs
                   WHERE settled > ?1 ORDER BY settled LIMIT ?2";
        self.all(sql, (clamp(cursor), clamp(limit)), |row| {
            let (number, id, session, request_id, outcome, tool_calls) = row.try_into()?;
            Ok((number, SettledRun { id, session, request_id, outcome: read_outcome(outcome)?, tool_calls }))
        })
    }
}

fn read_run(row: &Row) -> rusqlite::Result<Run> {
    let (id, session, request_id, prompt, tool_calls, outcome) = row.try_into()?;
    let ending = match outcome {
        Some(outcome) => Some(Ending { outcome: read_outcome(outcome)?, text: row.get("text")? }),
        None => None,
    };
    Ok(Run { id, session, request_id, prompt, tool_calls, ending })
}

fn read_outcome(name: String) -> rusqlite::Result<Outcome> {
    Ok(serde_json::from_value(name.into()).map_err(FromSqlError::other)?)
}
