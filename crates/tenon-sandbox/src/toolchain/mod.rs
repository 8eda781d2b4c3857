//! Finds what a program needs of the toolchain it came from, by following its links, shims and interpreters.
//!
//! What is found becomes readable, so a link or a `#!` line that the confined side may have written is not believed:
//! it leads on only to the user's `PATH` or into a version manager.

mod layouts;

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use crate::program::{find_program, is_executable, is_within};

/// More than any real chain of links and interpreters.
const MAX_FILES: usize = 64;

#[derive(Default)]
pub(crate) struct Toolchain {
    /// Files and folders, which need not exist. They must be opened without following links.
    pub(crate) read: BTreeSet<PathBuf>,
    /// Settings that may hold secrets, but that the toolchain fails on if it finds them unreadable.
    pub(crate) blank: BTreeSet<PathBuf>,
    pub(crate) env: BTreeMap<&'static str, OsString>,
    /// Files for the scratch home, by relative name.
    pub(crate) home_files: BTreeMap<&'static str, String>,
}

/// Where a program was found. All but `search_path` have their links resolved.
pub(crate) struct Surroundings<'a> {
    pub(crate) search_path: &'a [PathBuf],
    pub(crate) env: &'a [(String, String)],
    pub(crate) cwd: &'a Path,
    pub(crate) home: Option<&'a Path>,
    /// Never taken for a toolchain's prefix.
    pub(crate) private: &'a [PathBuf],
    /// Where the confined side may have written, or has brought, the files.
    pub(crate) doubtful: &'a [PathBuf],
}

pub(crate) fn discover<'a>(executables: impl Iterator<Item = &'a PathBuf>, surroundings: &Surroundings) -> Toolchain {
    let mut search = Search { surroundings, toolchain: Toolchain::default(), pending: Vec::new() };
    search
        .pending
        .extend(executables.map(|path| Lead { path: path.clone(), believed: !surroundings.is_diverted(path) }));
    let mut seen = BTreeSet::new();
    while let Some(lead) = search.pending.pop().filter(|_| seen.len() < MAX_FILES) {
        if let Some(file) = search.accept(&lead).filter(|file| seen.insert(file.clone())) {
            search.follow(&file);
        }
    }
    search.toolchain
}

struct Search<'a> {
    surroundings: &'a Surroundings<'a>,
    toolchain: Toolchain,
    pending: Vec<Lead>,
}

/// A file that something says the program will run.
struct Lead {
    path: PathBuf,
    believed: bool,
}

impl Search<'_> {
    /// Gives the lead's file in its real folder, if it may be followed.
    fn accept(&self, lead: &Lead) -> Option<PathBuf> {
        let folder = lead.path.parent().filter(|folder| folder.is_absolute())?.canonicalize().ok()?;
        let file = folder.join(lead.path.file_name()?);
        let vouched = || {
            self.toolchain.read.iter().any(|known| file.starts_with(known))
                || self.surroundings.is_on_search_path(&folder)
                || layouts::is_managed(&folder)
        };
        (is_executable(&file) && (lead.believed || vouched())).then_some(file)
    }

    fn follow(&mut self, file: &Path) {
        let Some(folder) = file.parent() else { return };
        self.toolchain.read.insert(file.to_owned());
        self.adopt_layout(file, folder);
        if let Ok(target) = file.read_link() {
            self.lead(folder.join(target), file);
        } else if let Some(line) = head(file, 256).as_deref().and_then(|text| text.lines().next()?.strip_prefix("#!")) {
            let mut words = line.split_whitespace();
            let Some(interpreter) = words.next().map(Path::new) else { return };
            self.lead(interpreter.to_owned(), file);
            if interpreter.ends_with("env")
                && let Some(name) = words.find(|word| !word.starts_with('-') && !word.contains('='))
            {
                self.lead_by_name(name);
            }
        }
    }

    /// Notes that the file `source` points at `path`.
    fn lead(&mut self, path: PathBuf, source: &Path) {
        let believed = !is_within(source, self.surroundings.doubtful) && !self.surroundings.is_diverted(&path);
        self.pending.push(Lead { path, believed });
    }

    fn lead_by_name(&mut self, name: &str) {
        let found = find_program(name, self.surroundings.search_path);
        self.pending.extend(found.map(|path| Lead { path, believed: false }));
    }
}

impl Surroundings<'_> {
    /// Whether the way to `path` goes through a linked folder that the confined side may have made.
    fn is_diverted(&self, path: &Path) -> bool {
        path.ancestors().skip(1).filter(|folder| folder.is_symlink()).any(|link| {
            link.parent().and_then(|parent| parent.canonicalize().ok()).is_none_or(|at| is_within(&at, self.doubtful))
        })
    }

    fn is_on_search_path(&self, folder: &Path) -> bool {
        self.search_path.iter().any(|entry| {
            entry.is_absolute()
                && entry.canonicalize().is_ok_and(|real| real == folder)
                && !self.is_diverted(&entry.join("program"))
        })
    }

    /// Whether `folder` is the user's own, or holds the home, so that its `lib` or `share` is no toolchain's.
    fn is_personal(&self, folder: &Path) -> bool {
        self.private.iter().any(|private| private == folder) || self.home.is_some_and(|home| home.starts_with(folder))
    }
}

/// The start of a regular file, as text.
fn head(file: &Path, limit: u64) -> Option<String> {
    let mut bytes = Vec::new();
    file.is_file().then(|| File::open(file).ok())??.take(limit).read_to_end(&mut bytes).ok()?;
    Some(String::from_utf8_lossy(&bytes).into_owned())
}
