//! Carries out the guards' ruling on a call, and asks the user where that or the tool calls for it.

use tenon_model::{Action, Code, Diagnostic, Effect, Grant, Ruling};

use crate::hooks::Judgement;
use crate::names::{Found, Owner};
use crate::{Caller, Host, Question};

/// Whether the user is asked when no guard has an opinion.
pub(super) fn is_needed(found: Found<'_>, caller: &Caller) -> bool {
    let changes_things = found.tool.effect == Effect::Write;
    match found.owner {
        // It has the host's own rights, and whoever called an extension did not ask for this.
        Owner::Native(_) => changes_things && (caller.run_id.is_some() || caller.depth > 0),
        Owner::Member(member) => {
            let reaches_out =
                |grant: &Grant| matches!(grant, Grant::Net(_) | Grant::Send | Grant::Call(_) | Grant::Unconfined);
            caller.run_id.is_some() && (changes_things || member.grants.held().any(reaches_out))
        }
    }
}

impl Host {
    /// Gives the call as it is to run.
    pub(super) async fn approve(
        &self,
        found: Found<'_>,
        judgement: Judgement<'_>,
        caller: &Caller,
    ) -> Result<Action, Diagnostic> {
        let Judgement { action, ruling } = judgement;
        let denied = |message: String| Diagnostic::error(Code::Denied, message);
        let guard = match &ruling {
            Some((Ruling::Deny(reason), guard)) => {
                return Err(denied(format!("{guard} denies {}: {reason}", action.name)));
            }
            Some((Ruling::Ask(reason), guard)) => Some((*guard, reason.as_str())),
            None if is_needed(found, caller) => None,
            Some((Ruling::Allow, _)) | None => return Ok(action),
        };
        let answer = match caller.approver(&self.0.settings) {
            Some(approver) => {
                let question =
                    Question { action: &action, owner: found.owner.id(), guard, is_nested: caller.depth > 0 };
                caller.wait_for(approver.approve(question)).await?
            }
            None => None,
        };
        match (answer, guard) {
            (Some(true), _) => Ok(action),
            (Some(false), _) => Err(denied(format!("the user did not allow {}", action.name))),
            (None, Some((guard, reason))) => {
                let message =
                    format!("{guard} wants a person asked about {}, and there is nobody to ask: {reason}", action.name);
                Err(denied(message).help("run it at a terminal; --yes never answers for a guard"))
            }
            (None, None) => Err(denied(format!("{} needs approval, and there is nobody to ask", action.name))
                .help("run it at a terminal, or pass --yes")),
        }
    }
}
