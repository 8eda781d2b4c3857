//! All the files of a package at one moment: their hash, and a copy that later edits do not reach.

use std::fs;
use std::os::unix::fs::PermissionsExt as _;
use std::path::{Path, PathBuf};

use cap_std::fs::PermissionsExt as _;
use tenon_model::limits::{self, PACKAGE_BYTES, PACKAGE_FILES};
use tenon_model::{Code, Diagnostic, Digest};

use crate::stored::create_private_folder;
use crate::{Folder, Home, Package};

struct Entry {
    path: PathBuf,
    kind: Kind,
    /// A file's contents, or a link's target.
    bytes: Vec<u8>,
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    File,
    Executable,
    Link,
}

impl Package {
    /// The hash of the sorted paths, executable bits and bytes of its files.
    pub fn digest(&self) -> Result<Digest, Diagnostic> {
        entries(&self.folder, &[]).map(|entries| digest(&entries))
    }
}

impl Home {
    /// Copies a package to a folder named by its hash. Trust is given to that copy, and so to exact bytes.
    pub fn freeze(&self, package: &Package) -> Result<PathBuf, Diagnostic> {
        // Where Tenon's home lies in the package, a copy of it would hand over every secret.
        let entries = entries(&package.folder, &self.folders())?;
        let parent = self.cache().join("packages");
        let frozen = parent.join(digest(&entries).hex());
        // A trusted program can write anywhere, so an earlier copy has to prove itself.
        if Folder::open(&frozen)
            .and_then(|copy| self::entries(&copy, &[]))
            .is_ok_and(|it| digest(&it) == digest(&entries))
        {
            return Ok(frozen);
        }
        let copy = || {
            create_private_folder(&parent)?;
            let staging = tempfile::tempdir_in(&parent)?;
            entries.iter().try_for_each(|entry| entry.write_under(staging.path()))?;
            let _ = fs::remove_dir_all(&frozen);
            // Another process may have put the same bytes there first.
            fs::rename(staging.path(), &frozen).or_else(|error| if frozen.is_dir() { Ok(()) } else { Err(error) })
        };
        copy().map_err(|error| Diagnostic::io("copy the package to", &frozen, &error))?;
        Ok(frozen)
    }
}

impl Entry {
    fn write_under(&self, root: &Path) -> std::io::Result<()> {
        let path = root.join(&self.path);
        fs::create_dir_all(path.parent().unwrap_or(root))?;
        if self.kind == Kind::Link {
            return std::os::unix::fs::symlink(String::from_utf8_lossy(&self.bytes).as_ref(), path);
        }
        fs::write(&path, &self.bytes)?;
        fs::set_permissions(path, fs::Permissions::from_mode(if self.kind == Kind::Executable { 0o755 } else { 0o644 }))
    }
}

fn digest(entries: &[Entry]) -> Digest {
    Digest::of(entries.iter().flat_map(|entry| {
        let kind: &[u8] = match entry.kind {
            Kind::File => b"file",
            Kind::Executable => b"executable",
            Kind::Link => b"link",
        };
        [entry.path.as_os_str().as_encoded_bytes(), kind, &entry.bytes]
    }))
}

fn entries(folder: &Folder, left_out: &[&Path]) -> Result<Vec<Entry>, Diagnostic> {
    let slim = "move what the extension does not need out of its folder";
    let (mut entries, mut size) = (Vec::new(), 0);
    let mut pending = vec![PathBuf::new()];
    while let Some(parent) = pending.pop() {
        if left_out.contains(&folder.path().join(&parent).as_path()) {
            continue;
        }
        let unreadable = |error| Diagnostic::io("list", &folder.path().join(&parent), &error);
        for child in folder.handle().read_dir(Path::new(".").join(&parent)).map_err(unreadable)? {
            let child = child.map_err(unreadable)?;
            let (path, metadata) = (parent.join(child.file_name()), child.metadata().map_err(unreadable)?);
            let (kind, bytes) = if child.file_name() == ".git" {
                continue;
            } else if metadata.is_dir() {
                pending.push(path);
                continue;
            } else if metadata.is_symlink() {
                (Kind::Link, link_target(folder, &path)?)
            } else if size + metadata.len() > PACKAGE_BYTES as u64 {
                return Err(limits::too_large("the package", PACKAGE_BYTES).help(slim));
            } else {
                let is_executable = metadata.permissions().mode() & 0o100 != 0;
                (if is_executable { Kind::Executable } else { Kind::File }, folder.read(&path, PACKAGE_BYTES)?)
            };
            size += metadata.len();
            entries.push(Entry { path, kind, bytes });
            if entries.len() > PACKAGE_FILES {
                let message = format!("the package is over the limit of {PACKAGE_FILES} files");
                return Err(Diagnostic::error(Code::Limit, message).help(slim));
            }
        }
    }
    entries.sort_by(|a, b| a.path.as_os_str().cmp(b.path.as_os_str()));
    Ok(entries)
}

fn link_target(folder: &Folder, path: &Path) -> Result<Vec<u8>, Diagnostic> {
    let target = folder.handle().metadata(path).and_then(|_| folder.handle().read_link(path)).map_err(|_| {
        Diagnostic::error(Code::Io, format!("the link {} leads nowhere, or out of the package", path.display()))
            .help("remove it, or put the file itself there")
    })?;
    Ok(target.into_os_string().into_encoded_bytes())
}
