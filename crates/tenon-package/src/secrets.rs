//! The secrets that `tenon secret set` keeps. Each has a file of its own, so that two writers lose nothing.

use std::io::ErrorKind;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use tenon_model::limits::{self, SECRET_BYTES};
use tenon_model::{Code, Diagnostic, variable_name};

use crate::{Home, stored};

#[derive(Clone, Debug)]
pub struct SecretStore {
    folder: PathBuf,
}

#[derive(Serialize, Deserialize)]
struct Record {
    value: String,
}

impl SecretStore {
    pub fn new(home: &Home) -> Self {
        Self { folder: home.data().join("secrets") }
    }

    pub fn get(&self, name: &str) -> Result<Option<String>, Diagnostic> {
        Ok(stored::read(&self.path(name)?)?.map(|record: Record| record.value))
    }

    /// White space around the value is dropped: a header cannot carry it, and it comes with most pastes and files.
    pub fn set(&self, name: &str, value: &str) -> Result<(), Diagnostic> {
        let path = self.path(name)?;
        let value = value.trim_start_matches('\u{feff}').trim();
        if value.len() > SECRET_BYTES {
            return Err(limits::too_large("the secret", SECRET_BYTES).help("give the token alone"));
        }
        if value.is_empty() || value.contains(char::is_control) {
            let message = format!("the value for {name} is empty, or is not one line of text");
            return Err(
                Diagnostic::error(Code::Secret, message).help("give the token alone, as a header would hold it")
            );
        }
        stored::write(&path, &Record { value: value.to_owned() })
    }

    /// Says whether there was one.
    pub fn unset(&self, name: &str) -> Result<bool, Diagnostic> {
        let path = self.path(name)?;
        match std::fs::remove_file(&path) {
            Ok(()) => Ok(true),
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(false),
            Err(error) => Err(Diagnostic::io("remove", &path, &error)),
        }
    }

    pub fn check_name(name: &str) -> Result<(), Diagnostic> {
        variable_name(name).map(drop).map_err(|problem| Diagnostic { code: Code::Secret, ..problem })
    }

    fn path(&self, name: &str) -> Result<PathBuf, Diagnostic> {
        Self::check_name(name).map(|()| self.folder.join(format!("{name}.json")))
    }
}
