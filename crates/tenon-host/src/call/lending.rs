//! A worker's life as calls see it: started with the `start` hook, lent to one call at a time, ended with its clean-up.

use std::sync::{Arc, Weak};

use serde_json::Value;
use tenon_model::protocol::Target;
use tenon_model::{Diagnostic, Grant};

use super::scope::Place;
use super::{Caller, Scope, Work};
use crate::Host;
use crate::host::Roster;
use crate::member::Member;
use crate::worker::Worker;

/// A worker that one call has to itself. It goes back to the pool if it is fit for another, and else is killed.
pub(crate) struct Loan<'a> {
    host: &'a Host,
    member: &'a Member,
    worker: Option<Worker>,
    _place: Place<'a>,
}

impl<'a> Scope<'a> {
    pub(crate) async fn borrow_worker(&self) -> Result<Loan<'a>, Diagnostic> {
        let place = self.take_place().await?;
        let worker = match self.member.pool.take() {
            Some(worker) => worker,
            None => Box::pin(self.start_worker()).await?,
        };
        Ok(Loan { host: self.host, member: self.member, worker: Some(worker), _place: place })
    }

    async fn start_worker(&self) -> Result<Worker, Diagnostic> {
        // Any migration comes first, since the `start` hook may read the state.
        self.host.ready(self.member).await?;
        self.host.make_room_for_worker().await;
        let mut worker = self.member.extension.start_worker(&self.roster.runtime).await?;
        if self.member.grants.allows(&Grant::Start) {
            let caller = Caller { session: None, progress: None, ..self.caller.clone() };
            let work = Work::hook(self.roster, "the start hook");
            let started =
                Scope::new(self.host, self.member, &caller, work).run_on(&mut worker, Target::Start, Value::Null).await;
            started.map_err(|problem| problem.within(format!("the start hook of {}", self.member.extension.id())))?;
            if !worker.is_ready() {
                return Err(crate::worker::left_running("the start hook"));
            }
        }
        Ok(worker)
    }
}

impl Loan<'_> {
    pub(crate) fn worker(&mut self) -> &mut Worker {
        self.worker.as_mut().expect("a loan has its worker until it is dropped")
    }
}

impl Drop for Loan<'_> {
    fn drop(&mut self) {
        self.worker.take().into_iter().for_each(|worker| self.host.keep_worker(self.member, worker));
    }
}

impl Host {
    /// Keeps a worker for the next call. A host that has been replaced gets no next call, and ends it.
    pub(crate) fn keep_worker(&self, member: &Member, worker: Worker) {
        let Ok(runtime) = tokio::runtime::Handle::try_current() else { return };
        if self.0.retired.is_cancelled() {
            let (host, place) = (self.clone(), member.place);
            runtime.spawn(async move { host.end_worker(&host.0.members[place], worker).await });
        } else if member.pool.give_back(worker) {
            runtime.spawn(end_idle_workers(Arc::downgrade(&self.0), member.place));
        }
    }

    /// Ends the workers that are idle, each after its clean-up. The next call starts a new one.
    pub async fn end_workers(&self) {
        let end_all = async |member: &Member| {
            member.end_servers();
            // A clean-up may itself call a tool, and must not keep this going by starting a worker each time.
            for worker in std::iter::from_fn(|| member.pool.take()).collect::<Vec<_>>() {
                self.end_worker(member, worker).await;
            }
        };
        futures_util::future::join_all(self.0.members.iter().map(end_all)).await;
    }

    pub(crate) async fn end_worker(&self, member: &Member, mut worker: Worker) {
        if member.grants.allows(&Grant::Start) && worker.is_ready() {
            let caller = Caller::without_session();
            let scope = Scope::new(self, member, &caller, Work::hook(&self.0, "the clean-up"));
            if let Err(problem) = scope.run_on(&mut worker, Target::Stop, Value::Null).await {
                self.report(problem.within(format!("the clean-up of {}", member.extension.id())));
            }
        }
    }
}

async fn end_idle_workers(roster: Weak<Roster>, place: usize) {
    while let Some(host) = roster.upgrade().map(Host) {
        let member = &host.0.members[place];
        let (expired, next) = member.pool.take_expired();
        for worker in expired {
            host.end_worker(member, worker).await;
        }
        drop(host);
        let Some(next) = next else { return };
        tokio::time::sleep_until(next).await;
    }
}
