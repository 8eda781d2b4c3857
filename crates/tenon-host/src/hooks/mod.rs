//! Hooks: who hears of an event, how their verdicts combine, and what it means when one of them fails.

mod contributions;
mod foreign;
mod guests;
mod handler;
mod policy;
mod views;

use std::ops::ControlFlow::{self, Break, Continue};

use serde_json::{Value, json};
use tenon_model::{Action, Code, Diagnostic, Hook, HookName, Match, Verdict};

pub use self::foreign::ReadCall;
pub(crate) use self::handler::{Handler, way_round};
pub(crate) use self::policy::Judgement;
use crate::host::Absent;
use crate::{Caller, Host};

impl Host {
    /// Whether any extension has a handler for the hook. If not, its event need not even be made.
    pub fn is_hooked(&self, hook: HookName) -> bool {
        self.0.members.iter().any(|member| member.handlers.iter().any(|handler| handler.on == hook))
            || self.absent_from(hook, None).next().is_some()
    }

    /// Fires a hook in roster order, and gives the combined verdict. The event is as the SDK describes it.
    ///
    /// A handler that fails is reported and skipped, or else its failure is the verdict. Only a cancellation, and the
    /// failures that fail a tool call, are errors.
    pub async fn fire(&self, hook: HookName, event: Value, caller: &Caller) -> Result<Verdict, Diagnostic> {
        if !event.is_object() {
            return Err(Diagnostic::error(Code::Invalid, format!("the event of {hook} is not an object"))
                .help("give it the fields that the hook's handlers get, or {}"));
        }
        if !hook.takes_match() {
            return self.consult_all(hook, None, || event, caller).await;
        }
        let action = self.read_action(if hook == HookName::ToolResult { &event["call"] } else { &event }, caller)?;
        let event = match hook {
            HookName::Policy => {
                let found = event["name"].as_str().and_then(|name| self.find_tool(name).ok());
                return Ok(self.judge(action.clone(), found, caller).await?.into_verdict(&action));
            }
            HookName::ToolResult => json!({ "call": action, "result": event["result"] }),
            _ => json!(action),
        };
        self.consult_all(hook, Some(&action), || event, caller).await
    }

    /// `action` is the call that the event is about. The event is made only if somebody wants to hear of it.
    pub(crate) async fn consult_all(
        &self,
        hook: HookName,
        action: Option<&Action>,
        event: impl FnOnce() -> Value,
        caller: &Caller,
    ) -> Result<Verdict, Diagnostic> {
        let members = self.0.members.iter();
        let handlers: Vec<_> =
            members.flat_map(|member| member.handlers_of(hook, action).map(move |it| (member, it))).collect();
        let mut all = Verdict::default();
        for (absent, Hook { matcher, .. }) in self.absent_from(hook, action) {
            let problem = Diagnostic { code: Code::HookFailed, ..absent.problem.clone() };
            if self.after_failure(hook, matcher, &mut all, problem, &absent.way_round)?.is_break() {
                return Ok(all);
            }
        }
        if handlers.is_empty() {
            return Ok(all);
        }
        let mut event = event();
        for (member, handler) in handlers {
            let flow = match self.consult(member, handler, &event, caller).await {
                Ok(verdict) => self.combine(hook, &mut all, verdict, &mut event),
                Err(problem) if problem.code == Code::Cancelled && caller.cancel.is_cancelled() => return Err(problem),
                Err(problem) => self.after_failure(hook, &handler.matcher, &mut all, problem, &member.way_round())?,
            };
            if flow.is_break() {
                break;
            }
        }
        Ok(all)
    }

    /// The hooks that would have heard of it, of extensions that cannot run.
    fn absent_from(&self, hook: HookName, action: Option<&Action>) -> impl Iterator<Item = (&Absent, &Hook)> {
        let hooks = self.0.absent.iter().flat_map(|absent| absent.hooks.iter().map(move |it| (absent, it)));
        hooks.filter(move |(_, it)| it.on == hook && action.is_none_or(|action| it.matcher.matches(action)))
    }

    /// Takes one verdict into the combined one. Where handlers are chained, it also changes the event for the next.
    fn combine(&self, hook: HookName, all: &mut Verdict, verdict: Verdict, event: &mut Value) -> ControlFlow<()> {
        let is_final = verdict.block.is_some()
            || verdict.stop.is_some()
            || verdict.result.is_some()
            || (hook == HookName::PreStep && verdict.reply.is_some())
            || verdict.summary.is_some()
            || verdict.cancel.is_some();
        if is_final {
            *all = verdict;
            return Break(());
        }
        if let Some(text) = verdict.text {
            match hook {
                HookName::ToolResult => {
                    event["result"] = json!({ "text": text, "isError": event["result"]["isError"] })
                }
                _ => event["text"] = text.as_str().into(),
            }
            all.text = Some(text);
        }
        if let Some(limits) = verdict.limits {
            let lowest = limits.min(serde_json::from_value(event["limits"].take()).unwrap_or_default());
            (event["limits"], all.limits) = (json!(lowest), Some(lowest));
        }
        if let Some(messages) = verdict.messages {
            event["messages"] = messages.iter().map(|it| self.show_message(it.id.clone(), &it.message)).collect();
            all.messages = Some(messages);
        }
        if let Some(mut tools) = verdict.tools {
            // A handler can narrow what is offered, and cannot bring back what one before it took away.
            tools.retain(|name| {
                event["tools"].as_array().is_some_and(|offered| offered.contains(&name.as_str().into()))
            });
            (event["tools"], all.tools) = (json!(tools), Some(tools));
        }
        if let Some(reply) = verdict.reply {
            (event["text"], event["toolCalls"]) = (json!(reply.text), json!(reply.tool_calls));
            all.reply = Some(reply);
        }
        add_up(&mut all.context, verdict.context);
        add_up(&mut all.feedback, verdict.feedback);
        all.accept = all.accept.or(verdict.accept).filter(|_| all.feedback.is_none());
        Continue(())
    }

    fn after_failure(
        &self,
        hook: HookName,
        matcher: &Match,
        all: &mut Verdict,
        problem: Diagnostic,
        way_round: &str,
    ) -> Result<ControlFlow<()>, Diagnostic> {
        *all = match hook {
            HookName::ToolHandle => return Err(problem),
            HookName::ToolResult if matcher.fail_closed => {
                // The handler's own words may quote the very result that it was to redact.
                let withheld = format!("the result is withheld, since a hook that has to see it failed; {way_round}");
                self.report(problem);
                return Err(Diagnostic::error(Code::HookFailed, withheld));
            }
            HookName::UserPrompt => {
                Verdict { block: Some(format!("{}; {way_round}", problem.message)), ..Verdict::default() }
            }
            HookName::Budget => {
                Verdict { stop: Some(format!("{}; {way_round}", problem.message)), ..Verdict::default() }
            }
            HookName::Compaction => Verdict { cancel: Some(problem.message.clone()), ..Verdict::default() },
            _ => {
                self.report(problem);
                return Ok(Continue(()));
            }
        };
        self.report(problem);
        Ok(Break(()))
    }
}

fn add_up(all: &mut Option<String>, more: Option<String>) {
    *all = all.take().into_iter().chain(more).reduce(|before, more| format!("{before}\n\n{more}"));
}
