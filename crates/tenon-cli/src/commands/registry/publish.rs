//! `tenon publish` and `yank`.

use semver::Version;
use tenon_author::Checked;
use tenon_host::Settings;
use tenon_model::{Code, Diagnostic, ExtensionId, Problems};
use tenon_package::registry::{Paths, Registry};
use tenon_registry::{Author, Gate, GateLimits, Outcome, Proved, Upload};

use crate::arguments::{Publish, Yank};
use crate::output::{Reply, count};
use crate::progress::Bar;
use crate::screen;
use crate::surroundings::Surroundings;

const MOST_LISTED: usize = 100;

pub(super) async fn publish(publish: &Publish, surroundings: Surroundings) -> Result<Reply, Problems> {
    let Publish { dir, registry, dry_run, allow_unsafe_tool_names } = publish;
    let registry = if *dry_run { registry.find(&surroundings)? } else { Some(registry.require(&surroundings)?) };
    let Surroundings { runtime, settings } = surroundings;
    let runtime = if *allow_unsafe_tool_names { runtime.mending_tool_names() } else { runtime };
    let bar = Bar::new();
    let work = async {
        bar.show("checking", 0, 3);
        let Checked { extension, mut problems } = tenon_author::check(&runtime, &settings, dir).await;
        let extension = extension.filter(|_| !problems.has_errors()).ok_or_else(|| problems.clone())?;
        let format = extension.package().manifest.format;
        if format.is_foreign() {
            let message = format!("this is {}, and a registry takes only Tenon's own format", format.title());
            let problem = Diagnostic::error(Code::Format, message);
            return Err(problem.help("give it an extension.toml; as it is, others can add it from git").into());
        }
        // The gate says all the rest again.
        problems.0.retain(|problem| problem.code == Code::Types);
        bar.show("packing", 1, 3);
        let mut upload = Upload { archive: Vec::new(), allows_unsafe_names: *allow_unsafe_tool_names };
        let contents = runtime.contents(&extension).await?;
        let files: Vec<String> = contents.paths().map(str::to_owned).collect();
        contents.write_archive(&mut upload.archive).map_err(|error| Diagnostic::io("pack", dir, &error))?;
        bar.show("proving the package, and running its tests", 2, 3);
        let gate = Gate { runtime: runtime.clone(), settings: settings.clone(), limits: GateLimits::USUAL };
        let author = Author { gate, token: token(&settings), manifest: &extension.package().manifest };
        let mut outcome = match registry.as_ref().filter(|_| !dry_run) {
            Some(registry) => author.publish(registry, upload).await?,
            None => author.rehearse(registry.as_ref(), upload).await?,
        };
        outcome.problems.extend(outcome.proved.iter().flat_map(|_| problems.0.clone()));
        Ok::<_, Problems>((outcome, files))
    };
    let (Outcome { proved, problems }, files) = bar.during(work).await?;
    let reply = proved.map(|proved| describe(proved, files, registry.as_ref().filter(|_| !dry_run)));
    Ok(Reply { problems, ..reply.unwrap_or_default() })
}

pub(super) async fn yank(
    Yank { release, undo, registry }: &Yank,
    surroundings: &Surroundings,
) -> Result<Reply, Problems> {
    let (id, version) = release.trim().split_once('@').unwrap_or((release, ""));
    let id: ExtensionId = id.to_lowercase().parse()?;
    let version: Version = version.trim_start_matches(['=', 'v']).parse().map_err(|_| {
        Diagnostic::error(Code::Usage, format!("{release:?} does not name one version"))
            .help(format!("write it as {id}@1.2.0"))
    })?;
    let (registry, token) = (registry.require(surroundings)?, token(&surroundings.settings));
    let is_changed = tenon_registry::yank(&registry, token, (&id, &version), !undo).await?;
    let text = match (undo, is_changed) {
        (false, true) => format!("Yanked {id} {version}. Locks that hold it still install it."),
        (false, false) => format!("{id} {version} is already yanked."),
        (true, true) => format!("{id} {version} can be chosen again."),
        (true, false) => format!("{id} {version} is not yanked."),
    };
    Ok(Reply::line(text).field("yanked", !undo).field("changed", is_changed))
}

/// `registry` is where it was published, unless that was a dry run.
fn describe(Proved { id, version, hash, passed }: Proved, files: Vec<String>, registry: Option<&Registry>) -> Reply {
    let proof =
        if passed == 0 { "it has no code to test".to_owned() } else { format!("{} passed", count(passed, "test")) };
    let reply = match registry {
        None => {
            Reply::line(format!("{id} {version} is fit to publish: {proof}. Nothing was published.\n{}", list(&files)))
        }
        Some(registry) => {
            let url = format!("{registry}/{}", Paths::of(&id, &version, &hash).archive);
            let pin = format!("\"{id}\" = \"{version}\"");
            let text = format!(
                "Published {id} {version}: {proof}.\n{url}\nTo pin it, under [extensions] in tenon.toml:\n{pin}"
            );
            Reply::line(text).field("url", url).field("pin", pin)
        }
    };
    let texts = [("id", id.to_string()), ("version", version.to_string()), ("hash", hash.to_string())];
    let reply = texts.into_iter().fold(reply, |reply, (name, text)| reply.field(name, text));
    reply.field("passed", passed).field("published", registry.is_some()).field("files", files)
}

/// Those nearest the top come first, so that a large folder does not push a stray file off the list.
fn list(files: &[String]) -> String {
    let mut sorted: Vec<&str> = files.iter().map(String::as_str).collect();
    sorted.sort_by_key(|path| path.matches('/').count());
    let lines: String =
        sorted.into_iter().take(MOST_LISTED).map(|path| "\n  ".to_owned() + &screen::one_line(path)).collect();
    let rest = match files.len().saturating_sub(MOST_LISTED) {
        0 => String::new(),
        more => format!("\nand {more} more: --json lists them all"),
    };
    format!("It would publish {}, for good:{lines}{rest}", count(files.len(), "file"))
}

fn token(settings: &Settings) -> Option<&str> {
    settings.environment.get("TENON_TOKEN").map(String::as_str).filter(|token| !token.trim().is_empty())
}
