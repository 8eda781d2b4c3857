//! Changing a state: rows, the size limit and the commit.

mod records;
mod rewrite;

use std::ops::{Deref, DerefMut};

use tenon_model::limits::too_large;
use tenon_model::{Code, Diagnostic};

use crate::backend::{NewRow, StateStore};
use crate::changes::Topic;
use crate::ledger::Ledger;
use crate::limits::{ROW_BYTES, check_bytes, check_name, weigh};
use crate::{Key, Result, Snapshot};

/// The sole right to change a state. It reads as a [`Snapshot`] that sees its own changes, and dropping it rolls
/// them back.
///
/// A step that is refused (`Limit`, `Invalid`, `Conflict`) has no effect, and the transaction can go on. A step that
/// fails (`Io`, `StoredFormat`) rolls everything back, and each later step and the commit give the same error. So
/// does a step whose future is dropped while it waits.
pub struct Transaction {
    snapshot: Snapshot,
    store: StateStore,
    /// The ledger as it is stored. The snapshot's runs ahead of it until the commit.
    stored: Ledger,
    max_bytes: u64,
    /// The size of the staged rows, while a rewrite is under way.
    staged_bytes: Option<u64>,
    changed_due: bool,
}

impl Transaction {
    pub fn set_version(&mut self, version: u32) {
        self.ledger.version = Some(version);
    }

    /// Notes that the extension has been given every settled run up to this number.
    pub fn set_cursor(&mut self, cursor: u64) {
        self.ledger.cursor = Some(cursor);
    }

    /// Adds the row, or replaces the one with that key.
    pub async fn put(&mut self, collection: &str, key: &Key, index: Option<&Key>, row: &[u8]) -> Result<()> {
        let new = new_row(collection, key, index, row)?;
        let old = self.link.find_row(&new).await?;
        let freed = old.as_ref().map_or(0, |old| old.bytes);
        self.check_growth(self.bytes(), freed, new.bytes)?;
        self.link.put_row(&new, old)?;
        self.ledger.row_bytes = self.ledger.row_bytes.saturating_sub(freed) + new.bytes;
        Ok(())
    }

    /// Says whether there was such a row.
    pub async fn delete(&mut self, collection: &str, key: &Key) -> Result<bool> {
        let freed = self.link.delete_row(collection, key).await?;
        self.ledger.row_bytes = self.ledger.row_bytes.saturating_sub(freed.unwrap_or(0));
        Ok(freed.is_some())
    }

    /// Tells watchers that the session's projection may have changed. That is a write in its own right.
    pub fn touch(&mut self, session: &str) {
        self.ledger.touches.touch(session);
    }

    /// Whether a commit would have anything to store. If not, it costs no disk sync and wakes no watcher.
    pub fn has_written(&self) -> bool {
        self.link.has_written() || self.ledger != self.stored
    }

    /// Once this returns, the changes survive a crash or a power cut. If the future is dropped before that, either
    /// all of them are stored or none.
    pub async fn commit(self) -> Result<()> {
        let Self { snapshot: Snapshot { mut link, ledger }, store, stored, staged_bytes, changed_due, .. } = self;
        link.check()?;
        if staged_bytes.is_some() {
            return Err(Diagnostic::error(Code::Invalid, "rows were staged but not swapped in, so nothing was stored"));
        }
        if ledger != stored {
            link.set_ledger(&ledger)?;
        }
        link.commit(move || {
            store.ring(Topic::Commit);
            if changed_due {
                store.ring(Topic::Due);
            }
        })
        .await
    }

    pub(crate) fn new(snapshot: Snapshot, store: StateStore, max_bytes: u64) -> Self {
        Self { stored: snapshot.ledger.clone(), snapshot, store, max_bytes, staged_bytes: None, changed_due: false }
    }

    /// A state that is over a lowered limit may still change, so long as it ends no larger than it began.
    fn check_growth(&self, held: u64, freed: u64, added: u64) -> Result<()> {
        if held.saturating_sub(freed).saturating_add(added) <= self.max_bytes.max(self.stored.bytes()) {
            return Ok(());
        }
        let limit = usize::try_from(self.max_bytes).unwrap_or(usize::MAX);
        Err(too_large("the extension's state, with this write,", limit).help("delete some of its rows to make room"))
    }
}

impl Deref for Transaction {
    type Target = Snapshot;

    fn deref(&self) -> &Snapshot {
        &self.snapshot
    }
}

impl DerefMut for Transaction {
    fn deref_mut(&mut self) -> &mut Snapshot {
        &mut self.snapshot
    }
}

fn new_row<'a>(collection: &'a str, key: &'a Key, index: Option<&'a Key>, row: &'a [u8]) -> Result<NewRow<'a>> {
    check_name("the collection's name", collection)?;
    check_bytes("the row", row.len(), ROW_BYTES)?;
    let (key, index) = (key.as_bytes(), index.map(Key::as_bytes));
    let bytes = weigh(&[collection.len(), key.len(), index.map_or(0, <[u8]>::len), row.len()]);
    Ok(NewRow { collection, key, index, row, bytes })
}
