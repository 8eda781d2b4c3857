//! Goes through the files that `list_files` and `search_files` look at, in order.

use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use globset::{GlobBuilder, GlobSet};
use ignore::{DirEntry, Walk, WalkBuilder};
use serde::Deserialize;
use tenon_model::{Code, Diagnostic};

use super::workspace::Workspace;

const PATHS_NAMED: usize = 5;

/// The part of their input that the two tools share.
#[derive(Deserialize)]
pub(super) struct Selection {
    path: String,
    glob: Option<String>,
    include_ignored: bool,
}

/// What was passed over for one reason.
#[derive(Default)]
pub(super) struct Skipped {
    first: Vec<String>,
    total: usize,
}

impl Selection {
    /// Gives `visit` the path in the workspace of each file and link, and returns the folders that could not be opened.
    /// No link is followed below the starting point.
    pub(super) fn walk(
        &self,
        workspace: &Workspace,
        mut visit: impl FnMut(&str) -> ControlFlow<()>,
    ) -> Result<Skipped, Diagnostic> {
        let root = workspace.root();
        let start: PathBuf = root.join(workspace.to_read(&self.path)?.path()).components().collect();
        start.metadata().map_err(|error| Diagnostic::io("look in", self.path.as_ref(), &error))?;
        let glob = self.glob.as_deref().filter(|glob| !glob.is_empty()).map(compile).transpose()?;
        // Coming down from the root picks up each .gitignore on the way, and none from above the workspace. A folder
        // that they hide was asked for by name, so it is walked by itself.
        let is_reachable = self.walker(workspace, root, &start).flatten().any(|entry| entry.path() == start);
        let mut unopened = Skipped::default();
        for entry in self.walker(workspace, if is_reachable { root } else { &start }, &start) {
            workspace.go_on()?;
            let relative = |path: &Path| path.strip_prefix(root).unwrap_or(path).to_string_lossy().into_owned();
            match entry {
                Ok(entry) if entry.file_type().is_some_and(|kind| kind.is_dir()) => {}
                Ok(entry) => {
                    let mut spellings = [&start, root].into_iter().filter_map(|it| entry.path().strip_prefix(it).ok());
                    let is_wanted = glob.as_ref().is_none_or(|glob| spellings.any(|path| glob.is_match(path)));
                    if is_wanted && visit(&relative(entry.path())).is_break() {
                        break;
                    }
                }
                Err(ignore::Error::WithPath { path, .. }) => unopened.add(&relative(&path)),
                Err(error) => unopened.add(&error.to_string()),
            }
        }
        Ok(unopened)
    }

    /// What to say when nothing was found.
    pub(super) fn nothing(&self, what: &str) -> String {
        let hint =
            if self.include_ignored { "" } else { " To look at what .gitignore names too, set include_ignored." };
        format!("No {what} found.{hint}")
    }

    fn walker(&self, workspace: &Workspace, from: &Path, start: &Path) -> Walk {
        let (start, hidden) = (start.to_owned(), workspace.hidden().to_vec());
        let is_wanted = move |entry: &DirEntry| {
            let is_below = entry.path().starts_with(&start) && entry.file_name() != ".git";
            (is_below || start.starts_with(entry.path())) && !hidden.iter().any(|it| entry.path().starts_with(it))
        };
        WalkBuilder::new(from)
            .standard_filters(false)
            .git_ignore(!self.include_ignored)
            .git_exclude(!self.include_ignored)
            .require_git(false)
            .sort_by_file_name(Ord::cmp)
            .filter_entry(is_wanted)
            .build()
    }
}

impl Skipped {
    pub(super) fn add(&mut self, path: &str) {
        self.first.extend((self.total < PATHS_NAMED).then(|| path.to_owned()));
        self.total += 1;
    }

    pub(super) fn note(&self, reason: &str) -> Option<String> {
        let others = self.total - self.first.len();
        let others = if others == 0 { String::new() } else { format!(" and {others} more") };
        (self.total > 0).then(|| format!("[{reason}: {}{others}]", self.first.join(", ")))
    }
}

fn compile(text: &str) -> Result<GlobSet, Diagnostic> {
    let glob = match text.strip_prefix("./") {
        Some(anchored) => anchored.to_owned(),
        None if text.contains('/') => text.to_owned(),
        None => format!("**/{text}"),
    };
    let parsed = GlobBuilder::new(&glob).literal_separator(true).empty_alternates(true).build();
    parsed.and_then(|glob| GlobSet::builder().add(glob).build()).map_err(|error| {
        Diagnostic::error(Code::InvalidInput, format!("{text:?} is not a glob: {}", error.kind()))
            .help("write one such as *.rs or src/**/*.{ts,tsx}")
    })
}
