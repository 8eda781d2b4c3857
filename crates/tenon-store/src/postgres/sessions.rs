//! The SQL for sessions, their histories and their runs. Whatever is found by a name is looked for in one space only.

use std::collections::BTreeMap;
use std::sync::Arc;

use tenon_model::SettledRun;

use super::lock::{Checked, Lock};
use super::pool::Share;
use super::values::{Columns, Read, Word};
use super::{Link, SpaceRows};
use crate::backend::{PromptNumber, SessionNumber, clamp};
use crate::history::Origin;
use crate::query::Batch;
use crate::run::outcome_name;
use crate::{Ending, Happening, OpenRun, Prompt, Result, Run};

/// Names one tenure of a session, and is never given out twice.
pub(super) type Epoch = i64;

static LOCK: Lock<Checked<(SessionNumber, Epoch)>> = lock!(
    Share::Sessions,
    "INSERT INTO sessions (space, id) SELECT $1, $2
     WHERE NOT EXISTS (SELECT FROM sessions WHERE space = $1 AND id = $2) ON CONFLICT DO NOTHING",
    "SELECT (SELECT format FROM tenon_format), number, epoch FROM sessions WHERE space = $1 AND id = $2",
    |row| Ok((row.take()?, row.pair()?))
);

macro_rules! runs {
    ($rest:literal) => {
        concat!("SELECT id, session_id, request_id, prompt, tool_calls, outcome, text, intent FROM runs ", $rest)
    };
}

impl SpaceRows {
    pub(super) async fn lock_session(self: &Arc<Self>, id: &str) -> Result<(Link, (SessionNumber, Epoch))> {
        self.lock(&LOCK, id, None).await
    }
}

/// Sessions and messages. A history is numbered under its session's lock, so numbers become visible in order.
impl Link {
    pub(crate) async fn session(&mut self, id: &str) -> Result<Option<SessionNumber>> {
        let sql = "SELECT number FROM sessions WHERE space = $1 AND id = $2";
        self.one(sql, params![self.space.name, id], Columns::take).await
    }

    pub(crate) async fn sessions_from(&mut self, from: &str, limit: usize) -> Result<Vec<String>> {
        let sql = "SELECT id FROM sessions WHERE space = $1 AND id >= $2 ORDER BY id LIMIT $3";
        self.all(sql, params![self.space.name, from, clamp(limit)], Columns::take).await
    }

    pub(crate) fn add_messages(&mut self, session: SessionNumber, messages: &[Vec<u8>], origin: Origin) -> Result<()> {
        if messages.is_empty() {
            return self.check();
        }
        let sql = "INSERT INTO history (session, number, kind, body)
                   SELECT $1, (SELECT history_head($1)) + place, $2, body
                   FROM unnest($3::bytea[]) WITH ORDINALITY AS added (body, place)";
        self.write(sql, params![session, Word(origin.kind().to_owned()), messages])
    }

    pub(crate) fn restart_context(&mut self, session: SessionNumber) -> Result<()> {
        self.write("UPDATE sessions SET context_after = history_head($1) WHERE number = $1", params![session])
    }

    pub(crate) async fn context(&mut self, session: &str) -> Result<Vec<Vec<u8>>> {
        let sql = "WITH found AS (SELECT number, context_after FROM sessions WHERE space = $1 AND id = $2)
                   SELECT body FROM history
                   WHERE session = (SELECT number FROM found) AND number > (SELECT context_after FROM found)
                       AND run IS NULL
                   ORDER BY number";
        self.all(sql, params![self.space.name, session], Columns::take).await
    }

    pub(crate) async fn history(&mut self, session: &str, after: u64, batch: Batch) -> Result<Vec<(u64, Happening)>> {
        let sql = batch!(
            "place, kind, body, id, session_id, request_id, prompt, tool_calls, outcome, text",
            "(SELECT history.number AS place, kind, body, runs.*
              FROM history LEFT JOIN runs ON runs.number = history.run
              WHERE history.session = (SELECT number FROM sessions WHERE space = $3 AND id = $4)
                  AND history.number > $5 AND kind <> 'compacted') AS happened",
            "place",
            "coalesce(length(body), length(prompt) + coalesce(length(text), 0))"
        );
        let params = params![clamp(batch.items), clamp(batch.bytes), self.space.name, session, clamp(after)];
        self.all(sql, params, read_happening).await
    }
}

/// Prompts, and the steps of a run's life. A prompt is a run in the phase `dropped`, until it is queued.
impl Link {
    pub(crate) async fn find_prompt(
        &mut self,
        session: SessionNumber,
        prompt: &Prompt,
    ) -> Result<Option<(PromptNumber, bool)>> {
        let sql = "SELECT number, prompt = $3 FROM runs WHERE session = $1 AND request_id = $2";
        self.one(sql, params![session, prompt.request_id, prompt.text], Columns::pair).await
    }

    pub(crate) async fn add_prompt(&mut self, session: SessionNumber, prompt: &Prompt, _: u64) -> Result<PromptNumber> {
        let sql = "INSERT INTO runs (space, session, session_id, request_id, prompt) VALUES ($1, $2, $3, $4, $5)
                   RETURNING number";
        let params = params![self.space.name, session, prompt.session, prompt.request_id, prompt.text];
        self.insert(sql, params, Columns::take).await
    }

    pub(crate) async fn queue_run(&mut self, _: SessionNumber, prompt: PromptNumber) -> Result<String> {
        let sql = "UPDATE runs SET phase = 'queued',
                       id = convert_to('run_' || left(encode(sha256(uuid_send(gen_random_uuid())), 'hex'), 16), 'UTF8')
                   WHERE number = $1 RETURNING id";
        self.insert(sql, params![prompt], Columns::take).await
    }

    pub(crate) fn start_run(&mut self, id: &str) -> Result<()> {
        self.write("UPDATE runs SET phase = 'active' WHERE id = $1", params![id])?;
        self.note_run(id, "started")
    }

    pub(crate) async fn set_intent(&mut self, session: SessionNumber, intent: Option<&str>) -> Result<bool> {
        let sql = "UPDATE runs SET intent = $2, tool_calls = tool_calls + ($2::bytea IS NOT NULL)::int
                   WHERE session = $1 AND phase = 'active' RETURNING number";
        self.changes(sql, params![session, intent]).await
    }

    pub(crate) fn set_tool_calls(&mut self, session: SessionNumber, count: u32) -> Result<()> {
        self.write("UPDATE runs SET tool_calls = $2 WHERE session = $1 AND phase = 'active'", params![session, count])
    }

    /// The counter stays locked until the commit, which follows in the same round trip. Numbers from a sequence would
    /// become visible out of order, and a cursor would pass over some.
    pub(crate) fn settle_run(&mut self, id: &str, Ending { outcome, text }: &Ending) -> Result<()> {
        self.note_run(id, "settled")?;
        let sql = "UPDATE runs SET phase = 'settled', outcome = $2, text = $3 WHERE id = $1";
        self.write(sql, params![id, Word(outcome_name(*outcome).to_owned()), text])?;
        let sql = "WITH counted AS (
                       INSERT INTO counters (space, settled) VALUES ($1, 1)
                       ON CONFLICT (space) DO UPDATE SET settled = counters.settled + 1 RETURNING settled
                   )
                   UPDATE runs SET settled = (SELECT settled FROM counted) WHERE id = $2";
        self.write(sql, params![self.space.name, id])
    }

    fn note_run(&mut self, id: &str, kind: &str) -> Result<()> {
        let sql = "INSERT INTO history (session, number, kind, run)
                   SELECT session, history_head(session) + 1, $2, number FROM runs WHERE id = $1";
        self.write(sql, params![id, Word(kind.to_owned())])
    }
}

/// Finding runs.
impl Link {
    pub(crate) async fn run_by_id(&mut self, id: &str) -> Result<Option<Run>> {
        self.one(runs!("WHERE id = $2 AND space = $1"), params![self.space.name, id], read_run).await
    }

    pub(crate) async fn queued_run(&mut self, id: &str) -> Result<Option<Run>> {
        let sql = runs!("WHERE id = $2 AND space = $1 AND phase = 'queued'");
        self.one(sql, params![self.space.name, id], read_run).await
    }

    pub(crate) async fn run_of_prompt(&mut self, prompt: PromptNumber) -> Result<Option<Run>> {
        self.one(runs!("WHERE number = $1 AND phase <> 'dropped'"), params![prompt], read_run).await
    }

    pub(crate) async fn active_run(&mut self, session: SessionNumber) -> Result<Option<(Run, Option<String>)>> {
        let sql = runs!("WHERE session = $1 AND phase = 'active'");
        self.one(sql, params![session], |row| Ok((read_run(row)?, row.take()?))).await
    }

    /// The `+ 0` keeps the planner from walking all runs in order until it meets one of these.
    pub(crate) async fn oldest_queued_run(&mut self, session: SessionNumber) -> Result<Option<Run>> {
        let sql = runs!("WHERE number = (SELECT min(number + 0) FROM runs WHERE session = $1 AND phase = 'queued')");
        self.one(sql, params![session], read_run).await
    }

    pub(crate) async fn last_settled_run(&mut self, session: &str) -> Result<Option<Run>> {
        let sql = runs!(
            "WHERE session = (SELECT number FROM sessions WHERE space = $1 AND id = $2) AND settled > 0
             ORDER BY settled DESC LIMIT 1"
        );
        self.one(sql, params![self.space.name, session], read_run).await
    }

    pub(crate) async fn has_active_run(&mut self, session: SessionNumber) -> Result<bool> {
        self.exists("SELECT FROM runs WHERE session = $1 AND phase = 'active'", params![session]).await
    }

    pub(crate) async fn has_queued_run(&mut self, session: SessionNumber) -> Result<bool> {
        self.exists("SELECT FROM runs WHERE session = $1 AND phase = 'queued' LIMIT 1", params![session]).await
    }

    pub(crate) async fn open_runs(&mut self) -> Result<Vec<OpenRun>> {
        let mut runs = self.unordered_open_runs().await?;
        runs.sort_by_key(|((number, _), _)| *number);
        Ok(runs.into_iter().map(|(_, run)| run).collect())
    }

    pub(crate) async fn active_sessions(&mut self) -> Result<Vec<String>> {
        self.open_sessions(true).await
    }

    pub(crate) async fn queued_sessions(&mut self) -> Result<Vec<String>> {
        self.open_sessions(false).await
    }

    pub(crate) async fn settled_head(&mut self) -> Result<u64> {
        let sql = "SELECT settled FROM counters WHERE space = $1";
        Ok(self.one(sql, params![self.space.name], Columns::take).await?.unwrap_or(0))
    }

    pub(crate) async fn settled_after(&mut self, cursor: u64, limit: usize) -> Result<Vec<(u64, SettledRun)>> {
        let sql = "SELECT settled, id, session_id, request_id, outcome, tool_calls FROM runs
                   WHERE space = $1 AND settled > $2 ORDER BY settled LIMIT $3";
        self.all(sql, params![self.space.name, clamp(cursor), clamp(limit)], |row| {
            let (number, id, session, request_id) = (row.take()?, row.take()?, row.take()?, row.take()?);
            Ok((number, SettledRun { id, session, request_id, outcome: row.take()?, tool_calls: row.take()? }))
        })
        .await
    }

    async fn open_sessions(&mut self, active: bool) -> Result<Vec<String>> {
        let runs = self.unordered_open_runs().await?.into_iter().filter(|(_, run)| run.active == active);
        let sessions: BTreeMap<_, _> = runs.map(|((_, session), run)| (session, run.session)).collect();
        Ok(sessions.into_values().collect())
    }

    /// Asked for an order, the planner might walk all runs that ever were.
    async fn unordered_open_runs(&mut self) -> Result<Vec<((PromptNumber, SessionNumber), OpenRun)>> {
        let sql = "SELECT number, session, id, session_id, request_id, phase = 'active' FROM runs
                   WHERE space = $1 AND phase IN ('queued', 'active')";
        self.all(sql, params![self.space.name], |row| {
            let (numbers, (id, session)) = (row.pair()?, row.pair()?);
            Ok((numbers, OpenRun { id, session, request_id: row.take()?, active: row.take()? }))
        })
        .await
    }
}

/// Lists for a person to pick from. Each visits all prompts of the space.
impl Link {
    pub(crate) async fn recent_sessions(
        &mut self,
        limit: usize,
        characters: u32,
    ) -> Result<Vec<(String, Option<String>)>> {
        // A character has up to four bytes.
        let sql = "SELECT id, (SELECT substr(prompt, 1, 4 * $3::bigint::int) FROM runs WHERE number = earliest)
                   FROM sessions, LATERAL (
                       SELECT min(number + 0) AS earliest, max(number + 0) AS latest FROM runs
                       WHERE session = sessions.number AND request_id >= ''
                   ) AS prompts
                   WHERE space = $1 ORDER BY latest DESC NULLS LAST, number + 0 DESC LIMIT $2";
        let found = self
            .all(sql, params![self.space.name, clamp(limit), characters], Columns::pair::<String, Option<Vec<u8>>>)
            .await?;
        let cut = |start: Vec<u8>| String::from_utf8_lossy(&start).chars().take(characters as usize).collect();
        Ok(found.into_iter().map(|(id, start)| (id, start.map(cut))).collect())
    }

    pub(crate) async fn recent_prompts(&mut self, request_prefix: &str, limit: usize) -> Result<Vec<String>> {
        let sql = "SELECT prompt FROM runs
                   WHERE session = ANY (ARRAY (SELECT number FROM sessions WHERE space = $1))
                       AND request_id >= $2 AND request_id < $2 || '\\xff'::bytea
                   ORDER BY number + 0 DESC LIMIT $3";
        self.all(sql, params![self.space.name, request_prefix, clamp(limit)], Columns::take).await
    }
}

fn read_run(row: &mut Columns) -> Read<Run> {
    let (id, session, request_id, prompt, tool_calls) =
        (row.take()?, row.take()?, row.take()?, row.take()?, row.take()?);
    let (outcome, text): (Option<_>, Option<_>) = row.pair()?;
    let ending = outcome.zip(text).map(|(outcome, text)| Ending { outcome, text });
    Ok(Run { id, session, request_id, prompt, tool_calls, ending })
}

fn read_happening(row: &mut Columns) -> Read<(u64, Happening)> {
    let (number, Word(kind)) = row.pair()?;
    let happening = match row.take()? {
        Some(body) => Happening::Message(body),
        None if kind == "started" => Happening::Started(read_run(row)?),
        None => Happening::Settled(read_run(row)?),
    };
    Ok((number, happening))
}
