//! All the extensions of one process, with who hides whom, on their way to being a host.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use tenon_model::project::Scope;
use tenon_model::{Code, Diagnostic, Problems};

use super::{Seat, Standing};
use crate::names::Claims;
use crate::{Approved, Host, Runtime, Settings};

#[doc(hidden)]
pub struct Lineup {
    /// Under the approved limits.
    pub runtime: Runtime,
    /// In the order in which hooks run.
    pub seats: Vec<Seat>,
    /// About the project as a whole.
    pub warnings: Problems,
    pub(super) origins: Vec<PathBuf>,
}

/// The folders of a broken package are searched this far for the file whose mending to wait for.
const MOST_ORIGINS: usize = 1000;

impl Lineup {
    /// Puts an extension that was loaded from a folder on top of the installed ones.
    pub fn add(&mut self, approved: Approved) {
        self.seats.push(Seat::of(approved));
    }

    /// The same at a later time: its folder is read again, and what it newly asks for is withheld.
    pub async fn add_again(&mut self, at_first: &Approved) {
        self.seats.push(Seat::reload(&self.runtime, at_first).await);
    }

    /// Has each extension hide those of its id in earlier scopes. Of installed ones that want one name, the project's
    /// and then the earlier has it, and the other is broken.
    pub fn settle_precedence(&mut self) {
        self.hide();
        let mut claims = Claims::default();
        for scope in [Scope::Project, Scope::User] {
            for seat in self.seats.iter_mut().filter(|seat| seat.scope == scope) {
                let clashes = seat.approved.as_ref().map(|approved| claims.take(approved)).unwrap_or_default();
                if !clashes.is_empty() {
                    seat.step_back(Standing::Broken(Problems(clashes)));
                }
            }
        }
    }

    /// The names that the extensions which are `new` want, and that others have.
    pub fn clashes(mut self, is_new: impl Fn(&Seat) -> bool) -> Problems {
        self.hide();
        let (new, old): (Vec<&Seat>, Vec<&Seat>) = self.seats.iter().partition(|seat| is_new(seat));
        let mut claims = Claims::default();
        old.iter().flat_map(|seat| &seat.approved).for_each(|approved| drop(claims.take(approved)));
        Problems(new.iter().flat_map(|seat| &seat.approved).flat_map(|approved| claims.take(approved)).collect())
    }

    fn hide(&mut self) {
        let mut nearest = HashMap::new();
        for seat in self.seats.iter_mut().rev() {
            if !matches!(seat.standing, Standing::Disabled | Standing::Unapproved)
                && *nearest.entry(seat.id.clone()).or_insert(seat.scope) != seat.scope
            {
                seat.step_back(Standing::Shadowed);
            }
        }
    }

    /// The host, and a warning for all that is not as it should be.
    pub fn into_host(mut self, settings: Settings) -> Result<(Host, Problems), Problems> {
        self.settle_precedence();
        let Self { runtime, seats, mut warnings, mut origins } = self;
        for seat in &seats {
            if let Standing::Broken(_) = seat.standing {
                warnings.extend(seat.problem().map(Diagnostic::into_warning));
                origins.extend(seat.link.iter().flat_map(|link| folders_of(link)));
            }
            warnings.extend(seat.withheld());
        }
        let absent = seats.iter().filter_map(Seat::absent).collect();
        let roster = seats.into_iter().filter_map(|seat| seat.approved).collect();
        Ok((Host::assemble(runtime, settings, roster, absent, origins)?, warnings))
    }
}

impl Seat {
    /// A warning if an edit asks for more than was approved.
    pub fn withheld(&self) -> Option<Diagnostic> {
        let terms = Some(self.approved.as_ref()?.grants.unapproved()).filter(|terms| !terms.is_empty())?;
        let help = match self.scope {
            Scope::Folder => "start again to be asked".to_owned(),
            scope => format!("run `tenon sync{}` to approve it", scope.flag()),
        };
        let message = format!("an edit of {} asks for more, which is withheld: {}", self.id, terms.join(", "));
        Some(Diagnostic::warning(Code::OutOfStep, message).help(help))
    }
}

fn folders_of(root: &Path) -> Vec<PathBuf> {
    let (mut folders, mut searched) = (vec![root.to_owned()], 0);
    while searched < folders.len() && folders.len() < MOST_ORIGINS {
        let entries = folders[searched].read_dir().into_iter().flatten().flatten();
        let inner = entries.filter(|it| it.file_type().is_ok_and(|kind| kind.is_dir()) && it.file_name() != ".git");
        folders.extend(inner.map(|entry| entry.path()).collect::<Vec<_>>());
        searched += 1;
    }
    folders
}
