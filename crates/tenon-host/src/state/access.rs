//! The snapshot or transaction that one call has open. Dropping the call rolls a transaction back.

use serde_json::Value;
use tenon_model::limits::TRANSACTION_DEADLINE;
use tenon_model::protocol::Target;
use tenon_model::{Code, Diagnostic};
use tenon_store::{Snapshot, Transaction};
use tokio::sync::{Mutex, MutexGuard};

use crate::call::Scope;
use crate::worker::{Deadline, Done, Worker};

#[derive(Default)]
pub(crate) struct Access {
    open: Mutex<Option<Open>>,
    /// Set while something is open.
    terms: parking_lot::Mutex<Option<Terms>>,
}

pub(super) enum Open {
    Read(Box<Snapshot>),
    Write(Box<Transaction>),
    /// A migration, which is pure.
    Nothing,
}

#[derive(Clone, Copy)]
struct Terms {
    /// A snapshot that the code opened keeps nobody waiting, and has only the call's own.
    deadline: Option<Deadline>,
    /// The host opened it for the whole job, so the code cannot end it.
    is_the_job: bool,
}

impl Access {
    pub(crate) fn is_open(&self) -> bool {
        self.terms.lock().is_some()
    }

    pub(crate) fn deadline(&self) -> Option<Deadline> {
        self.terms.lock().and_then(|terms| terms.deadline)
    }

    /// An honest worker waits for each answer, so it never has two requests at the state at once.
    pub(super) fn current(&self) -> Result<MutexGuard<'_, Option<Open>>, Diagnostic> {
        self.open.try_lock().map_err(|_| misuse("the state is in use"))
    }

    fn hold(&self, slot: &mut Option<Open>, open: Open, is_the_job: bool) {
        let (what, help) = match open {
            Open::Write(_) => ("the transaction", "do less in it: it holds the lock on the extension's state"),
            Open::Read(_) => ("reading the state", "look for an endless loop, or read less"),
            Open::Nothing => ("a batch of rows", "look for an endless loop, or do less for each row"),
        };
        let is_timed = is_the_job || matches!(open, Open::Write(_));
        let deadline = is_timed.then(|| Deadline::after(TRANSACTION_DEADLINE, what, help).at_once());
        (*slot, *self.terms.lock()) = (Some(open), Some(Terms { deadline, is_the_job }));
    }

    fn release(&self, slot: &mut Option<Open>) -> Option<Open> {
        *self.terms.lock() = None;
        slot.take()
    }
}

impl Scope<'_> {
    /// Waits for the lock, for as long as the call may take. Take it only with a worker at hand.
    pub(crate) async fn lock(&self) -> Result<Transaction, Diagnostic> {
        let waiting = tokio::time::timeout(self.roster.runtime.limits.tool_deadline, self.host.write(self.member));
        self.caller.unless_cancelled(waiting).await?.map_err(|_| {
            Diagnostic::error(
                Code::Deadline,
                format!("another process keeps the state of {} locked", self.member.extension.id()),
            )
            .help("look for a tenon that is suspended, or is importing or migrating this state")
        })?
    }

    /// Runs a job that is one transaction from start to end, and gives that back if the job succeeds.
    pub(crate) async fn run_in_transaction(
        &self,
        worker: &mut Worker,
        transaction: Transaction,
        target: Target,
        input: Value,
    ) -> Result<(Done, Transaction), Diagnostic> {
        match self.run_holding(worker, Open::Write(transaction.into()), target, input).await? {
            (done, Some(Open::Write(transaction))) => Ok((done, *transaction)),
            _ => Err(misuse("the transaction is gone")),
        }
    }

    /// Runs a job that reads one snapshot.
    pub(crate) async fn run_in_snapshot(&self, target: Target) -> Result<Done, Diagnostic> {
        let mut loan = self.borrow_worker().await?;
        let snapshot = Open::Read(self.host.read(self.member).await?.into());
        Ok(self.run_holding(loan.worker(), snapshot, target, Value::Null).await?.0)
    }

    pub(super) async fn run_holding(
        &self,
        worker: &mut Worker,
        open: Open,
        target: Target,
        input: Value,
    ) -> Result<(Done, Option<Open>), Diagnostic> {
        self.access.hold(&mut *self.access.current()?, open, true);
        let done = self.run_on(worker, target, input).await;
        let open = self.access.release(&mut *self.access.current()?);
        Ok((done?, open))
    }

    pub(crate) async fn commit(&self, mut transaction: Transaction) -> Result<(), Diagnostic> {
        if transaction.has_written() {
            self.member.state_version().into_iter().for_each(|version| transaction.set_version(version));
            self.caller.session.iter().for_each(|session| transaction.touch(session));
            self.host.start_cursor(self.member, &mut transaction).await?;
        }
        let has_sends = transaction.has_sends();
        transaction.commit().await?;
        // At once, so that `onlyIfIdle` speaks of now. The commit stands either way, and reconciling tries again.
        if has_sends && let Err(problem) = Box::pin(self.host.deliver_sends(self.member)).await {
            self.host.report(problem);
        }
        Ok(())
    }

    pub(super) async fn begin(&self, write: bool) -> Result<(), Diagnostic> {
        if !self.member.has_state {
            self.member.grants.require(&self.member.state_grant())?;
        }
        let mut slot = self.access.current()?;
        if slot.is_some() {
            return Err(misuse("a transaction cannot start inside another"));
        }
        let open = match write {
            // Work that has no session has nobody waiting for it, and is not to fail for another process's lock.
            true if self.caller.session.is_none() => Open::Write(self.caller.wait_for(self.lock()).await??.into()),
            true => Open::Write(self.host.write(self.member).await?.into()),
            false => Open::Read(self.host.read(self.member).await?.into()),
        };
        self.access.hold(&mut slot, open, false);
        Ok(())
    }

    pub(super) async fn end(&self, commit: bool) -> Result<(), Diagnostic> {
        if self.access.terms.lock().is_none_or(|terms| terms.is_the_job) {
            return Err(misuse("there is no transaction of the code's own to end"));
        }
        let open = self.access.release(&mut *self.access.current()?);
        match open {
            Some(Open::Write(transaction)) if commit => self.commit(*transaction).await,
            _ => Ok(()),
        }
    }
}

impl Open {
    pub(super) fn snapshot(open: &mut Option<Self>) -> Result<&mut Snapshot, Diagnostic> {
        match open {
            Some(Self::Read(snapshot)) => Ok(snapshot),
            Some(Self::Write(transaction)) => Ok(transaction),
            _ => Err(misuse("the state cannot be read here")),
        }
    }

    pub(super) fn transaction(open: &mut Option<Self>) -> Result<&mut Transaction, Diagnostic> {
        match open {
            Some(Self::Write(transaction)) => Ok(transaction),
            _ => Err(misuse("the state cannot be changed here")),
        }
    }
}

fn misuse(message: &str) -> Diagnostic {
    Diagnostic::error(Code::Invalid, message).help("read with ctx.read, and change it in a transaction")
}
