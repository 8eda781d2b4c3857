//! Does the work that transactions left for later. Any number of processes may do so at once.

mod deferred;
mod timers;

use std::convert::Infallible;
use std::time::Duration;

use futures_util::future::join_all;
use tenon_model::{Code, Diagnostic, Grant, Problems};
use tenon_store::Millis;

use super::health;
use crate::Host;
use crate::member::Member;

/// What was done.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Reconciled {
    pub timers: u64,
    pub deferred: u64,
    pub problems: Problems,
}

/// Work can make more work. This many rounds end one pass, so that it ends at all.
const MOST_ROUNDS: u64 = 2 * tenon_store::limits::TIMERS;
/// The least pause between two passes, whatever is due.
const REST: Millis = 25;
/// The pause where work is due and could not be done, for no fault of the extension's.
const STUCK: Millis = 5000;

impl Host {
    /// Does all that is due, for every extension side by side.
    pub async fn reconcile(&self) -> Reconciled {
        let mut all = Reconciled::default();
        for Reconciled { timers, deferred, problems } in join_all(self.with_later_work().map(|it| self.pass(it))).await
        {
            (all.timers, all.deferred) = (all.timers + timers, all.deferred + deferred);
            all.problems.extend(problems.0);
        }
        all
    }

    /// Runs the deferred commands that are due, and reports their failures. A short process calls it before it ends.
    pub async fn run_deferred(&self) {
        let run = async |member: &Member| {
            let mut done = Reconciled::default();
            while done.deferred < MOST_ROUNDS && self.run_one_deferred(member, &mut done).await.unwrap_or(false) {}
            done.problems.0.into_iter().for_each(|problem| self.report(problem));
        };
        join_all(self.with_later_work().map(run)).await;
    }

    /// Reconciles whenever something comes due, and reports each failure. Between those moments it sleeps.
    pub async fn keep_reconciling(&self) -> Infallible {
        join_all(self.with_later_work().map(|member| self.keep_member(member))).await;
        std::future::pending().await
    }

    fn with_later_work(&self) -> impl Iterator<Item = &Member> {
        self.0.members.iter().filter(|member| member.has_state)
    }

    async fn keep_member(&self, member: &Member) {
        let mut changes = match self.0.state(member) {
            Ok(state) => state.due_changes(),
            Err(problem) => return self.report(problem),
        };
        let mut reported = Vec::new();
        loop {
            // Looking costs a read. A pass may start a worker, which listing tools must not do.
            if self.next_due(member).await.is_some_and(|at| at <= self.0.now()) {
                let done = self.pass(member).await;
                done.problems.0.iter().filter(|it| !reported.contains(*it)).for_each(|it| self.report(it.clone()));
                reported = done.problems.0;
                let is_stuck = done.timers + done.deferred == 0
                    && self.next_due(member).await.is_some_and(|it| it <= self.0.now());
                tokio::time::sleep(milliseconds(if is_stuck { STUCK } else { REST })).await;
            }
            let wait = self.next_due(member).await.map_or(Millis::MAX, |at| at - self.0.now());
            let _ = tokio::time::timeout(milliseconds(wait), changes.changed()).await;
        }
    }

    /// When there is next something to do. `None` if nothing, or if the state cannot be read.
    async fn next_due(&self, member: &Member) -> Option<Millis> {
        let mut snapshot = self.0.state(member).ok()?.read().await.ok()?;
        let due = snapshot.next_due().await.ok()??;
        match health::of(member, &mut snapshot).await.ok()? {
            Some(health) if health.stopped => None,
            health => Some(due.max(health.and_then(|health| health.retry_at).unwrap_or(due))),
        }
    }

    async fn pass(&self, member: &Member) -> Reconciled {
        let mut done = Reconciled::default();
        let outcome = self.rounds(member, &mut done).await;
        done.problems.keep(outcome.map_err(|problem| self.0.tidy(problem)));
        done
    }

    async fn rounds(&self, member: &Member, done: &mut Reconciled) -> Result<(), Diagnostic> {
        let failing = health::of(member, &mut self.read(member).await?).await?;
        if let Some((at, problem)) =
            failing.and_then(|it| Some((it.retry_at?, it.problem))).filter(|it| it.0 > self.0.now())
        {
            let message = format!(
                "{} has failed, and waits {} ms more before it tries again",
                member.extension.id(),
                at - self.0.now()
            );
            done.problems.push(Diagnostic::warning(Code::Stopped, message).detail(problem));
            return Ok(());
        }
        for _ in 0..MOST_ROUNDS {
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

fn milliseconds(count: Millis) -> Duration {
    Duration::from_millis(count.max(0) as u64)
}
