//! The stored format. Any change here takes a new `FORMAT`, an upgrade from the last, and a fixture.

/// Kept in every file, as its `user_version`.
pub(super) const FORMAT: i64 = 1;

pub(super) struct Schema {
    /// Tells the kinds of file from each other, and from the files of other programs.
    pub application_id: i32,
    pub parts: &'static [&'static str],
}

pub(super) static SPACE: Schema = Schema { application_id: i32::from_be_bytes(*b"TnSp"), parts: &[SESSIONS] };

/// Rows arrive as a rewrite's do, so that the table is declared in one place.
pub(super) static STATE: Schema =
    Schema { application_id: i32::from_be_bytes(*b"TnSt"), parts: &[STAGED_ROWS, ADOPT_STAGED_ROWS, RECORDS] };

/// `WITHOUT ROWID` would save a page on each insert, but a search of such a table loads every large row that it
/// passes. In each table, `bytes` is what the item weighs, and comes before the blob so that it is read without it.
pub(super) const STAGED_ROWS: &str = "
CREATE TABLE staged_rows (
    id INTEGER PRIMARY KEY,
    bytes INTEGER NOT NULL,
    collection TEXT NOT NULL,
    key BLOB NOT NULL,
    index_key BLOB,
    value BLOB NOT NULL,
    UNIQUE (collection, key)
) STRICT;
";

pub(super) const ADOPT_STAGED_ROWS: &str = "
DROP TABLE IF EXISTS rows;
ALTER TABLE staged_rows RENAME TO rows;
CREATE INDEX rows_by_index ON rows (collection, index_key, key) WHERE index_key IS NOT NULL;
";

/// A prompt is kept apart from its run, whose row is written again at every step. One with no run was dropped.
/// In `history`, a `message` or a `compacted` has a body, and a `started` or a `settled` has a run.
const SESSIONS: &str = "
CREATE TABLE sessions (
    number INTEGER PRIMARY KEY,
    context_after INTEGER NOT NULL,
    id TEXT NOT NULL UNIQUE
) STRICT;

CREATE TABLE history (
    number INTEGER PRIMARY KEY,
    session INTEGER NOT NULL,
    kind TEXT NOT NULL,
    run INTEGER,
    body BLOB
) STRICT;
CREATE INDEX history_by_session ON history (session);

CREATE TABLE prompts (
    number INTEGER PRIMARY KEY,
    session INTEGER NOT NULL,
    request_id TEXT NOT NULL,
    text TEXT NOT NULL,
    UNIQUE (session, request_id)
) STRICT;

CREATE TABLE runs (
    number INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    session INTEGER NOT NULL,
    phase TEXT NOT NULL,
    tool_calls INTEGER NOT NULL,
    settled INTEGER,
    outcome TEXT,
    intent TEXT,
    text TEXT
) STRICT;
CREATE INDEX queued_runs ON runs (session) WHERE phase = 'queued';
CREATE UNIQUE INDEX active_runs ON runs (session) WHERE phase = 'active';
CREATE UNIQUE INDEX settled_runs ON runs (settled) WHERE settled NOT NULL;
CREATE INDEX settled_runs_by_session ON runs (session, settled) WHERE settled NOT NULL;

CREATE VIEW whole_runs AS
SELECT runs.id, sessions.id AS session_id, request_id, prompts.text AS prompt, tool_calls, outcome, runs.text,
    intent, runs.number, runs.session, phase, settled
FROM runs JOIN prompts ON prompts.number = runs.number JOIN sessions ON sessions.number = runs.session;
";

const RECORDS: &str = "
CREATE TABLE ledger (
    id INTEGER PRIMARY KEY CHECK (id = 1),
    version INTEGER,
    row_bytes INTEGER NOT NULL,
    record_bytes INTEGER NOT NULL,
    timers INTEGER NOT NULL,
    attention INTEGER NOT NULL,
    deferred INTEGER NOT NULL,
    sends INTEGER NOT NULL,
    claims INTEGER NOT NULL,
    backup INTEGER NOT NULL,
    cursor INTEGER,
    touches BLOB NOT NULL
) STRICT;
INSERT INTO ledger VALUES (1, NULL, 0, 0, 0, 0, 0, 0, 0, 0, NULL, x'');

CREATE TABLE timers (
    id INTEGER PRIMARY KEY,
    bytes INTEGER NOT NULL,
    key TEXT NOT NULL UNIQUE,
    at INTEGER NOT NULL,
    payload BLOB
) STRICT;
CREATE INDEX timers_by_time ON timers (at, key);

CREATE TABLE attention (
    id INTEGER PRIMARY KEY,
    bytes INTEGER NOT NULL,
    session TEXT NOT NULL,
    item TEXT NOT NULL,
    expires_at INTEGER,
    kind TEXT,
    summary TEXT NOT NULL,
    UNIQUE (session, item)
) STRICT;
CREATE INDEX attention_by_expiry ON attention (expires_at) WHERE expires_at IS NOT NULL;

CREATE TABLE deferred (
    id INTEGER PRIMARY KEY,
    bytes INTEGER NOT NULL,
    due_at INTEGER NOT NULL,
    attempts INTEGER NOT NULL,
    claim INTEGER,
    command TEXT NOT NULL,
    session TEXT,
    input BLOB
) STRICT;
CREATE INDEX deferred_by_time ON deferred (due_at);

CREATE TABLE sends (
    id INTEGER PRIMARY KEY,
    bytes INTEGER NOT NULL,
    session TEXT NOT NULL,
    request_id TEXT NOT NULL,
    only_if_idle INTEGER NOT NULL,
    text TEXT NOT NULL,
    UNIQUE (session, request_id)
) STRICT;

CREATE TABLE receipts (
    id INTEGER PRIMARY KEY,
    bytes INTEGER NOT NULL,
    request_id TEXT NOT NULL UNIQUE,
    at INTEGER NOT NULL,
    fingerprint TEXT NOT NULL,
    result BLOB NOT NULL
) STRICT;
CREATE INDEX receipts_by_time ON receipts (at);

CREATE TABLE health (
    id INTEGER PRIMARY KEY CHECK (id = 1),
    revision TEXT NOT NULL,
    failures INTEGER NOT NULL,
    retry_at INTEGER,
    stopped INTEGER NOT NULL,
    problem TEXT NOT NULL
) STRICT;
";
