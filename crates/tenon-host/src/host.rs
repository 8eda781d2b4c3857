//! The host: a roster of approved extensions in one workspace.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use serde_json::Value;
use tenon_model::{Code, Diagnostic, ExtensionId, Grant, Grants, Problems, did_you_mean};

use crate::capability::{StandIns, Vault, Workspace};
use crate::member::Member;
use crate::names::{self, Tools};
use crate::state::Spaces;
use crate::{Approver, Extension, NativeTool, Runtime};

/// Cheap to clone. Its workers end when the last clone is dropped.
#[derive(Clone)]
pub struct Host(pub(crate) Arc<Roster>);

/// Takes a line that an extension wrote to its console.
pub type Log = Arc<dyn Fn(&ExtensionId, &str) + Send + Sync>;

/// What a host is told about its surroundings, since it looks for none of it itself.
#[derive(Clone)]
#[non_exhaustive]
pub struct Settings {
    pub workspace: PathBuf,
    /// Where `PATH`, the locale, granted variables and secrets come from.
    pub environment: BTreeMap<String, String>,
    /// File grants are void in a workspace that holds it.
    pub user_home: Option<PathBuf>,
    pub log: Log,
    /// Takes each failure that has no caller to go to.
    pub report: Arc<dyn Fn(&Diagnostic) + Send + Sync>,
    /// With none, whatever needs a person is denied.
    pub approver: Option<Arc<dyn Approver>>,
    pub native_tools: Vec<Arc<dyn NativeTool>>,
    #[doc(hidden)]
    pub stand_ins: Option<Arc<StandIns>>,
}

/// An extension with what it may do, and its configuration.
#[derive(Clone)]
pub struct Approved {
    pub extension: Extension,
    pub grants: Grants,
    pub config: Value,
}

pub(crate) struct Roster {
    pub(crate) runtime: Runtime,
    pub(crate) settings: Settings,
    pub(crate) workspace: Workspace,
    pub(crate) vault: Vault,
    pub(crate) members: Vec<Member>,
    /// Whether any member has.
    pub(crate) has_state: bool,
    pub(crate) spaces: OnceLock<Spaces>,
    pub(crate) tools: Tools,
    /// Whether any member has a rule or a hook about tool calls.
    pub(crate) watches_calls: bool,
}

impl Settings {
    pub fn new(workspace: PathBuf) -> Self {
        Self {
            workspace,
            environment: BTreeMap::new(),
            user_home: None,
            log: Arc::new(|_, _| {}),
            report: Arc::new(|_| {}),
            approver: None,
            native_tools: Vec::new(),
            stand_ins: None,
        }
    }

    /// The folders of `PATH`.
    pub fn search_path(&self) -> Vec<PathBuf> {
        self.environment.get("PATH").iter().flat_map(std::env::split_paths).collect()
    }
}

impl Host {
    /// Refuses a configuration that does not fit, and names that clash. It starts no worker.
    pub fn new(runtime: Runtime, settings: Settings, roster: Vec<Approved>) -> Result<Self, Problems> {
        let workspace = Workspace::open(&settings, &runtime.home)?;
        let mut problems = Problems::default();
        let members = roster.into_iter().enumerate().map(|(place, approved)| Member::new(place, approved, &runtime));
        let members: Vec<Member> = members.filter_map(|member| problems.keep(member)).collect();
        problems.extend(names::clashes(&members).0);
        if problems.has_errors() {
            return Err(problems);
        }
        let vault = Vault::new(&settings, &runtime.home, &members);
        let (has_state, spaces) = (members.iter().any(|member| member.has_state), OnceLock::new());
        let tools = Tools::new(&members, &settings.native_tools);
        let is_about_calls = |grant: &Grant| matches!(grant, Grant::Hook(hook) if hook.takes_match());
        let watches_calls = members.iter().any(|member| member.grants.held().any(is_about_calls));
        Ok(Self(Arc::new(Roster {
            runtime,
            settings,
            workspace,
            vault,
            members,
            has_state,
            spaces,
            tools,
            watches_calls,
        })))
    }

    /// Absolute, with links resolved.
    pub fn workspace(&self) -> &Path {
        self.0.workspace.path()
    }

    pub(crate) fn member(&self, id: &str) -> Result<&Member, Diagnostic> {
        let ids = || self.0.members.iter().map(|member| member.extension.id().as_str());
        ids().position(|known| known == id).map(|place| &self.0.members[place]).ok_or_else(|| {
            let help = match did_you_mean(id, ids()).or_else(|| ids().next()) {
                Some(near) => format!("did you mean {near}?"),
                None => "load it with --with DIR".to_owned(),
            };
            Diagnostic::error(Code::UnknownCommand, format!("no extension with the id {id:?} is loaded")).help(help)
        })
    }

    /// Passes on a failure that the work at hand survives.
    pub fn report(&self, problem: Diagnostic) {
        (self.0.settings.report)(&self.0.tidy(problem).into_warning());
    }
}
