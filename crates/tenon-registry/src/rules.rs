//! What a version has to meet besides the gate. A dry run and the server both ask here, and so use the same words.

use semver::Version;
use tenon_model::limits::{self, ARCHIVE_BYTES};
use tenon_model::{Code, Diagnostic, ExtensionId};
use tenon_package::registry::{Index, Record, Release};

pub(crate) fn too_large() -> Diagnostic {
    limits::too_large("the package's archive", ARCHIVE_BYTES)
        .help("leave out what it does not need, with `exclude` in its manifest")
}

pub(crate) fn refuse_stranger(id: &ExtensionId, publisher: &str) -> Result<(), Diagnostic> {
    if id.publisher() == publisher {
        return Ok(());
    }
    let message = format!("{id} belongs to the publisher {}, and the token is {publisher}'s", id.publisher());
    let help = format!("use a token of {}'s, or call the package {publisher}.{}", id.publisher(), id.name());
    Err(Diagnostic::error(Code::Publisher, message).help(help))
}

/// The version below this one and, if that is a pre-release, which promises nothing, the release below that.
///
/// A yanked one counts, since locks still hold it.
pub(crate) fn baselines<'a>(index: &'a Index, version: &'a Version) -> Vec<&'a Release> {
    let release = index.before(version).find(|it| it.version.pre.is_empty());
    let mut baselines: Vec<_> = index.before(version).next().into_iter().chain(release).collect();
    baselines.dedup();
    baselines
}

/// `earlier` are the records of its [`baselines`].
pub(crate) fn refusals(Record { surface, .. }: &Record, earlier: &[Record]) -> Vec<Diagnostic> {
    let mut releases = earlier.iter().filter(|it| it.surface.version.pre.is_empty());
    let step = releases.find_map(|it| surface.judge_step(&it.surface));
    step.into_iter().chain(earlier.iter().find_map(|it| surface.judge_state(&it.surface))).collect()
}
