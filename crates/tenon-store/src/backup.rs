//! Copies of a state from before it was rewritten: what they are called, and which are kept.

use std::fmt;
use std::path::PathBuf;

use crate::limits::BACKUPS;

/// Where a backup is. It prints as an operator would look for it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Backup {
    File(PathBuf),
    /// `SELECT SCHEMA.restore_backup(ID)` puts it back.
    InDatabase {
        schema: String,
        id: u64,
    },
}

/// A backup that is stored, at `place`.
pub(crate) struct Kept<P> {
    pub number: u64,
    pub label: String,
    pub place: P,
}

/// What to call a new backup, and which to remove once it is made.
pub(crate) struct Plan<P> {
    pub number: u64,
    pub label: String,
    pub obsolete: Vec<P>,
}

const LABEL_CHARACTERS: usize = 64;

impl<P> Plan<P> {
    /// `committed` is the number of the latest backup whose transaction committed.
    pub(crate) fn new(mut older: Vec<Kept<P>>, label: &str, committed: u64) -> Self {
        let safe = |character: char| if character.is_ascii_alphanumeric() { character } else { '-' };
        let label: String = label.chars().take(LABEL_CHARACTERS).map(safe).collect();
        older.sort_by_key(|backup| backup.number);
        let failed_attempt = older.pop_if(|newest| newest.number > committed && newest.label == label);
        let next = older.last().map_or(0, |newest| newest.number).max(committed).saturating_add(1);
        let number = failed_attempt.as_ref().map_or(next, |attempt| attempt.number);
        let obsolete = older.into_iter().rev().skip(BACKUPS - 1).chain(failed_attempt);
        Self { number, label, obsolete: obsolete.map(|backup| backup.place).collect() }
    }
}

impl fmt::Display for Backup {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::File(path) => path.display().fmt(formatter),
            Self::InDatabase { schema, id } => write!(formatter, "backup {id} in the table {schema}.backups"),
        }
    }
}
