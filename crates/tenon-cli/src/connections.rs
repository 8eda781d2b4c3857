//! The other agents that are connected here: keeps their files in step with the roster, and says what is amiss.

use std::path::{Path, PathBuf};

use tenon_bridge::connect::{Connection, Plan};
use tenon_host::{Approved, Scope, Standing};
use tenon_model::dialect::Dialect;
use tenon_model::{Code, Diagnostic, ExtensionId, Problems};
use tenon_package::Site;
use tenon_project::Finding;

use crate::surroundings::Surroundings;

pub(crate) struct Connections<'a> {
    surroundings: &'a Surroundings,
    root: PathBuf,
    extensions: Vec<Approved>,
    /// The project was never approved here, so what its clone came with is not known to be stale.
    is_unapproved: bool,
}

impl<'a> Connections<'a> {
    pub(crate) fn without_extensions(surroundings: &'a Surroundings) -> Self {
        let site = Site::find(surroundings.runtime.home(), &surroundings.settings.workspace);
        let root = site.running().unwrap_or(site.nearest()).folder.clone();
        Self { surroundings, root, extensions: Vec::new(), is_unapproved: false }
    }

    pub(crate) async fn load(surroundings: &'a Surroundings) -> Result<Self, Diagnostic> {
        let seats = surroundings.installed()?.load(&surroundings.runtime, |_| true).await.seats;
        Ok(Self {
            is_unapproved: seats.iter().any(|seat| seat.standing == Standing::Unapproved),
            extensions: seats.into_iter().filter_map(|seat| seat.approved).collect(),
            ..Self::without_extensions(surroundings)
        })
    }

    /// `None` if no agent is connected, which is told without loading anything.
    async fn if_any(surroundings: &'a Surroundings) -> Result<Option<Self>, Diagnostic> {
        match Self::without_extensions(surroundings).made().is_empty() {
            true => Ok(None),
            false => Self::load(surroundings).await.map(Some),
        }
    }

    pub(crate) fn root(&self) -> &Path {
        &self.root
    }

    pub(crate) fn get(&self, dialect: Dialect, is_user_scope: bool) -> Result<Connection, Diagnostic> {
        let settings = &self.surroundings.settings;
        let is_home = |home: &Path| home.canonicalize().is_ok_and(|home| home == self.root);
        match (settings.user_home.as_deref(), is_user_scope) {
            (Some(home), true) => Ok(Connection::for_user(dialect, home, &settings.environment)),
            (None, true) => Err(Diagnostic::error(Code::Io, "cannot find your home folder").help("set HOME")),
            (Some(home), false) if is_home(home) => {
                Err(Diagnostic::error(Code::AgentSettings, "the settings in your home folder are no project's")
                    .help("add --user, or run this in a project"))
            }
            (_, false) => Ok(Connection::in_project(dialect, &self.root)),
        }
    }

    pub(crate) fn plan(&self, connection: &Connection) -> Result<Plan, Diagnostic> {
        connection.plan(&self.extensions).map(|plan| self.sparing(plan))
    }

    /// What cannot work through this connection, of the extensions that are `asked` about.
    pub(crate) fn shortfalls(&self, connection: &Connection, asked: impl Fn(&ExtensionId) -> bool) -> Vec<Diagnostic> {
        let mut found = Vec::new();
        for approved in self.extensions.iter().filter(|approved| asked(approved.extension.id())) {
            found.extend(connection.dialect.shortfalls(approved.extension.offer(), &approved.grants));
            let has_guidance = approved.offered_guidance().is_some_and(|guidance| !guidance.is_empty());
            let its_own = self.get(connection.dialect, approved.scope == Scope::User).ok();
            if let Some(needed) =
                its_own.filter(|it| has_guidance && it.is_user_scope != connection.is_user_scope && !it.is_made())
            {
                let (id, agent) = (approved.extension.id(), connection.dialect.title());
                let message = format!("the skills, templates and specialists of {id} do not reach {agent}");
                found.push(
                    Diagnostic::warning(Code::Unsupported, message).help(format!("run `{}` too", needed.command())),
                );
            }
        }
        found
    }

    /// What stands in the way of a connection that is itself as it should be.
    pub(crate) fn obstacles(&self, connection: &Connection) -> Vec<Diagnostic> {
        let warning = |message: String, help: &str| Diagnostic::warning(Code::AgentSettings, message).help(help);
        let agent = connection.dialect.title();
        let is_on_path = self.surroundings.settings.search_path().iter().any(|folder| folder.join("tenon").is_file());
        let other = self.get(connection.dialect, !connection.is_user_scope).ok();
        let is_twice = connection.dialect == Dialect::Codex && other.as_ref().is_some_and(Connection::is_made);
        let found = [
            (!is_on_path).then(|| {
                warning(
                    format!("`tenon` is not on PATH, so {agent} will refuse every prompt and call"),
                    "add its folder to PATH",
                )
            }),
            is_twice.then(|| {
                let message =
                    "Codex is connected in the project and for the user, so hooks hear of each tool call twice";
                warning(message.to_owned(), "`tenon disconnect codex --user` leaves the project's connection")
            }),
        ];
        connection.switched_off(other.as_ref()).into_iter().chain(found.into_iter().flatten()).collect()
    }

    pub(crate) fn want_of_approval(&self) -> Option<Diagnostic> {
        let warning = Diagnostic::warning(Code::NotApproved, "this project was never approved on this machine");
        self.is_unapproved.then(|| warning.help("run `tenon sync`"))
    }

    /// Of an agent that has lost Tenon's hooks, and kept other things.
    fn remains(&self, connection: &Connection) -> Option<Finding> {
        let (files, agent) = (connection.remains(self.surroundings.runtime.home()), connection.dialect.title());
        let more = if files.len() > 1 { format!(" and {} more", files.len() - 1) } else { String::new() };
        let first = shown(files.first()?, &self.root);
        let message =
            format!("{agent} has no hooks of Tenon's, so no guard, but Tenon's part of {first}{more} remains");
        let command = connection.command();
        let help = format!("run `{command}`, or `{}`", command.replacen("connect", "disconnect", 1));
        let problems = Problems(vec![Diagnostic::warning(Code::AgentSettings, message).help(help)]);
        Some(Finding { subject: agent.to_owned(), summary: "partly connected".to_owned(), problems })
    }

    fn made(&self) -> Vec<Connection> {
        self.all().filter(Connection::is_made).collect()
    }

    fn all(&self) -> impl Iterator<Item = Connection> {
        let all = Dialect::ALL.into_iter().flat_map(|dialect| [true, false].map(|scope| self.get(dialect, scope)));
        all.flatten()
    }

    fn sparing(&self, mut plan: Plan) -> Plan {
        plan.changes.retain(|change| change.after.is_some() || !self.is_unapproved);
        plan
    }
}

/// Has every connected agent's skills, templates and specialists follow the roster, after a change to `changed`.
pub(crate) async fn refresh(surroundings: &Surroundings, changed: &[ExtensionId]) -> Vec<Diagnostic> {
    let connections = match Connections::if_any(surroundings).await {
        Ok(Some(connections)) => connections,
        other => return Vec::from_iter(other.err().map(Diagnostic::into_warning)),
    };
    let mut found = Vec::new();
    for connection in connections.made() {
        let refreshed = connection.plan_files(&connections.extensions).and_then(|plan| {
            let plan = connections.sparing(plan);
            connection.apply(&plan, surroundings.runtime.home()).map(|()| plan.warnings)
        });
        let behind = format!("the files of {} are not up to date", connection.dialect.title());
        found.extend(refreshed.unwrap_or_else(|problem| vec![problem.within(behind).into_warning()]));
        found.extend(connections.shortfalls(&connection, |id| changed.contains(id)));
    }
    once_each(found)
}

/// For `tenon doctor`: one finding for each connection. A roster that cannot be read has a finding of its own there.
pub(crate) async fn examine(surroundings: &Surroundings) -> Vec<Finding> {
    let bare = Connections::without_extensions(surroundings);
    let remains: Vec<Finding> = bare.all().filter(|it| !it.is_made()).filter_map(|it| bare.remains(&it)).collect();
    let Ok(Some(connections)) = Connections::if_any(surroundings).await else { return remains };
    let examine = |connection: &Connection| {
        let (agent, mut problems) = (connection.dialect.title(), Problems::default());
        if let Some(Plan { changes, warnings }) = problems.keep(connections.plan(connection)) {
            problems.extend(changes.first().map(|first| {
                let message = format!("the connection of {agent} is incomplete or out of date");
                let problem =
                    Diagnostic::error(Code::AgentSettings, message).in_file(shown(&first.path, &connections.root));
                problem.help(format!("run `{}`", connection.command()))
            }));
            problems.extend(warnings);
        }
        if let Some(step) = connection.next_step().filter(|_| connection.dialect == Dialect::Codex) {
            problems.push(
                Diagnostic::note(Code::AgentSettings, "Tenon cannot tell whether Codex trusts its hooks").help(step),
            );
        }
        problems.extend(connections.shortfalls(connection, |_| true));
        problems.extend(connections.obstacles(connection));
        let summary = if connection.is_user_scope { "connected for the user" } else { "connected in this project" };
        Finding { subject: agent.to_owned(), summary: summary.to_owned(), problems }
    };
    connections.made().iter().map(examine).chain(remains).collect()
}

/// From the project's folder, if it is in there.
pub(crate) fn shown(path: &Path, root: &Path) -> String {
    path.strip_prefix(root).unwrap_or(path).display().to_string()
}

/// An agent may be connected in both scopes.
fn once_each(mut found: Vec<Diagnostic>) -> Vec<Diagnostic> {
    let mut seen = std::collections::HashSet::new();
    found.retain(|problem| seen.insert(problem.to_string()));
    found
}
