//! A program's view of the files: all read-only, then a layer for each path that is writable, protected or hidden.
//!
//! Landlock decides what can be opened. These mounts add what it cannot say: a subfolder left out, and no change to the
//! mode, owner or times of a file outside the write grants.

use std::collections::BTreeMap;
use std::io;
use std::ops::Bound;
use std::os::fd::{AsRawFd, OwnedFd};
use std::path::{Path, PathBuf};

use rustix::fs::{FileType, Mode, OFlags};
use rustix::mount::{FsMountFlags, FsOpenFlags, MountAttrFlags, MountFlags, MoveMountFlags, OpenTreeFlags};

use super::plan::Plan;
use super::process::check;
use super::rules::{Right, Rule, file_type, open_exactly};
use crate::error::{Context, Error};

/// These tell of the machine rather than the program, and some are open to root even without capabilities.
const BLANK_IN_PROC: &[&str] =
    &["cmdline", "keys", "kpagecgroup", "kpagecount", "kpageflags", "slabinfo", "timer_list", "vmallocinfo"];

/// In rising order of strictness.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Layer {
    Writable,
    ReadOnly,
    Mask,
}

/// Sorted, so that a folder comes just before all that it holds.
#[derive(Default)]
pub(super) struct Layers(BTreeMap<PathBuf, Layer>);

impl Layers {
    /// Of two layers at one path, the stricter stays.
    pub(super) fn add(&mut self, path: &Path, layer: Layer) {
        self.0.entry(path.to_owned()).and_modify(|present| *present = layer.max(*present)).or_insert(layer);
    }

    /// Removes each layer that would open up part of a stricter one.
    pub(super) fn remove_overruled(&mut self) {
        let all = self.0.clone();
        self.0.retain(|path, layer| path.ancestors().filter_map(|above| all.get(above)).all(|above| *above <= *layer));
    }

    pub(super) fn first_closed(&self) -> Option<&Path> {
        self.0.iter().find(|(_, layer)| **layer != Layer::Writable).map(|(path, _)| path.as_path())
    }

    pub(super) fn is_masked(&self, path: &Path) -> bool {
        path.ancestors().find_map(|above| self.0.get(above)) == Some(&Layer::Mask)
    }

    fn beneath<'a>(&'a self, folder: &'a Path) -> impl Iterator<Item = &'a Path> {
        let after = self.0.range::<Path, _>((Bound::Excluded(folder), Bound::Unbounded));
        after.map(|(path, _)| path.as_path()).take_while(move |path| path.starts_with(folder))
    }
}

/// Builds the view in a fresh mount namespace. Gives the rules for the file systems that are the program's own.
pub(super) fn arrange(plan: &Plan) -> Result<Vec<Rule>, Error> {
    let root = Path::new("/");
    let failed = |path: &Path| format!("mount {} for the program", path.display());
    // Every tree is copied before any is changed, so that a writable one keeps the flags that it came with.
    let mut trees = Vec::new();
    for (path, layer) in plan.layers.0.iter().filter(|(path, _)| *path != root) {
        let tree = match layer {
            Layer::Writable => copy(path),
            Layer::ReadOnly => copy(path).and_then(|tree| restrict(tree, libc::MOUNT_ATTR_RDONLY)),
            Layer::Mask => mask(path, plan),
        };
        trees.push((path, tree.context(failed(path))?));
    }
    match plan.layers.0.get(root) {
        Some(Layer::Writable) => {}
        _ => _ = open_exactly(root).and_then(|all| restrict(all, libc::MOUNT_ATTR_RDONLY)).context(failed(root))?,
    }
    for (path, tree) in trees {
        attach(&tree, path).context(failed(path))?;
    }
    for path in &plan.toolchain.blank {
        // If this fails the file is missing, or stays unreadable.
        _ = blank(path);
    }
    Ok(own_processes().into_iter().chain(own_shared_memory(plan)).collect())
}

/// The kernel refuses a new `/proc` where a container has masked parts of the old. The program then has none.
fn own_processes() -> Option<Rule> {
    let flags = MountFlags::RDONLY | MountFlags::NOSUID | MountFlags::NODEV | MountFlags::NOEXEC;
    rustix::mount::mount("proc", "/proc", "proc", flags, None).ok()?;
    let is_blank = |name| match blank(&Path::new("/proc").join(name)) {
        Ok(()) => true,
        Err(error) => error.kind() == io::ErrorKind::NotFound,
    };
    BLANK_IN_PROC.iter().all(is_blank).then(|| ("/proc".into(), Right::Read))
}

/// POSIX semaphores live here, and so Python's `multiprocessing` needs it.
fn own_shared_memory(plan: &Plan) -> Option<Rule> {
    let folder = Path::new("/dev/shm");
    if plan.rules.iter().map(|(path, _)| path).chain([&plan.cwd]).any(|path| path.starts_with(folder)) {
        return None;
    }
    let flags = MountFlags::NOSUID | MountFlags::NODEV;
    rustix::mount::mount("tmpfs", folder, "tmpfs", flags, c"size=256m").ok()?;
    Some((folder.into(), Right::Write))
}

/// What covers a hidden path: for a folder, an empty one that can be passed through but not listed.
fn mask(path: &Path, plan: &Plan) -> io::Result<OwnedFd> {
    if file_type(&open_exactly(path)?)? != FileType::Directory {
        // A device on a mount that allows none cannot be opened.
        return restrict(copy(Path::new("/dev/null"))?, libc::MOUNT_ATTR_RDONLY | libc::MOUNT_ATTR_NODEV);
    }
    let settings = rustix::mount::fsopen("tmpfs", FsOpenFlags::FSOPEN_CLOEXEC)?;
    rustix::mount::fsconfig_set_string(&settings, "mode", "0111")?;
    rustix::mount::fsconfig_create(&settings)?;
    let tree = rustix::mount::fsmount(&settings, FsMountFlags::FSMOUNT_CLOEXEC, MountAttrFlags::empty())?;

    // The layers that show through need mount points, and the program needs its folder.
    for inner in plan.layers.beneath(path).chain([plan.cwd.as_path()]) {
        let Ok(relative) = inner.strip_prefix(path) else { continue };
        let mut so_far = PathBuf::new();
        for name in relative {
            so_far.push(name);
            let made = if so_far == relative && !inner.is_dir() {
                rustix::fs::openat(&tree, &so_far, OFlags::CREATE | OFlags::CLOEXEC, Mode::empty()).map(drop)
            } else {
                rustix::fs::mkdirat(&tree, &so_far, Mode::from_raw_mode(0o111))
            };
            if made != Err(rustix::io::Errno::EXIST) {
                made?;
            }
        }
    }
    restrict(tree, libc::MOUNT_ATTR_RDONLY)
}

fn blank(file: &Path) -> io::Result<()> {
    attach(&copy(Path::new("/dev/null"))?, file)
}

/// A detached copy of the mounts at and beneath `path`.
fn copy(path: &Path) -> io::Result<OwnedFd> {
    let flags = OpenTreeFlags::OPEN_TREE_CLONE
        | OpenTreeFlags::OPEN_TREE_CLOEXEC
        | OpenTreeFlags::AT_RECURSIVE
        | OpenTreeFlags::AT_EMPTY_PATH;
    Ok(rustix::mount::open_tree(open_exactly(path)?, "", flags)?)
}

fn attach(tree: &OwnedFd, path: &Path) -> io::Result<()> {
    let flags = MoveMountFlags::MOVE_MOUNT_F_EMPTY_PATH | MoveMountFlags::MOVE_MOUNT_T_EMPTY_PATH;
    Ok(rustix::mount::move_mount(tree, "", open_exactly(path)?, "", flags)?)
}

/// Sets attributes on every mount of `tree`.
fn restrict(tree: OwnedFd, attributes: u64) -> io::Result<OwnedFd> {
    // A `struct mount_attr`: what to set, what to clear, the propagation and a user namespace.
    let change: [u64; 4] = [attributes, 0, 0, 0];
    let flags = libc::AT_EMPTY_PATH | libc::AT_RECURSIVE;
    let descriptor = tree.as_raw_fd();
    // SAFETY: the kernel only reads the string and the array, whose size it is given, and both outlive the call.
    check(unsafe {
        libc::syscall(libc::SYS_mount_setattr, descriptor, c"".as_ptr(), flags, change.as_ptr(), size_of_val(&change))
    })?;
    Ok(tree)
}
