//! An open transaction on either database, and the statements that both have. The `sqlite` module explains each.

use tenon_model::{Code, Diagnostic, SettledRun};

use crate::history::Origin;
use crate::ledger::Ledger;
use crate::query::{Batch, Range};
use crate::{
    Attention, Claim, Deferred, Ending, Happening, Health, Key, Millis, OpenRun, Prompt, Receipt, Result, Run, Scan,
    Timer, postgres, sqlite,
};

/// Dropping it rolls it back. After a failure, every statement gives the same error.
pub(crate) enum Link {
    Sqlite(sqlite::Link),
    Postgres(postgres::Link),
}

/// Stands for a session's id, which may be long, in other tables and in the file of locks.
pub(crate) type SessionNumber = u64;
/// Rises in the order of admission. A run has the number of its prompt.
pub(crate) type PromptNumber = u64;

pub(crate) struct NewRow<'a> {
    pub collection: &'a str,
    pub key: &'a [u8],
    pub index: Option<&'a [u8]>,
    pub row: &'a [u8],
    pub bytes: u64,
}

/// The row that a new one would replace.
pub(crate) struct OldRow {
    pub bytes: u64,
    /// Saves SQLite a second search.
    pub place: Option<sqlite::RowPlace>,
}

#[derive(Default)]
pub(crate) struct Loaded {
    pub rows: Vec<Vec<u8>>,
    pub bytes: usize,
    pub last_key: Vec<u8>,
}

/// Statements that have an answer. SQLite gives it at once, and PostgreSQL after a round trip.
macro_rules! questions {
    ($($name:ident($($argument:ident: $type:ty),*) -> $answer:ty;)*) => {
        impl Link {$(
            pub(crate) async fn $name(&mut self, $($argument: $type),*) -> Result<$answer> {
                match self {
                    Self::Sqlite(link) => link.$name($($argument),*),
                    Self::Postgres(link) => link.$name($($argument),*).await,
                }
            }
        )*}
    };
}

/// Statements that have none. PostgreSQL gets them with the next question or the commit, which reports their failure.
macro_rules! orders {
    ($($name:ident($($argument:ident: $type:ty),*);)*) => {
        impl Link {$(
            pub(crate) fn $name(&mut self, $($argument: $type),*) -> Result<()> {
                either!(self, link => link.$name($($argument),*))
            }
        )*}
    };
}

questions! {
    row(collection: &str, key: &Key) -> Option<Vec<u8>>;
    rows(range: &Range<'_>, batch: Batch) -> Loaded;
    nth_key(range: &Range<'_>, skipped: u64) -> Option<Vec<u8>>;
    count_rows(range: &Range<'_>) -> u64;
    collections() -> Vec<String>;
    find_row(new: &NewRow<'_>) -> Option<OldRow>;
    delete_row(collection: &str, key: &Key) -> Option<u64>;
    begin_staging() -> ();
    stage_row(new: &NewRow<'_>) -> bool;

    next_due() -> Option<Millis>;
    timer_bytes(key: &str) -> Option<u64>;
    due_timer(now: Millis) -> Option<Timer>;
    delete_timer(key: &str) -> Option<u64>;
    scan_timers(scan: &mut Scan) -> Vec<Timer>;
    attention(session: Option<&str>, now: Millis) -> Vec<Attention>;
    attention_bytes(session: &str, id: &str) -> Option<u64>;
    delete_attention(session: &str, id: &str) -> Option<(u64, Option<Millis>)>;
    prune_attention(now: Millis, most: u32) -> Vec<u64>;
    scan_attention(scan: &mut Scan) -> Vec<Attention>;
    claim_deferred(now: Millis, lease_until: Millis, token: u64) -> Option<Claim>;
    postpone_deferred(claim: &Claim, due_at: Millis, token: Option<u64>) -> bool;
    delete_deferred(claim: &Claim) -> Option<u64>;
    scan_deferred(scan: &mut Scan) -> Vec<Deferred>;
    has_send(prompt: &Prompt) -> bool;
    sends(limit: usize) -> Vec<Prompt>;
    delete_send(prompt: &Prompt) -> Option<u64>;
    scan_sends(scan: &mut Scan) -> Vec<Prompt>;
    receipt(request_id: &str) -> Option<Receipt>;
    scan_receipts(scan: &mut Scan) -> Vec<Receipt>;
    health() -> Option<Health>;
    clear_health() -> bool;

    session(id: &str) -> Option<SessionNumber>;
    sessions_from(from: &str, limit: usize) -> Vec<String>;
    history(session: &str, after: u64, batch: Batch) -> Vec<(u64, Happening)>;
    find_prompt(session: SessionNumber, prompt: &Prompt) -> Option<(PromptNumber, bool)>;
    add_prompt(session: SessionNumber, prompt: &Prompt, bytes: u64) -> PromptNumber;
    queue_run(session: SessionNumber, prompt: PromptNumber) -> String;
    set_intent(session: SessionNumber, intent: Option<&str>) -> bool;
    run_by_id(id: &str) -> Option<Run>;
    run_of_prompt(prompt: PromptNumber) -> Option<Run>;
    active_run(session: SessionNumber) -> Option<(Run, Option<String>)>;
    oldest_queued_run(session: SessionNumber) -> Option<Run>;
    last_settled_run(session: &str) -> Option<Run>;
    queued_run(id: &str) -> Option<Run>;
    open_runs() -> Vec<OpenRun>;
    has_active_run(session: SessionNumber) -> bool;
    has_queued_run(session: SessionNumber) -> bool;
    active_sessions() -> Vec<String>;
    queued_sessions() -> Vec<String>;
    recent_sessions(limit: usize, characters: u32) -> Vec<(String, Option<String>)>;
    recent_prompts(request_prefix: &str, limit: usize) -> Vec<String>;
    settled_head() -> u64;
    settled_after(cursor: u64, limit: usize) -> Vec<(u64, SettledRun)>;
}

orders! {
    set_ledger(ledger: &Ledger);
    put_row(new: &NewRow, old: Option<OldRow>);
    put_timer(timer: &Timer, bytes: u64);
    put_attention(item: &Attention, bytes: u64);
    add_deferred(deferred: &Deferred, bytes: u64);
    add_send(prompt: &Prompt, bytes: u64);
    put_receipt(receipt: &Receipt, bytes: u64);
    prune_receipts(until: Millis, most: u32);
    set_health(health: &Health);

    add_messages(session: SessionNumber, messages: &[Vec<u8>], origin: Origin);
    restart_context(session: SessionNumber);
    start_run(id: &str);
    set_tool_calls(session: SessionNumber, count: u32);
    settle_run(id: &str, ending: &Ending);
}

impl Link {
    pub(crate) async fn swap_rows(&mut self) -> Result<()> {
        either!(self, link => link.swap_rows().await)
    }

    pub(crate) async fn clear_records(&mut self) -> Result<()> {
        either!(self, link => link.clear_records().await)
    }

    pub(crate) async fn context(&mut self, session: &str) -> Result<Vec<Vec<u8>>> {
        either!(self, link => link.context(session).await)
    }

    pub(crate) fn has_written(&self) -> bool {
        either!(self, link => link.has_written())
    }

    /// Gives the failure that ended the transaction, if one did.
    pub(crate) fn check(&self) -> Result<()> {
        either!(self, link => link.check())
    }

    /// Calls `announce` once there is something new to read, even if the future has been dropped by then.
    pub(crate) async fn commit(self, announce: impl FnOnce() + Send + 'static) -> Result<()> {
        if !self.has_written() {
            return self.check();
        }
        either!(self, link => link.commit(announce).await)
    }
}

impl From<sqlite::Link> for Link {
    fn from(link: sqlite::Link) -> Self {
        Self::Sqlite(link)
    }
}

impl From<postgres::Link> for Link {
    fn from(link: postgres::Link) -> Self {
        Self::Postgres(link)
    }
}

/// What a link says once the future of a step has been dropped midway.
pub(crate) fn cancelled() -> Diagnostic {
    Diagnostic::error(Code::Cancelled, "a step was cancelled, so its transaction was rolled back")
}

/// A bound for a query. Both databases' integers are signed, and no count or number that they hold is past that range.
pub(crate) fn clamp(bound: impl TryInto<i64>) -> i64 {
    bound.try_into().unwrap_or(i64::MAX)
}
