//! Makes the host for a running command: loads each `--with` folder, and has it approved and configured.

use std::path::Path;

use serde_json::Value;
use tenon_host::{Approved, Host};
use tenon_model::{Code, Denial, Diagnostic, Problems};
use tenon_package::Approval;

use crate::arguments::With;
use crate::surroundings::Surroundings;
use crate::{approval, input, output};

pub(crate) async fn host(surroundings: Surroundings, with: &With, yes: bool) -> Result<Host, Problems> {
    let usage = |problem: Diagnostic| Diagnostic { code: Code::Usage, ..problem };
    let denials = with.deny.iter().map(|text| text.parse().map_err(usage)).collect::<Result<Vec<Denial>, _>>()?;
    let (mut roster, mut problems) = (Vec::new(), Problems::default());
    for folder in &with.folders {
        let loaded = load(&surroundings, folder, with.trust, &denials).await;
        roster.extend(problems.keep(loaded.map_err(|found| from_here(found, folder, with))));
    }
    if problems.has_errors() {
        return Err(problems);
    }
    let (approvals, mut roster): (Vec<Approval>, Vec<Approved>) = roster.into_iter().unzip();
    configure(&mut roster, &with.config)?;
    let host = Host::new(surroundings.runtime, surroundings.settings, roster.clone())?;
    for (approval, Approved { extension, grants, .. }) in approvals.iter().zip(&roster) {
        if !yes && !approval.covers(grants)? {
            approval::ask(extension, grants)?;
            approval.record(grants)?;
        }
    }
    Ok(host)
}

async fn load(
    Surroundings { runtime, settings }: &Surroundings,
    folder: &Path,
    trust: bool,
    denials: &[Denial],
) -> Result<(Approval, Approved), Problems> {
    let mut extension = runtime.load(folder).await?;
    let approval = Approval::new(runtime.home(), &settings.workspace, extension.package());
    let is_trusted = trust && extension.requested().needs_trust();
    if is_trusted {
        extension = runtime.freeze(&extension).await?;
    }
    let mut grants = extension.requested();
    denials.iter().for_each(|denial| grants.deny(denial.clone()));
    if !is_trusted {
        for warning in grants.withhold_trust() {
            output::report(&warning.within(extension.id()));
        }
    }
    Ok((approval, Approved { extension, grants, config: Value::Null }))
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
