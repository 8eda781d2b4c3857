//! Writes down what extensions do and are refused. No input, result or file's content goes into it.

use std::sync::atomic::Ordering;

use tenon_model::protocol::Request;
use tenon_model::{Code, Diagnostic};
use tenon_package::{Deed, Log};

use crate::Caller;
use crate::call::Scope;
use crate::host::Roster;
use crate::member::Member;

/// The lines that one call gets for reading, for all else that it does, and for what it is refused. Each kind has its
/// own, so that doing much of one hides nothing of another.
const LINES: usize = 100;

/// Something under way. It is written down when it is dropped, since what is cut short may have had its effect.
pub(crate) struct Errand<'a> {
    scope: &'a Scope<'a>,
    action: &'static str,
    subject: String,
    problem: Option<Diagnostic>,
}

impl Roster {
    pub(crate) fn note(
        &self,
        member: &Member,
        caller: &Caller,
        action: &str,
        subject: &str,
        problem: Option<&Diagnostic>,
    ) {
        if !self.settings.keeps_log {
            return;
        }
        let mut deed = Deed { session: caller.session.clone(), ..Deed::new(action, subject) };
        (deed.code, deed.message) = problem.map(|it| (it.code.to_string(), it.message.clone())).unzip();
        let redactor = self.vault.redactor();
        deed.message.iter_mut().chain([&mut deed.subject]).for_each(|text| redactor.text(text));
        let open = || Log::new(&self.runtime.home, self.identity(), member.extension.id());
        member.log.lock().get_or_insert_with(open).write(deed);
    }
}

impl Scope<'_> {
    pub(crate) fn errand(&self, action: &'static str, subject: String) -> Errand<'_> {
        Errand { scope: self, action, subject, problem: Some(Diagnostic::error(Code::Cancelled, "it was cut short")) }
    }

    /// `None` for a request that is written down elsewhere, or only if it is refused.
    pub(crate) fn errand_for(&self, request: &Request) -> Option<Errand<'_>> {
        let (action, subject) = match request {
            Request::ReadFile { path } => ("read", path.clone()),
            Request::ListFiles { glob } => ("list", glob.clone()),
            Request::WriteFile { path } => ("write", path.clone()),
            Request::RemoveFile { path } => ("remove", path.clone()),
            Request::Fetch(fetch) => {
                ("fetch", format!("{} {}", fetch.method, fetch.url.split(['?', '#']).next().unwrap_or_default()))
            }
            Request::Env { name } => ("env", name.clone()),
            Request::Secret { name } => ("secret", name.clone()),
            Request::CallTool { name, .. } => ("use", name.clone()),
            Request::Complete { .. } => ("model", String::new()),
            Request::Messages {} => ("messages", String::new()),
            _ => return None,
        };
        Some(self.errand(action, subject))
    }
}

impl Errand<'_> {
    pub(crate) fn end<T>(&mut self, outcome: Result<T, Diagnostic>) -> Result<T, Diagnostic> {
        self.problem = outcome.as_ref().err().cloned();
        outcome
    }
}

impl Drop for Errand<'_> {
    fn drop(&mut self) {
        let Scope { roster, member, caller, noted, .. } = self.scope;
        let is_refused = self.problem.as_ref().is_some_and(|problem| problem.code == Code::NotGranted);
        let kind = if is_refused { 2 } else { usize::from(!["read", "list", "env"].contains(&self.action)) };
        match noted[kind].fetch_add(1, Ordering::Relaxed) {
            ..LINES => roster.note(member, caller, self.action, &self.subject, self.problem.as_ref()),
            LINES => roster.note(member, caller, self.action, "and more, which are left out", self.problem.as_ref()),
            _ => {}
        }
    }
}
