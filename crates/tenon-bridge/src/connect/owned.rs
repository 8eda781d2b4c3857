//! The files that are wholly Tenon's. Each says so in its first lines or is in a skill's [`inventory`], and no other is
//! ever replaced or removed.

use std::collections::BTreeMap;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use tenon_host::{Approved, Scope};
use tenon_model::dialect::Dialect;
use tenon_model::{Code, Diagnostic, Skill};

use super::change::{Change, read};
use super::guidance::{Item, author};
use super::{Connection, Plan, inventory};

impl Connection {
    /// The part of [`Self::plan`] that follows the extensions, and leaves the user's settings alone.
    pub fn plan_files(&self, extensions: &[Approved]) -> Result<Plan, Diagnostic> {
        let mut items: Vec<Item> = Vec::new();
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
            let mut item = match item {
                Ok(item) => item,
                Err(problem) => {
                    warnings.push(problem.into_warning());
                    continue;
                }
            };
            let what = format!("the one of {id}");
            match writer(&item.place).filter(|other| *other != self.dialect) {
                // The agents' folders are links to one, and a skill is the same to all of them.
                Some(_) if item.place.is_dir() => {}
                Some(other) => {
                    let help = format!("Tenon wrote it for {}: give each agent a folder of its own", other.title());
                    warnings.push(in_the_way(&item.place, &what).help(help).into_warning());
                }
                None if self.is_foreign(&item.place) || items.iter().any(|other| other.place == item.place) => {
                    warnings.push(in_the_way(&item.place, &what).into_warning());
                }
                None => {
                    let taken = self.make_way(&mut item)?;
                    warnings.extend(taken.iter().map(|path| in_the_way(path, &what).into_warning()));
                    item.add_inventory();
                    items.push(item);
                }
            }
        }
        Ok(Plan { warnings, ..self.plan_items(items)? })
    }

    /// Takes out of a skill, and gives, the paths where the user has put something else.
    fn make_way(&self, item: &mut Item) -> Result<Vec<PathBuf>, Diagnostic> {
        let (place, written) = (&item.place, self.written(&item.place)?);
        let is_ours = |path: &Path| written.iter().any(|it| it == path);
        let is_taken = |path: &Path, contents: &[u8]| {
            let mut above = path.ancestors().skip(1).take_while(|folder| folder.starts_with(place));
            let is_same = || !path.is_symlink() && read(path).is_ok_and(|it| it.as_deref() == Some(contents));
            above.any(|it| it.is_symlink() || (it.is_file() && !is_ours(it)))
                || (path.symlink_metadata().is_ok() && !is_ours(path) && !is_same())
        };
        let taken = item.files.extract_if(.., |(path, contents, _)| is_taken(path, contents));
        Ok(taken.map(|(path, ..)| path).collect())
    }

    /// Tenon's files in this place.
    fn written(&self, place: &Path) -> Result<Vec<PathBuf>, Diagnostic> {
        match self.is_ours(place) {
            true if place.is_dir() => inventory::written(place),
            is_ours => Ok(Vec::from_iter(is_ours.then(|| place.to_owned()))),
        }
    }

    /// Has exactly these be there.
    pub(super) fn plan_items(&self, items: Vec<Item>) -> Result<Plan, Diagnostic> {
        let listed = [self.skills(), self.templates(), self.specialists()].map(std::fs::read_dir);
        let places = listed.into_iter().flatten().flatten().flatten().map(|entry| entry.path());
        let mut files: BTreeMap<PathBuf, Option<(Vec<u8>, bool)>> = BTreeMap::new();
        for place in places.chain(self.shim().map(|_| self.hooks())) {
            files.extend(self.written(&place)?.into_iter().map(|file| (file, None)));
        }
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

    fn is_ours(&self, place: &Path) -> bool {
        writer(place) == Some(self.dialect)
    }

    fn is_foreign(&self, place: &Path) -> bool {
        // The user's files in a skill's folder outlast the skill, and must not keep it from coming back.
        let is_vacant = place.parent() == Some(&self.skills())
            && place.symlink_metadata().is_ok_and(|it| it.is_dir())
            && place.join(Skill::FILE).symlink_metadata().is_err();
        place.symlink_metadata().is_ok() && !self.is_ours(place) && !is_vacant
    }
}

/// The agent that Tenon wrote this for. Tenon makes no links, and what one leads to is not for it to change.
fn writer(place: &Path) -> Option<Dialect> {
    let main = if place.is_dir() { place.join(Skill::FILE) } else { place.to_owned() };
    author(place, &read(&main).ok()??).filter(|_| !place.is_symlink() && !main.is_symlink())
}

fn in_the_way(place: &Path, what: &str) -> Diagnostic {
    Diagnostic::error(Code::AgentSettings, format!("{} is taken, so {what} is not put there", place.display()))
        .help("rename one of the two")
}
