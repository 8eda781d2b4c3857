//! Taking turns to write a file, across tasks and processes.
//!
//! SQLite's own lock can only be polled, which is slow and starves the unlucky. So writers first queue in the kernel,
//! which also frees the lock of a process that dies. There are two lock files: a writer holds `queue` while it waits
//! for `writer`, so that a busy process cannot take `writer` back before the one next in line has woken.

use std::fs::{File, TryLockError};
use std::io::{self, ErrorKind};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use tenon_model::Diagnostic;
use tokio::sync::{Mutex, OnceCell, OwnedMutexGuard, oneshot};

use super::folder::open_private;
use crate::Result;

pub(super) struct WriteLock {
    /// The path of both files, less the ending.
    stem: PathBuf,
    files: OnceCell<Arc<Mutex<Files>>>,
}

/// A turn to write, which ends on drop.
pub(super) struct Turn(OwnedMutexGuard<Files>);

struct Files {
    queue: File,
    writer: File,
}

/// The turns that this process has or is waiting for, one a file at most.
static TURNS: AtomicUsize = AtomicUsize::new(0);

impl WriteLock {
    pub(super) fn new(stem: PathBuf) -> Self {
        Self { stem, files: OnceCell::new() }
    }

    pub(super) async fn take_turn(&self) -> Result<Turn> {
        self.wait().await.map_err(|error| Diagnostic::io("lock", &self.stem.with_added_extension("writer"), &error))
    }

    async fn wait(&self) -> io::Result<Turn> {
        let files = self.files.get_or_try_init(async || self.open()).await?;
        let turn = Turn::new(files.clone().lock_owned().await);
        if turn.0.try_lock()? {
            return Ok(turn);
        }
        wait_on_thread(move || turn.0.lock().map(|()| turn)).await
    }

    fn open(&self) -> io::Result<Arc<Mutex<Files>>> {
        let open = |ending| open_private(&self.stem.with_added_extension(ending));
        Ok(Arc::new(Mutex::new(Files { queue: open("queue")?, writer: open("writer")? })))
    }
}

impl Turn {
    /// Whether this process is writing no other file.
    pub(super) fn is_alone(&self) -> bool {
        TURNS.load(Ordering::Relaxed) == 1
    }

    fn new(files: OwnedMutexGuard<Files>) -> Self {
        TURNS.fetch_add(1, Ordering::Relaxed);
        Self(files)
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        TURNS.fetch_sub(1, Ordering::Relaxed);
        // Unlocking an open file cannot fail, whether it is locked or not.
        let _ = self.0.writer.unlock();
    }
}

impl Files {
    fn try_lock(&self) -> io::Result<bool> {
        let attempt = |file: &File| match file.try_lock() {
            Ok(()) => Ok(true),
            Err(TryLockError::WouldBlock) => Ok(false),
            Err(TryLockError::Error(error)) => Err(error),
        };
        if !attempt(&self.queue)? {
            return Ok(false);
        }
        let locked = attempt(&self.writer);
        self.queue.unlock().and(locked)
    }

    fn lock(&self) -> io::Result<()> {
        let wait = |file: &File| loop {
            match file.lock() {
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                done => return done,
            }
        };
        wait(&self.queue)?;
        let locked = wait(&self.writer);
        self.queue.unlock().and(locked)
    }
}

/// Waits for a lock off the runtime's blocking pool, whose shutdown would wait for the other process. `wait` should own
/// whatever keeps other tasks from asking, and give it back: then there is one such thread however many callers give
/// up, and a lock that nobody wants is let go at once.
pub(super) async fn wait_on_thread<T: Send + 'static>(
    wait: impl FnOnce() -> io::Result<T> + Send + 'static,
) -> io::Result<T> {
    let (sender, receiver) = oneshot::channel();
    std::thread::Builder::new().name("tenon-store-lock".to_owned()).spawn(move || {
        let _ = sender.send(wait());
    })?;
    receiver.await.map_err(io::Error::other)?
}
