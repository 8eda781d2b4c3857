//! `tenon check`.

use tenon_model::Severity;

use crate::arguments::Check;
use crate::output::{Reply, count};
use crate::surroundings::Surroundings;

pub(super) async fn run(Check { dir }: &Check, Surroundings { runtime, settings }: &Surroundings) -> Reply {
    let checked = tenon_author::check(runtime, settings, dir).await;
    let tally = |severity: Severity| {
        count(checked.problems.0.iter().filter(|problem| problem.severity == severity).count(), &severity.to_string())
    };
    let summary = match checked.extension.as_ref().filter(|_| !checked.problems.has_errors()) {
        Some(extension) => {
            let (manifest, tools) = (&extension.package().manifest, count(extension.contract().tools.len(), "tool"));
            format!("ok: {} {}, {tools}, {}", manifest.id, manifest.version, tally(Severity::Warning))
        }
        None => format!("failed: {}, {}", tally(Severity::Error), tally(Severity::Warning)),
    };
    let reply = Reply::line(summary).field("contract", checked.contract());
    Reply { problems: checked.problems, ..reply }
}
