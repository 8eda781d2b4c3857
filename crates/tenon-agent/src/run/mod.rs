//! One run: from its prompt to its settling. Specialists work inside it, on its budget.

mod compaction;
mod request;
mod steps;
mod transcript;

use std::sync::Arc;

use futures_util::future::{BoxFuture, FutureExt};
use parking_lot::Mutex;
use serde_json::json;
use tenon_host::Caller;
use tenon_model::{Code, Diagnostic, HookName, Message, Outcome, Reply, RunLimits, Usage};
use tenon_store::{Ending, Tenure};
use tokio_util::sync::CancellationToken;

use self::steps::{Persona, Thread};
pub(crate) use self::transcript::Transcript;
use crate::provider::Request;
use crate::{Agent, Model, Settled, guidance};

/// What a run shares with its specialists, and with the extensions that ask its model.
pub(crate) struct Shared {
    agent: Agent,
    run_id: String,
    tally: Mutex<Tally>,
}

#[derive(Clone, Copy, Default)]
struct Tally {
    /// Those that have finished.
    steps: u64,
    /// Those that have begun. A step that delegates does not finish before the specialist's do.
    begun: u64,
    usage: Usage,
    limits: RunLimits,
    /// The ids that have been made up for tool calls.
    call_ids: u64,
}

/// Takes the session's current run to its end. An error means that the store could not record that.
pub(crate) async fn run(
    agent: &Agent,
    tenure: &mut Tenure,
    run: &tenon_store::Run,
    cancel: &CancellationToken,
) -> Result<Option<Settled>, Diagnostic> {
    let shared = Arc::new(Shared::new(agent.clone(), &run.id));
    let caller = agent.attended(&run.session).in_run(&run.id).for_agent(shared.clone()).cancelled_by(cancel.clone());
    let mut transcript = Transcript::durable(agent.host().messages(&run.session).await?, tenure);
    let (outcome, text, problem) = match shared.answer(run, &mut transcript, &caller).await {
        Ok(text) => (Outcome::Completed, text, None),
        // Only the store knows what became of that write, so the run is settled from there, as after a crash.
        Err(problem) if transcript.is_in_doubt() => return Err(problem),
        Err(_) if cancel.is_cancelled() => {
            transcript.note_cancellation();
            let problem = Diagnostic::error(Code::Cancelled, "the run was cancelled");
            (Outcome::Cancelled, problem.message.clone(), Some(problem))
        }
        Err(problem) => (Outcome::Failed, problem.message.clone(), Some(problem)),
    };
    Ok(transcript.settle(Ending { outcome, text }).await?.and_then(|run| Settled::of(run, problem)))
}

impl Shared {
    pub(crate) fn new(agent: Agent, run_id: &str) -> Self {
        let tally = Tally { limits: agent.0.options.limits, ..Tally::default() };
        Self { agent, run_id: run_id.to_owned(), tally: tally.into() }
    }

    async fn answer(
        &self,
        run: &tenon_store::Run,
        transcript: &mut Transcript<'_>,
        caller: &Caller,
    ) -> Result<String, Diagnostic> {
        let host = &self.agent.host();
        let context = self.agent.start_session(&run.session, !transcript.messages().is_empty(), caller).await?;
        let verdict = host.fire(HookName::UserPrompt, json!({ "text": run.prompt }), caller).await?;
        if let Some(reason) = verdict.block {
            return Err(Diagnostic::error(Code::RunStopped, format!("the prompt was blocked: {reason}")));
        }
        let parts: Vec<String> = [guidance::expand(host, &run.prompt)].into_iter().chain(verdict.context).collect();
        transcript.push(Message::user(parts.join("\n\n")));
        let (model, persona) = (&self.agent.0.model, Persona::Main { context });
        Thread { run: self, host, model, persona, caller, transcript }.converse().await
    }

    fn count(&self, usage: Usage) {
        let total = &mut self.tally.lock().usage;
        total.input_tokens = total.input_tokens.saturating_add(usage.input_tokens);
        total.output_tokens = total.output_tokens.saturating_add(usage.output_tokens);
    }
}

impl tenon_host::Agent for Shared {
    fn complete<'a>(
        &'a self,
        system: &'a str,
        messages: &'a [Message],
        caller: &'a Caller,
    ) -> BoxFuture<'a, Result<Reply, Diagnostic>> {
        let complete = async move {
            let request = Request { system, messages, tools: &[] };
            let reply = self.agent.0.model.complete(request, &self.agent.host(), caller, &|_| {}).await?;
            self.count(reply.usage);
            Ok(reply)
        };
        complete.boxed()
    }

    fn delegate<'a>(
        &'a self,
        name: &'a str,
        task: &'a str,
        caller: &'a Caller,
    ) -> BoxFuture<'a, Result<String, Diagnostic>> {
        let delegate = async move {
            let (inner, host) = (&self.agent.0, &self.agent.host());
            let specialist = guidance::specialist(host, name)?;
            // A bare word such as "sonnet" or "inherit" was written for another agent. And a package must not get to
            // choose where the conversation goes, so only the provider that the user chose will do.
            let provider = inner.model.name().split_inclusive('/').next().unwrap_or_default();
            let own = specialist.model.as_ref().filter(|model| model.starts_with(provider) && provider != "scripted/");
            let own = own.map(|model| Model::named(model, host, &inner.options.environment)).transpose()?;
            let mut transcript = Transcript::passing(Message::user(task));
            let (model, persona) = (own.as_ref().unwrap_or(&inner.model), Persona::Specialist(specialist));
            // Even outside a run, its calls are a model's and need approval.
            let caller = &caller.clone().in_run(&self.run_id);
            Thread { run: self, host, model, persona, caller, transcript: &mut transcript }.converse().await
        };
        delegate.boxed()
    }
}
