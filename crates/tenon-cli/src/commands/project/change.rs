//! `tenon add`, `sync`, `lock`, `update`, `remove`, `enable` and `disable`.

use serde_json::{Value, json};
use tenon_model::project::{Request, Scope, check_prefix};
use tenon_model::review::Difference;
use tenon_model::{Code, Denial, Diagnostic, ExtensionId, Grant, Problems};
use tenon_package::Listing;
use tenon_project::{Plan, Renewal, Step, Syncing, Typed};

use super::{Desk, ids};
use crate::arguments::{Add, Enable, Update};
use crate::output::{self, Reply};
use crate::screen::{self, Length};
use crate::surroundings::Surroundings;
use crate::{approval, input};

/// `None` unless it is an installed extension that was disabled.
pub(in crate::commands) async fn enable(
    enable: &Enable,
    surroundings: &Surroundings,
) -> Result<Option<Reply>, Problems> {
    let Ok(id) = enable.id.parse::<ExtensionId>() else { return Ok(None) };
    let desk = Desk::new(surroundings, enable.place, Some(&enable.id))?;
    if !enable.with.folders.is_empty() || !desk.has(Some(&id)) {
        return Ok(None);
    }
    let plan = desk.manager.set_enabled(&id, true).await?;
    let reply = desk.commit(plan).await?;
    Ok(Some(reply).filter(|reply| !reply.text.is_empty()))
}

impl Desk<'_> {
    pub(super) async fn add(&self, add: &Add, yes: bool) -> Result<Reply, Problems> {
        let usage = |problem: Diagnostic| Diagnostic { code: Code::Usage, ..problem };
        add.deny.iter().try_for_each(|text| text.parse::<Denial>().map(drop)).map_err(usage)?;
        add.grant.iter().try_for_each(|text| text.parse::<Grant>().map(drop)).map_err(usage)?;
        let prefix = add.prefix.as_deref().map(check_prefix).transpose().map_err(usage)?;
        let format = add.format.as_deref().map(str::parse).transpose().map_err(usage)?;
        let planning = async {
            let pick = |listings: &[Listing]| self.bar.around(|| approval::pick(listings));
            let typed = Typed {
                text: &add.source,
                copy: add.copy,
                rev: add.rev.as_deref(),
                subdir: add.subdir.as_deref(),
                format,
                plugin: add.plugin.as_deref(),
                picker: (!yes).then_some(&pick),
            };
            let fetched = self.manager.fetch_typed(typed).await?;
            let schema = fetched.extension.contract().config.clone().unwrap_or_default();
            let config = input::from_words(add.config.iter().map(String::as_str), &schema)?;
            let adjust = |request: &mut Request| {
                for (key, value) in config.as_object().into_iter().flatten() {
                    request.config[key] = value.clone();
                }
                // What is typed now takes the place of its opposite from before.
                request.deny.retain(|term| !add.grant.contains(term));
                request.grant.retain(|term| !add.deny.contains(term));
                for (list, more) in [(&mut request.deny, &add.deny), (&mut request.grant, &add.grant)] {
                    more.iter().for_each(|term| list.extend((!list.contains(term)).then(|| term.clone())));
                }
                request.prefix = prefix.unwrap_or(request.prefix.clone());
            };
            self.manager.add(fetched, adjust, add.trust).await
        };
        self.approve(self.bar.during(planning).await?, Length::Brief("show"), yes).await
    }

    pub(super) async fn sync(&self, syncing: Syncing, yes: bool) -> Result<Reply, Problems> {
        self.approve(self.bar.during(self.manager.sync(syncing)).await?, Length::Brief("diff"), yes).await
    }

    pub(super) async fn update(&self, update: &Update, yes: bool) -> Result<Reply, Problems> {
        let renewal = update.id.as_deref().map_or(Ok(Renewal::All), |id| id.parse().map(Renewal::One))?;
        let syncing = Syncing { renewal, is_locked: false, trust: ids(&update.trust)? };
        let plan = self.bar.during(self.manager.sync(syncing)).await?;
        if !update.dry_run {
            return self.approve(plan, Length::Brief("update --dry-run"), yes).await;
        }
        let text = Some(screen::plan(&plan, Length::Whole))
            .filter(|it| !it.is_empty())
            .unwrap_or("Nothing would change.\n".to_owned());
        Ok(Reply { text, problems: plan.warnings, ..Reply::default() }.field("changes", changes(&plan.steps)))
    }

    pub(super) async fn lock(&self) -> Result<Reply, Problems> {
        let plan = self.bar.during(self.manager.lock()).await?;
        let (is_changed, flag) = (plan.changes_lock(), self.manager.project.scope.flag());
        let next = if plan.steps.is_empty() { String::new() } else { format!(" `tenon sync{flag}` approves it.") };
        let pins: String = plan.new_pins().iter().map(|pin| screen::one_line(pin) + "\n").collect();
        plan.commit()?;
        let text = if is_changed { "Wrote tenon.lock." } else { "tenon.lock is up to date." };
        Ok(Reply::line(format!("{pins}{text}{next}")).field("changed", is_changed))
    }

    pub(super) async fn remove(&self, id: &ExtensionId, purge: bool) -> Result<Reply, Problems> {
        let planned = self.manager.remove(id);
        // State can outlive its extension, and there is no other way to be rid of it.
        let is_leftover =
            purge && planned.as_ref().is_err_and(|it| it.0[0].code == Code::NotFound) && self.manager.has_state(id)?;
        let mut reply = if is_leftover { Reply::default() } else { self.commit(planned?).await? };
        reply.text += &match if purge { self.manager.purge(id).await? } else { (0, 0) } {
            // With one of the user's own left, that command would remove it.
            (0, 0) if !purge && self.manager.has_state(id)? && !Self::at(self.surroundings, true).has(Some(id)) => {
                format!("Its state is kept: `tenon remove {id} --purge` deletes it.\n")
            }
            (0, 0) => String::new(),
            (_, 0) => format!("Deleted the state of {id}.\n"),
            (0, _) => "Its state is kept, since it is also installed elsewhere and uses it there.\n".to_owned(),
            _ => format!("Deleted the state of {id}, but for what it uses where it is still installed.\n"),
        };
        Ok(reply)
    }

    pub(super) async fn disable(&self, id: &ExtensionId) -> Result<Reply, Problems> {
        let reply = self.commit(self.manager.set_enabled(id, false).await?).await?;
        Ok(if reply.text.is_empty() { Reply { text: format!("{id} is disabled.\n"), ..reply } } else { reply })
    }

    async fn approve(&self, plan: Plan, length: Length, yes: bool) -> Result<Reply, Problems> {
        if plan.needs_approval() {
            let screen = screen::plan(&plan, length);
            match yes {
                true => output::tell(&screen),
                false => approval::ask("this change", &screen, "Approve this?")?,
            }
        }
        let reply = self.commit(plan).await?;
        Ok(if reply.text.is_empty() {
            Reply { text: "All is as it was approved.\n".to_owned(), ..reply }
        } else {
            reply
        })
    }

    /// Every change to a project ends here.
    async fn commit(&self, mut plan: Plan) -> Result<Reply, Problems> {
        let (mut problems, has_notes) =
            (std::mem::take(&mut plan.warnings), !plan.notes.is_empty() || !plan.servers.is_empty());
        let steps = plan.commit()?;
        let changed: Vec<ExtensionId> = steps.iter().map(|step| step.id.clone()).collect();
        problems.extend(crate::connections::refresh(self.surroundings, &changed).await);
        let users = self.surroundings.installed().ok().filter(|_| self.manager.project.scope == Scope::Project);
        let mut text = String::from(if has_notes && steps.is_empty() { "Approved.\n" } else { "" });
        for step in &steps {
            let version =
                step.after.iter().chain(&step.before).next().map(|it| format!(" {}", it.entry.locked.version));
            let (first, rest) = step.verb().split_at(1);
            text += &format!("{}{rest} {}{}.\n", first.to_uppercase(), step.id, version.unwrap_or_default());
            let mut entries = users.iter().flat_map(|installed| installed.entries());
            let hidden =
                entries.find(|(scope, it)| *scope == Scope::User && it.request.id == step.id && it.request.enabled);
            text += match (hidden, step.verb()) {
                (Some(_), "removed" | "disabled") => "Your own extension of that id now runs in its place.\n",
                (Some((_, own)), "added" | "enabled") if own.locked.is_guard() => {
                    "Your own guard of that id goes on judging too.\n"
                }
                (Some(_), "added" | "enabled") => "It hides your own extension of that id here.\n",
                (None, "removed" | "disabled" | "enabled") if self.manager.project.scope == Scope::User => {
                    "It is your own and not a project's, so that holds in every workspace.\n"
                }
                _ => "",
            };
        }
        Ok(Reply { text, problems, ..Reply::default() }.field("changes", changes(&steps)))
    }
}

fn changes(steps: &[Step]) -> Value {
    let describe = |step: &Step| {
        let [from, to] =
            [&step.before, &step.after].map(|it| it.as_ref().map(|it| it.entry.locked.version.to_string()));
        let both = step.before.as_ref().zip(step.after.as_ref());
        let differences =
            both.map(|(was, is)| Difference::all((&was.outline, &was.entry.terms), (&is.outline, &is.entry.terms)));
        json!({
            "id": step.id, "change": step.verb(), "from": from, "to": to,
            "inheritsState": step.inherits_state, "differences": differences.unwrap_or_default(),
        })
    };
    steps.iter().map(describe).collect()
}
