//! What a person approved for a folder that is loaded with `--with`, so that they are not asked twice.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use tenon_model::{Diagnostic, Digest, Grants};

use crate::{Home, Package, stored};

/// The approval of one extension, from one folder, in one workspace.
pub struct Approval {
    path: PathBuf,
}

#[derive(Serialize, Deserialize)]
struct Record {
    terms: BTreeSet<String>,
}

impl Approval {
    pub fn new(home: &Home, workspace: &Path, package: &Package) -> Self {
        let parts = [workspace, package.folder.path()].map(|path| path.as_os_str().as_encoded_bytes());
        let name = format!("{}-{}.json", package.manifest.id, &Digest::of(parts).hex()[..32]);
        Self { path: home.data().join("approvals").join(name) }
    }

    /// Whether all of these grants have been approved.
    pub fn covers(&self, grants: &Grants) -> Result<bool, Diagnostic> {
        Ok(stored::read(&self.path)?.is_some_and(|record: Record| grants.are_within(&record.terms)))
    }

    pub fn record(&self, grants: &Grants) -> Result<(), Diagnostic> {
        stored::write(&self.path, &Record { terms: grants.terms() })
    }
}
