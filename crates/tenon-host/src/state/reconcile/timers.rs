//! Fires timers, each in the transaction that consumes it.

use serde_json::json;
use tenon_model::protocol::Target;
use tenon_model::{Code, Diagnostic, Effect};
use tenon_store::Timer;

use super::Reconciled;
use crate::call::{Scope, Work};
use crate::member::Member;
use crate::state::health::Weight;
use crate::state::requests::from_bytes;
use crate::{Caller, Host};

impl Host {
    /// Says whether a timer was consumed. A failure ends the pass, since the same timer would be next.
    pub(super) async fn fire_one_timer(&self, member: &Member, done: &mut Reconciled) -> Result<bool, Diagnostic> {
        if !self.has_due_work(member).await? {
            return Ok(false);
        }
        let (caller, id) = (Caller::without_session(), member.extension.id());
        let scope = Scope::new(self, member, &caller, Work::call(&self.0, Effect::Write, None));
        let Some((mut loan, mut transaction)) = scope.begin_later_work().await? else { return Ok(false) };
        let Some(timer) = transaction.take_due_timer(self.0.now()).await? else { return Ok(false) };
        let mut event = json!({ "key": timer.key, "at": timer.at });
        if let Some(payload) = &timer.payload {
            event["payload"] = from_bytes(payload)?;
        }
        let fired = scope.run_in_transaction(loan.worker(), transaction, Target::Timer, event).await;
        match fired.map_err(|problem| problem.within(format!("the timer {:?} of {id}", timer.key))) {
            Ok((_, mut transaction)) => {
                transaction.clear_health().await?;
                scope.commit(transaction).await?;
            }
            Err(refusal) if refusal.is_refusal => {
                self.drop_timer(member, &timer).await?;
                done.problems.push(self.0.tidy(refusal).into_warning());
            }
            // A transaction does no I/O of its own, so the store has failed and not the extension.
            Err(problem) if problem.code == Code::Io => return Err(problem),
            Err(problem) => return Err(self.record_failure(member, problem, Weight::Fault).await),
        }
        done.timers += 1;
        Ok(true)
    }

    /// A refusal rolled back the taking of its timer too. But it was an answer, so the timer is spent.
    async fn drop_timer(&self, member: &Member, timer: &Timer) -> Result<(), Diagnostic> {
        let mut transaction = self.write(member).await?;
        if transaction.take_due_timer(timer.at).await?.as_ref() == Some(timer) {
            transaction.clear_health().await?;
            transaction.commit().await?;
        }
        Ok(())
    }
}
