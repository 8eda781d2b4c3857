//! The SQL for timers, attention items, deferred commands, the outbox, receipts and health.

use super::Link;
use super::values::{Columns, Read, Reader};
use crate::backend::clamp;
use crate::{Attention, Claim, Deferred, Health, Millis, Prompt, Receipt, Result, Scan, Timer};

/// The next batch of a table's records, each with its id last.
macro_rules! scan {
    ($columns:literal, $table:literal) => {
        batch!($columns, concat!($table, " WHERE state = $3 AND id > $4"), "id", "bytes")
    };
}

impl Link {
    pub(crate) async fn next_due(&mut self) -> Result<Option<Millis>> {
        let sql = "SELECT least(
                       (SELECT at FROM timers WHERE state = $1 AND at >= $2 ORDER BY at LIMIT 1),
                       (SELECT due_at FROM deferred WHERE state = $1 AND due_at >= $2 ORDER BY due_at LIMIT 1))";
        Ok(self.one(sql, params![self.state, Millis::MIN], Columns::take::<Option<Millis>>).await?.flatten())
    }

    pub(crate) async fn clear_records(&mut self) -> Result<()> {
        self.write("SELECT clear_records($1)", params![self.state])?;
        self.round_trip().await.map(drop)
    }

    async fn scan<T>(&mut self, sql: &'static str, scan: &mut Scan, read: Reader<(T, i64)>) -> Result<Vec<T>> {
        let params = params![clamp(scan.batch.items), clamp(scan.batch.bytes), self.state, scan.last_id];
        let found = self.all(sql, params, read).await?;
        scan.last_id = found.last().map_or(scan.last_id, |(_, id)| *id);
        Ok(found.into_iter().map(|(item, _)| item).collect())
    }
}

/// Timers.
impl Link {
    pub(crate) async fn timer_bytes(&mut self, key: &str) -> Result<Option<u64>> {
        self.one("SELECT bytes FROM timers WHERE state = $1 AND key = $2", params![self.state, key], Columns::take)
            .await
    }

    pub(crate) async fn due_timer(&mut self, now: Millis) -> Result<Option<Timer>> {
        let sql = "SELECT key, at, payload FROM timers WHERE state = $1 AND at <= $2 ORDER BY at, key LIMIT 1";
        self.one(sql, params![self.state, now], read_timer).await
    }

    pub(crate) fn put_timer(&mut self, timer: &Timer, bytes: u64) -> Result<()> {
        let sql = "INSERT INTO timers (state, key, bytes, at, payload) VALUES ($1, $2, $3, $4, $5)
                   ON CONFLICT (state, key) DO UPDATE SET bytes = $3, at = $4, payload = $5";
        self.write(sql, params![self.state, timer.key, bytes, timer.at, timer.payload])
    }

    pub(crate) async fn delete_timer(&mut self, key: &str) -> Result<Option<u64>> {
        let sql = "DELETE FROM timers WHERE state = $1 AND key = $2 RETURNING bytes";
        Ok(self.returning(sql, params![self.state, key], Columns::take).await?.pop())
    }

    pub(crate) async fn scan_timers(&mut self, scan: &mut Scan) -> Result<Vec<Timer>> {
        self.scan(scan!("key, at, payload, id", "timers"), scan, |row| Ok((read_timer(row)?, row.take()?))).await
    }
}

/// Attention items.
impl Link {
    pub(crate) async fn attention(&mut self, session: Option<&str>, now: Millis) -> Result<Vec<Attention>> {
        let of_one = "SELECT session, item, summary, kind, expires_at FROM attention
                      WHERE state = $1 AND session = $3 AND (expires_at > $2) IS NOT FALSE ORDER BY item";
        let of_all = "SELECT session, item, summary, kind, expires_at FROM attention
                      WHERE state = $1 AND (expires_at > $2) IS NOT FALSE ORDER BY session, item";
        match session {
            Some(session) => self.all(of_one, params![self.state, now, session], read_attention).await,
            None => self.all(of_all, params![self.state, now], read_attention).await,
        }
    }

    pub(crate) async fn attention_bytes(&mut self, session: &str, id: &str) -> Result<Option<u64>> {
        let sql = "SELECT bytes FROM attention WHERE state = $1 AND session = $2 AND item = $3";
        self.one(sql, params![self.state, session, id], Columns::take).await
    }

    pub(crate) fn put_attention(&mut self, item: &Attention, bytes: u64) -> Result<()> {
        let sql = "INSERT INTO attention (state, session, item, bytes, summary, kind, expires_at)
                   VALUES ($1, $2, $3, $4, $5, $6, $7)
                   ON CONFLICT (state, session, item) DO UPDATE SET bytes = $4, summary = $5, kind = $6, expires_at = $7";
        self.write(sql, params![self.state, item.session, item.id, bytes, item.summary, item.kind, item.expires_at])
    }

    pub(crate) async fn delete_attention(&mut self, session: &str, id: &str) -> Result<Option<(u64, Option<Millis>)>> {
        let sql = "DELETE FROM attention WHERE state = $1 AND session = $2 AND item = $3 RETURNING bytes, expires_at";
        Ok(self.returning(sql, params![self.state, session, id], Columns::pair).await?.pop())
    }

    pub(crate) async fn prune_attention(&mut self, now: Millis, most: u32) -> Result<Vec<u64>> {
        let sql = "DELETE FROM attention WHERE ctid = ANY (ARRAY (
                       SELECT ctid FROM attention WHERE state = $1 AND expires_at <= $2 ORDER BY expires_at LIMIT $3
                   )) RETURNING bytes";
        self.returning(sql, params![self.state, now, most], Columns::take).await
    }

    pub(crate) async fn scan_attention(&mut self, scan: &mut Scan) -> Result<Vec<Attention>> {
        let sql = scan!("session, item, summary, kind, expires_at, id", "attention");
        self.scan(sql, scan, |row| Ok((read_attention(row)?, row.take()?))).await
    }
}

/// Deferred commands.
impl Link {
    pub(crate) fn add_deferred(&mut self, deferred: &Deferred, bytes: u64) -> Result<()> {
        let sql = "INSERT INTO deferred (state, bytes, command, input, session) VALUES ($1, $2, $3, $4, $5)";
        self.write(sql, params![self.state, bytes, deferred.command, deferred.input, deferred.session])
    }

    pub(crate) async fn claim_deferred(&mut self, now: Millis, until: Millis, token: u64) -> Result<Option<Claim>> {
        let sql = "UPDATE deferred SET due_at = $3, claim = $4, attempts = attempts + 1
                   WHERE state = $1
                       AND id = (SELECT id FROM deferred WHERE state = $1 AND due_at <= $2 ORDER BY due_at, id LIMIT 1)
                   RETURNING command, input, session, attempts, id, claim";
        Ok(self.returning(sql, params![self.state, now, until, token], read_claim).await?.pop())
    }

    pub(crate) async fn postpone_deferred(&mut self, claim: &Claim, at: Millis, token: Option<u64>) -> Result<bool> {
        let sql =
            "UPDATE deferred SET due_at = $4, claim = $5 WHERE state = $1 AND id = $2 AND claim = $3 RETURNING id";
        self.changes(sql, params![self.state, claim.id, claim.token, at, token]).await
    }

    pub(crate) async fn delete_deferred(&mut self, claim: &Claim) -> Result<Option<u64>> {
        let sql = "DELETE FROM deferred WHERE state = $1 AND id = $2 AND claim = $3 RETURNING bytes";
        Ok(self.returning(sql, params![self.state, claim.id, claim.token], Columns::take).await?.pop())
    }

    pub(crate) async fn scan_deferred(&mut self, scan: &mut Scan) -> Result<Vec<Deferred>> {
        let sql = scan!("command, input, session, id", "deferred");
        self.scan(sql, scan, |row| Ok((read_deferred(row)?, row.take()?))).await
    }
}

/// The outbox.
impl Link {
    pub(crate) async fn has_send(&mut self, prompt: &Prompt) -> Result<bool> {
        let sql = "SELECT FROM sends WHERE state = $1 AND session = $2 AND request_id = $3";
        self.exists(sql, params![self.state, prompt.session, prompt.request_id]).await
    }

    pub(crate) async fn sends(&mut self, limit: usize) -> Result<Vec<Prompt>> {
        let sql = "SELECT session, request_id, text, only_if_idle FROM sends WHERE state = $1 AND id > 0
                   ORDER BY id LIMIT $2";
        self.all(sql, params![self.state, clamp(limit)], read_send).await
    }

    pub(crate) fn add_send(&mut self, prompt: &Prompt, bytes: u64) -> Result<()> {
        let sql = "INSERT INTO sends (state, bytes, session, request_id, text, only_if_idle)
                   VALUES ($1, $2, $3, $4, $5, $6)";
        self.write(sql, params![self.state, bytes, prompt.session, prompt.request_id, prompt.text, prompt.only_if_idle])
    }

    pub(crate) async fn delete_send(&mut self, prompt: &Prompt) -> Result<Option<u64>> {
        let sql = "DELETE FROM sends WHERE state = $1 AND session = $2 AND request_id = $3 RETURNING bytes";
        Ok(self.returning(sql, params![self.state, prompt.session, prompt.request_id], Columns::take).await?.pop())
    }

    pub(crate) async fn scan_sends(&mut self, scan: &mut Scan) -> Result<Vec<Prompt>> {
        let sql = scan!("session, request_id, text, only_if_idle, id", "sends");
        self.scan(sql, scan, |row| Ok((read_send(row)?, row.take()?))).await
    }
}

/// Receipts and health.
impl Link {
    pub(crate) async fn receipt(&mut self, request_id: &str) -> Result<Option<Receipt>> {
        let sql = "SELECT request_id, fingerprint, result, at FROM receipts WHERE state = $1 AND request_id = $2";
        self.one(sql, params![self.state, request_id], read_receipt).await
    }

    pub(crate) fn put_receipt(&mut self, receipt: &Receipt, bytes: u64) -> Result<()> {
        let sql = "INSERT INTO receipts (state, request_id, bytes, fingerprint, result, at)
                   VALUES ($1, $2, $3, $4, $5, $6)
                   ON CONFLICT (state, request_id) DO UPDATE SET bytes = $3, fingerprint = $4, result = $5, at = $6";
        self.write(sql, params![self.state, receipt.request_id, bytes, receipt.fingerprint, receipt.result, receipt.at])
    }

    pub(crate) fn prune_receipts(&mut self, until: Millis, most: u32) -> Result<()> {
        let sql = "DELETE FROM receipts WHERE ctid = ANY (ARRAY (
                       SELECT ctid FROM receipts WHERE state = $1 AND at <= $2 ORDER BY at LIMIT $3))";
        self.write(sql, params![self.state, until, most])
    }

    pub(crate) async fn scan_receipts(&mut self, scan: &mut Scan) -> Result<Vec<Receipt>> {
        let sql = scan!("request_id, fingerprint, result, at, id", "receipts");
        self.scan(sql, scan, |row| Ok((read_receipt(row)?, row.take()?))).await
    }

    pub(crate) async fn health(&mut self) -> Result<Option<Health>> {
        let sql = "SELECT revision, failures, retry_at, stopped, problem FROM health WHERE state = $1";
        self.one(sql, params![self.state], read_health).await
    }

    pub(crate) fn set_health(&mut self, health: &Health) -> Result<()> {
        let sql = "INSERT INTO health (state, revision, failures, retry_at, stopped, problem)
                   VALUES ($1, $2, $3, $4, $5, $6)
                   ON CONFLICT (state) DO UPDATE SET revision = $2, failures = $3, retry_at = $4, stopped = $5, problem = $6";
        let Health { revision, failures, retry_at, stopped, problem } = health;
        self.write(sql, params![self.state, revision, failures, retry_at, stopped, problem])
    }

    pub(crate) async fn clear_health(&mut self) -> Result<bool> {
        self.changes("DELETE FROM health WHERE state = $1 RETURNING state", params![self.state]).await
    }
}

fn read_timer(row: &mut Columns) -> Read<Timer> {
    Ok(Timer { key: row.take()?, at: row.take()?, payload: row.take()? })
}

fn read_attention(row: &mut Columns) -> Read<Attention> {
    let (session, id) = row.pair()?;
    Ok(Attention { session, id, summary: row.take()?, kind: row.take()?, expires_at: row.take()? })
}

fn read_deferred(row: &mut Columns) -> Read<Deferred> {
    Ok(Deferred { command: row.take()?, input: row.take()?, session: row.take()? })
}

fn read_claim(row: &mut Columns) -> Read<Claim> {
    Ok(Claim { deferred: read_deferred(row)?, attempt: row.take()?, id: row.take()?, token: row.take()? })
}

fn read_send(row: &mut Columns) -> Read<Prompt> {
    Ok(Prompt { session: row.take()?, request_id: row.take()?, text: row.take()?, only_if_idle: row.take()? })
}

fn read_receipt(row: &mut Columns) -> Read<Receipt> {
    Ok(Receipt { request_id: row.take()?, fingerprint: row.take()?, result: row.take()?, at: row.take()? })
}

fn read_health(row: &mut Columns) -> Read<Health> {
    let (revision, failures) = row.pair()?;
    Ok(Health { revision, failures, retry_at: row.take()?, stopped: row.take()?, problem: row.take()? })
}
