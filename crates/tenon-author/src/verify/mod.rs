//! `tenon verify`: takes a package through its life with the real binary, each proof on a scratch machine of its own.

mod machine;
mod proofs;

use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde_json::Value;
use tenon_host::Settings;
use tenon_model::Diagnostic;
use tenon_package::Package;

use self::machine::Machine;
pub use self::proofs::Proof;

pub struct Verifier {
    binary: PathBuf,
    /// `PATH`, the locale and the home folder, so that toolchains are found. No secret is in it.
    environment: BTreeMap<String, String>,
    folder: String,
    id: String,
    has_nothing_to_test: bool,
    /// What `check` learned, which each later proof holds the installed package to.
    contract: OnceCell<Result<Value, Diagnostic>>,
}

impl Verifier {
    pub fn new(binary: PathBuf, settings: &Settings, folder: &Path) -> Result<Self, Diagnostic> {
        let (package, _) = Package::read(folder)?;
        let mut environment = settings.environment.clone();
        environment.retain(|name, _| {
            ["PATH", "HOME", "TMPDIR"].contains(&name.as_str()) || tenon_host::internal::is_locale(name)
        });
        let (folder, id) = (package.folder.path().to_string_lossy().into_owned(), package.manifest.id.to_string());
        let has_nothing_to_test = package.manifest.main.is_none() && !package.folder.path().join("tests").exists();
        Ok(Self { binary, environment, folder, id, has_nothing_to_test, contract: OnceCell::new() })
    }

    /// What the proof shows of this package. One without code may do without tests.
    pub fn claim(&self, proof: &Proof) -> &'static str {
        if proof.name == "test" && self.has_nothing_to_test {
            "it has no code, and no tests to run"
        } else {
            proof.claim
        }
    }

    fn contract(&self) -> Result<&Value, Diagnostic> {
        let check = || Ok(Machine::new(self)?.succeed(&["check", &self.folder])?["contract"].take());
        self.contract.get_or_init(check).as_ref().map_err(Clone::clone)
    }
}
