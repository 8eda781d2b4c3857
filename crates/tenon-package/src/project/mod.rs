//! A project on disk: its two committed files, and the roster that was approved from them on this machine.

mod change;
mod roster;
mod site;

use std::io::{ErrorKind, Read};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use tenon_model::limits::{self, PROJECT_FILE_BYTES};
use tenon_model::project::{LOCK_FILE, Lock, PROJECT_FILE, ProjectFile, Scope};
use tenon_model::{Code, Diagnostic, Digest, Problems};

pub use self::change::Change;
pub use self::roster::{Entry, Roster};
pub use self::site::Site;
use crate::{Home, stored};

/// A project, or the user's own scope, which has the same two files in Tenon's home.
#[derive(Clone, Debug)]
pub struct Project {
    home: Home,
    pub scope: Scope,
    /// Where its files are.
    pub folder: PathBuf,
    /// The folder that its roster and state go by: for a git worktree, the same place in the main checkout.
    pub identity: PathBuf,
}

/// The texts of `tenon.toml` and `tenon.lock`, where they exist.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Texts {
    pub project: Option<String>,
    pub lock: Option<String>,
}

impl Project {
    pub fn of_user(home: &Home) -> Self {
        Self {
            home: home.clone(),
            scope: Scope::User,
            folder: home.data().to_owned(),
            identity: home.data().to_owned(),
        }
    }

    pub fn texts(&self) -> Result<Texts, Diagnostic> {
        Ok(Texts { project: read(&self.folder.join(PROJECT_FILE))?, lock: read(&self.folder.join(LOCK_FILE))? })
    }

    /// `None` if it was never approved here. A change that a killed process left half written is finished first.
    pub fn roster(&self) -> Result<Option<Roster>, Diagnostic> {
        let roster: Option<Roster> = stored::read(&self.record())?;
        if roster.as_ref().is_some_and(|roster| roster.unwritten.is_some())
            && let Ok(Some(change)) = self.try_change()
        {
            return Ok(change.roster);
        }
        Ok(roster)
    }

    /// Gives a problem in one of its files the whole path, where that is not in the workspace.
    pub fn locate(&self, mut problems: Problems) -> Problems {
        for file in problems.0.iter_mut().filter_map(|it| it.file.as_mut()).filter(|_| self.scope == Scope::User) {
            if [PROJECT_FILE, LOCK_FILE].contains(&file.as_str()) {
                *file = self.folder.join(&file).display().to_string();
            }
        }
        problems
    }

    fn record(&self) -> PathBuf {
        self.home.rosters().join(format!("{}.json", self.name()))
    }

    fn name(&self) -> String {
        if self.scope == Scope::User { "user".to_owned() } else { stored::name_for(&self.identity) }
    }
}

impl Texts {
    /// A file that is missing counts as an empty one.
    pub fn parse(&self) -> Result<(ProjectFile, Lock), Problems> {
        let mut problems = Problems::default();
        let file = problems.keep(ProjectFile::read(self.project.as_deref().unwrap_or_default()));
        file.zip(problems.keep(self.parse_lock())).ok_or(problems)
    }

    pub fn parse_lock(&self) -> Result<Lock, Problems> {
        self.lock.as_deref().map_or(Ok(Lock::default()), Lock::read)
    }

    fn digest(&self) -> Digest {
        Digest::of([&self.project, &self.lock].map(|text| text.as_deref().unwrap_or_default()))
    }
}

/// A cloned repository decides what is at this path, so it may be a link to a device or a pipe.
fn read(path: &Path) -> Result<Option<String>, Diagnostic> {
    let unreadable = |error| Diagnostic::io("read", path, &error);
    match path.metadata() {
        Ok(metadata) if metadata.len() > PROJECT_FILE_BYTES as u64 => {
            return Err(limits::too_large(&path.display().to_string(), PROJECT_FILE_BYTES).help("make it smaller"));
        }
        Ok(metadata) if metadata.is_file() => {}
        Err(error) if error.kind() != ErrorKind::NotFound => return Err(unreadable(error)),
        _ => return Ok(None),
    }
    let mut bytes = Vec::new();
    let file = std::fs::File::open(path).map_err(unreadable)?;
    file.take(PROJECT_FILE_BYTES as u64).read_to_end(&mut bytes).map_err(unreadable)?;
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    crate::package::utf8(bytes, Code::Project).map(Some).map_err(|problem| problem.in_file(name))
}
