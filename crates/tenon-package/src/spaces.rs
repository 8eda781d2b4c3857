//! Where state is kept. A space has a random id, so that it can follow its project to another path.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use tenon_model::{Code, Diagnostic, Digest};

use crate::{Home, stored};

#[derive(Serialize, Deserialize)]
struct Record {
    /// For whoever reads the file: its name is only a hash of this.
    workspace: String,
    space: String,
}

impl Home {
    /// The folder of a workspace's space. Of several processes that ask for the first time at once, one picks it.
    pub fn space_of(&self, workspace: &Path) -> Result<PathBuf, Diagnostic> {
        let name = Digest::of([workspace.as_os_str().as_encoded_bytes()]);
        let path = self.data().join("workspaces").join(format!("{}.json", &name.hex()[..32]));
        loop {
            if let Some(Record { space, .. }) = stored::read(&path)? {
                return Ok(self.data().join("spaces").join(space));
            }
            let random = getrandom::u64().map_err(|it| Diagnostic::error(Code::Io, format!("no randomness: {it}")))?;
            let workspace = workspace.to_string_lossy().into_owned();
            stored::create(&path, &Record { workspace, space: format!("{random:016x}") })?;
        }
    }

    /// The folder of the state that serves all of the user's projects.
    pub fn user_space(&self) -> PathBuf {
        self.data().join("spaces").join("user")
    }
}
