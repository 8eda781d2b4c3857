//! An empty folder that stands where a protected path is missing, so that there is something to mount on.
//!
//! Git ignores an empty folder, even one named `.git`. Removing a mount point undoes the mount in every namespace, so
//! runs side by side share a placeholder under a lock, and the last to leave removes it.

use std::fs::{File, Metadata, TryLockError};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::time::Duration;

use rustix::fs::Mode;

/// Sticky and yet writable by nobody, which makes no sense for a real folder. It is set by `mkdir` itself, so a
/// placeholder is known for one from its first moment, and after a power cut.
const MODE: u32 = 0o1555;

const ATTEMPTS: u32 = 2000;
const PAUSE: Duration = Duration::from_millis(1);

/// Whether `path` is only the stand-in for a missing protected path, and should be taken as missing.
pub fn is_placeholder(path: &Path) -> bool {
    path.symlink_metadata().is_ok_and(|metadata| is_marked(&metadata))
        && path.read_dir().is_ok_and(|mut entries| entries.next().is_none())
}

pub(super) struct Placeholder {
    path: PathBuf,
    folder: File,
}

impl Placeholder {
    /// Makes the placeholder, or joins in the one that is there.
    pub(super) fn hold(path: &Path) -> io::Result<Placeholder> {
        for _ in 0..ATTEMPTS {
            if let Some(placeholder) = Placeholder::try_hold(path)? {
                return Ok(placeholder);
            }
            std::thread::sleep(PAUSE);
        }
        Err(io::Error::other("another process keeps it locked"))
    }

    /// Gives `None` if another run is just removing it.
    fn try_hold(path: &Path) -> io::Result<Option<Placeholder>> {
        let umask = rustix::process::umask(Mode::empty());
        let made = rustix::fs::mkdir(path, Mode::from_raw_mode(MODE));
        rustix::process::umask(umask);
        if made != Err(rustix::io::Errno::EXIST) {
            made?;
        }
        let folder = match File::options().read(true).custom_flags(libc::O_DIRECTORY | libc::O_NOFOLLOW).open(path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            opened => opened?,
        };
        if made.is_ok() && !is_marked(&folder.metadata()?) {
            _ = std::fs::remove_dir(path);
            return Err(io::Error::other("it is missing, on a file system that keeps no modes: create it first"));
        }
        match folder.try_lock_shared() {
            Ok(()) => Ok(Some(Placeholder { path: path.to_owned(), folder }).filter(Placeholder::is_in_place)),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error),
        }
    }

    fn is_in_place(&self) -> bool {
        let identity = |metadata: io::Result<Metadata>| metadata.ok().map(|it| (it.dev(), it.ino()));
        identity(self.path.symlink_metadata()).is_some_and(|there| Some(there) == identity(self.folder.metadata()))
    }
}

impl Drop for Placeholder {
    fn drop(&mut self) {
        // Letting go first means that of several runs that leave together, one is sure to get the lock.
        _ = self.folder.unlock();
        if self.folder.try_lock().is_ok() && self.is_in_place() && is_placeholder(&self.path) {
            _ = std::fs::remove_dir(&self.path);
        }
    }
}

/// The group bit may be inherited, and a default ACL may take read bits away.
pub(super) fn is_marked(metadata: &Metadata) -> bool {
    metadata.is_dir() && metadata.mode() & 0o1222 == 0o1000
}
