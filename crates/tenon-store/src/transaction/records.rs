//! Changing timers, attention items, deferred commands, the outbox, receipts and health.

use tenon_model::{Code, Diagnostic};

use crate::limits::{ATTENTION_ITEMS, DEFERRED_COMMANDS, PROBLEM_BYTES, RECEIPT_LIFETIME, SENDS, TIMERS, check_count};
use crate::{Attention, Claim, Deferred, Health, Millis, Prompt, Receipt, Result, Timer, Transaction};

/// How many expired records go each time that one is added: enough to catch up, and too few to stall a commit.
const PRUNED_AT_ONCE: u32 = 8;

impl Transaction {
    /// Adds the timer, or replaces the one with that key.
    pub async fn set_timer(&mut self, timer: &Timer) -> Result<()> {
        let bytes = timer.weigh()?;
        let old = self.link.timer_bytes(&timer.key).await?;
        if old.is_none() {
            check_count("timers", self.ledger.timers, TIMERS)?;
        }
        self.reserve(old, bytes)?;
        self.ledger.timers += u64::from(old.is_none());
        self.changed_due = true;
        self.link.put_timer(timer, bytes)
    }

    /// Says whether there was such a timer.
    pub async fn cancel_timer(&mut self, key: &str) -> Result<bool> {
        let Some(bytes) = self.link.delete_timer(key).await? else { return Ok(false) };
        self.free(bytes);
        self.ledger.timers = self.ledger.timers.saturating_sub(1);
        self.changed_due = true;
        Ok(true)
    }

    /// Removes the earliest timer that is due. Of two at one moment, the lesser key goes first.
    pub async fn take_due_timer(&mut self, now: Millis) -> Result<Option<Timer>> {
        let Some(timer) = self.link.due_timer(now).await? else { return Ok(None) };
        self.cancel_timer(&timer.key).await?;
        Ok(Some(timer))
    }

    /// Adds the item, or replaces the one with that session and id. The caller sees to it that the session exists.
    pub async fn set_attention(&mut self, item: &Attention, now: Millis) -> Result<()> {
        let bytes = item.weigh()?;
        // If any item has expired, this makes room: so expired items never stand in the way.
        for pruned in self.link.prune_attention(now, PRUNED_AT_ONCE).await? {
            self.forget_attention(pruned);
        }
        let old = self.link.attention_bytes(&item.session, &item.id).await?;
        if old.is_none() {
            check_count("attention items", self.ledger.attention, ATTENTION_ITEMS)?;
        }
        self.reserve(old, bytes)?;
        self.ledger.attention += u64::from(old.is_none());
        self.link.put_attention(item, bytes)
    }

    /// Says whether there was such an item that had not expired.
    pub async fn clear_attention(&mut self, session: &str, id: &str, now: Millis) -> Result<bool> {
        let Some((bytes, expires_at)) = self.link.delete_attention(session, id).await? else { return Ok(false) };
        self.forget_attention(bytes);
        Ok(expires_at.is_none_or(|expiry| expiry > now))
    }

    /// Queues a command, which is due at once.
    pub async fn defer(&mut self, deferred: &Deferred) -> Result<()> {
        let bytes = deferred.weigh()?;
        check_count("deferred commands", self.ledger.deferred, DEFERRED_COMMANDS)?;
        self.reserve(None, bytes)?;
        self.ledger.deferred += 1;
        self.changed_due = true;
        self.link.add_deferred(deferred, bytes)
    }

    /// Claims the command that has been due longest, new ones first and in order. Unless it is finished, it is due
    /// again at `lease_until`.
    pub async fn claim_deferred(&mut self, now: Millis, lease_until: Millis) -> Result<Option<Claim>> {
        let token = self.ledger.claims + 1;
        let claim = self.link.claim_deferred(now, lease_until, token).await?;
        if claim.is_some() {
            self.ledger.claims = token;
            self.changed_due = true;
        }
        Ok(claim)
    }

    /// Moves the end of the lease. Like `release` and `finish`, it says whether the claim still held, and does nothing
    /// if not.
    pub async fn renew(&mut self, claim: &Claim, lease_until: Millis) -> Result<bool> {
        let held = self.link.postpone_deferred(claim, lease_until, Some(claim.token)).await?;
        self.changed_due |= held;
        Ok(held)
    }

    /// Gives the claim up, and leaves the command to be tried again at `retry_at`.
    pub async fn release(&mut self, claim: &Claim, retry_at: Millis) -> Result<bool> {
        let held = self.link.postpone_deferred(claim, retry_at, None).await?;
        self.changed_due |= held;
        Ok(held)
    }

    /// Removes the command.
    pub async fn finish(&mut self, claim: &Claim) -> Result<bool> {
        let Some(bytes) = self.link.delete_deferred(claim).await? else { return Ok(false) };
        self.free(bytes);
        self.ledger.deferred = self.ledger.deferred.saturating_sub(1);
        self.changed_due = true;
        Ok(true)
    }

    /// Puts a prompt in the outbox, unless one with its session and request id is there: then that one stands.
    pub async fn send(&mut self, prompt: &Prompt) -> Result<()> {
        let bytes = prompt.weigh()?;
        if self.link.has_send(prompt).await? {
            return Ok(());
        }
        check_count("prompts waiting to be sent", self.ledger.sends, SENDS)?;
        self.reserve(None, bytes)?;
        self.ledger.sends += 1;
        self.changed_due = true;
        self.link.add_send(prompt, bytes)
    }

    /// Removes the prompt with that session and request id, and says whether there was one. Admit it first: after a
    /// crash in between, admitting it again is a harmless repeat.
    pub async fn remove_send(&mut self, prompt: &Prompt) -> Result<bool> {
        let Some(bytes) = self.link.delete_send(prompt).await? else { return Ok(false) };
        self.free(bytes);
        self.ledger.sends = self.ledger.sends.saturating_sub(1);
        self.changed_due = true;
        Ok(true)
    }

    /// Refuses a request id that has a receipt still. Receipts do not count towards the state's size: an extension
    /// cannot delete them, and a command that makes room in a full state needs one too.
    pub async fn record_receipt(&mut self, receipt: &Receipt) -> Result<()> {
        let bytes = receipt.weigh()?;
        if self.receipt(&receipt.request_id, receipt.at).await?.is_some() {
            let message = format!("the request id {:?} has been used already", receipt.request_id);
            return Err(Diagnostic::error(Code::Conflict, message).help("give each request an id of its own"));
        }
        self.link.prune_receipts(receipt.at.saturating_sub(RECEIPT_LIFETIME), PRUNED_AT_ONCE)?;
        self.link.put_receipt(receipt, bytes)
    }

    /// No limit refuses this.
    pub async fn set_health(&mut self, health: &Health) -> Result<()> {
        let problem = health.problem[..health.problem.floor_char_boundary(PROBLEM_BYTES)].to_owned();
        self.changed_due = true;
        self.link.set_health(&Health { problem, revision: health.revision.clone(), ..*health })
    }

    /// Says whether there was a record.
    pub async fn clear_health(&mut self) -> Result<bool> {
        let cleared = self.link.clear_health().await?;
        self.changed_due |= cleared;
        Ok(cleared)
    }

    /// Counts a record of `bytes` in place of an `old` one, if there is room.
    fn reserve(&mut self, old: Option<u64>, bytes: u64) -> Result<()> {
        let freed = old.unwrap_or(0);
        let rows = self.staged_bytes.unwrap_or(self.ledger.row_bytes);
        self.check_growth(rows.saturating_add(self.ledger.record_bytes), freed, bytes)?;
        self.free(freed);
        self.ledger.record_bytes += bytes;
        Ok(())
    }

    fn free(&mut self, bytes: u64) {
        self.ledger.record_bytes = self.ledger.record_bytes.saturating_sub(bytes);
    }

    fn forget_attention(&mut self, bytes: u64) {
        self.free(bytes);
        self.ledger.attention = self.ledger.attention.saturating_sub(1);
    }
}
