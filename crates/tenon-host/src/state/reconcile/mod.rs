//! Does the work that transactions left for later. Any number of processes may do so at once.

mod deferred;
mod runs;
mod timers;

use std::convert::Infallible;
use std::sync::atomic::Ordering;
use std::time::Duration;

use futures_util::future::{OptionFuture, join_all};
use tenon_model::{Code, Diagnostic, Grant, Problems};
use tenon_store::{Changes, Millis, Transaction};

use super::health::{self, Weight};
use crate::Host;
use crate::call::{Loan, Scope};
use crate::member::Member;

/// What was done.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Reconciled {
    /// Timers that fired.
    pub timers: u64,
    /// Deferred commands that ran.
    pub deferred: u64,
    /// Settled runs, counted once for each extension that was given them.
    pub settled: u64,
    /// What failed, and will be tried again unless it says otherwise.
    pub problems: Problems,
}

/// Work can make more work. This many rounds end one pass, so that it ends at all.
const MOST_ROUNDS: u64 = 2 * tenon_store::limits::TIMERS;
/// Where passes follow each other, a short one keeps a steady flow of timers from holding up settled runs and sends.
const ROUNDS_AT_A_TIME: u64 = 64;
/// The least pause between two passes, whatever is due.
const REST: Millis = 25;
/// The pause where work is due and could not be done, for no fault of the extension's.
const STUCK: Millis = 5000;
/// Timers go by the wall clock, and a sleep does not count the time for which the machine is suspended.
const LONGEST_SLEEP: Millis = 60_000;

impl Host {
    /// Does all that is due, for every extension side by side.
    pub async fn reconcile(&self) -> Reconciled {
        let mut all = Reconciled::default();
        for Reconciled { timers, deferred, settled, problems } in
            join_all(self.with_later_work().map(|it| self.pass(it, MOST_ROUNDS))).await
        {
            all.timers += timers;
            all.deferred += deferred;
            all.settled += settled;
            all.problems.extend(problems.0);
        }
        all
    }

    /// Gives extensions the runs that have settled, admits what they send, and reports their failures.
    #[doc(hidden)]
    pub async fn catch_up_on_runs(&self) {
        let hearing = self.with_later_work().filter(|member| member.grants.allows(&Grant::Settled));
        for done in join_all(hearing.map(|member| self.pass(member, 0))).await {
            done.problems.0.into_iter().for_each(|problem| self.report(problem));
        }
    }

    /// Runs the deferred commands that are due, and reports their failures. A short process calls it before it ends.
    pub async fn run_deferred(&self) {
        let run = async |member: &Member| {
            let mut done = Reconciled::default();
            while done.deferred < MOST_ROUNDS && self.run_one_deferred(member, &mut done).await.unwrap_or(false) {}
            done.problems.0.into_iter().for_each(|problem| self.report(problem));
        };
        // Only where this process has deferred, so that no call waits for the lock of an extension that it left alone.
        join_all(self.0.members.iter().filter(|member| member.has_deferred.load(Ordering::Relaxed)).map(run)).await;
    }

    /// Reconciles whenever something comes due, and reports each failure. Between those moments it sleeps.
    pub async fn keep_reconciling(&self) -> Infallible {
        self.clone().reconcile_until_retired().await;
        std::future::pending().await
    }

    /// Work that is under way then is finished first.
    pub(crate) async fn reconcile_until_retired(self) {
        join_all(self.with_later_work().map(|member| self.keep_member(member))).await;
    }

    fn with_later_work(&self) -> impl Iterator<Item = &Member> {
        self.0.members.iter().filter(|member| member.has_state && !member.approved.only_judges)
    }

    async fn keep_member(&self, member: &Member) {
        let watch = || Ok((self.0.state(member)?.due_changes(), self.sessions()?));
        let (mut changes, sessions) = match watch() {
            Ok(watched) => watched,
            Err(problem) => return self.report(problem),
        };
        let mut runs = member.grants.allows(&Grant::Settled).then(|| sessions.run_changes());
        self.follow(member).await.unwrap_or_else(|problem| self.report(problem));
        let mut reported = Vec::new();
        while !self.0.retired.is_cancelled() {
            // Looking costs a read. A pass may start a worker, which listing tools must not do.
            if let Some(due) = self.next_due(member).await.filter(|at| *at <= self.0.now()) {
                let done = self.pass(member, ROUNDS_AT_A_TIME).await;
                done.problems.0.iter().filter(|it| !reported.contains(*it)).for_each(|it| self.report(it.clone()));
                reported = done.problems.0;
                let is_stuck =
                    done.timers + done.deferred + done.settled == 0 && self.next_due(member).await == Some(due);
                tokio::time::sleep(milliseconds(if is_stuck { STUCK } else { REST })).await;
            }
            let wait = self
                .next_due(member)
                .await
                .map_or(Millis::MAX, |at| at.saturating_sub(self.0.now()).min(LONGEST_SLEEP));
            tokio::select! {
                () = self.0.retired.cancelled() => {}
                _ = tokio::time::timeout(milliseconds(wait), changes.changed()) => {}
                Some(()) = OptionFuture::from(runs.as_mut().map(Changes::changed)) => {}
            }
        }
    }

    /// When there is next something to do. `None` if nothing, or if the state cannot be read.
    async fn next_due(&self, member: &Member) -> Option<Millis> {
        let mut snapshot = self.0.state(member).ok()?.read().await.ok()?;
        let has_sends = snapshot.has_sends() && member.grants.allows(&Grant::Send);
        let is_waiting = has_sends || self.is_behind(member, &mut snapshot).await.ok()?;
        let due = if is_waiting { 0 } else { snapshot.next_due().await.ok()?? };
        match health::of(member, &mut snapshot).await.ok()? {
            Some(health) if health.stopped => None,
            health => Some(due.max(health.and_then(|health| health.retry_at).unwrap_or(due))),
        }
    }

    async fn pass(&self, member: &Member, rounds: u64) -> Reconciled {
        let (mut done, _alone) = (Reconciled::default(), member.reconciling.lock().await);
        for outcome in [self.rounds(member, rounds, &mut done).await, self.deliver_sends(member).await] {
            done.problems.keep(outcome.map_err(|problem| self.0.tidy(problem)));
        }
        done
    }

    async fn rounds(&self, member: &Member, most: u64, done: &mut Reconciled) -> Result<(), Diagnostic> {
        self.follow(member).await?;
        let failing = health::of(member, &mut self.read(member).await?).await?;
        if let Some((at, problem)) =
            failing.and_then(|it| Some((it.retry_at?, it.problem))).filter(|it| it.0 > self.0.now())
        {
            let message = format!(
                "{} has failed, and waits {} ms more before it tries again",
                member.extension.id(),
                at - self.0.now()
            );
            done.problems.push(Diagnostic::warning(Code::BackingOff, message).detail(problem));
            return Ok(());
        }
        // No extension can make runs settle from in here, so this ends.
        while self.deliver_settled(member, done).await? {}
        for _ in 0..most {
            let fired = member.grants.allows(&Grant::Timers) && self.fire_one_timer(member, done).await?;
            if !(self.run_one_deferred(member, done).await? || fired) {
                break;
            }
        }
        Ok(())
    }

    /// Whether a timer or a deferred command is due. It takes no lock.
    async fn has_due_work(&self, member: &Member) -> Result<bool, Diagnostic> {
        Ok(self.0.state(member)?.read().await?.next_due().await?.is_some_and(|at| at <= self.0.now()))
    }
}

impl<'a> Scope<'a> {
    /// A worker, and then the lock. `None` if another process has failed at this work meanwhile, and begun a back-off.
    async fn begin_later_work(&self) -> Result<Option<(Loan<'a>, Transaction)>, Diagnostic> {
        let loan = match self.borrow_worker().await {
            Ok(loan) => loan,
            Err(problem) => return Err(self.host.record_failure(self.member, problem, Weight::Fault).await),
        };
        let mut transaction = self.lock().await?;
        let retry_at = health::of(self.member, &mut transaction).await?.and_then(|health| health.retry_at);
        Ok(retry_at.is_none_or(|at| at <= self.roster.now()).then_some((loan, transaction)))
    }
}

fn milliseconds(count: Millis) -> Duration {
    Duration::from_millis(count.max(0) as u64)
}
