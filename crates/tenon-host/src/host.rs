//! The host: a roster of approved extensions in one workspace.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use serde_json::Value;
use tenon_model::{Code, Diagnostic, ExtensionId, Grants, Problems, Tool, did_you_mean};

use crate::capability::{StandIns, Vault, Workspace};
use crate::member::Member;
use crate::state::Spaces;
use crate::{Extension, Runtime};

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
    /// Every name and alias, with the place of its member and of the tool there.
    spellings: HashMap<String, (usize, usize)>,
}

impl Settings {
    pub fn new(workspace: PathBuf) -> Self {
        Self {
            workspace,
            environment: BTreeMap::new(),
            user_home: None,
            log: Arc::new(|_, _| {}),
            report: Arc::new(|_| {}),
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
        let spellings = index_names(&members, &mut problems);
        if problems.has_errors() {
            return Err(problems);
        }
        let vault = Vault::new(&settings, &runtime.home, &members);
        let (has_state, spaces) = (members.iter().any(|member| member.has_state), OnceLock::new());
        Ok(Self(Arc::new(Roster { runtime, settings, workspace, vault, members, has_state, spaces, spellings })))
    }

    /// The tools on offer, in roster order.
    pub fn tools(&self) -> impl Iterator<Item = &Tool> {
        self.0.members.iter().flat_map(Member::offered_tools).map(|(_, tool)| tool)
    }

    /// The tool with this name or alias.
    pub fn tool(&self, name: &str) -> Result<&Tool, Diagnostic> {
        self.find_tool(name).map(|(member, index)| &member.extension.contract().tools[index])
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
    pub(crate) fn report(&self, problem: Diagnostic) {
        (self.0.settings.report)(&self.0.tidy(problem).into_warning());
    }

    pub(crate) fn find_tool(&self, name: &str) -> Result<(&Member, usize), Diagnostic> {
        let &(member, tool) = self.0.spellings.get(name).ok_or_else(|| self.unknown_tool(name))?;
        Ok((&self.0.members[member], tool))
    }

    fn unknown_tool(&self, name: &str) -> Diagnostic {
        const MOST_NAMED: usize = 20;
        let names: Vec<&str> = self.tools().map(|tool| tool.name.as_str()).collect();
        let help = match did_you_mean(name, names.iter().copied()) {
            Some(near) => format!("did you mean {near}?"),
            None if names.is_empty() => {
                "no tool is on offer: load an extension that has one, with --with DIR".to_owned()
            }
            None if names.len() > MOST_NAMED => format!("among the tools are {}", names[..MOST_NAMED].join(", ")),
            None => format!("the tools are {}", names.join(", ")),
        };
        Diagnostic::error(Code::UnknownTool, format!("no tool is named {name:?}")).help(help)
    }
}

fn index_names(members: &[Member], problems: &mut Problems) -> HashMap<String, (usize, usize)> {
    let mut clash =
        |message: String| problems.push(Diagnostic::error(Code::NameClash, message).help("load only one of them"));
    let (mut ids, mut spellings) = (HashMap::new(), HashMap::new());
    for (place, member) in members.iter().enumerate() {
        let (id, folder) = (member.extension.id(), member.extension.package().folder.path());
        if let Some(other) = ids.insert(id, folder) {
            clash(format!("{} and {} are both {id}", other.display(), folder.display()));
        } else {
            for (index, tool) in member.offered_tools() {
                for name in tool.spellings() {
                    if let Some((other, _)) = spellings.insert(name.to_owned(), (place, index)) {
                        clash(format!("{} and {id} both have a tool named {name:?}", members[other].extension.id()));
                    }
                }
            }
        }
    }
    spellings
}
