//! Copying a state's file before it is rewritten.

use std::io::{self, ErrorKind};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use tenon_model::Diagnostic;

use super::database::{Database, open};
use super::error::explain;
use super::folder::remove;
use crate::backup::{Kept, Plan};
use crate::{Backup, Result};

/// Copies what is committed. The caller holds the write lock, so that cannot change, nor can the folder.
pub(super) fn make(database: &Database, folder: &Path, label: &str, committed: u64) -> Result<(u64, Backup)> {
    let older = list(folder).map_err(|error| Diagnostic::io("list", folder, &error))?;
    let Plan { number, label, obsolete } = Plan::new(older, label, committed);
    let (draft, path) = (folder.join("draft"), folder.join(format!("{number:04}-{label}.db")));
    database.folder.publish(&draft, &path, || {
        // The writer's own connection is in a transaction, where VACUUM cannot run. The path need not be UTF-8.
        open(&database.path)
            .and_then(|source| source.execute("VACUUM INTO CAST(?1 AS TEXT)", [draft.as_os_str().as_bytes()]))
            .map(drop)
            .map_err(|error| explain(&error, &database.path))
    })?;
    obsolete.iter().filter(|old| **old != path).try_for_each(|old| remove(old))?;
    Ok((number, Backup::File(path)))
}

/// Files with other names are somebody else's.
fn list(folder: &Path) -> io::Result<Vec<Kept<PathBuf>>> {
    let entries = match folder.read_dir() {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
        entries => entries?,
    };
    let kept = |path: PathBuf| {
        let (number, label) = path.file_name()?.to_str()?.strip_suffix(".db")?.split_once('-')?;
        Some(Kept { number: number.parse::<u32>().ok()?.into(), label: label.to_owned(), place: path })
    };
    entries.filter_map(|entry| entry.map(|entry| kept(entry.path())).transpose()).collect()
}
