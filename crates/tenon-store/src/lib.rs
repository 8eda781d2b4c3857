//! What Tenon stores: sessions with their messages and runs, and each extension's rows, timers, attention items,
//! deferred commands, receipts and outbox.
//!
//! A [`Space`] holds sessions, and a [`State`] for each extension. A state is read through a [`Snapshot`], changed
//! through a [`Transaction`] and followed through [`Changes`], by any number of tasks and processes at once.
//! Anyone may queue a [`Run`] on a session, but only the holder of the session's [`Tenure`] carries it out.
//!
//! Everything runs on a tokio runtime with its timer enabled, and one thread is enough. Quick statements run inline;
//! waiting for a lock, and work that grows with the state, leave the thread free. Nothing times out: drop the future.
//!
//! The rules, such as key order and limits, are kept apart from the `sqlite` module, which alone knows SQL and files.
//!
//! This crate is internal to Tenon, and its API may change in any release.

mod changes;
mod history;
mod key;
mod ledger;
mod lending;
mod query;
mod records;
mod run;
mod sessions;
mod snapshot;
mod space;
mod sqlite;
mod tenure;
mod transaction;

pub mod limits;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use changes::Changes;
pub use history::Happening;
pub use key::Key;
pub use ledger::Mark;
pub use query::{Query, Scan};
pub use records::{Attention, Claim, Deferred, Health, Millis, Receipt, Timer};
pub use run::{Admission, Ending, OpenRun, Prompt, Run};
pub use snapshot::Snapshot;
pub use space::{Space, State};
pub use tenure::Tenure;
pub use transaction::Transaction;

type Result<T, E = tenon_model::Diagnostic> = std::result::Result<T, E>;

/// Each mutex here guards a cache, which is sound wherever a panic left it.
fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
