//! Builds of a package's code, kept for as long as nothing that went into them changes.

mod inputs;
mod sources;

use std::collections::HashSet;
use std::fs;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use tenon_model::protocol::{Built, Frame, LENGTH_BYTES};
use tenon_model::{Contract, Digest};

pub use self::inputs::Inputs;
pub(crate) use self::inputs::SETTLED;
pub use self::sources::Sources;
use crate::{Home, Package, stored};

/// A package's code, compiled on this machine, and the contract that it gave.
#[derive(Clone, Debug, Default)]
pub struct Build {
    pub contract: Contract,
    pub built: Built,
    /// Only a worker can read it. Empty for a package without code.
    pub image: Vec<u8>,
    pub inputs: Inputs,
}

/// The last build of one package. A cache that cannot be read or written only costs time, so it reports nothing.
pub struct BuildCache<'a> {
    package: &'a Package,
    path: PathBuf,
    /// The manifest and the compiler: what a build depends on besides the files that it read.
    basis: Digest,
}

#[derive(Serialize, Deserialize)]
struct Header {
    basis: Digest,
    inputs: Inputs,
    contract: Contract,
    built: Built,
    /// Bytecode is trusted like native code, so a damaged image must never be loaded.
    image: Digest,
}

impl<'a> BuildCache<'a> {
    /// `compiler` is any text that changes when Tenon's binary does.
    pub fn new(home: &Home, package: &'a Package, compiler: &str) -> Self {
        let name = Digest::of([package.folder.path().as_os_str().as_encoded_bytes()]);
        let basis = Digest::of([compiler, package.manifest_digest.hex()]);
        Self { package, path: home.cache().join("builds").join(name.hex()), basis }
    }

    pub fn get(&self) -> Option<Build> {
        let bytes = fs::read(&self.path).ok()?;
        let Frame { message: mut header, mut blobs } = Frame::<Header>::decode(bytes.get(LENGTH_BYTES..)?).ok()?;
        let image = blobs.pop().filter(|image| header.basis == self.basis && header.image == Digest::of([image]))?;
        let is_restamped = header.inputs.recheck(&self.package.folder)?;
        let build = Build { contract: header.contract, built: header.built, image, inputs: header.inputs };
        if is_restamped {
            self.write(&build);
        }
        Some(build)
    }

    pub fn put(&self, build: &Build) {
        static PRUNED: std::sync::Once = std::sync::Once::new();
        self.write(build);
        // Folders come and go, and nothing else would remove their builds.
        PRUNED.call_once(|| stored::prune(self.path.parent().unwrap_or(&self.path), &HashSet::new()));
    }

    fn write(&self, build: &Build) -> Option<()> {
        let Build { contract, built, image, inputs } = build.clone();
        let header = Header { basis: self.basis.clone(), inputs, contract, built, image: Digest::of([&image]) };
        let bytes = Frame { message: header, blobs: vec![image] }.encode().ok()?;
        stored::stage(&self.path, &[&bytes]).ok()?.persist(&self.path).ok().map(drop)
    }
}
