//! Turns a call's rights into what the sandbox enforces on a program.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use tenon_model::{Denial, Grant, PROTECTED_NAMES, RelativePath};
use tenon_sandbox::{Confinement, Network};

use crate::capability::files::Rights;
use crate::capability::net::Reach;

pub(super) struct Surroundings {
    pub(super) package: PathBuf,
    pub(super) tenon_home: Vec<PathBuf>,
    pub(super) user_home: Option<PathBuf>,
    /// A test reaches no real network, whatever is granted.
    pub(super) has_network: bool,
    pub(super) is_setup: bool,
}

impl Surroundings {
    pub(super) fn confine(self, rights: &Rights) -> Confinement {
        let workspace = rights.workspace.path();
        let absolute = |path: &RelativePath| workspace.join(path).components().collect::<PathBuf>();
        let user_home = self.user_home.and_then(|path| path.canonicalize().ok());
        // A package that holds the home folder does not make all of that its own.
        let package = Some(self.package).filter(|package| !user_home.iter().any(|home| home.starts_with(package)));
        let mut confinement = Confinement {
            read: package.into_iter().collect(),
            hidden: self.tenon_home,
            private: user_home.into_iter().chain([workspace.to_owned()]).collect(),
            network: self.has_network.then(|| network(rights)).flatten(),
            ..Confinement::default()
        };
        if self.is_setup {
            return Confinement { write: vec![workspace.to_owned()], ..confinement };
        }
        for grant in rights.grants.held() {
            match grant {
                Grant::Write(path) if rights.require(grant).is_ok() => {
                    make_missing_folder(rights, path);
                    confinement.protected.extend(protected_below(&absolute(path)));
                    confinement.write.push(absolute(path));
                }
                Grant::Read(path) | Grant::Write(path) if rights.require(&Grant::Read(path.clone())).is_ok() => {
                    confinement.read.push(absolute(path));
                }
                _ => {}
            }
        }
        if !confinement.write.is_empty() {
            confinement.protected.extend(PROTECTED_NAMES.iter().map(|name| workspace.join(name)));
        }
        for denial in rights.grants.denials() {
            match denial {
                Denial::Grant(Grant::Read(path)) => confinement.hidden.push(absolute(path)),
                Denial::Grant(Grant::Write(path)) => confinement.protected.push(absolute(path)),
                _ => {}
            }
        }
        confinement
    }
}

fn network(rights: &Rights) -> Option<Network> {
    let endpoints =
        || rights.grants.held().filter_map(|grant| if let Grant::Net(it) = grant { Some(it) } else { None });
    let loopback_ports = endpoints().filter(|it| it.is_loopback()).map(|it| (it.host(), it.port())).collect();
    endpoints().next().map(|_| Network { gate: Arc::new(Reach(rights.grants.clone())), loopback_ports })
}

/// A program could not make its granted folder, having no right to the parent. A name with an ending is taken for a
/// file's, and left alone.
fn make_missing_folder(rights: &Rights, path: &RelativePath) {
    if Path::new(path.as_str()).extension().is_none() {
        rights.workspace.make_folder(path);
    }
}

/// Protected paths deeper in the tree, such as a submodule's `.git`. Folders of installed or built files are many and
/// large, and are passed over.
fn protected_below(folder: &Path) -> Vec<PathBuf> {
    let (mut pending, mut found) = (vec![folder.to_owned()], Vec::new());
    while let Some(folder) = pending.pop() {
        for entry in folder.read_dir().into_iter().flatten().flatten() {
            let name = entry.file_name();
            if PROTECTED_NAMES.iter().any(|protected| name.eq_ignore_ascii_case(protected)) {
                found.push(entry.path());
            } else if entry.file_type().is_ok_and(|kind| kind.is_dir())
                && name != "node_modules"
                && !entry.path().join("CACHEDIR.TAG").exists()
            {
                pending.push(entry.path());
            }
        }
    }
    found
}
