//! Lending out connections, so that no kind of work and no space can take them all.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::runtime::Handle;
use tokio::sync::{OwnedMutexGuard, OwnedSemaphorePermit, Semaphore};
use tokio::time::timeout;

use super::connection::Connection;
use super::{Node, SpaceRows};
use crate::{Result, locked};

pub(super) struct Pool {
    /// The last one in is the first out, since it has its statements prepared.
    idle: Mutex<Vec<Connection>>,
    all: Allowance,
    share_size: usize,
}

/// Each has a third of the pool. Whoever holds a transaction or a snapshot may go on to need one of a later kind.
#[derive(Clone, Copy)]
pub(super) enum Share {
    Transactions,
    Snapshots,
    Sessions,
}

/// How many more connections of each share may be taken.
pub(super) struct Allowance([Arc<Semaphore>; 3]);

/// A connection on loan.
pub(super) struct Loan {
    pub connection: Connection,
    /// It has lain idle, so the server may have gone away unnoticed.
    pub may_be_stale: bool,
    /// A state's writer keeps its place until its lock is free.
    pub turn: Option<Arc<OwnedMutexGuard<()>>>,
    node: Arc<Node>,
    _permits: [OwnedSemaphorePermit; 2],
}

/// Gives a loan back on drop, after rolling back whatever it was in.
pub(super) struct Borrowed(Option<Box<Loan>>);

const LONGEST_WAIT: Duration = Duration::from_secs(30);

impl Pool {
    pub(super) fn new(size: usize) -> Self {
        Self { idle: Mutex::default(), all: Allowance::new(size / 3), share_size: size / 3 }
    }

    /// For one space.
    pub(super) fn allowance(&self) -> Allowance {
        Allowance::new((self.share_size * 3 / 4).max(1))
    }

    fn take_idle(&self) -> Option<Connection> {
        let mut idle = locked(&self.idle);
        std::iter::from_fn(|| idle.pop()).find(|connection| !connection.client.is_closed())
    }
}

impl Allowance {
    fn new(each: usize) -> Self {
        Self(std::array::from_fn(|_| Arc::new(Semaphore::new(each))))
    }

    /// Never `None`, since nothing closes a semaphore.
    async fn take(&self, share: Share) -> Option<OwnedSemaphorePermit> {
        self.0[share as usize].clone().acquire_owned().await.ok()
    }
}

impl SpaceRows {
    pub(super) async fn borrow_connection(&self, share: Share) -> Result<Borrowed> {
        let Node { pool, server, .. } = &*self.node;
        let permits = async { Some([self.allowance.take(share).await?, pool.all.take(share).await?]) };
        let Ok(Some(_permits)) = timeout(LONGEST_WAIT, permits).await else {
            let cause = format!("none came free in {} seconds", LONGEST_WAIT.as_secs());
            let help = "try again later, or raise `pool_size` in the database's URL";
            return Err(server.failed("cannot get a connection to", cause).help(help));
        };
        let (connection, may_be_stale) = match pool.take_idle() {
            Some(connection) => (connection, true),
            None => (server.connect().await?, false),
        };
        let loan = Loan { connection, may_be_stale, turn: None, node: self.node.clone(), _permits };
        Ok(Borrowed(Some(loan.into())))
    }
}

impl Loan {
    fn give_back(self) {
        locked(&self.node.pool.idle).push(self.connection);
    }
}

impl Borrowed {
    pub(super) fn loan(&mut self) -> &mut Loan {
        self.0.as_mut().expect("only `drop` takes the loan")
    }
}

impl Drop for Borrowed {
    fn drop(&mut self) {
        let Some(loan) = self.0.take() else { return };
        if !loan.connection.is_in_transaction() {
            return loan.give_back();
        }
        // Failing either of these, the connection is closed, which rolls back just as well.
        if let Ok(runtime) = Handle::try_current() {
            runtime.spawn(async move {
                if loan.connection.client.batch_execute("ROLLBACK").await.is_ok() {
                    loan.connection.set_in_transaction(false);
                    loan.give_back();
                }
            });
        }
    }
}
