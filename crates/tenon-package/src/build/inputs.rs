//! All that a build learned from the file system, so that it can be told cheaply whether it still holds.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use cap_std::fs::MetadataExt;
use serde::{Deserialize, Serialize};
use tenon_model::limits::PAYLOAD_BYTES;
use tenon_model::{Diagnostic, Digest};

use crate::Folder;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Inputs(BTreeMap<PathBuf, Input>);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
enum Input {
    /// Only looked for. A file that appears where there was none can change what an import means.
    Probed(Presence),
    /// A file whose stamp is unchanged need not be hashed again.
    Read(Digest, Option<Stamp>),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) enum Presence {
    Missing,
    File,
    Folder,
    Link(PathBuf),
}

/// Inode, size, and the time of the last change, which no program can set.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
struct Stamp(u64, u64, i64, i64);

/// File times are coarse: a file this young could change again and keep its stamp.
pub(crate) const SETTLED: Duration = Duration::from_secs(2);

impl Inputs {
    /// The files that were read, and the links on the way to them.
    pub fn used(&self) -> impl Iterator<Item = &Path> {
        let is_used = |input: &Input| matches!(input, Input::Read(..) | Input::Probed(Presence::Link(_)));
        self.0.iter().filter(move |(_, input)| is_used(input)).map(|(path, _)| path.as_path())
    }

    /// Every path that was read or looked for.
    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        self.0.keys().map(PathBuf::as_path)
    }

    pub(super) fn probe(&mut self, folder: &Folder, path: &Path) -> Presence {
        let found = presence(folder, path);
        self.0.entry(path.to_owned()).or_insert_with(|| Input::Probed(found.clone()));
        found
    }

    pub(super) fn read(&mut self, folder: &Folder, path: &Path) -> Result<Vec<u8>, Diagnostic> {
        // The stamp comes first, so that an edit in between shows as a change.
        let stamp = stamp(folder, path);
        let bytes = folder.read(path, PAYLOAD_BYTES)?;
        self.0.insert(path.to_owned(), Input::Read(Digest::of([&bytes]), stamp));
        Ok(bytes)
    }

    /// `None` unless all is as it was. Files that had to be hashed get their present stamps, and it says if any did.
    pub(super) fn recheck(&mut self, folder: &Folder) -> Option<bool> {
        let mut is_restamped = false;
        let is_unchanged = self.0.iter_mut().all(|(path, input)| match input {
            Input::Probed(before) => presence(folder, path) == *before,
            Input::Read(digest, known) => {
                let before = std::mem::replace(known, stamp(folder, path));
                is_restamped |= before != *known;
                (before.is_some() && before == *known)
                    || folder.read(path, PAYLOAD_BYTES).is_ok_and(|bytes| Digest::of([bytes]) == *digest)
            }
        });
        is_unchanged.then_some(is_restamped)
    }
}

fn presence(folder: &Folder, path: &Path) -> Presence {
    match folder.handle().symlink_metadata(path) {
        Ok(metadata) if metadata.is_dir() => Presence::Folder,
        Ok(metadata) if metadata.is_file() => Presence::File,
        Ok(_) => folder.handle().read_link(path).map_or(Presence::Missing, Presence::Link),
        Err(_) => Presence::Missing,
    }
}

fn stamp(folder: &Folder, path: &Path) -> Option<Stamp> {
    let metadata = folder.handle().metadata(path).ok()?;
    let now = SystemTime::now().duration_since(UNIX_EPOCH).ok()?.as_secs() as i64;
    let stamp = Stamp(metadata.ino(), metadata.size(), metadata.ctime(), metadata.ctime_nsec());
    (now - metadata.ctime() >= SETTLED.as_secs() as i64).then_some(stamp)
}
