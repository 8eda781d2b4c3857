//! Runs deferred commands, at least once each: a process claims one for a short while, and renews that as it works.

use serde_json::Value;
use tenon_model::limits::FAILURES;
use tenon_model::protocol::Checked;
use tenon_model::{Diagnostic, Grant};
use tenon_store::{Claim, Millis};

use super::{Reconciled, milliseconds};
use crate::member::Member;
use crate::state::Once;
use crate::state::health::{Weight, back_off, retried_in};
use crate::state::requests::from_bytes;
use crate::{Caller, Host};

/// How long the command of a process that died waits for another.
const LEASE: Millis = 6000;

impl Host {
    /// Says whether there was one to try. One that fails waits by itself, and holds up no other.
    pub(super) async fn run_one_deferred(&self, member: &Member, done: &mut Reconciled) -> Result<bool, Diagnostic> {
        if !member.grants.allows(&Grant::Commands) || !self.has_due_work(member).await? {
            return Ok(false);
        }
        let (mut transaction, now) = (self.write(member).await?, self.0.now());
        let Some(claim) = transaction.claim_deferred(now, now + LEASE).await? else { return Ok(false) };
        transaction.commit().await?;
        let outcome = tokio::select! {
            outcome = self.run_claimed(member, &claim) => outcome,
            problem = self.keep_claim(member, &claim) => Err(problem),
        };
        let what = format!("the deferred command {} of {}", claim.deferred.command, member.extension.id());
        let mut transaction = self.0.state(member)?.write().await?;
        match outcome.map_err(|problem| self.0.tidy(problem.within(what))) {
            Err(problem) if !problem.is_refusal => {
                let is_last = claim.attempt % FAILURES == 0;
                let wait = if is_last { 0 } else { back_off(claim.attempt % FAILURES) };
                transaction.release(&claim, self.0.now() + wait).await?;
                transaction.commit().await?;
                if is_last {
                    done.problems.push(self.record_failure(member, problem, Weight::Fatal).await);
                    return Ok(false);
                }
                done.problems.push(retried_in(problem, wait));
            }
            outcome => {
                transaction.finish(&claim).await?;
                transaction.commit().await?;
                done.problems.extend(outcome.err().map(Diagnostic::into_warning));
                done.deferred += 1;
            }
        }
        Ok(true)
    }

    async fn run_claimed(&self, member: &Member, claim: &Claim) -> Result<(), Diagnostic> {
        let (name, caller) =
            (&claim.deferred.command, Caller { session: claim.deferred.session.clone(), ..Caller::without_session() });
        let input = claim.deferred.input.as_deref().map_or(Ok(Value::Null), from_bytes)?;
        // The code may have changed since it was deferred.
        let input = member.command(name).and_then(|(_, signature)| signature.input.admit(Checked::Input, input));
        let help = "have the code take it again, or export the state, delete its `deferred` line and import that";
        let input = input.map_err(|problem| problem.help(help))?;
        self.run_command(member, name, input, Once::Deferred(claim), &caller).await.map(drop)
    }

    /// Ends only if the store fails.
    async fn keep_claim(&self, member: &Member, claim: &Claim) -> Diagnostic {
        loop {
            tokio::time::sleep(milliseconds(LEASE / 3)).await;
            let renew = async {
                let mut transaction = self.0.state(member)?.write().await?;
                transaction.renew(claim, self.0.now() + LEASE).await?;
                transaction.commit().await
            };
            if let Err(problem) = renew.await {
                return problem;
            }
        }
    }
}
