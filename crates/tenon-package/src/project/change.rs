//! Changes a project's two files and its roster together: one process at a time, and all three or none.
//!
//! Storing the roster is the moment of the change. It carries the files' new texts until those are written too, so
//! whichever process comes next can finish what a killed one began.

use std::fs::{self, File, TryLockError};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use tenon_model::Diagnostic;
use tenon_model::project::{LOCK_FILE, PROJECT_FILE};

use super::{Project, Roster, Texts, read};
use crate::stored;

/// The sole right to change a project, with what it was like when that was had.
pub struct Change {
    project: Project,
    pub texts: Texts,
    pub roster: Option<Roster>,
    _lock: File,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Unwritten {
    folder: PathBuf,
    before: Texts,
    after: Texts,
}

impl Project {
    /// Waits for any other process that is changing it, and calls `on_wait` first if there is one.
    pub fn change(&self, on_wait: impl FnOnce()) -> Result<Change, Diagnostic> {
        if let Some(change) = self.try_change()? {
            return Ok(change);
        }
        on_wait();
        let (path, lock) = self.lock_file()?;
        lock.lock().map_err(|error| Diagnostic::io("lock", &path, &error))?;
        self.begin(lock)
    }

    pub(super) fn try_change(&self) -> Result<Option<Change>, Diagnostic> {
        let (path, lock) = self.lock_file()?;
        match lock.try_lock() {
            Ok(()) => self.begin(lock).map(Some),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(Diagnostic::io("lock", &path, &error)),
        }
    }

    fn lock_file(&self) -> Result<(PathBuf, File), Diagnostic> {
        let folder = self.home.cache().join("locks");
        let path = folder.join(self.name());
        let file = stored::create_private_folder(&folder).and_then(|()| File::create(&path));
        file.map_err(|error| Diagnostic::io("create", &path, &error)).map(|file| (path, file))
    }

    fn begin(&self, lock: File) -> Result<Change, Diagnostic> {
        let mut roster: Option<Roster> = stored::read(&self.record())?;
        if let Some(roster) = &mut roster {
            self.finish(roster)?;
        }
        Ok(Change { project: self.clone(), texts: self.texts()?, roster, _lock: lock })
    }

    fn finish(&self, roster: &mut Roster) -> Result<(), Diagnostic> {
        let Some(unwritten) = roster.unwritten.take() else { return Ok(()) };
        if unwritten.folder.is_dir() {
            unwritten.stage().and_then(Draft::place_all)?;
        }
        stored::write(&self.record(), roster)
    }
}

impl Change {
    /// With no roster, only the files change.
    pub fn commit(self, texts: Texts, roster: Option<Roster>) -> Result<(), Diagnostic> {
        let Self { project, texts: before, _lock, .. } = self;
        if project.texts()? != before {
            let message = format!("{PROJECT_FILE} or {LOCK_FILE} was edited meanwhile, so nothing was changed");
            return Err(Diagnostic::error(tenon_model::Code::Conflict, message).help("run the command again"));
        }
        let unwritten = Unwritten { folder: project.folder.clone(), before, after: texts.clone() };
        // What can fail for want of room or rights does so here, before anything has changed.
        let drafts = unwritten.stage()?;
        let Some(roster) = roster else { return Draft::place_all(drafts) };
        let mut roster = Roster { folder: project.identity.clone(), agrees_with: None, unwritten: None, ..roster };
        if roster.entries.is_empty() && texts.project.is_none() {
            let record = project.record();
            return Draft::place_all(drafts)
                .and_then(|()| fs::remove_file(&record).map_err(|error| Diagnostic::io("remove", &record, &error)));
        }
        roster.agrees_with = roster.differences(&texts).is_ok_and(|it| it.is_empty()).then(|| texts.digest());
        if !drafts.is_empty() {
            stored::write(&project.record(), &Roster { unwritten: Some(unwritten), ..roster.clone() })?;
            Draft::place_all(drafts)?;
        }
        stored::write(&project.record(), &roster)?;
        project.home.prune();
        Ok(())
    }
}

impl Unwritten {
    /// A file that is no longer as it was before has been written already, or has been edited since.
    fn stage(&self) -> Result<Vec<Draft>, Diagnostic> {
        let files = [
            (LOCK_FILE, &self.before.lock, &self.after.lock),
            (PROJECT_FILE, &self.before.project, &self.after.project),
        ];
        let mut drafts = Vec::new();
        for (name, before, after) in files {
            let path = self.folder.join(name);
            if let Some(text) = after.as_ref().filter(|_| after != before && read(&path).as_ref() == Ok(before)) {
                drafts.push(Draft::new(&path, text).map_err(|error| Diagnostic::io("write", &path, &error))?);
            }
        }
        Ok(drafts)
    }
}

/// A file's next text, on disk beside it. Its name is always the same, so a killed process leaves at most one.
struct Draft {
    draft: PathBuf,
    target: PathBuf,
}

impl Draft {
    fn new(path: &Path, text: &str) -> io::Result<Self> {
        // It may be a link into somebody's dotfiles. What it leads to has been read as this very kind of file.
        let is_own = |real: &PathBuf| real.is_file() && real.file_name() == path.file_name();
        let target = path.canonicalize().ok().filter(is_own).unwrap_or_else(|| path.to_owned());
        let name = target.file_name().unwrap_or_default().to_string_lossy();
        let draft = Self { draft: target.with_file_name(format!(".{name}.new")), target };
        let _ = fs::remove_file(&draft.draft);
        let mut file = File::create_new(&draft.draft)?;
        if let Some(old) = draft.target.metadata().ok().filter(fs::Metadata::is_file) {
            file.set_permissions(old.permissions())?;
        }
        file.write_all(text.as_bytes()).and_then(|()| file.sync_all()).map(|()| draft)
    }

    fn place_all(drafts: Vec<Self>) -> Result<(), Diagnostic> {
        drafts.iter().try_for_each(|Self { draft, target }| {
            // An empty folder stands in for a missing file while a confined program runs, and after a power cut.
            let _ = fs::remove_dir(target);
            let placed = fs::rename(draft, target).and_then(|()| File::open(target.with_file_name(""))?.sync_all());
            placed.map_err(|error| Diagnostic::io("write", target, &error))
        })
    }
}

impl Drop for Draft {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.draft);
    }
}
