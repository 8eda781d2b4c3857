//! What Tenon stores: sessions with their messages and runs, and each extension's rows, timers, attention items,
//! deferred commands, receipts and outbox.
//!
//! A [`Space`] holds sessions, and a [`State`] for each extension. A state is read through a [`Snapshot`], changed
//! through a [`Transaction`] and followed through [`Changes`], by any number of tasks and processes at once.
//! Anyone may queue a [`Run`] on a session, but only the holder of the session's [`Tenure`] carries it out.
//!
//! Everything runs on a tokio runtime with its timer enabled, and one thread is enough. Quick statements run inline;
//! waiting for a lock or a server, and work that grows with the state, leave the thread free. No wait for a lock times
//! out: drop the future.
//!
//! A space is a folder of SQLite files, or a name in a [`Postgres`] database that many machines share. The rules, such
//! as key order and limits, are kept apart from the `sqlite` and `postgres` modules, which alone know SQL.
//!
//! This crate is internal to Tenon, and its API may change in any release.

mod backend;
mod backup;
mod changes;
mod history;
mod key;
mod ledger;
mod lending;
mod postgres;
mod query;
mod records;
mod run;
mod sessions;
mod snapshot;
mod space;
mod sqlite;
mod tenure;
mod transaction;
mod weak_map;

pub mod limits;

use std::sync::{Mutex, MutexGuard, PoisonError};

use tenon_model::{Code, Diagnostic};
use tokio::task::JoinError;

pub use backup::Backup;
pub use changes::Changes;
pub use history::Happening;
pub use key::Key;
pub use ledger::Mark;
pub use postgres::Postgres;
pub use query::{Query, Scan};
pub use records::{Attention, Claim, Deferred, Health, Millis, Receipt, Timer};
pub use run::{Admission, Ending, OpenRun, Prompt, Run};
pub use snapshot::Snapshot;
pub use space::{Space, State};
pub use tenure::Tenure;
pub use transaction::Transaction;

type Result<T, E = Diagnostic> = std::result::Result<T, E>;

/// Each mutex here guards a cache, which is sound wherever a panic left it.
fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// What another task gave, as if it had run here.
fn joined<T>(outcome: Result<T, JoinError>) -> Result<T> {
    outcome.map_err(|error| match error.try_into_panic() {
        Ok(panic) => std::panic::resume_unwind(panic),
        Err(_) => Diagnostic::error(Code::Cancelled, "Tenon is shutting down"),
    })
}
