//! The loop: ask the model, make its calls, and go on until it has an answer that the solvers accept.

use std::time::Instant;

use serde_json::json;
use tenon_host::{Caller, Host};
use tenon_model::{Code, Diagnostic, HookName, Message, Specialist, Tool, ToolCall, ToolResult};

use super::{Shared, Transcript};
use crate::{Event, Model};

/// One conversation of a run: the session's own, or a specialist's.
pub(super) struct Thread<'a, 't> {
    pub(super) run: &'a Shared,
    pub(super) host: &'a Host,
    pub(super) model: &'a Model,
    pub(super) persona: Persona<'a>,
    pub(super) caller: &'a Caller,
    pub(super) transcript: &'a mut Transcript<'t>,
}

#[derive(Clone)]
pub(super) enum Persona<'a> {
    /// With what `session_start` hooks added.
    Main {
        context: Option<String>,
    },
    Specialist(&'a Specialist),
}

impl<'a> Thread<'a, '_> {
    pub(super) async fn converse(self) -> Result<String, Diagnostic> {
        let (mut attempt, mut has_worked) = (0, false);
        loop {
            let Self { run, model, caller, .. } = self;
            let (host, persona) = (&run.agent.0.hosts.current().await, self.persona.clone());
            let mut thread = Thread { run, host, model, persona, caller, transcript: self.transcript };
            let Some(text) = thread.step().await? else {
                has_worked = true;
                continue;
            };
            attempt += 1;
            let is_judged = attempt <= host.limits().solver_rounds && self.specialist().is_none();
            let event = json!({ "text": text, "attempt": attempt });
            match if is_judged { host.fire(HookName::Solver, event, self.caller).await?.feedback } else { None } {
                Some(feedback) => self.transcript.push(Message::user(feedback)),
                // After its last call a model often has nothing to add.
                None if text.trim().is_empty() && !has_worked => {
                    return Err(Diagnostic::error(Code::Model, "the model's reply was empty")
                        .help("try again, or reword the prompt"));
                }
                None => return Ok(text),
            }
        }
    }

    pub(super) fn specialist(&self) -> Option<&'a str> {
        if let Persona::Specialist(specialist) = self.persona { Some(&specialist.name) } else { None }
    }

    /// One request and the calls that it leads to. Gives the reply's text if there were none.
    async fn step(&mut self) -> Result<Option<String>, Diagnostic> {
        let started = Instant::now();
        self.transcript.store(None).await?;
        let step = self.spend_step().await?;
        let (mut reply, tools) = self.request(step).await?;
        self.name_calls(&mut reply.tool_calls);
        let (text, calls, usage, specialist) =
            (reply.text.clone(), reply.tool_calls.clone(), reply.usage, self.specialist());
        self.run.agent.emit(&Event::Message { role: "assistant", text: &text, tool_calls: &calls, specialist });
        // Some providers refuse a conversation that has an empty message in it.
        if !text.trim().is_empty() || !calls.is_empty() {
            self.transcript.push(reply.into());
        }
        for call in &calls {
            self.make_call(call, &tools).await?;
        }
        self.transcript.store(None).await?;
        self.run.tally.lock().steps += 1;
        let event = json!({ "step": step, "usage": usage, "durationMs": started.elapsed().as_millis() as u64 });
        self.host.fire(HookName::StepComplete, event, self.caller).await?;
        Ok(calls.is_empty().then_some(text))
    }

    /// Gives the number of the step that may now begin, counted from 1.
    async fn spend_step(&self) -> Result<u64, Diagnostic> {
        self.caller.unless_cancelled(async {}).await?;
        let tally = *self.run.tally.lock();
        let event = json!({ "steps": tally.steps, "usage": tally.usage, "limits": tally.limits });
        let verdict = self.host.fire(HookName::Budget, event, self.caller).await?;
        let limits = tally.limits.min(verdict.limits.unwrap_or_default());
        self.run.tally.lock().limits = limits;
        match verdict.stop.or(limits.reached(tally.begun, tally.usage)) {
            Some(reason) => Err(Diagnostic::error(Code::RunStopped, format!("the run was stopped: {reason}"))),
            None => {
                let mut tally = self.run.tally.lock();
                tally.begun += 1;
                Ok(tally.begun)
            }
        }
    }

    /// A result finds its call by id, so each call needs one that no other has.
    fn name_calls(&self, calls: &mut [ToolCall]) {
        let mut taken = std::collections::HashSet::new();
        for call in calls {
            while call.id.is_empty() || self.transcript.has_call(&call.id) || !taken.insert(call.id.clone()) {
                let mut tally = self.run.tally.lock();
                tally.call_ids += 1;
                call.id = format!("call_{}_{}", self.run.run_id.trim_start_matches("run_"), tally.call_ids);
            }
        }
    }

    async fn make_call(&mut self, call: &ToolCall, offered: &[&Tool]) -> Result<(), Diagnostic> {
        self.caller.unless_cancelled(async {}).await?;
        // The intent is stored first. After a crash it is what says that this call may have had its effect.
        self.transcript.store(Some(&call.id)).await?;
        let (ToolCall { id, name, input }, specialist) = (call, self.specialist());
        self.run.agent.emit(&Event::ToolCall { id, name, input, specialist });
        let outcome = match (offered.iter().any(|tool| tool.spellings().any(|known| known == name)), input.as_str()) {
            (false, _) => Err(tenon_host::unknown_tool(name, offered.iter().copied())),
            (true, Some(_)) => Err(Diagnostic::error(Code::InvalidInput, "the arguments are not a JSON object")
                .help("call it again with valid JSON")),
            (true, None) => {
                let host = self.run.agent.0.hosts.current().await;
                let agent = self.run.agent.clone();
                let caller = self.caller.clone().on_progress(move |progress| agent.emit(&Event::Progress(&progress)));
                host.call(name, input.clone(), &caller.with_call_id(id)).await
            }
        };
        let is_error = outcome.is_err();
        let result =
            outcome.unwrap_or_else(|problem| ToolResult { text: problem.to_string(), ..ToolResult::default() });
        self.run.agent.emit(&Event::ToolResult { id, name, text: &result.text, is_error, specialist });
        self.transcript.push_result(call, result, is_error);
        Ok(())
    }
}
