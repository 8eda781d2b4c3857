//! Copying a state before it is rewritten, and keeping only the newest copies.

use std::io::{self, ErrorKind};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use tenon_model::Diagnostic;

use super::database::{Database, open};
use super::error::explain;
use super::folder::remove;
use crate::Result;
use crate::limits::BACKUPS;

pub(crate) struct Backup {
    pub number: u64,
    pub path: PathBuf,
}

const LABEL_CHARACTERS: usize = 64;

/// Copies what is committed. The caller holds the write lock, so that cannot change, nor can the folder.
pub(super) fn make(database: &Database, folder: &Path, label: &str, committed: u64) -> Result<Backup> {
    let safe = |character: char| if character.is_ascii_alphanumeric() { character } else { '-' };
    let label: String = label.chars().take(LABEL_CHARACTERS).map(safe).collect();
    let named = |number| Backup { number, path: folder.join(format!("{number:04}-{label}.db")) };

    let mut older = list(folder).map_err(|error| Diagnostic::io("list", folder, &error))?;
    let failed_attempt = older.pop_if(|newest| newest.number > committed && newest.path == named(newest.number).path);
    let backup = failed_attempt
        .unwrap_or_else(|| named(older.last().map_or(0, |newest| newest.number).max(committed).saturating_add(1)));

    let draft = folder.join("draft");
    database.folder.publish(&draft, &backup.path, || {
        // The writer's own connection is in a transaction, where VACUUM cannot run. The path need not be UTF-8.
        open(&database.path)
            .and_then(|source| source.execute("VACUUM INTO CAST(?1 AS TEXT)", [draft.as_os_str().as_bytes()]))
            .map(drop)
            .map_err(|error| explain(&error, &database.path))
    })?;
    older.iter().rev().skip(BACKUPS - 1).try_for_each(|old| remove(&old.path))?;
    Ok(backup)
}

/// Oldest first. Files with other names are somebody else's.
fn list(folder: &Path) -> io::Result<Vec<Backup>> {
    let entries = match folder.read_dir() {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
        entries => entries?,
    };
    let number = |path: &Path| path.file_name()?.to_str()?.strip_suffix(".db")?.split_once('-')?.0.parse::<u32>().ok();
    let mut backups = Vec::new();
    for entry in entries {
        let path = entry?.path();
        backups.extend(number(&path).map(|number| Backup { number: number.into(), path }));
    }
    backups.sort_by_key(|backup| backup.number);
    Ok(backups)
}
