//! Views: pages that an extension draws from its committed state, when a client asks.

use tenon_model::protocol::Target;
use tenon_model::{Code, Diagnostic, Grant, View, limits};

use crate::call::{Scope, Work};
use crate::{Caller, Host};

impl Host {
    /// Draws one of an extension's views of a session. [`Self::watch_states`] says when to draw it again.
    #[doc(hidden)]
    pub async fn view(&self, extension: &str, name: &str, session: &str) -> Result<View, Diagnostic> {
        let draw = async {
            let (member, caller) = (self.member(extension)?, Caller::new(session));
            let contract = member.extension.contract();
            if !contract.views.iter().any(|view| view.name == name) {
                return Err(Diagnostic::error(Code::UnknownCommand, format!("{extension} has no view {name:?}"))
                    .help("`tenon show` lists what it has"));
            }
            member.grants.require(&Grant::Ui)?;
            let scope = Scope::new(self, member, &caller, Work::hook(&self.0, "the view"));
            let mut given = scope.run_in_snapshot(Target::View(name.to_owned())).await?.value;
            let limit = self.0.runtime.limits.result_bytes;
            if given.to_string().len() > limit {
                return Err(limits::too_large("the view", limit).help("shorten its texts"));
            }
            self.0.vault.redactor().json(&mut given);
            let view: View = serde_json::from_value(given).map_err(|error| {
                Diagnostic::error(Code::InvalidOutput, format!("invalid view: {error}"))
                    .help("give { title, markdown, rows }")
            })?;
            view.check(contract).map(|()| view)
        };
        draw.await.map_err(|problem| self.0.tidy(problem))
    }
}
