//! Tells whether anything in some folders has changed, with no delay and no thread.
//!
//! The kernel queues an event before the call that made the change returns. So whoever edits a file and then makes a
//! request is sure to be noticed, which a watcher that reports through a thread cannot promise.

use std::io;
use std::os::fd::OwnedFd;
use std::path::Path;

use rustix::fs::inotify::{self, CreateFlags, WatchFlags};
use rustix::io::Errno;
use tokio::io::unix::AsyncFd;

pub struct Watch(AsyncFd<OwnedFd>);

impl Watch {
    /// It needs a tokio runtime.
    pub fn new() -> io::Result<Self> {
        let events = inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK)?;
        // SAFETY: the descriptor is owned, and stays open and the same for as long as it is registered.
        Ok(Self(unsafe { AsyncFd::register(events) }?))
    }

    /// Follows a folder's own entries. For one that is missing, it follows the nearest that is there.
    pub fn add(&self, folder: &Path) -> io::Result<()> {
        let entries = WatchFlags::CREATE | WatchFlags::DELETE | WatchFlags::MOVE | WatchFlags::MODIFY;
        let flags =
            entries | WatchFlags::ATTRIB | WatchFlags::DELETE_SELF | WatchFlags::MOVE_SELF | WatchFlags::ONLYDIR;
        let mut tries = folder.ancestors().map(|folder| inotify::add_watch(&self.0, folder, flags).map(drop));
        Ok(tries
            .find(|added| !matches!(*added, Err(Errno::NOENT | Errno::NOTDIR | Errno::ACCESS)))
            .unwrap_or(Ok(()))?)
    }

    /// Whether there has been a change since it was last asked.
    pub fn take_change(&self) -> bool {
        let mut events = [0_u8; 1024];
        std::iter::from_fn(|| rustix::io::read(&self.0, &mut events).ok()).count() > 0
    }

    /// Waits until there may have been a change, and leaves that to be taken.
    pub async fn stirred(&self) {
        match self.0.readable().await {
            Ok(mut ready) => ready.clear_ready(),
            Err(_) => std::future::pending().await,
        }
    }
}
