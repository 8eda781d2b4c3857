//! Which project a folder belongs to.

use std::fs;
use std::path::{Path, PathBuf};

use tenon_model::project::{PROJECT_FILE, Scope};

use super::Project;
use crate::Home;

/// What is found from one folder upwards.
#[derive(Clone, Debug)]
pub struct Site {
    /// The nearest approved folder. No file that appears below it, or goes from it, changes that.
    pub approved: Option<Project>,
    /// The nearest `tenon.toml`, if that is nearer, and so was never approved.
    pub unapproved: Option<Project>,
    /// Where a first `tenon add` makes a project: the root of the git repository, or else the folder itself.
    fresh: Project,
    start: PathBuf,
}

impl Site {
    /// `start` is absolute, and has no link in it.
    pub fn find(home: &Home, start: &Path) -> Self {
        let worktrees: Vec<(&Path, PathBuf)> =
            start.ancestors().filter_map(|it| Some((it, main_checkout(it)?))).collect();
        let project = |folder: &Path| {
            let own =
                Project { home: home.clone(), scope: Scope::Project, folder: folder.into(), identity: folder.into() };
            let shared = worktrees.iter().find_map(|(root, main)| Some(main.join(folder.strip_prefix(root).ok()?)));
            match shared.filter(|_| !is_approved(&own)) {
                Some(identity) => Project { identity: identity.components().collect(), ..own },
                None => own,
            }
        };
        // The two files in Tenon's home are the user's scope, and no project.
        let projects = || start.ancestors().filter(|folder| *folder != home.data()).map(project);
        let approved = projects().find(is_approved);
        let mut nearer =
            projects().take_while(|it| approved.as_ref().is_none_or(|approved| it.folder != approved.folder));
        let unapproved = nearer.find(|project| project.folder.join(PROJECT_FILE).is_file());
        let is_checkout = |folder: &&Path| folder.join(".git/HEAD").exists() || folder.join(".git").is_file();
        let fresh = project(start.ancestors().find(is_checkout).unwrap_or(start));
        Self { approved, unapproved, fresh, start: start.to_owned() }
    }

    /// The project whose extensions run here, or would once it is approved.
    pub fn running(&self) -> Option<&Project> {
        self.approved.as_ref().or(self.unapproved.as_ref())
    }

    /// The project that a command changes.
    pub fn nearest(&self) -> &Project {
        self.unapproved.as_ref().or(self.approved.as_ref()).unwrap_or(&self.fresh)
    }

    pub fn workspace(&self) -> &Path {
        self.running().map_or(&self.start, |project| &project.folder)
    }

    /// The folder that the workspace's state and log go by.
    pub fn identity(&self) -> &Path {
        self.running().map_or(&self.start, |project| &project.identity)
    }
}

/// A record that cannot even be looked at counts, so that reading it fails, and no guard is passed over.
fn is_approved(project: &Project) -> bool {
    project.record().try_exists().unwrap_or(true)
}

/// The main checkout of the git worktree at `folder`. Anybody can write a `.git` file, so the checkout has to list it.
fn main_checkout(folder: &Path) -> Option<PathBuf> {
    let line = |path: &Path| {
        path.metadata().ok().filter(|it| it.is_file() && it.len() < 8192)?;
        Some(fs::read_to_string(path).ok()?.trim_end().to_owned())
    };
    let pointer = folder.join(".git");
    let listing = folder.join(line(&pointer)?.strip_prefix("gitdir: ")?).canonicalize().ok()?;
    let listed = listing.join(line(&listing.join("gitdir"))?);
    let repository = listing.parent().filter(|it| it.ends_with(".git/worktrees"))?.parent()?;
    (listed.parent()?.canonicalize().ok()? == folder).then(|| repository.parent().map(Path::to_owned))?
}
