//! The host: a roster of approved extensions in one workspace.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;
use std::sync::Arc;

use serde_json::Value;
use tenon_model::{Code, Diagnostic, ExtensionId, Grant, Grants, Problems, Tool, did_you_mean};

use crate::capability::{StandIns, Vault, Workspace};
use crate::member::Member;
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
    /// Every name and alias, with the place of its member and of the tool there.
    spellings: HashMap<String, (usize, usize)>,
}

impl Settings {
    pub fn new(workspace: PathBuf) -> Self {
        Self { workspace, environment: BTreeMap::new(), user_home: None, log: Arc::new(|_, _| {}), stand_ins: None }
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
        let members: Vec<Member> =
            roster.into_iter().filter_map(|it| problems.keep(Member::new(it, &runtime))).collect();
        let spellings = index_names(&members, &mut problems);
        if problems.has_errors() {
            return Err(problems);
        }
        let vault = Vault::new(&settings, &runtime.home, &members);
        Ok(Self(Arc::new(Roster { runtime, settings, workspace, vault, members, spellings })))
    }

    /// The tools on offer, in roster order.
    pub fn tools(&self) -> impl Iterator<Item = &Tool> {
        let offering = self.0.members.iter().filter(|member| member.grants.allows(&Grant::Tools));
        offering.flat_map(|member| &member.extension.contract().tools)
    }

    /// The tool with this name or alias.
    pub fn tool(&self, name: &str) -> Result<&Tool, Diagnostic> {
        self.find_tool(name).map(|(member, index)| &member.extension.contract().tools[index])
    }

    /// Ends the workers that are idle. The next call starts a new one.
    pub async fn end_workers(&self) {
        self.0.members.iter().for_each(|member| member.pool.clear());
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
        } else if member.grants.allows(&Grant::Tools) {
            for (index, tool) in member.extension.contract().tools.iter().enumerate() {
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
