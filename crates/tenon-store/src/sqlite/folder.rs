//! A space's folder, and making files in it that are private, whole and durable.

use std::fs::{self, DirBuilder, File, OpenOptions, Permissions};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

use tempfile::TempDir;
use tenon_model::{Code, Diagnostic};

use crate::Result;

pub(super) enum Folder {
    Durable(PathBuf),
    /// Known to this process alone, never synced, and removed on drop.
    Temporary(TempDir),
}

const PRIVATE_FOLDER: u32 = 0o700;
const PRIVATE_FILE: u32 = 0o600;

impl Folder {
    pub(super) fn durable(path: PathBuf) -> Self {
        // SQLite would take a relative path that starts with "file:" for a URI.
        Self::Durable(Path::new(".").join(path))
    }

    pub(super) fn temporary() -> Result<Self> {
        let permissions = Permissions::from_mode(PRIVATE_FOLDER);
        let made = tempfile::Builder::new().prefix("tenon-state-").permissions(permissions).tempdir();
        made.map(Self::Temporary).map_err(|error| {
            Diagnostic::error(Code::Io, format!("cannot make a temporary folder for state: {error}"))
                .help("check that TMPDIR names a folder with room in it")
        })
    }

    pub(super) fn is_durable(&self) -> bool {
        matches!(self, Self::Durable(_))
    }

    pub(super) fn path(&self) -> &Path {
        match self {
            Self::Durable(path) => path,
            Self::Temporary(folder) => folder.path(),
        }
    }

    pub(super) fn join(&self, name: &str) -> PathBuf {
        self.path().join(name)
    }

    /// Lets `fill` write the empty file `draft`, then moves it to `path` in the same folder, so that nobody ever sees
    /// a part of it. The caller holds a lock that covers both names.
    pub(super) fn publish(&self, draft: &Path, path: &Path, fill: impl FnOnce() -> Result<()>) -> Result<()> {
        remove(draft)?;
        let file = open_private(draft).map_err(|error| Diagnostic::io("create", draft, &error))?;
        let published = fill().and_then(|()| {
            self.move_into_place(file, draft, path).map_err(|error| Diagnostic::io("write", path, &error))
        });
        if published.is_err() {
            // On a full disk the space is wanted back. The first error is the one to report.
            let _ = remove(draft);
        }
        published
    }

    fn move_into_place(&self, file: File, draft: &Path, path: &Path) -> io::Result<()> {
        if !self.is_durable() {
            drop(file);
            return fs::rename(draft, path);
        }
        file.sync_all()?;
        // Closing a file drops every POSIX lock that the process has on it, so it must precede SQLite's taking any.
        drop(file);
        let sync = |folder: &Path| File::open(folder)?.sync_all();
        // Any folder above may be new, and made by a process that has yet to sync it. One that cannot be synced, for
        // want of the right to read it or of support from its file system, is not one of those.
        for folder in path.ancestors().skip(2) {
            let _ = sync(folder);
        }
        fs::rename(draft, path)?;
        path.parent().map_or(Ok(()), sync)
    }
}

/// Opens a file for writing, and makes it and its folders if they are missing.
pub(super) fn open_private(path: &Path) -> io::Result<File> {
    let open = || OpenOptions::new().write(true).create(true).truncate(false).mode(PRIVATE_FILE).open(path);
    match (open(), path.parent()) {
        (Err(error), Some(parent)) if error.kind() == ErrorKind::NotFound => make_private(parent).and_then(|()| open()),
        (opened, _) => opened,
    }
}

pub(super) fn make_private(folder: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(PRIVATE_FOLDER).create(folder)
}

/// Removes a file if it is there.
pub(super) fn remove(path: &Path) -> Result<()> {
    match fs::remove_file(path) {
        Err(error) if error.kind() != ErrorKind::NotFound => Err(Diagnostic::io("remove", path, &error)),
        _ => Ok(()),
    }
}
