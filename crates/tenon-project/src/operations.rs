//! `add`, `sync`, `update`, `lock`, `remove`, `enable` and `disable`.
//!
//! One that names an extension approves that one alone, so that it carries no other edit of the files along.

use std::collections::{HashMap, HashSet};

use tenon_host::Installed;
use tenon_model::project::{Editor, LOCK_FILE, Lock, PROJECT_FILE, Request, Scope};
use tenon_model::{Code, Diagnostic, ExtensionId, Problems, did_you_mean};
use tenon_package::{Change, Entry, Roster, Texts};

use crate::foreign::Wanted;
use crate::{Fetched, Manager, Plan, Progress, Step, Version};

#[derive(Default)]
pub struct Syncing {
    pub renewal: Renewal,
    /// Refuses to change the lock.
    pub is_locked: bool,
    pub trust: Vec<ExtensionId>,
}

/// Which pins are given up, for what their sources have now.
#[derive(Default, PartialEq)]
pub enum Renewal {
    #[default]
    None,
    One(ExtensionId),
    All,
}

/// The project, on its way to being changed.
struct Draft {
    change: Change,
    editor: Editor,
    lock: Lock,
    approved: Roster,
}

impl Manager {
    /// `adjust` gets what the project says of it so far, with the new source.
    pub async fn add(
        &self,
        fetched: Fetched,
        adjust: impl FnOnce(&mut Request),
        trust: bool,
    ) -> Result<Plan, Problems> {
        let (mut draft, id) = (self.begin()?, fetched.extension.id().clone());
        let mut request = Request::new(id.clone(), fetched.source.clone());
        if let Some(listed) = draft.editor.file().get(&id) {
            request = Request { source: request.source, enabled: true, ..listed.clone() };
        }
        adjust(&mut request);
        let warnings = self.complete(&mut request, &fetched.extension);
        draft.editor.set(&request)?;
        let trust = Vec::from_iter(trust.then(|| id.clone()));
        let syncing = Syncing { renewal: Renewal::One(id), is_locked: false, trust };
        let mut plan = self.work_out(draft, syncing, Some(fetched)).await?;
        plan.warnings.extend(warnings);
        Ok(plan)
    }

    pub async fn sync(&self, syncing: Syncing) -> Result<Plan, Problems> {
        let draft = self.begin()?;
        if draft.change.texts.project.is_none() {
            let message = format!("{} has no {PROJECT_FILE}", self.project.folder.display());
            let help = match draft.approved.entries.is_empty() {
                true => "`tenon add` makes one",
                false => "restore it from git; or take each extension away with `tenon remove`",
            };
            return Err(Diagnostic::error(Code::Project, message).help(help).into());
        }
        let renewed = if let Renewal::One(id) = &syncing.renewal { Some(id) } else { None };
        if let Some(id) = syncing.trust.iter().chain(renewed).find(|id| draft.editor.file().get(id).is_none()) {
            return Err(draft.not_listed(id).into());
        }
        self.work_out(draft, syncing, None).await
    }

    /// Brings the lock into line with `tenon.toml`, and approves nothing.
    pub async fn lock(&self) -> Result<Plan, Problems> {
        Ok(Plan { roster: None, outlines: Vec::new(), servers: Vec::new(), ..self.sync(Syncing::default()).await? })
    }

    /// It opens no package, so it works on a broken one.
    pub fn remove(&self, id: &ExtensionId) -> Result<Plan, Problems> {
        let mut draft = self.begin()?;
        let (before, is_listed) =
            (draft.approved.get(id).map(|it| self.version(it)), draft.editor.file().get(id).is_some());
        if is_listed {
            draft.editor.remove(id)?;
        }
        if draft.lock.0.remove(id).is_none() && !is_listed && before.is_none() {
            return Err(draft.not_listed(id).into());
        }
        draft.approved.entries.retain(|entry| entry.request.id != *id);
        Ok(self.plan(draft, vec![Step { id: id.clone(), before, after: None, inherits_state: false }], false))
    }

    pub async fn set_enabled(&self, id: &ExtensionId, enabled: bool) -> Result<Plan, Problems> {
        let mut draft = self.begin()?;
        let before = draft.approved.get(id).map(|entry| self.version(entry));
        match draft.editor.file().get(id).cloned() {
            Some(listed) => draft.editor.set(&Request { enabled, ..listed })?,
            None if before.is_none() => return Err(draft.not_listed(id).into()),
            None => {}
        }
        let mut entries = draft.approved.entries.iter_mut();
        let Some(entry) = entries.find(|it| it.request.id == *id && it.request.enabled != enabled) else {
            return Ok(self.plan(draft, Vec::new(), false));
        };
        entry.request.enabled = enabled;
        let step = Step { id: id.clone(), before, after: Some(self.version(entry)), inherits_state: false };
        if enabled {
            self.refuse_clashes(&draft.approved, &[id].into()).await?;
        }
        Ok(self.plan(draft, vec![step], false))
    }

    fn begin(&self) -> Result<Draft, Problems> {
        let change = self.project.change(|| (self.on_progress)(Progress::Waiting))?;
        let mut problems = Problems::default();
        let editor = problems.keep(Editor::new(change.texts.project.clone().unwrap_or_default()));
        let (editor, lock) =
            editor.zip(problems.keep(change.texts.parse_lock())).ok_or(self.project.locate(problems))?;
        Ok(Draft { approved: change.roster.clone().unwrap_or_default(), change, editor, lock })
    }

    async fn work_out(
        &self,
        mut draft: Draft,
        syncing: Syncing,
        mut fetched: Option<Fetched>,
    ) -> Result<Plan, Problems> {
        let file = draft.editor.file().clone();
        // A first approval has to take in all that is listed, or a guard among the rest would never be heard.
        let only =
            if let Renewal::One(id) = &syncing.renewal { draft.change.roster.as_ref().and(Some(id)) } else { None };
        let targets: Vec<&Request> = file.extensions.iter().filter(|it| only.is_none_or(|id| it.id == *id)).collect();
        let before: HashMap<&ExtensionId, &Entry> =
            draft.approved.entries.iter().map(|it| (&it.request.id, it)).collect();
        let (mut versions, mut problems) = (Vec::new(), Problems::default());
        for (done, request) in targets.iter().enumerate() {
            (self.on_progress)(Progress::Package { name: request.id.as_str(), done, total: targets.len() });
            let given = fetched.take_if(|fetched| *fetched.extension.id() == request.id);
            match self.renew(request, given, &draft.lock, before.get(&request.id).copied(), &syncing).await {
                Ok(version) => versions.push(version),
                Err(found) => problems.extend(found.0.into_iter().map(|problem| match problem.file {
                    None if draft.change.texts.project.as_deref() == Some(draft.editor.text()) => {
                        problem.within(&request.id).at(file.place(&request.id))
                    }
                    _ => problem.within(&request.id),
                })),
            }
        }
        if problems.has_errors() {
            return Err(self.project.locate(problems));
        }
        let step = |after: &Version| self.step(before.get(&after.entry.request.id).copied(), after);
        let mut steps: Vec<Step> = versions.iter().filter_map(step).collect();
        let (mut notes, locked_before) = (Vec::new(), draft.lock.clone());
        if only.is_none() {
            let gone = draft.approved.entries.iter().filter(|entry| file.place(&entry.request.id).is_none());
            steps.extend(gone.map(|it| Step {
                id: it.request.id.clone(),
                before: Some(self.version(it)),
                after: None,
                inherits_state: false,
            }));
            notes = self.notes(&draft);
            draft.lock.0.clear();
            draft.approved.entries = versions.iter().map(|version| version.entry.clone()).collect();
            draft.approved.limits = file.limits.clone();
        } else {
            versions.iter().for_each(|version| draft.approved.put(version.entry.clone()));
        }
        draft.lock.0.extend(versions.iter().map(|it| (it.entry.request.id.clone(), it.entry.locked.clone())));
        if syncing.is_locked {
            refuse_changes(&locked_before, &draft.lock)?;
        }
        self.refuse_clashes(&draft.approved, &targets.iter().map(|request| &request.id).collect()).await?;
        let warn = |version: &Version| version.warnings.clone().into_iter().chain(self.lack_of_trust(version));
        let mut warnings = Problems(versions.iter().flat_map(warn).collect());
        for Version { entry, notices, .. } in steps.iter().flat_map(|step| &step.after) {
            warnings.extend(notices.iter().map(|notice| notice.clone().within(&entry.request.id)));
        }
        let servers = versions.iter().flat_map(|version| version.server_changes.clone()).collect();
        let outlines = versions.into_iter().map(|version| version.outline).collect();
        Ok(Plan { notes, servers, warnings, outlines, ..self.plan(draft, steps, true) })
    }

    async fn renew(
        &self,
        request: &Request,
        given: Option<Fetched>,
        lock: &Lock,
        before: Option<&Entry>,
        syncing: &Syncing,
    ) -> Result<Version, Problems> {
        let id = &request.id;
        let is_renewed = syncing.renewal == Renewal::All || syncing.renewal == Renewal::One(id.clone());
        // A lock that was deleted moves no pin.
        let mut pins = lock.0.get(id).into_iter().chain(before.map(|entry| &entry.locked));
        let pin = pins.find(|pin| !is_renewed && pin.serves(&request.source));
        let resolved = async {
            let fetched = match given {
                Some(fetched) => fetched,
                None => {
                    let wanted = Wanted { selection: request.selection(), ..Wanted::default() };
                    self.fetch(wanted, &request.source, pin, before.and_then(|it| it.link.as_deref())).await?
                }
            };
            self.resolve(request, fetched, before, syncing.trust.contains(id)).await
        };
        // One that is switched off must not hold up the rest by being broken.
        let is_resting = |entry: &&Entry| !request.enabled && entry.request == *request && pin == Some(&entry.locked);
        resolved.await.or_else(|problems| before.filter(is_resting).map(|entry| self.version(entry)).ok_or(problems))
    }

    fn step(&self, before: Option<&Entry>, after: &Version) -> Option<Step> {
        let Request { id, source, .. } = &after.entry.request;
        let has_moved =
            |was: &Entry| was.locked.registry != after.entry.locked.registry && was.copy != after.entry.copy;
        let is_newcomer =
            before.is_none_or(|before| !before.request.source.is_same_origin(source) || has_moved(before));
        (before != Some(&after.entry)).then(|| Step {
            id: id.clone(),
            before: before.map(|entry| self.version(entry)),
            after: Some(after.clone()),
            inherits_state: is_newcomer && self.has_state(id).unwrap_or(true),
        })
    }

    /// What changes besides single extensions.
    fn notes(&self, Draft { editor, approved, .. }: &Draft) -> Vec<String> {
        let (file, mut notes) = (editor.file(), Vec::new());
        if file.limits != approved.limits {
            let limits: Vec<String> = file.limits.0.iter().map(|(key, value)| format!("{key} = {value}")).collect();
            let limits = if limits.is_empty() { "the defaults".to_owned() } else { limits.join(", ") };
            notes.push(format!("The limits become: {limits}."));
        }
        let lines: Vec<u32> = approved.entries.iter().filter_map(|it| Some(file.place(&it.request.id)?.line)).collect();
        if !lines.is_sorted() {
            let order: Vec<&str> = file.extensions.iter().map(|request| request.id.as_str()).collect();
            notes.push(format!("Hooks will run in a new order: {}.", order.join(", ")));
        }
        if let Some(outer) = self
            .site
            .approved
            .as_ref()
            .filter(|it| self.project.scope == Scope::Project && it.folder != self.project.folder)
        {
            let (here, outer) = (self.project.folder.display(), outer.folder.display());
            notes.push(format!(
                "In {here}, this takes the place of the project in {outer}, and of any guard that it has."
            ));
        }
        notes
    }

    fn lack_of_trust(&self, version: &Version) -> Option<Diagnostic> {
        let (id, flag) = (&version.entry.request.id, self.project.scope.flag());
        let withheld: Vec<String> = version.untrusted().iter().map(|grant| format!("`{grant}`")).collect();
        let message = format!("{id} goes without {}, which confinement cannot make safe", withheld.join(" and "));
        let help = format!("if you have read these very files and trust them, run `tenon sync{flag} --trust {id}`");
        (!withheld.is_empty()).then(|| Diagnostic::warning(Code::NotTrusted, message).help(help))
    }

    async fn refuse_clashes(&self, roster: &Roster, targets: &HashSet<&ExtensionId>) -> Result<(), Problems> {
        let installed = Installed::find(self.runtime.home(), &self.settings.workspace)?;
        let lineup = installed.supposing(&self.project, roster.clone()).load(&self.runtime, |_| true).await;
        let clashes = lineup.clashes(|seat| seat.scope == self.project.scope && targets.contains(&seat.id));
        if clashes.has_errors() { Err(clashes) } else { Ok(()) }
    }

    /// Only what `approves` can make a project's first roster. A file keeps its bytes unless it has more to say.
    fn plan(&self, Draft { change, editor, lock, approved }: Draft, steps: Vec<Step>, approves: bool) -> Plan {
        let is_same =
            change.texts.parse_lock().is_ok_and(|it| it == lock) && (change.texts.lock.is_some() || !approves);
        let texts = Texts {
            project: (change.texts.project.is_some() || approves).then(|| editor.text().to_owned()),
            lock: if is_same { change.texts.lock.clone() } else { Some(lock.to_text()) },
        };
        let roster = (approves || change.roster.is_some()).then_some(approved);
        let (home, workspace) = (self.runtime.home().clone(), self.workspace().to_owned());
        Plan {
            steps,
            notes: Vec::new(),
            servers: Vec::new(),
            owner: self.project.identity.clone(),
            warnings: Problems::default(),
            change,
            texts,
            roster,
            outlines: Vec::new(),
            home,
            workspace,
        }
    }

    /// With an empty outline if the record of that is lost, so that all of the next one shows as new.
    fn version(&self, entry: &Entry) -> Version {
        let outline = self.runtime.home().outline(entry).unwrap_or_default();
        Version { entry: entry.clone(), outline, warnings: Vec::new(), notices: Vec::new(), server_changes: Vec::new() }
    }

    /// The folder that state and the log go by.
    pub(crate) fn workspace(&self) -> &std::path::Path {
        if self.project.scope == Scope::User { self.site.identity() } else { &self.project.identity }
    }
}

impl Draft {
    fn not_listed(&self, id: &ExtensionId) -> Diagnostic {
        let ids = self.editor.file().extensions.iter().map(|request| request.id.as_str());
        let help = did_you_mean(id.as_str(), ids)
            .map_or("`tenon list` shows what is".to_owned(), |it| format!("did you mean {it}?"));
        Diagnostic::error(Code::NotFound, format!("{id} is not installed here")).help(help)
    }
}

fn refuse_changes(before: &Lock, after: &Lock) -> Result<(), Diagnostic> {
    let mut ids = before.0.keys().chain(after.0.keys());
    ids.find(|id| before.0.get(id) != after.0.get(id)).map_or(Ok(()), |id| {
        let why = match (before.0.get(id), after.0.get(id)) {
            (None, _) => "is not in it",
            (_, None) => "is in it, and not in tenon.toml",
            (Some(was), Some(is)) if was.grants != is.grants => "has other grants than it says",
            _ => "has another source or version than it says",
        };
        Err(Diagnostic::error(Code::Lock, format!("{LOCK_FILE} would have to change, as {id} {why}"))
            .help("run `tenon lock`, and commit the result"))
    })
}
