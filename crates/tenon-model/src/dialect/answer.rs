//! Writes a verdict in an agent's words. Agents go ahead when they do not understand, so nothing is left to them to guess.

use serde_json::{Value, json};

use super::{Contribution, Dialect, Event, Moment, Support};
use crate::text::for_terminal;
use crate::{KnownMessage, Role, Verdict};

/// Claude Code puts more context than this in a file, and shows the model its start. It counts as JavaScript does.
const CLAUDE_CONTEXT_UNITS: usize = 10_000;

impl Event {
    /// What to print, if anything. `notices` are for the user.
    ///
    /// At a turn's end, `feedback` sends the agent back to work. After a tool, `context` follows its result.
    pub fn answer(&self, mut verdict: Verdict, mut notices: Vec<String>) -> Option<Value> {
        self.deny_what_cannot_be_done(&mut verdict);
        for part in self.take_what_cannot_be_done(&mut verdict) {
            notices.push(format!("{} gives a hook no way to {part}, so that was not done", self.dialect.title()));
        }
        let is_long = |context: &String| context.encode_utf16().count() > CLAUDE_CONTEXT_UNITS;
        if self.dialect == Dialect::Claude && verdict.context.as_ref().is_some_and(is_long) {
            notices.push(format!(
                "Extensions gave over {CLAUDE_CONTEXT_UNITS} characters of context, so the model gets only their start, and a file with the rest"
            ));
        }
        // A denial without a reason is no denial to Codex.
        for reason in [&mut verdict.deny, &mut verdict.block].into_iter().flatten().filter(|it| it.trim().is_empty()) {
            *reason = "An extension objects, and gives no reason.".to_owned();
        }
        let mut answer = match self.dialect {
            Dialect::Claude | Dialect::Codex => self.for_claude_or_codex(verdict),
            Dialect::Gemini => self.for_gemini(verdict),
            Dialect::Opencode | Dialect::Pi => verdict.to_json(),
        };
        if !notices.is_empty() {
            answer["systemMessage"] = for_terminal(&notices.join("\n")).into();
        }
        // With nothing on stdout, Gemini CLI takes stderr for the answer.
        Some(answer).filter(|it| !it.is_null()).or_else(|| (self.dialect == Dialect::Gemini).then(|| json!({})))
    }

    fn deny_what_cannot_be_done(&self, verdict: &mut Verdict) {
        let (agent, cannot) = (self.dialect.title(), |it| matches!(self.dialect.support(it), Support::No(_)));
        let old_keys = || self.tool_input().as_object().into_iter().flat_map(|input| input.keys());
        let dropped = verdict.input.as_ref().and_then(|new| old_keys().find(|key| !new.contains_key(*key)));
        let denial = match (&verdict.ask, dropped) {
            (Some(reason), _) if cannot(Contribution::Ask) => {
                format!("{reason} (A guard cannot ask in {agent}, so this is denied. The user can do it instead.)")
            }
            (_, Some(key)) if self.dialect == Dialect::Gemini => {
                format!("A guard takes {key:?} out of the input, which {agent} may put back, so this is denied.")
            }
            _ => return,
        };
        *verdict = Verdict { deny: Some(denial), ..Verdict::default() };
    }

    fn take_what_cannot_be_done(&self, verdict: &mut Verdict) -> impl Iterator<Item = &'static str> {
        let (dialect, is_request) = (self.dialect, self.moment == Moment::Request);
        let keeps_order = |new: &[KnownMessage]| {
            let (old, is_user) = (self.request().messages, |role: &Role| *role == Role::User);
            new.len() >= old.len() && old.iter().zip(new).all(|(a, b)| is_user(&a.role) == is_user(&b.message.role))
        };
        let fits = |text: &str| dialect != Dialect::Claude || self.result_with(text).is_some();
        let calls =
            verdict.reply.as_mut().filter(|_| dialect != Dialect::Pi).map(|it| std::mem::take(&mut it.tool_calls));
        let parts = [
            (verdict.tools.take_if(|_| dialect != Dialect::Pi).is_some(), "narrow the tools"),
            (
                verdict.reply.take_if(|_| is_request && dialect != Dialect::Gemini).is_some(),
                "reply in the model's place",
            ),
            (calls.is_some_and(|calls| !calls.is_empty()), "make up a tool call"),
            (
                verdict.messages.take_if(|it| dialect == Dialect::Gemini && !keeps_order(it)).is_some(),
                "drop or move a message",
            ),
            (verdict.text.take_if(|text| !fits(text)).is_some(), "replace this result"),
        ];
        parts.into_iter().filter_map(|(was_taken, part)| was_taken.then_some(part))
    }

    fn for_claude_or_codex(&self, verdict: Verdict) -> Value {
        let is_codex = self.dialect == Dialect::Codex;
        let Verdict { deny, ask, allow, input, block, feedback, text, context, .. } = verdict;
        if let Some(reason) = block.or(feedback).or_else(|| followed(text.as_deref().filter(|_| is_codex)?, &context)) {
            return json!({ "decision": "block", "reason": reason });
        }
        if self.moment == Moment::Permission {
            return self.specific([("decision", allow.map(|_| json!({ "behavior": "allow" })))]);
        }
        // To Codex, "allow" only says that there is new input. To Claude Code it means that the user is not asked.
        let allows = if is_codex { input.is_some() } else { allow.is_some() };
        let decision = deny.as_ref().map(|_| "deny").or(ask.as_ref().map(|_| "ask")).or(allows.then_some("allow"));
        self.specific([
            ("permissionDecision", decision.map(Value::from)),
            ("permissionDecisionReason", deny.or(ask).map(Value::from)),
            ("updatedInput", input.map(Value::from)),
            ("updatedToolOutput", text.and_then(|text| self.result_with(&text))),
            ("additionalContext", context.map(Value::from)),
        ])
    }

    fn for_gemini(&self, verdict: Verdict) -> Value {
        let Verdict { deny, input, block, feedback, text, context, stop, messages, reply, .. } = verdict;
        if let Some(reason) = stop {
            return json!({ "continue": false, "stopReason": reason });
        }
        if let Some(reason) = deny.or(block).or(feedback).or_else(|| followed(&text?, &context)) {
            return json!({ "decision": "deny", "reason": reason });
        }
        let message = |known: &KnownMessage| {
            let role = if matches!(known.message.role, Role::Assistant { .. }) { "model" } else { "user" };
            json!({ "role": role, "content": known.message.text })
        };
        let response = |text: &str| {
            let old = &self.fields["llm_response"];
            let mut new = json!({ "text": text, "candidates": [{ "content": { "role": "model", "parts": [text] } }] });
            if let Some(reason) = old["candidates"][0].get("finishReason") {
                new["candidates"][0]["finishReason"] = reason.clone();
            }
            old.get("usageMetadata").into_iter().for_each(|usage| new["usageMetadata"] = usage.clone());
            new
        };
        let mut answer = self.specific([
            ("tool_input", input.map(Value::from)),
            ("additionalContext", context.map(Value::from)),
            ("llm_request", messages.map(|all| json!({ "messages": all.iter().map(message).collect::<Value>() }))),
            ("llm_response", reply.as_ref().map(|reply| response(&reply.text))),
        ]);
        // Only a request that is denied gets its reply from the hook.
        if reply.is_some() && self.moment == Moment::Request {
            (answer["decision"], answer["reason"]) = (json!("deny"), json!("An extension has replied."));
        }
        answer
    }

    fn specific<const N: usize>(&self, fields: [(&str, Option<Value>); N]) -> Value {
        if fields.iter().all(|(_, value)| value.is_none()) {
            return Value::Null;
        }
        let name = [("hookEventName", self.dialect.name_of(self.moment).map(Value::from))];
        let set = name.into_iter().chain(fields).filter_map(|(key, value)| Some((key, value?)));
        json!({ "hookSpecificOutput": set.collect::<Value>() })
    }
}

/// A new result as the reason for blocking the old one, which must not be empty.
fn followed(text: &str, context: &Option<String>) -> Option<String> {
    let text = if text.trim().is_empty() { "(empty)" } else { text };
    Some(context.iter().fold(text.to_owned(), |text, context| format!("{text}\n\n{context}")))
}
