//! How each kind of toolchain is laid out, and which parts of it a program may read.
//!
//! Parts are named one by one, since a toolchain's folder often holds credentials too.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use super::{Search, head};

const PREFIX_PARTS: &[&str] = &["bin", "sbin", "lib", "lib64", "libexec", "include", "share"];
const MAX_SETTINGS_BYTES: u64 = 64 << 10;

/// A tool that keeps several versions of a toolchain under one root.
struct Manager {
    /// Part of the root's name, where the layout alone does not tell.
    named: &'static str,
    /// What the root holds.
    marks: &'static [&'static str],
    parts: &'static [&'static str],
    /// Points a shim at the root, which it would otherwise look for in `HOME`.
    variable: Option<&'static str>,
    /// The program that the shims call, which may be installed elsewhere.
    program: Option<&'static str>,
    /// Files by which a project picks its version.
    pins: &'static [&'static str],
}

const PLAIN: Manager = Manager { named: "", marks: &[], parts: &[], variable: None, program: None, pins: &[] };

const PYENV: Manager = Manager {
    named: "",
    marks: &["shims", "versions"],
    parts: &["bin", "libexec", "plugins", "shims", "version", "versions", "pyenv.d", "rbenv.d", "nodenv.d"],
    variable: Some("PYENV_ROOT"),
    program: Some("pyenv"),
    pins: &[".python-version"],
};

const ASDF: Manager = Manager {
    named: "",
    marks: &["shims", "installs"],
    parts: &["bin", "installs", "lib", "libexec", "plugins", "shims", "version.txt"],
    variable: Some("ASDF_DATA_DIR"),
    program: Some("asdf"),
    pins: &[".tool-versions"],
};

/// The first that fits is taken.
const MANAGERS: &[Manager] = &[
    Manager { named: "rbenv", variable: Some("RBENV_ROOT"), program: Some("rbenv"), pins: &[".ruby-version"], ..PYENV },
    Manager {
        named: "nodenv",
        variable: Some("NODENV_ROOT"),
        program: Some("nodenv"),
        pins: &[".node-version"],
        ..PYENV
    },
    PYENV,
    Manager { named: "mise", variable: Some("MISE_DATA_DIR"), program: Some("mise"), ..ASDF },
    ASDF,
    Manager {
        marks: &["tools/image", "bin"],
        parts: &["bin", "tools", "layout.v2", "layout.v3", "layout.v4"],
        variable: Some("VOLTA_HOME"),
        ..PLAIN
    },
    // Homebrew, whose packages load one another's libraries.
    Manager { marks: &["Cellar", "opt"], parts: &["Cellar", "bin", "lib", "opt", "share"], ..PLAIN },
    // In nvm, conda and uv each version is a whole prefix, and needs nothing from the root.
    Manager { marks: &["nvm.sh", "versions"], ..PLAIN },
    Manager { marks: &["conda-meta"], ..PLAIN },
    Manager { named: "uv", marks: &["python"], ..PLAIN },
];

/// Whether `folder` belongs to a version manager, and so holds toolchains and nothing of the user's own.
pub(super) fn is_managed(folder: &Path) -> bool {
    manager_of(folder).is_some()
}

fn manager_of(folder: &Path) -> Option<(&'static Manager, &Path)> {
    folder.ancestors().find_map(|root| {
        let name = root.file_name()?.to_string_lossy();
        let fits = |manager: &&Manager| {
            name.ends_with(manager.named) && manager.marks.iter().all(|mark| root.join(mark).exists())
        };
        Some((MANAGERS.iter().find(fits)?, root))
    })
}

impl Search<'_> {
    /// Takes in what `file`, an executable in `folder`, may need from around it.
    pub(super) fn adopt_layout(&mut self, file: &Path, folder: &Path) {
        if let Some((manager, root)) = manager_of(folder).filter(|(_, root)| !self.surroundings.is_personal(root)) {
            self.adopt_manager(manager, root);
        }
        let Some(prefix) = folder.parent().filter(|_| folder.ends_with("bin") || folder.ends_with("sbin")) else {
            return;
        };
        if is_same_file(file, &folder.join("rustup")) {
            self.adopt_rustup(prefix);
        }
        if self.surroundings.home.is_some_and(|home| prefix == home.join(".local")) {
            // Where `pip --user` and npm install. The rest of ~/.local is the user's data.
            self.allow(prefix, &["lib", "lib64"]);
            self.toolchain.env.insert("PYTHONUSERBASE", prefix.into());
        } else if !self.surroundings.is_personal(prefix) {
            self.adopt_prefix(prefix);
        }
    }

    fn adopt_prefix(&mut self, prefix: &Path) {
        self.allow(prefix, PREFIX_PARTS);
        if prefix.join("conda-meta").is_dir() {
            self.allow(prefix, &["conda-meta", "etc", "ssl"]);
        }
        if prefix.join("pkg/tool").is_dir() {
            // Go compiles its standard library from source.
            self.allow(prefix, &["VERSION", "go.env", "pkg", "src"]);
        }
        let settings = prefix.join("pyvenv.cfg");
        if let Some(text) = head(&settings, MAX_SETTINGS_BYTES) {
            self.allow(prefix, &["pyvenv.cfg"]);
            // A venv made of copies has no link to the Python that it came from.
            let mut pairs = text.lines().filter_map(|line| line.split_once('='));
            if let Some((_, base)) = pairs.find(|(key, _)| key.trim() == "home") {
                self.lead(Path::new(base.trim()).join("python3"), &settings);
            }
        }
    }

    fn adopt_manager(&mut self, manager: &Manager, root: &Path) {
        self.allow(root, manager.parts);
        self.allow_pins(manager.pins);
        self.toolchain.env.extend(manager.variable.map(|variable| (variable, root.into())));
        let Some(program) = manager.program else { return };
        self.lead_by_name(program);
        let read = |name| head(&self.surroundings.home?.join(name), MAX_SETTINGS_BYTES);
        // The user's default versions are looked for in `HOME`.
        if manager.pins.contains(&".tool-versions") {
            self.toolchain.home_files.extend(read(".tool-versions").map(|text| (".tool-versions", text)));
        }
        if program == "mise" {
            let name = ".config/mise/config.toml";
            self.toolchain.home_files.extend(read(name).map(|text| (name, tools_table(&text))));
        }
    }

    fn adopt_rustup(&mut self, cargo_home: &Path) {
        let given = self.surroundings.env.iter().find(|(name, _)| name == "RUSTUP_HOME");
        let candidates = [
            given.map(|(_, value)| PathBuf::from(value)).filter(|path| path.is_absolute()),
            // As in Rust's container images, and under the XDG folders.
            Some(cargo_home.with_file_name("rustup")),
            Some(cargo_home.with_file_name(".rustup")),
            self.surroundings.home.map(|home| home.join(".rustup")),
        ];
        let mut real = candidates.into_iter().flatten().filter_map(|root| root.canonicalize().ok());
        let Some(root) = real.find(|root| root.join("toolchains").is_dir()) else { return };
        self.allow(&root, &["settings.toml", "toolchains"]);
        self.allow_pins(&["rust-toolchain", "rust-toolchain.toml"]);
        self.toolchain.env.insert("RUSTUP_HOME", root.into());
        // Cargo looks for these in every folder above the project, whatever `HOME` is.
        self.toolchain.blank.extend(["config", "config.toml"].map(|name| cargo_home.join(name)));
    }

    /// A shim that sees a pin but cannot read it fails, or quietly runs the wrong version.
    fn allow_pins(&mut self, pins: &[&str]) {
        for folder in self.surroundings.cwd.ancestors() {
            let files = pins.iter().map(|pin| folder.join(pin));
            self.toolchain.read.extend(files.filter(|file| file.is_file()));
        }
    }

    fn allow(&mut self, root: &Path, parts: &[&str]) {
        self.toolchain.read.extend(parts.iter().map(|part| root.join(part)));
    }
}

fn is_same_file(one: &Path, other: &Path) -> bool {
    let identity = |path: &Path| path.metadata().ok().map(|metadata| (metadata.dev(), metadata.ino()));
    identity(one).is_some_and(|found| Some(found) == identity(other))
}

/// Only the `[tools]` table of mise's settings: `[env]` is where people keep tokens.
fn tools_table(settings: &str) -> String {
    let mut lines = settings.lines().map(str::trim).skip_while(|line| *line != "[tools]");
    let header = lines.next();
    header.into_iter().chain(lines.take_while(|line| !line.starts_with('['))).flat_map(|line| [line, "\n"]).collect()
}
