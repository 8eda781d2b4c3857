//! Makes the host for a running command: what was approved for this folder, and each `--with` folder on top of that.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::{Arc, Mutex};

use futures_util::FutureExt;
use tenon_host::{Approved, Host, Installed, Lineup, LiveHost, Runtime};
use tenon_model::{Code, Denial, Diagnostic, Flag, Problems};
use tenon_package::Approval;

use crate::arguments::With;
use crate::screen::{self, Length};
use crate::surroundings::Surroundings;
use crate::{approval, input};

/// Loads the roster, at first and after each change.
struct Loader {
    surroundings: Surroundings,
    /// The `--with` folders, as they were approved.
    folders: Vec<Approved>,
    /// The warnings of the last load, which are not given twice.
    told: Mutex<Problems>,
}

/// It looks for changes only if it is asked for its current host.
pub(crate) async fn host(surroundings: Surroundings, with: &With, yes: bool) -> Result<LiveHost, Problems> {
    let installed = surroundings.installed()?;
    let mut lineup = installed.load(&surroundings.runtime, |_| true).await;
    let (approvals, folders) =
        load_folders(&lineup.runtime, installed.site.workspace(), with, &*surroundings.settings.report).await?;
    folders.iter().for_each(|approved| lineup.add(approved.clone()));
    let loader = Arc::new(Loader { surroundings, folders, told: Mutex::default() });
    let host = loader.finish(&installed, lineup)?;
    for (approval, Approved { extension, grants, .. }) in approvals.iter().zip(&loader.folders) {
        if !yes && !approval.covers(grants)? {
            let (id, outline) = (extension.id(), extension.offer().outline());
            let screen = screen::extension(id, &outline, &grants.terms(), Length::Brief("show"));
            approval::ask(id.as_str(), &screen, "Allow this here, now and later?")?;
            approval.record(grants)?;
        }
    }
    Ok(LiveHost::following(host, move || loader.clone().reload().boxed()))
}

/// The flags that such a host would offer, by their names. It asks nothing, and warns of nothing.
pub(crate) async fn flags(surroundings: &Surroundings, with: &With) -> Result<BTreeMap<String, Flag>, Problems> {
    let installed = surroundings.installed()?;
    let mut lineup = installed.load(&surroundings.runtime, |_| true).await;
    let (_, folders) = load_folders(&lineup.runtime, installed.site.workspace(), with, &|_| {}).await?;
    folders.into_iter().for_each(|approved| lineup.add(approved));
    lineup.settle_precedence();
    let offered = lineup.seats.iter().flat_map(|seat| &seat.approved).flat_map(Approved::offered_flags);
    Ok(offered.map(|(name, flag)| (name, flag.clone())).collect())
}

impl Surroundings {
    pub(crate) fn installed(&self) -> Result<Installed, Diagnostic> {
        Installed::find(self.runtime.home(), &self.settings.workspace)
    }

    /// The host of a lineup, with the warnings that go with it.
    pub(crate) fn assemble(&self, installed: &Installed, lineup: Lineup) -> Result<(Host, Problems), Problems> {
        let mut settings = self.settings.clone();
        installed.settle(&mut settings);
        settings.keeps_log = true;
        tenon_agent::add_built_in_tools(&self.runtime, &mut settings);
        lineup.into_host(settings)
    }
}

impl Loader {
    async fn reload(self: Arc<Self>) -> Result<Host, Problems> {
        let installed = self.surroundings.installed()?;
        let mut lineup = installed.load(&self.surroundings.runtime, |_| true).await;
        for approved in &self.folders {
            lineup.add_again(approved).await;
        }
        self.finish(&installed, lineup)
    }

    fn finish(&self, installed: &Installed, lineup: Lineup) -> Result<Host, Problems> {
        let (host, warnings) = self.surroundings.assemble(installed, lineup)?;
        if let Ok(mut told) = self.told.lock() {
            warnings.0.iter().filter(|it| !told.0.contains(it)).for_each(|it| (self.surroundings.settings.report)(it));
            *told = warnings;
        }
        Ok(host)
    }
}

async fn load_folders(
    runtime: &Runtime,
    workspace: &Path,
    with: &With,
    report: &dyn Fn(&Diagnostic),
) -> Result<(Vec<Approval>, Vec<Approved>), Problems> {
    let usage = |problem: Diagnostic| Diagnostic { code: Code::Usage, ..problem };
    let denials = with.deny.iter().map(|text| text.parse().map_err(usage)).collect::<Result<Vec<Denial>, _>>()?;
    if with.folders.is_empty() && (with.trust || !with.deny.is_empty() || !with.config.is_empty()) {
        let problem =
            Diagnostic::error(Code::Usage, "--config, --deny and --trust are about --with folders, and there is none");
        return Err(problem.help("for an installed extension, give them to `tenon add`").into());
    }
    let (mut roster, mut problems) = (Vec::new(), Problems::default());
    for folder in &with.folders {
        let loaded = load(runtime, workspace, folder, with.trust, &denials, report).await;
        roster.extend(problems.keep(loaded.map_err(|found| from_here(found, folder, with))));
    }
    if problems.has_errors() {
        return Err(problems);
    }
    let (approvals, mut roster): (Vec<Approval>, Vec<Approved>) = roster.into_iter().unzip();
    configure(&mut roster, &with.config)?;
    Ok((approvals, roster))
}

async fn load(
    runtime: &Runtime,
    workspace: &Path,
    folder: &Path,
    trust: bool,
    denials: &[Denial],
    report: &dyn Fn(&Diagnostic),
) -> Result<(Approval, Approved), Problems> {
    let mut extension = runtime.load(folder).await?;
    let approval = Approval::new(runtime.home(), workspace, extension.package());
    let is_trusted = trust && extension.requested().needs_trust();
    if is_trusted {
        extension = runtime.freeze(&extension).await?;
    }
    let mut grants = extension.requested();
    denials.iter().for_each(|denial| grants.deny(denial.clone()));
    grants.idle_denials().into_iter().for_each(|warning| report(&warning.within(extension.id())));
    if !is_trusted {
        for warning in grants.withhold_trust() {
            report(&warning.within(extension.id()));
        }
    }
    Ok((approval, Approved::new(extension, grants)))
}

/// Among several folders, a path inside a package does not say which.
fn from_here(mut problems: Problems, folder: &Path, with: &With) -> Problems {
    for file in problems.0.iter_mut().filter_map(|problem| problem.file.as_mut()).filter(|_| with.folders.len() > 1) {
        *file = folder.join(&file).display().to_string();
    }
    problems
}

/// Gives each `[ID:]KEY=VALUE` to its extension.
fn configure(roster: &mut [Approved], settings: &[String]) -> Result<(), Diagnostic> {
    let configurable: Vec<usize> =
        (0..roster.len()).filter(|it| roster[*it].extension.contract().config.is_some()).collect();
    let mut words = vec![Vec::new(); roster.len()];
    for setting in settings {
        let named = configurable.iter().find_map(|place| {
            Some((*place, setting.strip_prefix(roster[*place].extension.id().as_str())?.strip_prefix(':')?))
        });
        let refuse =
            |why: &str, help: &str| Diagnostic::error(Code::Usage, format!("--config {setting}: {why}")).help(help);
        let (place, word) = match (named, configurable.as_slice()) {
            (Some(named), _) => named,
            (None, [only]) => (*only, setting.as_str()),
            (None, []) => return Err(refuse("no loaded extension takes a configuration", "leave it out")),
            (None, _) => return Err(refuse("several extensions take a configuration", "write ID:KEY=VALUE")),
        };
        words[place].push(word);
    }
    for (approved, words) in roster.iter_mut().zip(words) {
        if let Some(schema) = &approved.extension.contract().config {
            approved.config = input::from_words(words.into_iter(), schema)?;
        }
    }
    Ok(())
}
