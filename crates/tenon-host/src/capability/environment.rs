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

    /// The locale, and what `env` grants.
    pub(super) fn program_environment(&self) -> Vec<(String, String)> {
        let (environment, grants) = (&self.roster.settings.environment, &self.member.grants);
        let mut variables: Vec<_> = environment.clone().into_iter().filter(|(name, _)| is_locale(name)).collect();
        for grant in grants.held() {
            if let Grant::Env(name) = grant {
                variables.extend(self.variable_for_programs(name).map(|value| (name.clone(), value)));
            }
        }
        variables
    }

    /// `None` unless `env` grants it. One of the extension's own secrets has that value.
    pub(super) fn variable_for_programs(&self, name: &str) -> Option<String> {
        let holds = |grant: fn(String) -> Grant| self.member.grants.allows(&grant(name.to_owned()));
        match (holds(Grant::Env), holds(Grant::Secret)) {
            (true, true) => self.roster.vault.value(name).ok(),
            (true, false) => self.roster.settings.environment.get(name).cloned(),
            (false, _) => None,
        }
    }
}

/// Whether every program gets this variable.
pub fn is_locale(name: &str) -> bool {
    matches!(name, "LANG" | "LANGUAGE" | "TZ") || name.starts_with("LC_")
}
