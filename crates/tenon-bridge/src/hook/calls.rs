//! Before and after a call of one of the agent's own tools.

use std::sync::Arc;

use tenon_host::{Caller, Host};
use tenon_model::dialect::Dialect;
use tenon_model::{Diagnostic, Grant, Verdict};

use super::{Hearing, globs, joined};

pub(super) async fn before(host: &Host, hearing: &Hearing, caller: &Caller) -> Result<Verdict, Diagnostic> {
    let (event, place) = (hearing.event.clone(), hearing.place.clone());
    let input = event.tool_input().clone();
    let read = Arc::new(move |input| globs::expanded(event.dialect, event.action(input, &place), &place.folder));
    let verdict = host.judge_foreign(input.clone(), read, caller).await?;
    let to_run = hearing.event.action(verdict.input.clone().map_or(input, Into::into), &hearing.place);
    let Some(write) = hearing.event.write_within(&to_run, &hearing.place).filter(|_| verdict.deny.is_none()) else {
        return Ok(verdict);
    };
    let within = host.judge_foreign(write.input.clone(), Arc::new(move |_| write.clone()), caller).await?;
    Ok(match within.deny.is_some() || within.ask.is_some() {
        true => within,
        false => verdict,
    })
}

/// Codex takes a guard's consent only when it is about to ask. Any other verdict leaves the question to the user.
pub(super) async fn approval(host: &Host, hearing: &Hearing, caller: &Caller) -> Result<Verdict, Diagnostic> {
    let Verdict { allow, input, .. } = before(host, hearing, caller).await?;
    Ok(Verdict { allow: allow.filter(|_| input.is_none()), ..Verdict::default() })
}

pub(super) async fn after(host: &Host, hearing: &Hearing, caller: &Caller) -> Verdict {
    let event = &hearing.event;
    let mut verdict = Verdict::default();
    if event.served_tool().is_none() {
        let action = event.action(event.tool_input().clone(), &hearing.place);
        let reviewed = host.review_foreign(action, event.result(), caller).await;
        verdict = reviewed.unwrap_or_else(|withheld| Verdict { text: Some(withheld.message), ..Verdict::default() });
    }
    // The call may have changed what a section shows.
    if host.is_granted(&Grant::Prompt) && !event.is_nested() {
        let mut visit = hearing.visit(host, caller);
        // Gemini CLI does not mark a subagent's events, so that may have been told in the session's place.
        if event.dialect == Dialect::Gemini && event.tool_name() == "invoke_agent" {
            visit.notes.sections = None;
        }
        verdict.context = joined([verdict.context, visit.changed_sections().await]);
    }
    verdict
}
