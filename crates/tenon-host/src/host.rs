//! The host: a roster of approved extensions in one workspace.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use tenon_model::{Code, Diagnostic, ExtensionId, FlagValue, Grant, Hook, Problems, did_you_mean};
use tokio_util::sync::CancellationToken;

use crate::capability::{StandIns, Vault, Workspace};
use crate::member::Member;
use crate::names::{Claims, Tools};
use crate::state::Spaces;
use crate::tenancy::Tenancy;
use crate::{Approved, Approver, Limits, NativeTool, Runtime};

/// A roster of approved extensions in one workspace. It is cheap to clone, and its workers end when the last clone is dropped.
#[derive(Clone)]
pub struct Host(pub(crate) Arc<Roster>);

/// Takes a line that an extension wrote to its console.
pub type Log = Arc<dyn Fn(&ExtensionId, &str) + Send + Sync>;

/// What a host is told about its surroundings, since it looks for none of it itself.
#[derive(Clone)]
#[non_exhaustive]
pub struct Settings {
    /// The folder that file grants are relative to, and that state goes by.
    pub workspace: PathBuf,
    /// The folder that state and the log go by, where that is not the workspace: a git worktree's main checkout.
    #[doc(hidden)]
    pub identity: Option<PathBuf>,
    /// Whether what extensions do is written down in Tenon's home, for `tenon log`.
    pub keeps_log: bool,
    /// Where `PATH`, the locale, granted variables and secrets come from.
    pub environment: BTreeMap<String, String>,
    /// File grants are void in a workspace that holds it.
    pub user_home: Option<PathBuf>,
    /// Values for extensions' flags, by the names that users know them by.
    pub flags: BTreeMap<String, FlagValue>,
    /// Takes what extensions write to their console.
    pub log: Log,
    /// Takes each failure that has no caller to go to.
    pub report: Arc<dyn Fn(&Diagnostic) + Send + Sync>,
    /// With none, whatever needs a person is denied.
    pub approver: Option<Arc<dyn Approver>>,
    /// Your own tools.
    pub native_tools: Vec<Arc<dyn NativeTool>>,
    #[doc(hidden)]
    pub stand_ins: Option<Arc<StandIns>>,
    #[doc(hidden)]
    pub tenancy: Option<Tenancy>,
}

/// An installed extension that cannot run. It is there so that its absence is not taken for consent.
#[derive(Clone, PartialEq)]
pub(crate) struct Absent {
    pub(crate) id: ExtensionId,
    pub(crate) problem: Diagnostic,
    pub(crate) tools: Vec<String>,
    /// Each of these fails, with whatever follows from that.
    pub(crate) hooks: Vec<Hook>,
    pub(crate) way_round: String,
}

pub(crate) struct Roster {
    pub(crate) runtime: Runtime,
    pub(crate) settings: Settings,
    pub(crate) workspace: Workspace,
    pub(crate) vault: Vault,
    pub(crate) members: Vec<Member>,
    pub(crate) absent: Vec<Absent>,
    /// Folders besides the members' own in which a change may change the roster.
    pub(crate) origins: Vec<PathBuf>,
    /// Cancelled once a newer host has taken its place.
    pub(crate) retired: CancellationToken,
    /// Whether any member has.
    pub(crate) has_state: bool,
    pub(crate) spaces: OnceLock<Spaces>,
    pub(crate) tools: Tools,
    /// Whether any member has a rule or a hook about tool calls.
    pub(crate) watches_calls: bool,
}

impl Settings {
    /// With no environment, no approver and no tool, and with nothing logged or reported.
    pub fn new(workspace: PathBuf) -> Self {
        Self {
            workspace,
            identity: None,
            keeps_log: false,
            environment: BTreeMap::new(),
            user_home: None,
            flags: BTreeMap::new(),
            log: Arc::new(|_, _| {}),
            report: Arc::new(|_| {}),
            approver: None,
            native_tools: Vec::new(),
            stand_ins: None,
            tenancy: None,
        }
    }

    /// The folders of `PATH`.
    #[doc(hidden)]
    pub fn search_path(&self) -> Vec<PathBuf> {
        self.environment.get("PATH").iter().flat_map(std::env::split_paths).collect()
    }
}

impl Host {
    /// Refuses a configuration that does not fit, and names that clash. It starts no worker.
    pub fn new(runtime: Runtime, settings: Settings, roster: Vec<Approved>) -> Result<Self, Problems> {
        Self::assemble(runtime, settings, roster, Vec::new(), Vec::new())
    }

    pub(crate) fn assemble(
        runtime: Runtime,
        settings: Settings,
        roster: Vec<Approved>,
        absent: Vec<Absent>,
        mut origins: Vec<PathBuf>,
    ) -> Result<Self, Problems> {
        let workspace = Workspace::open(&settings, &runtime.home)?;
        let (mut problems, mut claims) = (Problems::default(), Claims::default());
        roster.iter().for_each(|approved| problems.extend(claims.take(approved)));
        let members = roster.into_iter().enumerate().map(|(place, approved)| Member::new(place, approved, &runtime));
        let mut members: Vec<Member> = members.filter_map(|member| problems.keep(member)).collect();
        if problems.has_errors() {
            return Err(problems);
        }
        let vault = Vault::new(&settings, &runtime.home, &members);
        let (has_state, spaces) = (members.iter().any(|member| member.has_state), OnceLock::new());
        let tools = Tools::new(&members, &settings.native_tools);
        tools.put_prefixes_on_guidance(&mut members);
        let is_about_calls = |grant: &Grant| matches!(grant, Grant::Hook(hook) if hook.takes_match());
        let watches_calls = members.iter().any(|member| member.grants.held().any(is_about_calls))
            || absent.iter().flat_map(|absent| &absent.hooks).any(|hook| hook.on.takes_match());
        if members.iter().any(|member| !member.links.is_empty()) {
            let records = runtime.home.server_records();
            origins.extend(runtime.home.make_folder(&records).ok().map(|()| records));
        }
        let host = Self(Arc::new(Roster {
            runtime,
            settings,
            workspace,
            vault,
            members,
            absent,
            origins,
            retired: CancellationToken::new(),
            has_state,
            spaces,
            tools,
            watches_calls,
        }));
        host.recall_served_tools();
        Ok(host)
    }

    /// The limits that its calls are held to.
    pub fn limits(&self) -> &Limits {
        &self.0.runtime.limits
    }

    /// Absolute, with links resolved.
    pub fn workspace(&self) -> &Path {
        self.0.workspace.path()
    }

    pub(crate) fn member(&self, id: &str) -> Result<&Member, Diagnostic> {
        let ids = || self.0.members.iter().map(|member| member.extension.id().as_str());
        let found = self.0.members.iter().rfind(|member| member.extension.id().as_str() == id);
        let absent = || self.0.absent.iter().rfind(|absent| absent.id.as_str() == id);
        if let Some(absent) = found.is_none_or(|member| member.approved.only_judges).then(absent).flatten() {
            return Err(absent.problem.clone());
        }
        found.ok_or_else(|| {
            let help = match did_you_mean(id, ids()).or_else(|| ids().next()) {
                Some(near) => format!("did you mean {near}?"),
                None => "install it with `tenon add`, or load it with --with DIR".to_owned(),
            };
            Diagnostic::error(Code::UnknownCommand, format!("no extension with the id {id:?} is loaded")).help(help)
        })
    }

    /// Passes on a failure that the work at hand survives.
    #[doc(hidden)]
    pub fn report(&self, problem: Diagnostic) {
        (self.0.settings.report)(&self.0.tidy(problem).into_warning());
    }
}

impl Roster {
    pub(crate) fn identity(&self) -> &Path {
        self.settings.identity.as_deref().unwrap_or(self.workspace.path())
    }
}
