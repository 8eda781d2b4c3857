//! The SQL for rows.
//!
//! An entry of a PostgreSQL index holds about 2,700 bytes, and a key may have more. So a key is stored as a head, which
//! is indexed, and a tail, which is nearly always empty. An index value is only ever compared, so its hash will do.

use sha2::{Digest, Sha256};

use super::Link;
use super::values::{Columns, Params};
use crate::backend::{Loaded, NewRow, OldRow, clamp};
use crate::query::{Batch, Range};
use crate::{Key, Result};

/// Stored keys are cut here, so changing it takes a new format.
const HEAD_BYTES: usize = 1024;

/// The rows of a `Range`. `$1` and `$2` are left to the query.
macro_rules! within {
    ($group:literal) => {
        concat!(
            "rows WHERE shelf = $3 AND ",
            $group,
            " = $4 AND head BETWEEN $5 AND $7 AND (head > $5 OR tail >= $6) AND (head < $7 OR tail < $8)"
        )
    };
}

/// Each of these has a form for a collection, and one for an index value.
const FORWARDS: [&str; 2] = [
    batch!("head || tail, value", within!("collection"), "head, tail", "length(value)"),
    batch!("head || tail, value", within!("tag"), "head, tail", "length(value)"),
];
const BACKWARDS: [&str; 2] = [
    batch!("head || tail, value", within!("collection"), "head DESC, tail DESC", "length(value)"),
    batch!("head || tail, value", within!("tag"), "head DESC, tail DESC", "length(value)"),
];
const NTH_KEY: [&str; 2] = [
    concat!("SELECT head || tail FROM ", within!("collection"), " ORDER BY head, tail LIMIT $1 OFFSET $2"),
    concat!("SELECT head || tail FROM ", within!("tag"), " ORDER BY head, tail LIMIT $1 OFFSET $2"),
];
const COUNT: [&str; 2] = [
    concat!("SELECT count(*) FROM (SELECT FROM ", within!("collection"), " ORDER BY head LIMIT $1 OFFSET $2) AS found"),
    concat!("SELECT count(*) FROM (SELECT FROM ", within!("tag"), " ORDER BY head LIMIT $1 OFFSET $2) AS found"),
];

impl Link {
    pub(crate) async fn row(&mut self, collection: &str, key: &Key) -> Result<Option<Vec<u8>>> {
        let sql = "SELECT value FROM rows WHERE shelf = $1 AND collection = $2 AND head = $3 AND tail_hash = $4";
        self.one(sql, place(self.shelf, collection, key.as_bytes()), Columns::take).await
    }

    pub(crate) async fn rows(&mut self, range: &Range<'_>, batch: Batch) -> Result<Loaded> {
        let query = if range.reverse { BACKWARDS } else { FORWARDS };
        let (sql, params) = self.over(query, range, [clamp(batch.items), clamp(batch.bytes)]);
        let (mut keys, rows): (Vec<Vec<u8>>, Vec<Vec<u8>>) =
            self.all(sql, params, Columns::pair::<Vec<u8>, Vec<u8>>).await?.into_iter().unzip();
        Ok(Loaded { bytes: rows.iter().map(Vec::len).sum(), rows, last_key: keys.pop().unwrap_or_default() })
    }

    pub(crate) async fn nth_key(&mut self, range: &Range<'_>, skipped: u64) -> Result<Option<Vec<u8>>> {
        let (sql, params) = self.over(NTH_KEY, range, [1, clamp(skipped)]);
        self.one(sql, params, Columns::take).await
    }

    pub(crate) async fn count_rows(&mut self, range: &Range<'_>) -> Result<u64> {
        let (sql, params) = self.over(COUNT, range, [i64::MAX, 0]);
        Ok(self.one(sql, params, Columns::take).await?.unwrap_or(0))
    }

    pub(crate) async fn collections(&mut self) -> Result<Vec<String>> {
        let sql = "WITH RECURSIVE names (name) AS (
                       (SELECT collection FROM rows WHERE shelf = $1 ORDER BY collection LIMIT 1)
                       UNION ALL
                       SELECT (SELECT collection FROM rows WHERE shelf = $1 AND collection > name
                               ORDER BY collection LIMIT 1)
                       FROM names WHERE name IS NOT NULL
                   )
                   SELECT name FROM names WHERE name IS NOT NULL";
        self.all(sql, params![self.shelf], Columns::take).await
    }

    pub(crate) async fn find_row(&mut self, new: &NewRow<'_>) -> Result<Option<OldRow>> {
        let sql = "SELECT bytes FROM rows WHERE shelf = $1 AND collection = $2 AND head = $3 AND tail_hash = $4";
        let bytes = self.one(sql, place(self.shelf, new.collection, new.key), Columns::take).await?;
        Ok(bytes.map(|bytes| OldRow { bytes, place: None }))
    }

    pub(crate) fn put_row(&mut self, new: &NewRow, old: Option<OldRow>) -> Result<()> {
        let insert = "INSERT INTO rows (shelf, collection, head, tail_hash, tail, tag, bytes, value)
                      VALUES ($1, $2, $3, $4, $5, $6, $7, $8)";
        let update = "UPDATE rows SET tail = $5, tag = $6, bytes = $7, value = $8
                      WHERE shelf = $1 AND collection = $2 AND head = $3 AND tail_hash = $4";
        self.write(if old.is_some() { update } else { insert }, whole(self.shelf, new))
    }

    pub(crate) async fn delete_row(&mut self, collection: &str, key: &Key) -> Result<Option<u64>> {
        let sql = "DELETE FROM rows WHERE shelf = $1 AND collection = $2 AND head = $3 AND tail_hash = $4
                   RETURNING bytes";
        Ok(self.returning(sql, place(self.shelf, collection, key.as_bytes()), Columns::take).await?.pop())
    }

    pub(crate) async fn begin_staging(&mut self) -> Result<()> {
        self.staging_shelf = self.insert("SELECT nextval('numbers')", params![], Columns::take).await?;
        Ok(())
    }

    pub(crate) async fn stage_row(&mut self, new: &NewRow<'_>) -> Result<bool> {
        let sql = "INSERT INTO rows (shelf, collection, head, tail_hash, tail, tag, bytes, value)
                   VALUES ($1, $2, $3, $4, $5, $6, $7, $8) ON CONFLICT DO NOTHING RETURNING true";
        self.changes(sql, whole(self.staging_shelf, new)).await
    }

    pub(crate) async fn swap_rows(&mut self) -> Result<()> {
        self.write("DELETE FROM rows WHERE shelf = $1", params![self.shelf])?;
        self.shelf = self.staging_shelf;
        self.write("UPDATE states SET shelf = $2 WHERE number = $1", params![self.state, self.shelf])?;
        self.round_trip().await.map(drop)
    }

    fn over(&self, query: [&'static str; 2], range: &Range, [first, second]: [i64; 2]) -> (&'static str, Params) {
        let group = range.index.map_or_else(|| range.collection.into(), |index| tag(range.collection, index));
        let (from, until) = (split(&range.from), split(&range.until));
        let params = params![first, second, self.shelf, group, from.0, from.1, until.0, until.1];
        (query[usize::from(range.index.is_some())], params)
    }
}

fn split(key: &[u8]) -> (&[u8], &[u8]) {
    key.split_at(key.len().min(HEAD_BYTES))
}

fn place(shelf: i64, collection: &str, key: &[u8]) -> Params {
    let (head, tail) = split(key);
    let tail_hash = if tail.is_empty() { Vec::new() } else { Sha256::digest(tail).to_vec() };
    params![shelf, collection, head, tail_hash]
}

fn whole(shelf: i64, new: &NewRow) -> Params {
    let mut params = place(shelf, new.collection, new.key);
    params.extend(params![split(new.key).1, new.index.map(|index| tag(new.collection, index)), new.bytes, new.row]);
    params
}

/// Stands for a collection and an index value together.
fn tag(collection: &str, index: &[u8]) -> Vec<u8> {
    let length = (collection.len() as u64).to_le_bytes();
    Sha256::new().chain_update(length).chain_update(collection).chain_update(index).finalize().to_vec()
}
