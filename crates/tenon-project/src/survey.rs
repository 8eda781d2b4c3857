//! Every extension that is installed or listed in one place, and how it stands.

use std::collections::BTreeSet;

use tenon_host::{Extension, Installed, Runtime, Settings, Standing};
use tenon_model::project::{Locked, ProjectFile, Request, Scope};
use tenon_model::review::Outline;
use tenon_model::{Code, Diagnostic, ExtensionId, Problems};
use tenon_package::Entry;

pub struct Survey {
    /// In the order in which hooks run, and then those that wait for approval.
    pub listed: Vec<Listed>,
    /// About the project as a whole.
    pub warnings: Problems,
    pub installed: Installed,
}

pub struct Listed {
    pub scope: Scope,
    pub request: Request,
    pub locked: Option<Locked>,
    /// `None` if it was never approved.
    pub entry: Option<Entry>,
    /// `active`, `disabled`, `shadowed`, `unapproved`, `stopped` or `broken`.
    pub status: &'static str,
    /// As it is now, or else as it was approved.
    pub outline: Outline,
    /// The terms of the grants that it holds, or would if it ran.
    pub terms: BTreeSet<String>,
    pub extension: Option<Extension>,
    /// The tools of its MCP servers, as far as they are known.
    pub served: Vec<String>,
    pub problems: Problems,
}

impl Survey {
    pub async fn take(runtime: &Runtime, settings: &Settings) -> Result<Self, Problems> {
        let installed = Installed::find(runtime.home(), &settings.workspace)?;
        let mut lineup = installed.load(runtime, |_| true).await;
        lineup.settle_precedence();
        let mut listed = Vec::new();
        let seats = lineup.seats.iter().filter(|seat| seat.standing != Standing::Unapproved);
        for (seat, (scope, entry)) in seats.zip(installed.entries()) {
            let running = seat.approved.as_ref().filter(|_| seat.standing == Standing::Active);
            let approved_outline = || runtime.home().outline(entry).unwrap_or_default();
            let mut problems = Problems(seat.withheld().into_iter().collect());
            let status = match &seat.standing {
                Standing::Active | Standing::Unapproved => "active",
                Standing::Disabled => "disabled",
                Standing::Shadowed => "shadowed",
                Standing::Broken(found) => {
                    problems.extend(seat.problem().into_iter().chain(found.0.iter().skip(1).cloned()));
                    "broken"
                }
            };
            listed.push(Listed {
                scope,
                request: entry.request.clone(),
                locked: Some(entry.locked.clone()),
                entry: Some(entry.clone()),
                status,
                outline: running.map_or_else(approved_outline, |it| it.extension.offer().outline()),
                terms: running.map_or_else(|| entry.terms.clone(), |it| it.grants.terms()),
                extension: running.map(|it| it.extension.clone()),
                served: Vec::new(),
                problems,
            });
        }
        let (warnings, mut settings) = (lineup.warnings.clone(), settings.clone());
        installed.settle(&mut settings);
        let (host, _) = lineup.into_host(settings)?;
        for it in listed.iter_mut().filter(|it| it.status == "active") {
            if let Err(problem) = host.check_running(it.request.id.as_str()).await {
                it.status = if problem.code == Code::Stopped { "stopped" } else { "broken" };
                it.problems.push(problem);
            }
            let (served, changes) = host.served_by(it.request.id.as_str());
            it.served = served;
            it.problems.extend(changes);
            it.problems.extend(unapproved_edit(runtime, it).await);
        }
        listed.extend(unapproved(&installed));
        Ok(Self { listed, warnings, installed })
    }

    /// The one that runs, where two scopes have the id.
    pub fn get(&self, id: &ExtensionId) -> Option<&Listed> {
        let mut with_id = self.listed.iter().filter(|it| it.request.id == *id);
        with_id.clone().rfind(|it| it.entry.is_some()).or(with_id.next_back())
    }
}

impl Listed {
    pub fn is_linked(&self) -> bool {
        let is_folder = || matches!(self.request.source, tenon_model::project::Source::Path { copy: false, .. });
        self.locked.as_ref().map_or_else(is_folder, |locked| locked.hash.is_none())
    }
}

/// A warning if a linked extension runs from its approved copy, and its folder has moved on.
async fn unapproved_edit(runtime: &Runtime, Listed { entry, scope, .. }: &Listed) -> Option<Diagnostic> {
    let Entry { request, link, copy, .. } = entry.as_ref()?;
    let (link, copy) = (link.as_ref()?, copy.as_ref()?);
    let now = async { runtime.contents(&runtime.load_as(link, &request.selection()).await.ok()?).await.ok() }.await;
    let message = format!("{} runs from its approved copy, and {} has changed since", request.id, link.display());
    let warning = Diagnostic::warning(Code::OutOfStep, message).help(format!("run `tenon sync{}`", scope.flag()));
    now.is_none_or(|contents| contents.digest() != *copy).then_some(warning)
}

fn unapproved(installed: &Installed) -> Vec<Listed> {
    let mut listed = Vec::new();
    for (project, roster) in &installed.scopes {
        let texts = project.texts().unwrap_or_default();
        let file = ProjectFile::read(texts.project.as_deref().unwrap_or_default()).unwrap_or_default();
        let mut lock = texts.parse_lock().unwrap_or_default();
        for request in
            file.extensions.into_iter().filter(|it| roster.as_ref().is_none_or(|roster| roster.get(&it.id).is_none()))
        {
            let locked = lock.0.remove(&request.id);
            let version = locked.as_ref().map(|locked| locked.version.to_string()).unwrap_or_default();
            listed.push(Listed {
                scope: project.scope,
                request,
                locked,
                entry: None,
                status: "unapproved",
                outline: Outline { version, ..Outline::default() },
                terms: BTreeSet::new(),
                extension: None,
                served: Vec::new(),
                problems: Problems::default(),
            });
        }
    }
    listed
}
