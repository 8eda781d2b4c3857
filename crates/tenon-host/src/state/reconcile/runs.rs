//! What passes between an extension's state and the sessions: settled runs come in, and sends go out.
//!
//! The two are stored apart. A cursor and an outbox, each part of the extension's own transaction, make it once only.

use serde_json::json;
use tenon_model::protocol::Target;
use tenon_model::{Code, Diagnostic, Effect, Grant};
use tenon_store::{Snapshot, Transaction};

use super::Reconciled;
use crate::call::{Scope, Work};
use crate::member::Member;
use crate::state::health::{self, Weight};
use crate::{Caller, Host};

const PAGE: usize = 100;

impl Host {
    /// Has each new extension with a `settled` hook start at the present. An agent calls it before it admits a run.
    #[doc(hidden)]
    pub async fn follow_runs(&self) -> Result<(), Diagnostic> {
        for member in self.0.members.iter().filter(|member| member.grants.allows(&Grant::Settled)) {
            self.follow(member).await?;
        }
        Ok(())
    }

    pub(super) async fn follow(&self, member: &Member) -> Result<(), Diagnostic> {
        let state = self.0.state(member)?;
        if member.grants.allows(&Grant::Settled) && state.read().await?.cursor().is_none() {
            let mut transaction = state.write().await?;
            self.start_cursor(member, &mut transaction).await?;
            transaction.commit().await?;
        }
        Ok(())
    }

    pub(crate) async fn start_cursor(&self, member: &Member, transaction: &mut Transaction) -> Result<(), Diagnostic> {
        if member.grants.allows(&Grant::Settled) && transaction.cursor().is_none() {
            transaction.set_cursor(self.0.spaces()?.project.settled_head().await?);
        }
        Ok(())
    }

    /// Whether runs have settled that the extension has not been given.
    pub(super) async fn is_behind(&self, member: &Member, snapshot: &mut Snapshot) -> Result<bool, Diagnostic> {
        match snapshot.cursor().filter(|_| member.grants.allows(&Grant::Settled)) {
            Some(cursor) => Ok(cursor < self.0.spaces()?.project.settled_head().await?),
            None => Ok(false),
        }
    }

    /// Says whether there was a page to deliver.
    pub(super) async fn deliver_settled(&self, member: &Member, done: &mut Reconciled) -> Result<bool, Diagnostic> {
        if !self.is_behind(member, &mut self.0.state(member)?.read().await?).await? {
            return Ok(false);
        }
        let caller = Caller::without_session();
        let scope = Scope::new(self, member, &caller, Work::call(&self.0, Effect::Write, None));
        let Some((mut loan, mut transaction)) = scope.begin_later_work().await? else { return Ok(false) };
        let page = self.0.spaces()?.project.settled_after(transaction.cursor().unwrap_or_default(), PAGE).await?;
        let Some((last, _)) = page.last() else { return Ok(false) };
        transaction.set_cursor(*last);
        let runs = page.iter().map(|(_, run)| json!(run)).collect();
        match scope.run_in_transaction(loan.worker(), transaction, Target::Settled, runs).await {
            Ok((_, mut transaction)) => {
                // While a timer is due, the failures may be its own, and have to go on adding up.
                let is_due = transaction.next_due().await?.is_some_and(|at| at <= self.0.now());
                if !is_due && health::of(member, &mut transaction).await?.is_some() {
                    transaction.clear_health().await?;
                }
                scope.commit(transaction).await?;
                done.settled += page.len() as u64;
                Ok(true)
            }
            Err(of_the_store) if of_the_store.code == Code::Io => Err(of_the_store),
            Err(problem) => {
                let weight = if problem.is_refusal { Weight::Refusal } else { Weight::Fault };
                let problem = problem.within(format!("the settled hook of {}", member.extension.id()));
                Err(self.record_failure(member, problem, weight).await)
            }
        }
    }

    /// Admits what the outbox holds. A process that dies in between admits it again, which changes nothing.
    pub(crate) async fn deliver_sends(&self, member: &Member) -> Result<(), Diagnostic> {
        let state = self.0.state(member)?;
        while member.grants.allows(&Grant::Send) {
            let prompts = state.read().await?.sends(PAGE).await?;
            if prompts.is_empty() {
                break;
            }
            for prompt in &prompts {
                // A model has nothing to answer in an empty prompt, and some providers refuse one.
                let admitted = match prompt.text.trim() {
                    "" => Err(Diagnostic::error(Code::Invalid, "it is empty").help("say what the agent is to do")),
                    _ => self.0.spaces()?.project.admit(prompt).await,
                };
                match admitted {
                    Err(problem) if matches!(problem.code, Code::Conflict | Code::Invalid) => {
                        self.report(problem.within(format!("a prompt of {} was dropped", member.extension.id())));
                    }
                    admitted => drop(admitted?),
                }
            }
            let mut transaction = state.write().await?;
            for prompt in &prompts {
                transaction.remove_send(prompt).await?;
            }
            transaction.commit().await?;
        }
        Ok(())
    }
}
