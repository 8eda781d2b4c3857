//! The files that are wholly Tenon's. Each says so in its first lines, and no other is ever replaced or removed.

use std::collections::BTreeMap;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use tenon_host::{Approved, Scope};
use tenon_model::{Code, Diagnostic, Skill};

use super::change::{Change, files_below, read};
use super::guidance::Item;
use super::{Connection, Plan};

impl Connection {
    /// The part of [`Self::plan`] that follows the extensions, and leaves the user's settings alone.
    pub fn plan_files(&self, extensions: &[Approved]) -> Result<Plan, Diagnostic> {
        let mut items = Vec::new();
        if let Some(shim) = self.shim() {
            if self.is_foreign(&self.hooks()) {
                return Err(in_the_way(&self.hooks(), "Tenon's shim"));
            }
            items.push(Item::file(self.hooks(), shim));
        }
        let mut warnings = Vec::new();
        // A project's folders are committed, so the user's own extensions stay out of them.
        let own: Vec<_> = extensions.iter().filter(|it| (it.scope == Scope::User) == self.is_user_scope).collect();
        let served: Vec<String> =
            own.iter().flat_map(|it| it.offered_tools().map(|(_, tool)| it.name(&tool.name))).collect();
        for (id, item) in
            own.iter().flat_map(|it| self.items(it, &served).into_iter().map(|item| (it.extension.id(), item)))
        {
            match item {
                Ok(item)
                    if self.is_foreign(&item.place) || items.iter().any(|other: &Item| other.place == item.place) =>
                {
                    warnings.push(in_the_way(&item.place, &format!("the one of {id}")).into_warning());
                }
                Ok(item) => items.push(item),
                Err(problem) => warnings.push(problem.into_warning()),
            }
        }
        Ok(Plan { warnings, ..self.plan_items(items)? })
    }

    /// Has exactly these be there.
    pub(super) fn plan_items(&self, items: Vec<Item>) -> Result<Plan, Diagnostic> {
        let listed = [self.skills(), self.templates(), self.specialists()].map(std::fs::read_dir);
        let places = listed.into_iter().flatten().flatten().flatten().map(|entry| entry.path());
        let owned = places.chain(self.shim().map(|_| self.hooks())).filter(|place| self.is_ours(place));
        let mut files: BTreeMap<PathBuf, Option<(Vec<u8>, bool)>> =
            owned.flat_map(|place| files_below(&place)).map(|file| (file, None)).collect();
        let wanted = items.into_iter().flat_map(|item| item.files);
        files.extend(wanted.map(|(path, contents, is_program)| (path, Some((contents, is_program)))));
        let mut changes = Vec::new();
        for (path, wanted) in files {
            let (before, (after, is_program)) = (read(&path)?, wanted.unzip());
            let was_program = path.metadata().ok().map(|it| it.permissions().mode() & 0o100 != 0);
            if before != after || (is_program == Some(true) && was_program != is_program) {
                changes.push(Change { path, before, after, is_settings: false, is_program: is_program == Some(true) });
            }
        }
        // What goes may be in the way of what comes.
        changes.sort_by_key(|change| change.after.is_some());
        Ok(Plan { changes, warnings: Vec::new() })
    }

    /// Tenon makes no links, and what one leads to is not for it to change.
    fn is_ours(&self, place: &Path) -> bool {
        let main = if place.is_dir() { place.join(Skill::FILE) } else { place.to_owned() };
        !place.is_symlink() && read(&main).ok().flatten().is_some_and(|contents| self.is_marked(&contents))
    }

    fn is_foreign(&self, place: &Path) -> bool {
        place.symlink_metadata().is_ok() && !self.is_ours(place)
    }
}

fn in_the_way(place: &Path, what: &str) -> Diagnostic {
    Diagnostic::error(Code::AgentSettings, format!("{} is taken, so {what} is not put there", place.display()))
        .help("rename one of the two")
}
