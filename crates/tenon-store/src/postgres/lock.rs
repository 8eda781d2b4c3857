//! Beginning a transaction by locking the row of a state or a session.

use std::sync::Arc;

use tokio::sync::OwnedMutexGuard;

use super::pool::Share;
use super::values::Reader;
use super::{Link, SpaceRows};
use crate::Result;

/// The statements for one kind of row. Each takes the space's name, and the row's own.
pub(super) struct Lock<T> {
    pub share: Share,
    pub create: &'static str,
    pub at_once: &'static str,
    pub waiting: &'static str,
    pub read: Reader<T>,
}

/// Both forms of a query that locks what it finds.
macro_rules! lock {
    ($share:expr, $create:expr, $select:expr, $read:expr) => {
        $crate::postgres::lock::Lock {
            share: $share,
            create: $create,
            at_once: concat!($select, " FOR UPDATE SKIP LOCKED"),
            waiting: concat!($select, " FOR UPDATE"),
            read: $read,
        }
    };
}

/// The format, and the rest of a row. A newer Tenon may have been here since the last transaction.
pub(super) type Checked<T> = (Option<i64>, T);

impl SpaceRows {
    /// Creates the row if need be. It waits as long as it takes, but gives up its connection every moment or so: those
    /// who wait for one lock must not keep the pool from those who want another.
    pub(super) async fn lock<T>(
        self: &Arc<Self>,
        lock: &Lock<Checked<T>>,
        name: &str,
        turn: Option<Arc<OwnedMutexGuard<()>>>,
    ) -> Result<(Link, T)> {
        loop {
            let mut link = Link::open(self, lock.share).await?;
            if let Some(loan) = link.loan() {
                loan.turn.clone_from(&turn);
            }
            match link.try_lock(lock, name).await {
                Ok(Some((format, row))) => return link.server().check_format(format).map(|()| (link, row)),
                Err(problem) if !link.gave_up => return Err(problem),
                _ => {}
            }
        }
    }
}

impl Link {
    async fn try_lock<T>(&mut self, lock: &Lock<T>, name: &str) -> Result<Option<T>> {
        self.begin("BEGIN");
        if let Some(row) = self.one(lock.at_once, params![self.space.name, name], lock.read).await? {
            return Ok(Some(row));
        }
        // The row is committed on its own, so that other connections can see it and wait for it.
        self.send("ROLLBACK", params![]);
        self.send(lock.create, params![self.space.name, name]);
        self.begin("BEGIN");
        self.send("SET LOCAL lock_timeout = 250", params![]);
        self.send(lock.waiting, params![self.space.name, name]);
        self.send("SET LOCAL lock_timeout = 0", params![]);
        let rows = self.round_trip().await?.into_iter().nth_back(1).unwrap_or_default();
        Ok(self.read(rows, lock.read)?.pop())
    }
}
