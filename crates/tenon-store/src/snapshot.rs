//! Reading a state.

use tenon_model::limits::{PAYLOAD_BYTES, too_large};
use tokio::task::yield_now;

use crate::backend::Link;
use crate::ledger::Ledger;
use crate::limits::RECEIPT_LIFETIME;
use crate::query::{Batch, Range};
use crate::{Attention, Deferred, Health, Key, Mark, Millis, Prompt, Query, Receipt, Result, Scan, Timer};

/// A state as it was at one moment, whatever is committed meanwhile. The log of later commits cannot be trimmed
/// while it lives, so do not keep it idle.
pub struct Snapshot {
    pub(crate) link: Link,
    pub(crate) ledger: Ledger,
}

/// How many rows are counted before other tasks get a turn.
const COUNTING_STRIDE: u64 = 8192;

impl Snapshot {
    /// The version of the extension's state, or `None` if it never set one.
    pub fn version(&self) -> Option<u32> {
        self.ledger.version
    }

    /// The size that the state's limit applies to.
    pub fn bytes(&self) -> u64 {
        self.ledger.bytes()
    }

    /// The number of the last settled run that the extension was given, or `None` if it never set one.
    pub fn cursor(&self) -> Option<u64> {
        self.ledger.cursor
    }

    pub fn has_sends(&self) -> bool {
        self.ledger.sends > 0
    }

    pub fn mark(&self) -> Mark {
        self.ledger.touches.mark()
    }

    /// Whether the session was touched, or all rows were rewritten, after `mark`. It never misses either, but says
    /// yes for every session once many have been touched since.
    pub fn touched_since(&self, session: &str, mark: Mark) -> bool {
        self.ledger.touches.since(session, mark)
    }

    pub async fn get(&mut self, collection: &str, key: &Key) -> Result<Option<Vec<u8>>> {
        self.link.row(collection, key).await
    }

    pub async fn page(&mut self, collection: &str, query: &Query) -> Result<Vec<Vec<u8>>> {
        let batch = Batch { items: query.rows()?, bytes: PAYLOAD_BYTES };
        let loaded = self.link.rows(&query.range(collection)?, batch).await?;
        if loaded.bytes > PAYLOAD_BYTES {
            let help = format!("set `limit` to {} or less, and go on with `after`", loaded.rows.len() - 1);
            return Err(too_large("the page", PAYLOAD_BYTES).help(help));
        }
        Ok(loaded.rows)
    }

    /// Takes time in proportion to its answer.
    pub async fn count(&mut self, collection: &str, index: Option<&Key>, prefix: Option<&Key>) -> Result<u64> {
        let mut range = Range::new(collection, index, prefix)?;
        let mut counted = 0;
        while let Some(key) = self.link.nth_key(&range, COUNTING_STRIDE - 1).await? {
            counted += COUNTING_STRIDE;
            range.skip_past(&key);
            yield_now().await;
        }
        Ok(counted + self.link.count_rows(&range).await?)
    }

    /// The items of one session, or of all, that have not expired: by session, and then by id.
    pub async fn attention(&mut self, session: Option<&str>, now: Millis) -> Result<Vec<Attention>> {
        self.link.attention(session, now).await
    }

    /// When the first timer fires or the first deferred command can be claimed. That may be long past.
    /// Sends do not count: see [`has_sends`](Self::has_sends).
    pub async fn next_due(&mut self) -> Result<Option<Millis>> {
        self.link.next_due().await
    }

    /// The oldest prompts in the outbox, in the order that they were sent.
    pub async fn sends(&mut self, limit: usize) -> Result<Vec<Prompt>> {
        self.link.sends(limit).await
    }

    pub async fn receipt(&mut self, request_id: &str, now: Millis) -> Result<Option<Receipt>> {
        Ok(self.link.receipt(request_id).await?.filter(|receipt| receipt.at > now.saturating_sub(RECEIPT_LIFETIME)))
    }

    pub async fn health(&mut self) -> Result<Option<Health>> {
        self.link.health().await
    }

    pub(crate) fn new((link, ledger): (Link, Ledger)) -> Self {
        Self { link, ledger }
    }
}

/// Walking over everything, for migrations and exports. A scan gives its next batch, and an empty one at the end.
/// Each lets other tasks run first, since its caller may await nothing else for minutes.
impl Snapshot {
    /// The collections that have rows, by name.
    pub async fn collections(&mut self) -> Result<Vec<String>> {
        self.link.collections().await
    }

    /// In key order.
    pub async fn scan_rows(&mut self, collection: &str, scan: &mut Scan) -> Result<Vec<Vec<u8>>> {
        yield_now().await;
        let mut range = Range::new(collection, None, None)?;
        if let Some(key) = &scan.last_key {
            range.skip_past(key);
        }
        let loaded = self.link.rows(&range, scan.batch).await?;
        if !loaded.rows.is_empty() {
            scan.last_key = Some(loaded.last_key);
        }
        Ok(loaded.rows)
    }

    pub async fn scan_timers(&mut self, scan: &mut Scan) -> Result<Vec<Timer>> {
        yield_now().await;
        self.link.scan_timers(scan).await
    }

    /// With any that have expired but are still stored.
    pub async fn scan_attention(&mut self, scan: &mut Scan) -> Result<Vec<Attention>> {
        yield_now().await;
        self.link.scan_attention(scan).await
    }

    /// In the order that they were deferred, claimed or not.
    pub async fn scan_deferred(&mut self, scan: &mut Scan) -> Result<Vec<Deferred>> {
        yield_now().await;
        self.link.scan_deferred(scan).await
    }

    /// In the order that they were sent.
    pub async fn scan_sends(&mut self, scan: &mut Scan) -> Result<Vec<Prompt>> {
        yield_now().await;
        self.link.scan_sends(scan).await
    }

    /// With any that have expired but are still stored.
    pub async fn scan_receipts(&mut self, scan: &mut Scan) -> Result<Vec<Receipt>> {
        yield_now().await;
        self.link.scan_receipts(scan).await
    }
}
