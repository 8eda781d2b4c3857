//! `tenon doctor`.

use serde_json::{Value, json};
use tenon_model::{Problems, Severity};
use tenon_project::{Finding, Survey};

use crate::output::Reply;
use crate::screen;
use crate::surroundings::Surroundings;

pub(super) async fn run(surroundings: &Surroundings) -> Result<Reply, Problems> {
    let Surroundings { runtime, settings } = surroundings;
    let survey = Survey::take(runtime, settings).await?;
    let mut findings = tenon_project::examine(runtime, settings, &survey).await;
    findings.extend(crate::connections::examine(surroundings).await);
    let rows: Vec<[String; 3]> =
        findings.iter().map(|it| [verdict(it).to_owned(), it.subject.clone(), it.summary.clone()]).collect();
    let checks = rows
        .iter()
        .map(|[status, subject, summary]| json!({ "subject": subject, "status": status, "summary": summary }));
    let problems = Problems(findings.into_iter().flat_map(|finding| finding.problems.0).collect());
    Ok(Reply { text: screen::table(&rows), problems, ..Reply::default() }.field("checks", checks.collect::<Value>()))
}

fn verdict(finding: &Finding) -> &'static str {
    match finding.problems.0.iter().map(|problem| problem.severity).min() {
        Some(Severity::Error) => "error",
        Some(Severity::Warning) => "warning",
        Some(Severity::Note) | None => "ok",
    }
}
