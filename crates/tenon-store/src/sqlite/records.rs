//! The SQL for the ledger, timers, attention items, deferred commands, the outbox, receipts and health.

use rusqlite::Row;
use rusqlite::types::FromSqlError;
use tenon_model::Digest;

use super::Link;
use crate::backend::clamp;
use crate::ledger::{Ledger, Touches};
use crate::{Attention, Claim, Deferred, Health, Millis, Prompt, Receipt, Result, Scan, Timer};

impl Link {
    pub(crate) fn ledger(&mut self) -> Result<Ledger> {
        let sql = "SELECT version, row_bytes, record_bytes, timers, attention, deferred, sends, claims, backup,
                   cursor, touches FROM ledger WHERE id = 1";
        self.run(|connection| connection.prepare_cached(sql)?.query_row([], read_ledger))
    }

    pub(crate) fn set_ledger(&mut self, ledger: &Ledger) -> Result<()> {
        let sql = "UPDATE ledger SET version = ?1, row_bytes = ?2, record_bytes = ?3, timers = ?4, attention = ?5,
                   deferred = ?6, sends = ?7, claims = ?8, backup = ?9, cursor = ?10, touches = ?11 WHERE id = 1";
        let Ledger { version, row_bytes, record_bytes, timers, attention, deferred, sends, claims, backup, .. } =
            ledger;
        // SQLite's integers are signed, and an import may bring any cursor.
        let (cursor, touches) = (ledger.cursor.map(u64::cast_signed), ledger.touches.encode());
        let params =
            (version, row_bytes, record_bytes, timers, attention, deferred, sends, claims, backup, cursor, touches);
        self.execute(sql, params, 0).map(drop)
    }

    pub(crate) fn next_due(&mut self) -> Result<Option<Millis>> {
        let sql = "SELECT min(due) FROM (SELECT min(at) AS due FROM timers UNION ALL SELECT min(due_at) FROM deferred)";
        Ok(self.one(sql, [], |row| row.get(0))?.flatten())
    }

    pub(crate) async fn clear_records(&mut self) -> Result<()> {
        let script = "DELETE FROM timers; DELETE FROM attention; DELETE FROM deferred; DELETE FROM sends;
                      DELETE FROM receipts";
        self.execute_long(script).await
    }

    /// `sql` takes the last id seen, and gives `id` and `bytes` after the columns that `read` takes.
    fn scan<T>(&mut self, sql: &str, scan: &mut Scan, read: fn(&Row) -> rusqlite::Result<T>) -> Result<Vec<T>> {
        self.run(|connection| {
            let mut statement = connection.prepare_cached(sql)?;
            let mut found = statement.query([scan.last_id])?;
            let (mut items, mut bytes) = (Vec::new(), 0_usize);
            while scan.batch.has_room(items.len(), bytes)
                && let Some(row) = found.next()?
            {
                items.push(read(row)?);
                bytes = bytes.saturating_add(row.get("bytes")?);
                scan.last_id = row.get("id")?;
            }
            Ok(items)
        })
    }
}

/// Timers. Here and below, a deletion gives what the record weighed.
impl Link {
    pub(crate) fn timer_bytes(&mut self, key: &str) -> Result<Option<u64>> {
        self.one("SELECT bytes FROM timers WHERE key = ?1", [key], |row| row.get(0))
    }

    pub(crate) fn due_timer(&mut self, now: Millis) -> Result<Option<Timer>> {
        self.one("SELECT key, at, payload FROM timers WHERE at <= ?1 ORDER BY at, key LIMIT 1", [now], read_timer)
    }

    pub(crate) fn put_timer(&mut self, timer: &Timer, bytes: u64) -> Result<()> {
        let sql = "INSERT INTO timers (bytes, key, at, payload) VALUES (?1, ?2, ?3, ?4)
                   ON CONFLICT (key) DO UPDATE SET bytes = ?1, at = ?3, payload = ?4";
        self.execute(sql, (bytes, &timer.key, timer.at, &timer.payload), bytes).map(drop)
    }

    pub(crate) fn delete_timer(&mut self, key: &str) -> Result<Option<u64>> {
        Ok(self.returning("DELETE FROM timers WHERE key = ?1 RETURNING bytes", [key], |row| row.get(0))?.pop())
    }

    pub(crate) fn scan_timers(&mut self, scan: &mut Scan) -> Result<Vec<Timer>> {
        self.scan("SELECT key, at, payload, id, bytes FROM timers WHERE id > ?1 ORDER BY id", scan, read_timer)
    }
}

/// Attention items.
impl Link {
    pub(crate) fn attention(&mut self, session: Option<&str>, now: Millis) -> Result<Vec<Attention>> {
        let of_one = "SELECT session, item, summary, kind, expires_at FROM attention
                      WHERE session = ?2 AND (expires_at > ?1) IS NOT FALSE ORDER BY item";
        let of_all = "SELECT session, item, summary, kind, expires_at FROM attention
                      WHERE (expires_at > ?1) IS NOT FALSE ORDER BY session, item";
        match session {
            Some(session) => self.all(of_one, (now, session), read_attention),
            None => self.all(of_all, [now], read_attention),
        }
    }

    pub(crate) fn attention_bytes(&mut self, session: &str, id: &str) -> Result<Option<u64>> {
        self.one("SELECT bytes FROM attention WHERE session = ?1 AND item = ?2", [session, id], |row| row.get(0))
    }

    pub(crate) fn put_attention(&mut self, item: &Attention, bytes: u64) -> Result<()> {
        let sql = "INSERT INTO attention (bytes, session, item, summary, kind, expires_at)
                   VALUES (?1, ?2, ?3, ?4, ?5, ?6)
                   ON CONFLICT (session, item) DO UPDATE SET bytes = ?1, summary = ?4, kind = ?5, expires_at = ?6";
        self.execute(sql, (bytes, &item.session, &item.id, &item.summary, &item.kind, item.expires_at), bytes).map(drop)
    }

    /// Gives the item's expiry as well.
    pub(crate) fn delete_attention(&mut self, session: &str, id: &str) -> Result<Option<(u64, Option<Millis>)>> {
        let sql = "DELETE FROM attention WHERE session = ?1 AND item = ?2 RETURNING bytes, expires_at";
        Ok(self.returning(sql, [session, id], |row| row.try_into())?.pop())
    }

    pub(crate) fn prune_attention(&mut self, now: Millis, most: u32) -> Result<Vec<u64>> {
        let sql = "DELETE FROM attention WHERE id IN (SELECT id FROM attention WHERE expires_at <= ?1 LIMIT ?2)
                   RETURNING bytes";
        self.returning(sql, (now, most), |row| row.get(0))
    }

    pub(crate) fn scan_attention(&mut self, scan: &mut Scan) -> Result<Vec<Attention>> {
        let sql = "SELECT session, item, summary, kind, expires_at, id, bytes FROM attention WHERE id > ?1 ORDER BY id";
        self.scan(sql, scan, read_attention)
    }
}

/// Deferred commands.
impl Link {
    pub(crate) fn add_deferred(&mut self, deferred: &Deferred, bytes: u64) -> Result<()> {
        let sql =
            "INSERT INTO deferred (bytes, due_at, attempts, command, input, session) VALUES (?1, 0, 0, ?2, ?3, ?4)";
        self.execute(sql, (bytes, &deferred.command, &deferred.input, &deferred.session), bytes).map(drop)
    }

    pub(crate) fn claim_deferred(&mut self, now: Millis, lease_until: Millis, token: u64) -> Result<Option<Claim>> {
        let sql = "UPDATE deferred SET due_at = ?2, claim = ?3, attempts = attempts + 1
                   WHERE id = (SELECT id FROM deferred WHERE due_at <= ?1 ORDER BY due_at, id LIMIT 1)
                   RETURNING command, input, session, attempts, id";
        let read =
            |row: &Row| Ok(Claim { deferred: read_deferred(row)?, attempt: row.get(3)?, id: row.get(4)?, token });
        Ok(self.returning(sql, (now, lease_until, token), read)?.pop())
    }

    /// If the claim holds, makes the command due at `due_at` and leaves it claimed under `token`.
    pub(crate) fn postpone_deferred(&mut self, claim: &Claim, due_at: Millis, token: Option<u64>) -> Result<bool> {
        let sql = "UPDATE deferred SET due_at = ?3, claim = ?4 WHERE id = ?1 AND claim = ?2";
        self.execute(sql, (claim.id, claim.token, due_at, token), 0)
    }

    pub(crate) fn delete_deferred(&mut self, claim: &Claim) -> Result<Option<u64>> {
        let sql = "DELETE FROM deferred WHERE id = ?1 AND claim = ?2 RETURNING bytes";
        Ok(self.returning(sql, (claim.id, claim.token), |row| row.get(0))?.pop())
    }

    pub(crate) fn scan_deferred(&mut self, scan: &mut Scan) -> Result<Vec<Deferred>> {
        let sql = "SELECT command, input, session, id, bytes FROM deferred WHERE id > ?1 ORDER BY id";
        self.scan(sql, scan, read_deferred)
    }
}

/// The outbox.
impl Link {
    pub(crate) fn has_send(&mut self, prompt: &Prompt) -> Result<bool> {
        self.exists("SELECT 1 FROM sends WHERE session = ?1 AND request_id = ?2", [&prompt.session, &prompt.request_id])
    }

    pub(crate) fn sends(&mut self, limit: usize) -> Result<Vec<Prompt>> {
        let sql = "SELECT session, request_id, text, only_if_idle FROM sends ORDER BY id LIMIT ?1";
        self.all(sql, [clamp(limit)], read_send)
    }

    pub(crate) fn add_send(&mut self, prompt: &Prompt, bytes: u64) -> Result<()> {
        let sql = "INSERT INTO sends (bytes, session, request_id, text, only_if_idle) VALUES (?1, ?2, ?3, ?4, ?5)";
        let Prompt { session, request_id, text, only_if_idle } = prompt;
        self.execute(sql, (bytes, session, request_id, text, only_if_idle), bytes).map(drop)
    }

    pub(crate) fn delete_send(&mut self, prompt: &Prompt) -> Result<Option<u64>> {
        let sql = "DELETE FROM sends WHERE session = ?1 AND request_id = ?2 RETURNING bytes";
        Ok(self.returning(sql, [&prompt.session, &prompt.request_id], |row| row.get(0))?.pop())
    }

    pub(crate) fn scan_sends(&mut self, scan: &mut Scan) -> Result<Vec<Prompt>> {
        let sql = "SELECT session, request_id, text, only_if_idle, id, bytes FROM sends WHERE id > ?1 ORDER BY id";
        self.scan(sql, scan, read_send)
    }
}

/// Receipts and health.
impl Link {
    pub(crate) fn receipt(&mut self, request_id: &str) -> Result<Option<Receipt>> {
        let sql = "SELECT request_id, fingerprint, result, at FROM receipts WHERE request_id = ?1";
        self.one(sql, [request_id], read_receipt)
    }

    pub(crate) fn put_receipt(&mut self, receipt: &Receipt, bytes: u64) -> Result<()> {
        let sql = "REPLACE INTO receipts (bytes, request_id, fingerprint, result, at) VALUES (?1, ?2, ?3, ?4, ?5)";
        let params = (bytes, &receipt.request_id, receipt.fingerprint.to_string(), &receipt.result, receipt.at);
        self.execute(sql, params, bytes).map(drop)
    }

    pub(crate) fn prune_receipts(&mut self, until: Millis, most: u32) -> Result<()> {
        let sql = "DELETE FROM receipts WHERE id IN (SELECT id FROM receipts WHERE at <= ?1 LIMIT ?2)";
        self.execute(sql, (until, most), 0).map(drop)
    }

    pub(crate) fn scan_receipts(&mut self, scan: &mut Scan) -> Result<Vec<Receipt>> {
        let sql = "SELECT request_id, fingerprint, result, at, id, bytes FROM receipts WHERE id > ?1 ORDER BY id";
        self.scan(sql, scan, read_receipt)
    }

    pub(crate) fn health(&mut self) -> Result<Option<Health>> {
        self.one("SELECT revision, failures, retry_at, stopped, problem FROM health", [], read_health)
    }

    pub(crate) fn set_health(&mut self, health: &Health) -> Result<()> {
        let sql =
            "REPLACE INTO health (id, revision, failures, retry_at, stopped, problem) VALUES (1, ?1, ?2, ?3, ?4, ?5)";
        let Health { revision, failures, retry_at, stopped, problem } = health;
        self.execute(sql, (revision.to_string(), failures, retry_at, stopped, problem), 0).map(drop)
    }

    pub(crate) fn clear_health(&mut self) -> Result<bool> {
        self.execute("DELETE FROM health WHERE id = 1", [], 0)
    }
}

fn read_ledger(row: &Row) -> rusqlite::Result<Ledger> {
    let (version, row_bytes, record_bytes, timers, attention, deferred, sends, claims, backup) = row.try_into()?;
    let cursor = row.get::<_, Option<i64>>(9)?.map(i64::cast_unsigned);
    let touches = Touches::decode(row.get_ref(10)?.as_blob()?);
    Ok(Ledger { version, row_bytes, record_bytes, timers, attention, deferred, sends, cursor, claims, backup, touches })
}

fn read_timer(row: &Row) -> rusqlite::Result<Timer> {
    let (key, at, payload) = row.try_into()?;
    Ok(Timer { key, at, payload })
}

fn read_attention(row: &Row) -> rusqlite::Result<Attention> {
    let (session, id, summary, kind, expires_at) = row.try_into()?;
    Ok(Attention { session, id, summary, kind, expires_at })
}

fn read_deferred(row: &Row) -> rusqlite::Result<Deferred> {
    let (command, input, session) = row.try_into()?;
    Ok(Deferred { command, input, session })
}

fn read_send(row: &Row) -> rusqlite::Result<Prompt> {
    let (session, request_id, text, only_if_idle) = row.try_into()?;
    Ok(Prompt { session, request_id, text, only_if_idle })
}

fn read_receipt(row: &Row) -> rusqlite::Result<Receipt> {
    let (request_id, fingerprint, result, at) = row.try_into()?;
    Ok(Receipt { request_id, fingerprint: digest(fingerprint)?, result, at })
}

fn read_health(row: &Row) -> rusqlite::Result<Health> {
    let (revision, failures, retry_at, stopped, problem) = row.try_into()?;
    Ok(Health { revision: digest(revision)?, failures, retry_at, stopped, problem })
}

fn digest(text: String) -> rusqlite::Result<Digest> {
    Ok(serde_json::from_value(text.into()).map_err(FromSqlError::other)?)
}
