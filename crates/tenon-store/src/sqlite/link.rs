//! An open SQL transaction: running statements in it, and ending it.

use std::mem;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use rusqlite::types::FromSql;
use rusqlite::{Connection, OptionalExtension, Params, Row};
use tenon_model::Diagnostic;

use super::database::{Database, Pooled, off_thread};
use super::error::explain;
use super::lock::Turn;
use crate::Result;
use crate::backend::cancelled;

/// A connection inside a transaction, which is rolled back on drop.
pub(crate) struct Link {
    status: Status,
    /// After `status`, so that the next writer finds SQLite's lock free.
    turn: Option<Turn>,
    database: Arc<Database>,
    /// A rough measure of what the commit has to write. Zero if nothing.
    written_bytes: u64,
}

enum Status {
    /// There is no file, and every read finds nothing.
    Absent,
    Open(Pooled),
    /// SQLite answers some failures by rolling back, after which each statement would commit on its own. So after any
    /// failure, none runs.
    Failed(Diagnostic),
}

const PAGE_BYTES: u64 = 4096;
/// The largest commit that may keep the runtime's thread waiting.
const INLINE_COMMIT_BYTES: u64 = 64 * PAGE_BYTES;
/// The length at which the log is folded into the file: SQLite's own default.
const CHECKPOINT_PAGES: i32 = 1000;

impl Link {
    pub(crate) fn has_written(&self) -> bool {
        self.written_bytes > 0
    }

    pub(crate) fn check(&self) -> Result<()> {
        match &self.status {
            Status::Failed(problem) => Err(problem.clone()),
            _ => Ok(()),
        }
    }

    pub(crate) async fn commit(self, announce: impl FnOnce() + Send + 'static) -> Result<()> {
        // Going to another thread and back costs a good part of a sync on a fast disk. It pays when the commit is
        // large, or when its sync can overlap that of another file.
        let alone = self.turn.as_ref().is_some_and(Turn::is_alone) || !self.database.folder.is_durable();
        if alone && self.written_bytes <= INLINE_COMMIT_BYTES {
            self.commit_here(announce)
        } else {
            off_thread(|| self.commit_here(announce)).await?
        }
    }

    pub(super) fn new(database: Arc<Database>, pooled: Option<Pooled>, turn: Option<Turn>) -> Self {
        Self { status: pooled.map_or(Status::Absent, Status::Open), turn, database, written_bytes: 0 }
    }

    pub(super) fn run<T: Default>(&mut self, step: impl FnOnce(&Connection) -> rusqlite::Result<T>) -> Result<T> {
        let error = match &self.status {
            Status::Absent => return Ok(T::default()),
            Status::Failed(problem) => return Err(problem.clone()),
            Status::Open(pooled) => match step(&pooled.connection) {
                Ok(value) => return Ok(value),
                Err(error) => error,
            },
        };
        Err(self.fail(explain(&error, &self.database.path)))
    }

    /// The first row of a query.
    pub(super) fn one<T>(
        &mut self,
        sql: &str,
        params: impl Params,
        read: impl FnOnce(&Row) -> rusqlite::Result<T>,
    ) -> Result<Option<T>> {
        self.run(|connection| connection.prepare_cached(sql)?.query_row(params, read).optional())
    }

    pub(super) fn exists(&mut self, sql: &str, params: impl Params) -> Result<bool> {
        self.run(|connection| connection.prepare_cached(sql)?.exists(params))
    }

    pub(super) fn all<T>(
        &mut self,
        sql: &str,
        params: impl Params,
        read: impl FnMut(&Row) -> rusqlite::Result<T>,
    ) -> Result<Vec<T>> {
        self.run(|connection| connection.prepare_cached(sql)?.query_map(params, read)?.collect())
    }

    /// Runs a statement that writes about `bytes`, and says whether it changed anything.
    pub(super) fn execute(&mut self, sql: &str, params: impl Params, bytes: u64) -> Result<bool> {
        let changed = self.run(|connection| connection.prepare_cached(sql)?.execute(params))? > 0;
        if changed {
            self.count_write(bytes);
        }
        Ok(changed)
    }

    /// Runs a statement that adds one row of about `bytes`, and returns one value.
    pub(super) fn insert<T: FromSql + Default>(&mut self, sql: &str, params: impl Params, bytes: u64) -> Result<T> {
        let value = self.run(|connection| connection.prepare_cached(sql)?.query_one(params, |row| row.get(0)))?;
        self.count_write(bytes);
        Ok(value)
    }

    /// Runs a statement that changes the rows that it returns.
    pub(super) fn returning<T>(
        &mut self,
        sql: &str,
        params: impl Params,
        read: impl FnMut(&Row) -> rusqlite::Result<T>,
    ) -> Result<Vec<T>> {
        let changed = self.all(sql, params, read)?;
        if !changed.is_empty() {
            self.count_write(0);
        }
        Ok(changed)
    }

    /// Runs statements whose work grows with the state.
    pub(super) async fn execute_long(&mut self, script: &'static str) -> Result<()> {
        self.off_thread(|link| link.run(|connection| connection.execute_batch(script))).await?;
        self.count_write(INLINE_COMMIT_BYTES);
        Ok(())
    }

    /// The transaction goes along to the other thread, and ends there if the future is dropped.
    pub(super) async fn off_thread<T: Send + 'static>(
        &mut self,
        work: impl FnOnce(&mut Self) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.check()?;
        let mut abandoned = Self::new(self.database.clone(), None, None);
        abandoned.fail(cancelled());
        let mut link = mem::replace(self, abandoned);
        let (outcome, link) = off_thread(move || (work(&mut link), link)).await?;
        *self = link;
        outcome.map_err(|problem| self.fail(problem))
    }

    fn count_write(&mut self, bytes: u64) {
        self.written_bytes += PAGE_BYTES + bytes;
    }

    /// Closes the connection, which rolls back whatever state it is in.
    fn fail(&mut self, problem: Diagnostic) -> Diagnostic {
        self.status = Status::Failed(problem.clone());
        self.turn = None;
        problem
    }

    fn commit_here(mut self, announce: impl FnOnce()) -> Result<()> {
        self.run(|connection| connection.prepare_cached("COMMIT")?.execute([]))?;
        announce();
        if let Status::Open(pooled) = &self.status
            && pooled.logged_pages.swap(0, Ordering::Relaxed) >= CHECKPOINT_PAGES
        {
            // It keeps the turn, since the log starts over only if no commit comes in between. If it fails, the log
            // still holds everything, and the next commit tries again.
            tokio::task::spawn_blocking(move || {
                let _ = self.run(|connection| connection.execute_batch("PRAGMA wal_checkpoint(PASSIVE)"));
            });
        }
        Ok(())
    }
}

impl Drop for Link {
    fn drop(&mut self) {
        let Status::Open(pooled) = mem::replace(&mut self.status, Status::Absent) else { return };
        let roll_back = || pooled.connection.prepare_cached("ROLLBACK")?.execute([]);
        if pooled.connection.is_autocommit() || roll_back().is_ok() {
            self.database.give_back(pooled);
        }
    }
}
