//! Turns a list of paths and rights into a Landlock ruleset.

use std::io;
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};

use landlock::{
    ABI, Access, AccessFs, BitFlags, PathBeneath, Ruleset, RulesetAttr, RulesetCreated, RulesetCreatedAttr,
    RulesetError, Scope,
};
use rustix::fs::{CWD, FileType, Mode, OFlags, ResolveFlags};

use crate::error::{Context, Error};

/// The newest Landlock whose rights have been thought through here. An older kernel enforces what it knows.
pub(super) const LANDLOCK: ABI = ABI::V6;

/// What a program may do at a path and beneath it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Right {
    List,
    /// Includes executing.
    Read,
    Write,
    Device,
}

pub(super) type Rule = (PathBuf, Right);

/// Below 1 there is no Landlock.
pub(super) fn landlock_version() -> i64 {
    const VERSION: libc::c_uint = 1;
    // SAFETY: with this flag the call reads no memory and makes no descriptor.
    unsafe { libc::syscall(libc::SYS_landlock_create_ruleset, std::ptr::null::<u8>(), 0_usize, VERSION) }
}

/// Denies all that `rules` do not allow. One whose path cannot be opened allows nothing.
pub(super) fn build<'a>(rules: impl IntoIterator<Item = &'a Rule>) -> Result<RulesetCreated, Error> {
    let build = || -> Result<_, RulesetError> {
        let ruleset = Ruleset::default().handle_access(AccessFs::from_all(LANDLOCK))?;
        let mut ruleset = ruleset.scope(Scope::from_all(LANDLOCK))?.create()?;
        for (path, right) in rules {
            let Ok(handle) = open_exactly(path) else { continue };
            let access = match file_type(&handle) {
                Ok(FileType::Directory) => right.access(),
                Ok(FileType::Symlink) | Err(_) => continue,
                Ok(_) => right.access() & AccessFs::from_file(LANDLOCK),
            };
            if !access.is_empty() {
                ruleset = ruleset.add_rule(PathBeneath::new(handle, access))?;
            }
        }
        Ok(ruleset)
    };
    build().context("build the Landlock rules")
}

/// A handle on what `path` itself names. A link at its end is not followed, and one on the way is an error.
pub(super) fn open_exactly(path: &Path) -> io::Result<OwnedFd> {
    let flags = OFlags::PATH | OFlags::NOFOLLOW | OFlags::CLOEXEC;
    Ok(rustix::fs::openat2(CWD, path, flags, Mode::empty(), ResolveFlags::NO_SYMLINKS)?)
}

pub(super) fn file_type(handle: &OwnedFd) -> io::Result<FileType> {
    Ok(FileType::from_raw_mode(rustix::fs::fstat(handle)?.st_mode))
}

impl Right {
    fn access(self) -> BitFlags<AccessFs> {
        match self {
            Right::List => AccessFs::ReadDir.into(),
            Right::Read => AccessFs::from_read(LANDLOCK),
            Right::Write => {
                AccessFs::from_all(LANDLOCK) & !(AccessFs::MakeBlock | AccessFs::MakeChar | AccessFs::IoctlDev)
            }
            Right::Device => AccessFs::ReadFile | AccessFs::WriteFile | AccessFs::Truncate | AccessFs::IoctlDev,
        }
    }
}
