//! SQLite's errors, in words that say what to do.

use std::path::Path;

use rusqlite::{Error, ErrorCode, ffi};
use tenon_model::{Code, Diagnostic};

use super::schema::FORMAT;

pub(super) fn explain(error: &Error, path: &Path) -> Diagnostic {
    let (file, cause) = (path.display(), error.to_string());
    // What SQLite did not raise itself is a stored value of the wrong type or range, or a missing one.
    let Some(failure) = error.sqlite_error() else { return damaged(path, &cause) };
    match (failure.code, failure.extended_code.get()) {
        // A quota or a limit on file size shows as a failed write.
        (ErrorCode::DiskFull, _) | (_, ffi::SQLITE_IOERR_WRITE | ffi::SQLITE_IOERR_SHMSIZE) => {
            let message = format!("cannot write {file}: the disk is full, or refused the write");
            Diagnostic::error(Code::Io, message)
                .help("this change was not stored, and nothing earlier was lost: free some disk space, then try again")
        }
        // The statements are fixed, so one that makes no sense has met a schema that is not ours.
        (ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase | ErrorCode::Unknown, _) => damaged(path, &cause),
        (ErrorCode::CannotOpen | ErrorCode::ReadOnly | ErrorCode::PermissionDenied, _) => {
            Diagnostic::error(Code::Io, format!("cannot open {file}: {cause}"))
                .help("check the owner and permissions of the file and its folder, and that the disk has room")
        }
        _ => Diagnostic::error(Code::Io, format!("cannot use {file}: {cause}")).help("check the disk, then try again"),
    }
}

/// Whether another process is in the way for now: recovering the log after a crash, say, or folding it in as it exits.
pub(super) fn is_busy(error: &Error) -> bool {
    matches!(error.sqlite_error_code(), Some(ErrorCode::DatabaseBusy | ErrorCode::FileLockingProtocolFailed))
}

pub(super) fn damaged(path: &Path, cause: &str) -> Diagnostic {
    Diagnostic::error(Code::StoredFormat, format!("{} is damaged: {cause}", path.display())).help(
        "stop Tenon and move the file away, with any -wal and -shm file beside it; \
         then copy a backup into its place, or start afresh",
    )
}

pub(super) fn newer(path: &Path, format: i64) -> Diagnostic {
    let message = format!("{} has format {format}, and this Tenon reads up to format {FORMAT}", path.display());
    Diagnostic::error(Code::StoredFormat, message).help("upgrade Tenon")
}
