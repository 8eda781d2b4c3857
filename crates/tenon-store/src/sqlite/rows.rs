//! The SQL for rows.

use rusqlite::params;

use super::Link;
use super::schema::{ADOPT_STAGED_ROWS, STAGED_ROWS};
use crate::backend::{Loaded, NewRow, OldRow};
use crate::query::{Batch, Range};
use crate::{Key, Result};

pub(crate) struct RowPlace {
    id: i64,
    same_index: bool,
}

/// One query over a `Range`, in a form for each index. Both take the same parameters.
struct RangeQuery {
    by_key: &'static str,
    by_index: &'static str,
}

/// Left to itself, SQLite answers the second form by walking the whole collection in key order.
macro_rules! range_query {
    ($select:literal, $tail:literal) => {
        RangeQuery {
            by_key: range_query!($select, " FROM rows WHERE ?2 IS NULL", $tail),
            by_index: range_query!($select, " FROM rows INDEXED BY rows_by_index WHERE index_key = ?2", $tail),
        }
    };
    ($select:literal, $from:literal, $tail:literal) => {
        concat!($select, $from, " AND collection = ?1 AND key >= ?3 AND key < ?4 ", $tail)
    };
}

const FORWARDS: RangeQuery = range_query!("SELECT key, value", "ORDER BY key");
const BACKWARDS: RangeQuery = range_query!("SELECT key, value", "ORDER BY key DESC");
const NTH_KEY: RangeQuery = range_query!("SELECT key", "ORDER BY key LIMIT 1 OFFSET ?5");
const COUNT: RangeQuery = range_query!("SELECT count(*)", "");
const GET: &str = "SELECT value FROM rows WHERE collection = ?1 AND key = ?2";
const FIND: &str = "SELECT bytes, id, index_key IS ?3 FROM rows WHERE collection = ?1 AND key = ?2";
const DELETE: &str = "DELETE FROM rows WHERE collection = ?1 AND key = ?2 RETURNING bytes";

impl Link {
    pub(crate) fn row(&mut self, collection: &str, key: &Key) -> Result<Option<Vec<u8>>> {
        self.one(GET, (collection, key.as_bytes()), |row| row.get(0))
    }

    pub(crate) fn rows(&mut self, range: &Range, batch: Batch) -> Result<Loaded> {
        let query = if range.reverse { BACKWARDS } else { FORWARDS };
        self.run(|connection| {
            let mut statement = connection.prepare_cached(query.over(range))?;
            let mut found = statement.query((range.collection, range.index, &range.from, &range.until))?;
            let mut loaded = Loaded::default();
            while batch.has_room(loaded.rows.len(), loaded.bytes)
                && let Some(row) = found.next()?
            {
                row.get_ref(0)?.as_blob()?.clone_into(&mut loaded.last_key);
                let value: Vec<u8> = row.get(1)?;
                loaded.bytes += value.len();
                loaded.rows.push(value);
            }
            Ok(loaded)
        })
    }

    /// The key that has `skipped` others before it in the range.
    pub(crate) fn nth_key(&mut self, range: &Range, skipped: u64) -> Result<Option<Vec<u8>>> {
        let params = (range.collection, range.index, &range.from, &range.until, skipped);
        self.one(NTH_KEY.over(range), params, |row| row.get(0))
    }

    pub(crate) fn count_rows(&mut self, range: &Range) -> Result<u64> {
        let params = (range.collection, range.index, &range.from, &range.until);
        Ok(self.one(COUNT.over(range), params, |row| row.get(0))?.unwrap_or(0))
    }

    pub(crate) fn collections(&mut self) -> Result<Vec<String>> {
        // One search for each name, where DISTINCT would visit every row.
        let sql = "WITH RECURSIVE names (name) AS (
                       SELECT min(collection) FROM rows
                       UNION ALL
                       SELECT (SELECT min(collection) FROM rows WHERE collection > name) FROM names WHERE name NOT NULL
                   )
                   SELECT name FROM names WHERE name NOT NULL";
        self.all(sql, [], |row| row.get(0))
    }

    pub(crate) fn find_row(&mut self, new: &NewRow) -> Result<Option<OldRow>> {
        self.one(FIND, (new.collection, new.key, new.index), |row| {
            Ok(OldRow { bytes: row.get(0)?, place: Some(RowPlace { id: row.get(1)?, same_index: row.get(2)? }) })
        })
    }

    pub(crate) fn put_row(&mut self, new: &NewRow, old: Option<OldRow>) -> Result<()> {
        let NewRow { collection, key, index, row, bytes } = *new;
        match old.and_then(|old| old.place) {
            None => {
                let sql = "INSERT INTO rows (bytes, collection, key, index_key, value) VALUES (?1, ?2, ?3, ?4, ?5)";
                self.execute(sql, (bytes, collection, key, index, row), bytes)
            }
            // Setting a column rewrites its index entry, even to the same value.
            Some(RowPlace { id, same_index: true }) => {
                self.execute("UPDATE rows SET bytes = ?2, value = ?3 WHERE id = ?1", (id, bytes, row), bytes)
            }
            Some(RowPlace { id, .. }) => {
                let sql = "UPDATE rows SET bytes = ?2, value = ?3, index_key = ?4 WHERE id = ?1";
                self.execute(sql, (id, bytes, row, index), bytes)
            }
        }
        .map(drop)
    }

    /// Gives what the row weighed.
    pub(crate) fn delete_row(&mut self, collection: &str, key: &Key) -> Result<Option<u64>> {
        Ok(self.returning(DELETE, (collection, key.as_bytes()), |row| row.get(0))?.pop())
    }

    pub(crate) fn begin_staging(&mut self) -> Result<()> {
        self.run(|connection| connection.execute_batch(STAGED_ROWS))
    }

    /// Says whether the key was free.
    pub(crate) fn stage_row(&mut self, new: &NewRow) -> Result<bool> {
        let sql = "INSERT INTO staged_rows (bytes, collection, key, index_key, value) VALUES (?1, ?2, ?3, ?4, ?5)
                   ON CONFLICT DO NOTHING";
        self.execute(sql, params![new.bytes, new.collection, new.key, new.index, new.row], new.bytes)
    }

    pub(crate) async fn swap_rows(&mut self) -> Result<()> {
        self.execute_long(ADOPT_STAGED_ROWS).await
    }
}

impl RangeQuery {
    fn over(&self, range: &Range) -> &'static str {
        if range.index.is_some() { self.by_index } else { self.by_key }
    }
}

#[cfg(test)]
mod tests {
    use rusqlite::Connection;

    use super::*;
    use crate::sqlite::schema::STATE;

    #[test]
    fn every_query_is_one_search_of_an_index_with_no_sorting() {
        let connection = Connection::open_in_memory().unwrap();
        connection.execute_batch(&STATE.parts.concat()).unwrap();
        let assert_plan = |sql: &str, search: &str| {
            let mut statement = connection.prepare(&format!("EXPLAIN QUERY PLAN {sql}")).unwrap();
            let plan: Vec<String> = statement.raw_query().mapped(|row| row.get(3)).map(Result::unwrap).collect();
            assert!(
                matches!(&plan[..], [step] if step.starts_with("SEARCH") && step.ends_with(search)),
                "{sql}: {plan:?}"
            );
        };
        for query in [FORWARDS, BACKWARDS, NTH_KEY, COUNT] {
            assert_plan(query.by_key, "(collection=? AND key>? AND key<?)");
            assert_plan(query.by_index, "(collection=? AND index_key=? AND key>? AND key<?)");
        }
        for sql in [GET, FIND, DELETE] {
            assert_plan(sql, "(collection=? AND key=?)");
        }
    }
}
