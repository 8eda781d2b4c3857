//! Replacing all of a state, for migrations and imports: back up, scan, stage, swap.

use tenon_model::{Code, Diagnostic};
use tokio::task::coop::consume_budget;

use super::new_row;
use crate::{Backup, Key, Result, Transaction};

/// `backup`, `swap` and `clear_records` can take long. Dropping one of their futures midway rolls the
/// transaction back.
impl Transaction {
    /// Makes a durable copy of the state as it was when this transaction began, and says where it is.
    ///
    /// The newest few are kept. One whose transaction never committed gives way to the next with its label, so trying
    /// again and again pushes out no older one.
    pub async fn backup(&mut self, label: &str) -> Result<Backup> {
        let (number, backup) = self.store.back_up(&mut self.snapshot.link, label, self.stored.backup).await?;
        self.ledger.backup = number;
        Ok(backup)
    }

    /// Sets a row aside for `swap`, unseen by reads until then. Refuses a key that has been staged already.
    pub async fn stage(&mut self, collection: &str, key: &Key, index: Option<&Key>, row: &[u8]) -> Result<()> {
        consume_budget().await;
        let new = new_row(collection, key, index, row)?;
        let staged = self.staged_bytes.unwrap_or(0);
        self.check_growth(staged.saturating_add(self.ledger.record_bytes), 0, new.bytes)?;
        self.begin_staging().await?;
        if !self.link.stage_row(&new).await? {
            let message = format!("two rows of the collection {collection:?} have the key {key}");
            return Err(Diagnostic::error(Code::Conflict, message).help("give each row a key of its own"));
        }
        self.staged_bytes = Some(staged + new.bytes);
        Ok(())
    }

    /// Replaces the rows of every collection with those that were staged, and touches every session.
    pub async fn swap(&mut self) -> Result<()> {
        self.begin_staging().await?;
        self.link.swap_rows().await?;
        self.ledger.row_bytes = self.staged_bytes.take().unwrap_or(0);
        self.ledger.touches.touch_all();
        Ok(())
    }

    /// Removes every timer, attention item, deferred command, send and receipt. The cursor stays.
    pub async fn clear_records(&mut self) -> Result<()> {
        self.link.clear_records().await?;
        let ledger = &mut self.ledger;
        (ledger.record_bytes, ledger.timers, ledger.attention, ledger.deferred, ledger.sends) = (0, 0, 0, 0, 0);
        self.changed_due = true;
        Ok(())
    }

    async fn begin_staging(&mut self) -> Result<()> {
        if self.staged_bytes.is_none() {
            self.link.begin_staging().await?;
            self.staged_bytes = Some(0);
        }
        Ok(())
    }
}
