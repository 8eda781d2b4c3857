//! Calls of another agent's own tools. The host runs none of them: it only judges, and reviews the result.

use std::sync::Arc;

use serde_json::{Value, json};
use tenon_model::{Action, Diagnostic, Grant, HookName, Ruling, Verdict};

use crate::{Caller, Home, Host};

/// Says what a call of one tool would do with this input.
pub type ReadCall = Arc<dyn Fn(Value) -> Action + Send + Sync>;

#[doc(hidden)]
impl Host {
    /// What the guards make of the call. A denial or a question names its guard.
    pub async fn judge_foreign(&self, input: Value, read: ReadCall, caller: &Caller) -> Result<Verdict, Diagnostic> {
        let action = self.resolved(read(input));
        let caller = Caller { read_call: Some(read), ..caller.clone() };
        let mut judgement = self.judge(action.clone(), None, &caller).await?;
        match &mut judgement.ruling {
            Some((Ruling::Deny(reason), guard)) => *reason = format!("{guard} denies {}: {reason}", action.name),
            Some((Ruling::Ask(reason), guard)) => *reason = format!("{guard} asks about {}: {reason}", action.name),
            Some((Ruling::Allow, _)) | None => {}
        }
        Ok(judgement.into_verdict(&action))
    }

    /// What `tool_result` hooks make of its result. An error means that the result is withheld.
    pub async fn review_foreign(&self, action: Action, result: Value, caller: &Caller) -> Result<Verdict, Diagnostic> {
        let action = self.resolved(action);
        self.consult_all(HookName::ToolResult, Some(&action), || json!({ "call": action, "result": result }), caller)
            .await
    }

    pub fn home(&self) -> &Home {
        &self.0.runtime.home
    }

    /// Whether any extension holds the grant.
    pub fn is_granted(&self, grant: &Grant) -> bool {
        self.0.members.iter().any(|member| member.grants.allows(grant))
    }

    /// Whether a hook has to see a result before the model may.
    pub fn may_withhold_results(&self) -> bool {
        self.0.members.iter().flat_map(|member| &member.handlers).any(|handler| handler.matcher.fail_closed)
    }
}

impl Host {
    pub(super) fn resolved(&self, action: Action) -> Action {
        let paths = action.paths.as_ref().map(|paths| paths.iter().flat_map(|path| self.places(path)).collect());
        Action { paths, ..action }
    }
}
