//! What the libraries do not look for themselves: Tenon's home, the workspace and the environment.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use etcetera::BaseStrategy;
use tenon_host::{Runtime, Settings, Workers};
use tenon_model::limits::Limits;
use tenon_model::{Code, Diagnostic};
use tenon_package::Home;

use crate::output;

#[derive(Clone)]
pub(crate) struct Surroundings {
    pub(crate) runtime: Runtime,
    pub(crate) settings: Settings,
}

impl Surroundings {
    pub(crate) fn find(workers: Workers) -> Result<Self, Diagnostic> {
        let workspace = std::env::current_dir().map_err(|error| Diagnostic::io("find", Path::new("."), &error))?;
        let mut settings = Settings::new(workspace);
        settings.environment = environment();
        settings.user_home = std::env::home_dir();
        settings.log = Arc::new(output::log);
        settings.report = Arc::new(output::report);
        Ok(Self { runtime: Runtime::new(workers, home()?, Limits::default()), settings })
    }
}

pub(crate) fn environment() -> BTreeMap<String, String> {
    std::env::vars_os().filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok())).collect()
}

pub(crate) fn home() -> Result<Home, Diagnostic> {
    if let Some(folder) = std::env::var_os("TENON_HOME").filter(|folder| !folder.is_empty()) {
        return Home::open_in(&PathBuf::from(folder));
    }
    let usual = etcetera::choose_base_strategy().map_err(|_| {
        Diagnostic::error(Code::Io, "cannot find your home folder")
            .help("set TENON_HOME to a folder that you can write")
    })?;
    Home::open(&usual.data_dir().join("tenon"), &usual.cache_dir().join("tenon"))
}
