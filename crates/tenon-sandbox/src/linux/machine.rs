//! What this machine can enforce, and what it allows one process.

use std::path::Path;

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use super::rules::landlock_version;

/// The kernel's Landlock ABI, if it has one.
pub fn landlock_abi() -> Option<u32> {
    u32::try_from(landlock_version()).ok().filter(|version| *version > 0)
}

/// A program that is sure to be there, and does nothing, to try confinement on.
pub fn idle_program() -> Option<&'static Path> {
    ["/usr/bin/true", "/bin/true"].into_iter().map(Path::new).find(|path| path.is_file())
}

/// Raises the limit on open files to `count`, if it is lower and may be raised.
pub fn allow_open_files(count: u64) {
    let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
    if current.is_some_and(|current| current < count) {
        let _ = setrlimit(Resource::Nofile, Rlimit { current: Some(count.min(maximum.unwrap_or(count))), maximum });
    }
}
