//! A connection at work for one space: running statements on it, and ending its transaction.

use std::mem;
use std::sync::Arc;

use futures_util::future::BoxFuture;
use tenon_model::Diagnostic;
use tokio_postgres::Row;
use tokio_postgres::error::SqlState;

use super::SpaceRows;
use super::connection::{Request, Server};
use super::error::is_lost;
use super::pool::{Borrowed, Loan, Share};
use super::values::{Columns, Params, Reader};
use crate::backend::cancelled;
use crate::limits::check_name;
use crate::{Result, joined};

/// Whatever transaction it has begun is rolled back on drop.
pub(crate) struct Link {
    pub(super) space: Arc<SpaceRows>,
    /// The number of the state that it is for, or 0, under which nothing is found.
    pub(super) state: i64,
    /// The number under which that state's rows are kept, and the one for those that are staged.
    pub(super) shelf: i64,
    pub(super) staging_shelf: i64,
    /// It was told not to wait long for a lock, and failed for that reason.
    pub(super) gave_up: bool,
    status: Status,
    /// What goes out with the next round trip.
    unsent: Vec<Request>,
    has_written: bool,
}

enum Status {
    Open(Borrowed),
    /// A step has the connection, and if its future is dropped, never brings it back.
    Away,
    Failed(Diagnostic),
}

impl Link {
    pub(crate) fn has_written(&self) -> bool {
        self.has_written
    }

    pub(crate) fn check(&self) -> Result<()> {
        match &self.status {
            Status::Open(_) => Ok(()),
            Status::Away => Err(cancelled()),
            Status::Failed(problem) => Err(problem.clone()),
        }
    }

    pub(crate) async fn commit(mut self, announce: impl FnOnce() + Send + 'static) -> Result<()> {
        let mut borrowed = self.take_connection()?;
        self.unsent.push(("COMMIT", params![]));
        let committing = tokio::spawn(async move {
            let (server, connection) = (self.server(), &mut borrowed.loan().connection);
            connection.prepare(&self.unsent).await.map_err(|error| server.explain(&error))?;
            let was_lost = connection.client.is_closed();
            let outcome = connection.exchange(&self.unsent).await;
            // Even after a failure, since that may have come too late to stop it.
            announce();
            outcome.map_err(|error| if was_lost { server.explain(&error) } else { server.explain_commit(&error) })?;
            connection.set_in_transaction(false);
            Ok(())
        });
        joined(committing.await)?
    }

    /// Until [`begin`](Self::begin), each statement stands alone.
    pub(super) async fn open(space: &Arc<SpaceRows>, share: Share) -> Result<Self> {
        check_name("the space's name", &space.name)?;
        let status = Status::Open(space.borrow_connection(share).await?);
        let (space, unsent) = (space.clone(), Vec::new());
        Ok(Self { space, state: 0, shelf: 0, staging_shelf: 0, gave_up: false, status, unsent, has_written: false })
    }

    pub(super) fn server(&self) -> &Server {
        &self.space.node.server
    }

    pub(super) fn begin(&mut self, sql: &'static str) {
        if let Some(loan) = self.loan() {
            loan.connection.set_in_transaction(true);
        }
        self.send(sql, params![]);
    }

    pub(super) fn loan(&mut self) -> Option<&mut Loan> {
        if let Status::Open(borrowed) = &mut self.status { Some(borrowed.loan()) } else { None }
    }

    /// Adds a statement to the next round trip.
    pub(super) fn send(&mut self, sql: &'static str, params: Params) {
        self.unsent.push((sql, params));
    }

    /// As [`send`](Self::send), for a statement that leaves something to commit.
    pub(super) fn write(&mut self, sql: &'static str, params: Params) -> Result<()> {
        self.check()?;
        self.send(sql, params);
        self.has_written = true;
        Ok(())
    }

    pub(super) async fn all<T>(&mut self, sql: &'static str, params: Params, read: Reader<T>) -> Result<Vec<T>> {
        self.send(sql, params);
        let rows = self.round_trip().await?.pop().unwrap_or_default();
        self.read(rows, read)
    }

    pub(super) async fn one<T>(&mut self, sql: &'static str, params: Params, read: Reader<T>) -> Result<Option<T>> {
        Ok(self.all(sql, params, read).await?.pop())
    }

    pub(super) async fn exists(&mut self, sql: &'static str, params: Params) -> Result<bool> {
        Ok(self.one(sql, params, |_| Ok(())).await?.is_some())
    }

    /// Runs a statement that changes the rows that it returns.
    pub(super) async fn returning<T>(&mut self, sql: &'static str, params: Params, read: Reader<T>) -> Result<Vec<T>> {
        let changed = self.all(sql, params, read).await?;
        self.has_written |= !changed.is_empty();
        Ok(changed)
    }

    /// Says whether a statement that ends in `RETURNING` changed anything.
    pub(super) async fn changes(&mut self, sql: &'static str, params: Params) -> Result<bool> {
        Ok(!self.returning(sql, params, |_| Ok(())).await?.is_empty())
    }

    /// Runs a statement that changes one row, and returns one value.
    pub(super) async fn insert<T>(&mut self, sql: &'static str, params: Params, read: Reader<T>) -> Result<T> {
        let value = self.returning(sql, params, read).await?.pop();
        value.ok_or_else(|| self.fail(self.server().damaged("a row that must be there is missing")))
    }

    pub(super) fn read<T>(&mut self, rows: Vec<Row>, read: Reader<T>) -> Result<Vec<T>> {
        let items: Result<Vec<T>, _> = rows.into_iter().map(|row| read(&mut Columns::new(row))).collect();
        items.map_err(|cause| self.fail(self.server().damaged(cause)))
    }

    /// Gives the rows of each statement that was waiting. It is boxed, since every step's future holds one.
    pub(super) fn round_trip(&mut self) -> BoxFuture<'_, Result<Vec<Vec<Row>>>> {
        Box::pin(async move {
            let requests = mem::take(&mut self.unsent);
            let mut borrowed = self.take_connection()?;
            let loan = borrowed.loan();
            let mut answers = loan.connection.exchange(&requests).await;
            // What is sent first is always safe to send again.
            if mem::take(&mut loan.may_be_stale) && answers.as_ref().is_err_and(is_lost) {
                let fresh = self.server().connect().await.map_err(|problem| self.fail(problem))?;
                fresh.set_in_transaction(loan.connection.is_in_transaction());
                loan.connection = fresh;
                answers = loan.connection.exchange(&requests).await;
            }
            self.status = Status::Open(borrowed);
            answers.map_err(|error| {
                self.gave_up = error.code() == Some(&SqlState::LOCK_NOT_AVAILABLE);
                self.fail(self.server().explain(&error))
            })
        })
    }

    /// Waits for work on another connection, which counts as a step of this transaction.
    pub(super) async fn beside<T>(&mut self, work: impl Future<Output = Result<T>>) -> Result<T> {
        let borrowed = self.take_connection()?;
        let outcome = work.await;
        self.status = Status::Open(borrowed);
        outcome.map_err(|problem| self.fail(problem))
    }

    fn take_connection(&mut self) -> Result<Borrowed> {
        match mem::replace(&mut self.status, Status::Away) {
            Status::Open(borrowed) => Ok(borrowed),
            Status::Away => Err(cancelled()),
            Status::Failed(problem) => Err(self.fail(problem)),
        }
    }

    fn fail(&mut self, problem: Diagnostic) -> Diagnostic {
        self.status = Status::Failed(problem.clone());
        problem
    }
}
