//! Rules and `policy` hooks. Whatever goes wrong here, the call is denied.

use serde_json::{Value, json};
use tenon_model::protocol::Checked;
use tenon_model::{Action, Code, Diagnostic, ExtensionId, Grant, HookName, Kind, Rule, Ruling, Tool, Verdict};

use super::Handler;
use crate::member::Member;
use crate::names::Found;
use crate::worker::cancelled;
use crate::{Caller, Host};

const TOO_LATE: &str = "it would change the input that another guard gave, and input is judged again only once";

/// What all guards together make of a call.
pub(crate) struct Judgement<'a> {
    /// With its input as they left it.
    pub(crate) action: Action,
    /// The strongest opinion, and whose it is.
    pub(crate) ruling: Option<(Ruling, &'a ExtensionId)>,
}

impl Host {
    /// `found` is the tool, if it is one of the host's.
    pub(crate) async fn judge(
        &self,
        action: Action,
        found: Option<Found<'_>>,
        caller: &Caller,
    ) -> Result<Judgement<'_>, Diagnostic> {
        let lacking = self
            .absent_from(HookName::Policy, Some(&action))
            .next()
            .map(|(absent, _)| (Ruling::Deny(format!("{}; {}", absent.problem.message, absent.way_round)), &absent.id));
        let mut judgement = Judgement { action, ruling: lacking };
        let rewriters = self.ask_guards(&mut judgement, found, &[], caller).await;
        if !rewriters.is_empty() && !judgement.is_denial() {
            // What was allowed is no longer what would run.
            judgement.ruling.take_if(|(ruling, _)| *ruling == Ruling::Allow);
            self.ask_guards(&mut judgement, found, &rewriters, caller).await;
        }
        if let Some((Ruling::Deny(reason), id)) = &judgement.ruling
            && let Some(guard) = self.0.members.iter().find(|member| std::ptr::eq(member.extension.id(), *id))
        {
            self.0.note(guard, caller, "judge", &judgement.action.name, Some(&Diagnostic::error(Code::Denied, reason)));
        }
        if caller.cancel.is_cancelled() { Err(cancelled()) } else { Ok(judgement) }
    }

    /// Whether a call that was allowed may also read `path`, a file that its input does not name: a search has found
    /// it below a folder. The guards hear of the same call again, with that as its path.
    #[doc(hidden)]
    pub async fn may_read(&self, tool: &Tool, input: &Value, path: &str, caller: &Caller) -> bool {
        if !self.0.watches_calls {
            return true;
        }
        let whole = self.action(tool, input.clone(), caller);
        let ruling = async |action| {
            self.judge(action, self.find_tool(&tool.name).ok(), caller).await.map(|judgement| judgement.ruling)
        };
        match ruling(Action { paths: Some(self.places(path)), ..whole.clone() }).await {
            Ok(None | Some((Ruling::Allow, _))) => true,
            // The user has answered this very question already, about the whole call.
            Ok(asked @ Some((Ruling::Ask(_), _))) => ruling(whole).await == Ok(asked),
            Ok(Some((Ruling::Deny(_), _))) | Err(_) => false,
        }
    }

    /// One round, up to the first denial. Gives the handlers that changed the input: the `earlier` of the second round.
    async fn ask_guards<'a>(
        &'a self,
        judgement: &mut Judgement<'a>,
        found: Option<Found<'_>>,
        earlier: &[&Handler],
        caller: &Caller,
    ) -> Vec<&'a Handler> {
        let mut rewriters = Vec::new();
        for member in self.0.members.iter().filter(|member| member.grants.allows(&Grant::Hook(HookName::Policy))) {
            let action = judgement.action.clone();
            judgement.hear(member, blind_write(member, &action).or_else(|| blind_read(member, &action)));
            for rule in &member.extension.package().manifest.rules {
                judgement.hear(member, rule.judge(&action));
            }
            for handler in member.handlers_of(HookName::Policy, Some(&action)) {
                if judgement.is_denial() {
                    return rewriters;
                }
                let verdict = self.consult(member, handler, &json!(judgement.action), caller).await;
                let heard = verdict.and_then(|Verdict { deny, ask, allow, input, .. }| {
                    judgement
                        .hear(member, deny.map(Ruling::Deny).or(ask.map(Ruling::Ask)).or(allow.map(|_| Ruling::Allow)));
                    // One that adds to every input has had its way, and would add to this one again.
                    let has_had_its_way = earlier.iter().any(|it| std::ptr::eq(*it, handler));
                    match input.map(Value::Object).filter(|it| !has_had_its_way && *it != judgement.action.input) {
                        Some(input) if earlier.is_empty() => {
                            judgement.action = self.rewrite(member, found, &judgement.action, input, caller)?;
                            rewriters.push(handler);
                        }
                        Some(_) => judgement.hear(member, Some(Ruling::Deny(TOO_LATE.to_owned()))),
                        None => {}
                    }
                    Ok(())
                });
                if let Err(problem) = heard {
                    judgement.hear(member, Some(Ruling::Deny(format!("{}; {}", problem.message, member.way_round()))));
                    self.report(problem);
                }
            }
        }
        rewriters
    }

    fn rewrite(
        &self,
        guard: &Member,
        found: Option<Found<'_>>,
        action: &Action,
        input: Value,
        caller: &Caller,
    ) -> Result<Action, Diagnostic> {
        let cannot =
            |problem: Diagnostic| problem.within(format!("{} could not change the input", guard.extension.id()));
        guard.grants.require(&Grant::Rewrite).map_err(cannot)?;
        if let Some(read) = &caller.read_call {
            return Ok(self.resolved(read(input)));
        }
        let Some(found) = found else { return Ok(Action { input, ..action.clone() }) };
        let input = found.signature.input.admit(Checked::Input, input).map_err(cannot)?;
        Ok(Action { id: action.id.clone(), ..self.action(found.tool, input, caller) })
    }
}

impl<'a> Judgement<'a> {
    pub(super) fn into_verdict(self, asked: &Action) -> Verdict {
        let input = self.action.input.as_object().filter(|_| self.action.input != asked.input).cloned();
        let verdict = Verdict { input, ..Verdict::default() };
        match self.ruling {
            Some((Ruling::Deny(reason), _)) => Verdict { deny: Some(reason), ..Verdict::default() },
            Some((Ruling::Ask(reason), _)) => Verdict { ask: Some(reason), ..verdict },
            Some((Ruling::Allow, _)) => Verdict { allow: Some(true), ..verdict },
            None => verdict,
        }
    }

    fn is_denial(&self) -> bool {
        matches!(self.ruling, Some((Ruling::Deny(_), _)))
    }

    /// Of two equally strong opinions the first stands. Without `approve`, an allow is no opinion.
    fn hear(&mut self, guard: &'a Member, ruling: Option<Ruling>) {
        let strength = |ruling: &Ruling| match ruling {
            Ruling::Allow => u8::from(guard.grants.allows(&Grant::Approve)),
            Ruling::Ask(_) => 2,
            Ruling::Deny(_) => 3,
        };
        let standing = self.ruling.as_ref().map_or(0, |(ruling, _)| strength(ruling));
        if let Some(ruling) = ruling.filter(|ruling| strength(ruling) > standing) {
            self.ruling = Some((ruling, guard.extension.id()));
        }
    }
}

/// A handler would take a read without paths for a harmless one. Rules have their own doubt.
fn blind_read(guard: &Member, action: &Action) -> Option<Ruling> {
    (action.is_too_wide && guard.handlers_of(HookName::Policy, Some(action)).next().is_some())
        .then(|| Ruling::Deny("it watches reads, and this glob is too wide or too intricate to check".to_owned()))
}

/// A guard that watches writes cannot vouch for one whose paths it does not see.
fn blind_write(guard: &Member, action: &Action) -> Option<Ruling> {
    let could_object = |rule: &Rule| rule.watches_writes() && rule.judge(action).is_some();
    let watches = || {
        guard.handlers_of(HookName::Policy, Some(action)).next().is_some()
            || guard.extension.package().manifest.rules.iter().any(could_object)
    };
    let is_blind = action.kind == Kind::Write && action.paths.is_none();
    (is_blind && watches())
        .then(|| Ruling::Deny("it watches writes, and this call does not say what it writes".to_owned()))
}
