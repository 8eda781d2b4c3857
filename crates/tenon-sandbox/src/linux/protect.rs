//! Finds the mounts that keep a protected path as it is.
//!
//! The path is walked as the kernel would walk it. A mount point cannot be renamed or removed, so each folder and link
//! on the way that the program could replace becomes one. The end is mounted read-only.

use std::ffi::OsString;
use std::io::ErrorKind;
use std::os::unix::fs::MetadataExt;
use std::path::{Component, Path, PathBuf};

use super::mounts::{Layer, Layers};
use super::placeholder::{Placeholder, is_marked};
use crate::error::{Context, Error};
use crate::program::is_within;

/// The kernel's own limit. Past it a path leads nowhere.
const MAX_LINKS: usize = 40;

pub(super) struct Protector<'a> {
    write: &'a [PathBuf],
    off_limits: &'a [PathBuf],
    layers: Layers,
    placeholders: Vec<Placeholder>,
}

impl<'a> Protector<'a> {
    /// The program can write beneath `write`, but for what lies beneath `off_limits`.
    pub(super) fn new(write: &'a [PathBuf], off_limits: &'a [PathBuf]) -> Protector<'a> {
        Protector { write, off_limits, layers: Layers::default(), placeholders: Vec::new() }
    }

    pub(super) fn protect(&mut self, path: &Path) -> Result<(), Error> {
        let mut folder = PathBuf::from("/");
        let mut names: Vec<OsString> = path.iter().rev().map(Into::into).collect();
        let mut links = 0;
        while let Some(name) = names.pop().filter(|_| links <= MAX_LINKS) {
            let entry = normalize(&folder.join(&name));
            if !matches!(Path::new(&name).components().next(), Some(Component::Normal(_))) {
                folder = entry;
                continue;
            }
            let exposed = is_within(&folder, self.write) && !is_within(&folder, self.off_limits);
            match entry.symlink_metadata() {
                // Another run's placeholder, which must not go when that run ends.
                Ok(metadata) if exposed && is_marked(&metadata) => return self.hold_place(&entry, &folder),
                Ok(metadata) if metadata.is_symlink() => {
                    let target = entry.read_link().context(format_args!("read the link {}", entry.display()))?;
                    names.extend(target.iter().rev().map(Into::into));
                    links += 1;
                    if exposed {
                        self.layers.add(&entry, Layer::ReadOnly);
                    }
                }
                Ok(metadata) if metadata.is_dir() && !names.is_empty() => {
                    if exposed {
                        self.layers.add(&entry, Layer::Writable);
                    }
                    folder = entry;
                }
                Ok(metadata) if metadata.is_file() && metadata.nlink() > 1 && exposed => {
                    return Err(Error::System(format!(
                        "{} is protected, but could be written through another hard link: replace it with a copy",
                        entry.display()
                    )));
                }
                Ok(_) if exposed => return self.freeze(&entry),
                Err(_) if exposed => return self.hold_place(&entry, &folder),
                _ => return Ok(()),
            }
        }
        Ok(())
    }

    pub(super) fn finish(self) -> (Layers, Vec<Placeholder>) {
        (self.layers, self.placeholders)
    }

    fn freeze(&mut self, path: &Path) -> Result<(), Error> {
        self.layers.add(path, Layer::ReadOnly);
        Ok(())
    }

    fn hold_place(&mut self, entry: &Path, folder: &Path) -> Result<(), Error> {
        match Placeholder::hold(entry) {
            Ok(placeholder) => {
                self.placeholders.push(placeholder);
                self.freeze(entry)
            }
            Err(error) if matches!(error.kind(), ErrorKind::PermissionDenied | ErrorKind::ReadOnlyFilesystem) => {
                // What we cannot make, neither can the program, unless it owns the folder and changes its mode.
                let is_foreign = folder.metadata().is_ok_and(|it| it.uid() != rustix::process::geteuid().as_raw());
                if is_foreign { Ok(()) } else { self.freeze(folder) }
            }
            Err(error) => Err(error).context(format_args!("protect {}", entry.display())),
        }
    }
}

/// Takes `.` and `..` out of a path that has no links in it.
pub(super) fn normalize(path: &Path) -> PathBuf {
    let mut normal = PathBuf::new();
    for component in path.components() {
        match component {
            Component::ParentDir => _ = normal.pop(),
            other => normal.push(other),
        }
    }
    normal
}
