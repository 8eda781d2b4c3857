//! Works out, from a program's bounds, the Landlock rules and the mounts that will hold it to them.

use std::path::{Path, PathBuf};

use rustix::fs::FileType;

use super::job::{Bounds, Job};
use super::mounts::{Layer, Layers};
use super::placeholder::Placeholder;
use super::protect::Protector;
use super::rules::{self, Right, Rule};
use super::system;
use crate::Error;
use crate::program::is_within;
use crate::toolchain::{self, Surroundings, Toolchain};

pub(super) struct Plan {
    pub(super) rules: Vec<Rule>,
    pub(super) layers: Layers,
    pub(super) toolchain: Toolchain,
    pub(super) cwd: PathBuf,
    /// The first path that Landlock alone would leave open.
    needs_mount: Option<PathBuf>,
    _placeholders: Vec<Placeholder>,
}

impl Plan {
    pub(super) fn new(job: &Job, bounds: &Bounds, scratch_home: &Path) -> Result<Plan, Error> {
        let hidden = resolve_all(&bounds.hidden);
        let off_limits = [hidden.clone(), resolve_all(&bounds.protected)].concat();
        let (mut read, write): (Vec<_>, Vec<_>) = existing(&bounds.write)
            .filter(|path| !is_within(path, &hidden))
            .partition(|path| is_within(path, &off_limits));
        read.extend(existing(&bounds.read).filter(|path| !hidden.contains(path)));
        let granted = [read.as_slice(), &write].concat();

        let mut protector = Protector::new(&write, &off_limits);
        bounds.protected.iter().chain(&bounds.hidden).try_for_each(|path| protector.protect(path))?;
        let (mut layers, placeholders) = protector.finish();
        let masked = hidden.iter().filter(|path| is_within(path, &granted) && path.exists());
        masked.clone().for_each(|path| layers.add(path, Layer::Mask));
        let needs_mount = layers.first_closed().map(Path::to_owned);

        // Only the outermost: a file cannot be renamed from one mount to another.
        let is_nested = |path: &Path| path.parent().is_some_and(|parent| is_within(parent, &write));
        write.iter().filter(|path| !is_nested(path)).for_each(|path| layers.add(path, Layer::Writable));
        layers.remove_overruled();
        for path in read.iter().filter(|path| masked.clone().any(|mask| path.starts_with(mask))) {
            layers.add(path, Layer::ReadOnly);
        }
        let own: Vec<PathBuf> = job.kept_folder.iter().map(PathBuf::from).chain([scratch_home.to_owned()]).collect();
        own.iter().for_each(|path| layers.add(path, Layer::Writable));

        let cwd = resolve(&job.cwd);
        let home = job.user_home.as_deref().map(|home| resolve(Path::new(home)));
        let mut private = resolve_all(&bounds.private);
        let projects = private.iter().filter(|path| Some(*path) != home.as_ref());
        let doubtful: Vec<_> = projects.chain(&granted).cloned().collect();
        private.extend(home.iter().chain(&hidden).cloned());
        let surroundings = Surroundings {
            search_path: &job.search_path,
            env: &job.env,
            cwd: &cwd,
            home: home.as_deref(),
            private: &private,
            doubtful: &doubtful,
        };
        let mut toolchain = toolchain::discover(job.companions.iter().chain([&job.executable]), &surroundings);
        toolchain.blank.retain(|path| !is_within(path, &granted));

        let visible = toolchain.read.iter().filter(|path| !is_within(path, &hidden));
        let mut rules = system::rules(visible.cloned(), &private);
        rules.extend(read.into_iter().map(|path| (path, Right::Read)));
        rules.extend(write.iter().cloned().chain(own).map(|path| (path, Right::Write)));
        Ok(Plan { rules, layers, toolchain, cwd, needs_mount, _placeholders: placeholders })
    }

    pub(super) fn needs_mount(&self) -> Option<&Path> {
        self.needs_mount.as_deref()
    }

    pub(super) fn can_read(&self, folder: &Path) -> bool {
        folder.canonicalize().is_ok_and(|folder| {
            let mut readable = self.rules.iter().filter(|(_, right)| matches!(right, Right::Read | Right::Write));
            readable.any(|(path, _)| folder.starts_with(path)) && !self.layers.is_masked(&folder)
        })
    }
}

/// The granted paths that are still what the caller checked: there, and not through a link.
fn existing(paths: &[PathBuf]) -> impl Iterator<Item = PathBuf> {
    paths.iter().filter_map(|path| {
        let kind = rules::open_exactly(path).and_then(|handle| rules::file_type(&handle)).ok()?;
        // With no link on the way, `..` can be taken at its word.
        (kind != FileType::Symlink).then(|| super::protect::normalize(path))
    })
}

fn resolve_all(paths: &[PathBuf]) -> Vec<PathBuf> {
    paths.iter().map(|path| resolve(path)).collect()
}

fn resolve(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.to_owned())
}
