//! A change to a project that has been worked out in full, and waits for a yes.

use std::collections::BTreeSet;

use tenon_model::project::Locked;
use tenon_model::review::Outline;
use tenon_model::{Diagnostic, ExtensionId, Grants, Problems};
use tenon_package::{Change, Deed, Entry, Home, Log, Roster, Texts};

use crate::{ServerChange, Version};

/// No other process can change the project while it exists.
pub struct Plan {
    /// One for each extension that is not as it was.
    pub steps: Vec<Step>,
    /// What else changes, each as a sentence.
    pub notes: Vec<String>,
    pub servers: Vec<ServerChange>,
    pub warnings: Problems,
    pub(crate) change: Change,
    pub(crate) texts: Texts,
    /// `None` leaves approval as it is.
    pub(crate) roster: Option<Roster>,
    pub(crate) outlines: Vec<Outline>,
    pub(crate) home: Home,
    /// The identity of the project.
    pub(crate) owner: std::path::PathBuf,
    pub(crate) workspace: std::path::PathBuf,
}

pub struct Step {
    pub id: ExtensionId,
    pub before: Option<Version>,
    pub after: Option<Version>,
    /// Whether code from a new source gets state that other code stored.
    pub inherits_state: bool,
}

impl Plan {
    pub fn needs_approval(&self) -> bool {
        !self.notes.is_empty() || !self.servers.is_empty() || self.steps.iter().any(Step::needs_approval)
    }

    pub fn changes_lock(&self) -> bool {
        self.texts.lock != self.change.texts.lock
    }

    /// A sentence for each entry of the lock that is new or different.
    pub fn new_pins(&self) -> Vec<String> {
        let [before, after] = [&self.change.texts, &self.texts].map(|texts| texts.parse_lock().unwrap_or_default());
        let changed = after.0.iter().filter(|(id, locked)| before.0.get(id) != Some(locked));
        let describe = |(id, locked): (&ExtensionId, &Locked)| {
            let commit = locked.commit.as_ref().map(|commit| format!(" at {commit}")).unwrap_or_default();
            format!("Locked {id} {}, from {}{commit}.", locked.version, locked.source)
        };
        changed.map(describe).collect()
    }

    pub fn commit(self) -> Result<Vec<Step>, Diagnostic> {
        let is_approved = self.roster.is_some();
        self.outlines.iter().try_for_each(|outline| self.home.keep_outline(outline))?;
        self.change.commit(self.texts, self.roster)?;
        self.servers.into_iter().try_for_each(ServerChange::approve)?;
        for step in self.steps.iter().filter(|_| is_approved) {
            if step.after.is_none() {
                self.home.forget_servers(&self.owner, &step.id);
            }
            let locked = step.after.iter().chain(&step.before).map(|version| &version.entry.locked).next();
            let subject = locked.map(|it| format!("{} from {}", it.version, it.source)).unwrap_or_default();
            Log::new(&self.home, &self.workspace, &step.id).write(Deed::new(step.verb(), &subject));
        }
        Ok(self.steps)
    }
}

impl Step {
    pub fn verb(&self) -> &'static str {
        match (&self.before, &self.after) {
            (_, None) => "removed",
            (None, _) => "added",
            (Some(before), Some(after)) => match (before.entry.request.enabled, after.entry.request.enabled) {
                (false, true) => "enabled",
                (true, false) => "disabled",
                _ => "updated",
            },
        }
    }

    /// The code of a linked folder is live anyway, so there only new grants and settings need a yes.
    pub fn needs_approval(&self) -> bool {
        let (Some(before), Some(after)) = (&self.before, &self.after) else { return true };
        let [was, is] = [before, after].map(|it| {
            let Entry { request, link, copy, contract, is_trusted, .. } = &it.entry;
            (request, link, copy, contract, is_trusted)
        });
        was != is || !is_within(&after.entry.terms, &before.entry.terms)
    }
}

fn is_within(terms: &BTreeSet<String>, approved: &BTreeSet<String>) -> bool {
    let granted = Grants::among(approved);
    terms.difference(approved).all(|term| term.parse().is_ok_and(|it| granted.iter().any(|grant| grant.covers(&it))))
}
