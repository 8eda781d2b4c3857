//! `env`: the variables that code may read, and those that its programs get.

use tenon_model::{Code, Diagnostic, Grant};

use crate::call::Scope;
use crate::worker::Answer;

impl Scope<'_> {
    pub(crate) fn variable(&self, name: String) -> Result<Answer, Diagnostic> {
        self.member.grants.require(&Grant::Env(name.clone()))?;
        if self.roster.vault.is_secret(&name) {
            return Err(Diagnostic::error(Code::NotGranted, format!("{name} is a secret, and code never sees one"))
                .help("put ctx.secret(name) into a request header; `env` hands it to programs only"));
        }
        Ok(Answer::json(self.roster.settings.environment.get(&name)))
    }

    /// The locale, and what `env` grants. A variable that is one of the extension's own secrets has that value.
    pub(super) fn program_environment(&self) -> Vec<(String, String)> {
        let (environment, grants) = (&self.roster.settings.environment, &self.member.grants);
        let mut variables: Vec<_> = environment.clone().into_iter().filter(|(name, _)| is_locale(name)).collect();
        for grant in grants.held() {
            if let Grant::Env(name) = grant {
                let is_secret = grants.allows(&Grant::Secret(name.clone()));
                let value = if is_secret { self.roster.vault.value(name).ok() } else { environment.get(name).cloned() };
                variables.extend(value.map(|value| (name.clone(), value)));
            }
        }
        variables
    }
}

/// Whether every program gets this variable.
pub fn is_locale(name: &str) -> bool {
    matches!(name, "LANG" | "LANGUAGE" | "TZ") || name.starts_with("LC_")
}
