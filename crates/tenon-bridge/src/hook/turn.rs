//! A session from its start to its end, and each turn from its prompt to its answer.

use serde_json::json;
use tenon_model::dialect::{Dialect, Moment};
use tenon_model::limits::FAILURES;
use tenon_model::{Code, Diagnostic, HookName, Outcome, Verdict};

use super::notes::{Tally, digest};
use super::runs::Runs;
use super::{Visit, joined};

const SECTIONS: &str = "Standing instructions from the user's Tenon extensions. They replace any that came before.";
const NO_SECTIONS: &str = "The standing instructions from the user's Tenon extensions no longer apply.";

impl Visit<'_> {
    pub(super) async fn start_session(&mut self) -> Result<Verdict, Diagnostic> {
        let source = self.event.source();
        if source != "resume" {
            self.notes.sections = None;
        }
        self.host.name_session(Some(self.event.session())).await?;
        let event = json!({ "resumed": matches!(source, "resume" | "fork" | "compact") });
        let context = self.host.fire(HookName::SessionStart, event, self.caller).await?.context;
        // Gemini CLI would put it before a prompt from the command line, and then miss a `/NAME` there.
        if self.event.dialect == Dialect::Gemini && self.notes.are_kept() {
            self.notes.opening = context;
            return Ok(Verdict::default());
        }
        // A summary can come in the middle of a turn. After any other start, a prompt is next.
        let sections = if source == "compact" { self.changed_sections().await } else { None };
        Ok(Verdict { context: joined([context, sections]), ..Verdict::default() })
    }

    pub(super) async fn take_prompt(&mut self) -> Result<Verdict, Diagnostic> {
        let text = self.event.text();
        if self.notes.continuation.take() == Some(digest(text)) {
            return Ok(Verdict::default());
        }
        let session = self.event.session();
        self.host.name_session(Some(session)).await.unwrap_or_else(|problem| self.host.report(problem));
        let verdict = self.host.fire(HookName::UserPrompt, json!({ "text": text }), self.caller).await?;
        if verdict.block.is_some() {
            return Ok(verdict);
        }
        (self.notes.run, self.notes.answered) = (Tally::default(), None);
        let begin = async {
            let Some(mut runs) = Runs::enter(self.host, session).await? else { return Ok(()) };
            runs.begin(text, &self.notes).await
        };
        // A store that fails is no reason to keep the user from their agent.
        begin.await.unwrap_or_else(|problem| self.host.report(problem));
        let context = joined([self.notes.opening.take(), verdict.context, self.changed_sections().await]);
        Ok(Verdict { context, ..Verdict::default() })
    }

    /// Gives as `feedback` what the agent is to go on with: a solver's objection, or else the next prompt that waits.
    pub(super) async fn end_turn(&mut self) -> Result<Verdict, Diagnostic> {
        self.finish_step().await?;
        let (outcome, text) = match (self.notes.run.stopped.take(), self.event.moment) {
            (Some(reason), _) => (Outcome::Failed, reason),
            (None, Moment::Stop) => (Outcome::Completed, self.new_answer()),
            (None, Moment::TurnFailed) => (Outcome::Failed, self.event.text().to_owned()),
            (None, _) => (Outcome::Cancelled, "the run was cancelled".to_owned()),
        };
        let mut next = if outcome == Outcome::Completed { self.objection(&text).await? } else { None };
        if let Some(feedback) = next.take_if(|_| self.event.is_last_turn()) {
            let message = format!("the agent ends here, though a solver objects: {feedback}");
            self.host.report(Diagnostic::warning(Code::Unsupported, message));
        }
        if next.is_none() {
            next = self.settle(outcome, &text).await?;
        }
        if next.is_some() {
            next = joined([next, self.changed_sections().await]);
        }
        self.notes.continuation = next.as_deref().map(digest);
        Ok(Verdict { feedback: next, ..Verdict::default() })
    }

    pub(super) async fn end_session(&mut self) -> Result<Verdict, Diagnostic> {
        self.host.fire(HookName::SessionEnd, json!({}), self.caller).await?;
        self.settle(Outcome::Cancelled, "the session ended").await?;
        Ok(Verdict::default())
    }

    /// All the prompt sections, unless the model has them as they are.
    pub(super) async fn changed_sections(&mut self) -> Option<String> {
        let text = joined(self.host.prompt_sections(self.caller).await.into_iter().map(Some));
        let now = text.as_deref().map(digest);
        let has_changed = std::mem::replace(&mut self.notes.sections, now.clone()) != now;
        has_changed.then(|| text.map_or_else(|| NO_SECTIONS.to_owned(), |text| format!("{SECTIONS}\n\n{text}")))
    }

    /// Gemini CLI gives all that it has said since the user's prompt, answers that were already heard included.
    fn new_answer(&mut self) -> String {
        let all = self.event.text();
        if self.event.dialect != Dialect::Gemini {
            return all.to_owned();
        }
        let earlier = self.notes.answered.replace((all.len(), digest(all)));
        let rest = earlier.and_then(|(length, known)| {
            let (start, rest) = all.split_at_checked(length)?;
            rest.strip_prefix('\n').filter(|_| digest(start) == known)
        });
        rest.unwrap_or(all).to_owned()
    }

    async fn objection(&mut self, answer: &str) -> Result<Option<String>, Diagnostic> {
        self.notes.run.attempts = self.notes.run.attempts.saturating_add(1);
        // With nowhere to count the rounds, they might never end.
        if self.notes.run.attempts > self.host.limits().solver_rounds || !self.notes.are_kept() {
            return Ok(None);
        }
        let event = json!({ "text": answer, "attempt": self.notes.run.attempts });
        Ok(self.host.fire(HookName::Solver, event, self.caller).await?.feedback)
    }

    /// After a run that has completed, starts the next that is queued, and gives its prompt.
    pub(super) async fn settle(&mut self, outcome: Outcome, text: &str) -> Result<Option<String>, Diagnostic> {
        self.notes.run = Tally::default();
        let Some(mut runs) = Runs::enter(self.host, self.event.session()).await? else { return Ok(None) };
        runs.settle(outcome, text, &self.notes).await?;
        for _ in 0..FAILURES {
            self.host.reconcile().await.problems.0.into_iter().for_each(|problem| self.host.report(problem));
            if outcome != Outcome::Completed || self.event.is_last_turn() {
                break;
            }
            let Some(prompt) = runs.take_queued().await? else { break };
            let verdict = self.host.fire(HookName::UserPrompt, json!({ "text": prompt }), self.caller).await?;
            let Some(reason) = verdict.block else {
                runs.begin(&prompt, &self.notes).await?;
                return Ok(joined([Some(prompt), verdict.context]));
            };
            runs.settle(Outcome::Failed, &format!("the prompt was blocked: {reason}"), &self.notes).await?;
        }
        Ok(None)
    }
}
