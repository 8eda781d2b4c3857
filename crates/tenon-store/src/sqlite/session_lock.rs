//! Holding a session against every other task and process.
//!
//! Each session has one byte of one empty file, locked by the file's open description. The kernel frees such a lock
//! when its process dies, and the file is closed in any program that the process starts. The tasks of one space share
//! a description, which does not tell them apart, so they first pass a gate in memory.

use std::ffi::{c_int, c_short};
use std::fs::File;
use std::io::{self, ErrorKind};
use std::os::fd::AsRawFd;
use std::path::PathBuf;
use std::sync::Arc;

use tenon_model::Diagnostic;
use tokio::sync::{OnceCell, OwnedMutexGuard};

use super::folder::open_private;
use super::lock::wait_on_thread;
use crate::Result;
use crate::backend::SessionNumber;
use crate::weak_map::WeakMap;

pub(crate) struct SessionLocks {
    path: PathBuf,
    file: OnceCell<Arc<File>>,
    gates: WeakMap<SessionNumber, Gate>,
}

/// A session's lock, which is let go on drop.
pub(crate) struct Hold {
    file: Arc<File>,
    offset: libc::off_t,
    _gate: OwnedMutexGuard<()>,
}

type Gate = tokio::sync::Mutex<()>;

impl SessionLocks {
    pub(crate) async fn hold(&self, session: SessionNumber) -> Result<Hold> {
        let gate = self.gate(session).lock_owned().await;
        let held = async {
            let hold = self.prepare(session, gate).await?;
            if hold.try_lock()? { Ok(hold) } else { wait_on_thread(move || hold.lock().map(|()| hold)).await }
        };
        held.await.map_err(|error| self.explain(&error))
    }

    pub(crate) async fn try_hold(&self, session: SessionNumber) -> Result<Option<Hold>> {
        let Ok(gate) = self.gate(session).try_lock_owned() else { return Ok(None) };
        let held = self.prepare(session, gate).await.and_then(|hold| Ok(hold.try_lock()?.then_some(hold)));
        held.map_err(|error| self.explain(&error))
    }

    pub(super) fn new(path: PathBuf) -> Self {
        Self { path, file: OnceCell::new(), gates: WeakMap::new() }
    }

    fn gate(&self, session: SessionNumber) -> Arc<Gate> {
        self.gates.get_or_make(session, Gate::default)
    }

    /// Gives a hold that has yet to lock its byte.
    async fn prepare(&self, session: SessionNumber, gate: OwnedMutexGuard<()>) -> io::Result<Hold> {
        let file = self.file.get_or_try_init(async || open_private(&self.path).map(Arc::new)).await?.clone();
        // Every other byte: the kernel merges adjacent locks, and splitting them again could make unlocking fail.
        let offset = session.saturating_mul(2).try_into().map_err(io::Error::other)?;
        Ok(Hold { file, offset, _gate: gate })
    }

    fn explain(&self, error: &io::Error) -> Diagnostic {
        Diagnostic::io("lock", &self.path, error)
    }
}

impl Hold {
    fn try_lock(&self) -> io::Result<bool> {
        match self.control(libc::F_OFD_SETLK, libc::F_WRLCK as c_short) {
            Err(error) if error.kind() == ErrorKind::WouldBlock => Ok(false),
            locked => locked.map(|()| true),
        }
    }

    fn lock(&self) -> io::Result<()> {
        self.control(libc::F_OFD_SETLKW, libc::F_WRLCK as c_short)
    }

    fn control(&self, command: c_int, kind: c_short) -> io::Result<()> {
        // SAFETY: `flock` holds only integers. Which of them it has, and in what order, differs between systems.
        let mut range: libc::flock = unsafe { std::mem::zeroed() };
        (range.l_type, range.l_whence) = (kind, libc::SEEK_SET as c_short);
        (range.l_start, range.l_len) = (self.offset, 1);
        // SAFETY: the file is open, and each command used here only reads the `flock`, which outlives the call.
        while unsafe { libc::fcntl(self.file.as_raw_fd(), command, &raw const range) } == -1 {
            let error = io::Error::last_os_error();
            if error.kind() != ErrorKind::Interrupted {
                return Err(error);
            }
        }
        Ok(())
    }
}

impl Drop for Hold {
    fn drop(&mut self) {
        // This cannot fail. If the byte was never locked it does nothing, as the gate keeps other tasks from it.
        let _ = self.control(libc::F_OFD_SETLK, libc::F_UNLCK as c_short);
    }
}
