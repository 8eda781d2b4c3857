//! What every program may read without a grant, less whatever private thing lies among it.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use super::rules::{Right, Rule};

/// Not `/opt`, `/srv` or `/var`, where applications keep their data. A program from there brings its own prefix.
const FOLDERS: &[&str] = &[
    "/bin",
    "/etc",
    "/gnu/store",
    "/lib",
    "/lib32",
    "/lib64",
    "/nix/store",
    "/sbin",
    "/sys/devices/system/cpu",
    "/sys/kernel/mm/transparent_hugepage",
    "/usr",
    "/var/lib/ca-certificates",
];

const SETTINGS: &[&str] = &["/etc", "/usr/local/etc"];

/// Open to a group that an ordinary user may be in.
const KEYS: &[&str] = &["/etc/gshadow", "/etc/gshadow-", "/etc/shadow", "/etc/shadow-", "/etc/ssl/private"];

const DEVICES: &[&str] = &["/dev/full", "/dev/null", "/dev/random", "/dev/urandom", "/dev/zero"];

/// Rules for the system's folders and `toolchain`, none of which reaches down into a `private` path.
pub(super) fn rules(toolchain: impl Iterator<Item = PathBuf>, private: &[PathBuf]) -> Vec<Rule> {
    let mut roots: Vec<PathBuf> = FOLDERS.iter().map(PathBuf::from).chain(toolchain).collect();
    roots.sort();
    // What lies in another root needs no rule, unless a private path comes between the two.
    roots.dedup_by(|inner, outer| {
        inner.starts_with(&outer) && !private.iter().any(|path| path.starts_with(&outer) && inner.starts_with(path))
    });

    let mut carver = Carver { private, secrets: secrets(), rules: Vec::new() };
    roots.into_iter().for_each(|root| carver.allow(root));
    carver.rules.extend(DEVICES.iter().map(|device| (device.into(), Right::Device)));
    carver.rules
}

/// Landlock cannot leave out a subfolder, so a folder that holds something to leave out is allowed entry by entry.
struct Carver<'a> {
    private: &'a [PathBuf],
    /// Unlike with a private path, their names may be seen.
    secrets: Vec<PathBuf>,
    rules: Vec<Rule>,
}

impl Carver<'_> {
    fn allow(&mut self, path: PathBuf) {
        if self.private.contains(&path) || self.secrets.contains(&path) {
            return;
        }
        let holds = |excluded: &[PathBuf]| excluded.iter().any(|inner| inner.starts_with(&path));
        match (holds(self.private), holds(&self.secrets)) {
            (false, false) => return self.rules.push((path, Right::Read)),
            (false, true) => self.rules.push((path.clone(), Right::List)),
            (true, _) => {}
        }
        entries(&path).for_each(|entry| self.allow(entry.path()));
    }
}

/// The system's secrets that this user could read. Root owns them, so it needs no capability to.
fn secrets() -> Vec<PathBuf> {
    let mut secrets = Vec::new();
    if rustix::process::geteuid().is_root() {
        SETTINGS.iter().for_each(|folder| find_restricted(Path::new(folder), &mut secrets));
    } else {
        let is_readable = |path: &&&str| {
            rustix::fs::access(**path, rustix::fs::Access::EXEC_OK).is_ok()
                || rustix::fs::access(**path, rustix::fs::Access::READ_OK).is_ok()
        };
        secrets.extend(KEYS.iter().filter(is_readable).map(PathBuf::from));
    }
    secrets
}

/// Finds what not everyone may read.
fn find_restricted(folder: &Path, found: &mut Vec<PathBuf>) {
    for entry in entries(folder) {
        match entry.metadata() {
            Ok(metadata) if metadata.is_dir() && metadata.mode() & 0o005 == 0o005 => {
                find_restricted(&entry.path(), found);
            }
            Ok(metadata) if !metadata.is_dir() && metadata.mode() & 0o004 != 0 => {}
            _ => found.push(entry.path()),
        }
    }
}

/// Leaves out links, since Landlock judges a link by its target.
fn entries(folder: &Path) -> impl Iterator<Item = std::fs::DirEntry> + use<> {
    let entries = folder.read_dir().into_iter().flatten().flatten();
    entries.filter(|entry| entry.file_type().is_ok_and(|kind| !kind.is_symlink()))
}
