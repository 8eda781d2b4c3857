//! `tenon connect` and `tenon disconnect`.

use std::path::Path;

use serde_json::{Value, json};
use tenon_bridge::connect::Change;
use tenon_model::{Diagnostic, Problems};

use crate::arguments::Connect;
use crate::connections::{Connections, shown};
use crate::output::Reply;
use crate::surroundings::Surroundings;

pub(super) async fn connect(connect: &Connect, surroundings: &Surroundings) -> Result<Reply, Diagnostic> {
    let connections = Connections::load(surroundings).await?;
    let connection = connections.get(connect.agent.into(), connect.user)?;
    let plan = connections.plan(&connection)?;
    if !connect.dry_run {
        connection.apply(&plan, surroundings.runtime.home())?;
    }
    let agent = connection.dialect.title();
    let step = connection.next_step().filter(|_| !connect.dry_run);
    let summary = match (plan.changes.is_empty(), connect.dry_run) {
        (true, _) => format!("{agent} is already connected."),
        (false, true) => "Nothing was changed: this was a dry run.".to_owned(),
        (false, false) => format!("Connected {agent}. It takes this up when it next starts."),
    };
    let summary = step.iter().fold(summary, |summary, step| format!("{summary}\n{step}"));
    let mut problems = Problems(plan.warnings);
    problems.extend(connections.shortfalls(&connection, |_| true));
    problems.extend(connections.obstacles(&connection));
    problems.extend(connections.want_of_approval());
    Ok(Reply { problems, ..reply(&plan.changes, &summary, connections.root()).field("step", step) })
}

pub(super) fn disconnect(connect: &Connect, surroundings: &Surroundings) -> Result<Reply, Diagnostic> {
    // It has to work when the roster does not, as that is when every call is denied.
    let (connections, home) = (Connections::without_extensions(surroundings), surroundings.runtime.home());
    let connection = connections.get(connect.agent.into(), connect.user)?;
    let plan = connection.plan_removal(home)?;
    if !connect.dry_run {
        connection.apply(&plan, home)?;
    }
    let agent = connection.dialect.title();
    let mut summary = match (plan.changes.is_empty(), connect.dry_run) {
        (true, _) => {
            format!("{agent} is not connected {}.", if connect.user { "for the user" } else { "in this project" })
        }
        (false, true) => "Nothing was changed: this was a dry run.".to_owned(),
        (false, false) => format!("Disconnected {agent}."),
    };
    if let Some(other) = connections.get(connection.dialect, !connect.user).ok().filter(|other| other.is_made()) {
        summary += &format!(" The connection of `{}` stays.", other.command());
    }
    Ok(reply(&plan.changes, &summary, connections.root()))
}

/// Each file, and for one of the user's own the lines that change.
fn reply(changes: &[Change], summary: &str, root: &Path) -> Reply {
    let (mut text, mut listed) = (String::new(), Vec::<Value>::new());
    for change in changes {
        let action = match (&change.before, &change.after) {
            (None, _) => "create",
            (_, None) => "remove",
            _ => "change",
        };
        let lines = (change.is_settings && change.after.is_some()).then(|| change.lines());
        text += &format!("{action} {}\n", shown(&change.path, root));
        text.extend(lines.iter().flat_map(|lines| lines.lines()).map(|line| format!("  {line}\n")));
        listed.push(json!({ "action": action, "path": change.path.to_string_lossy(), "lines": lines }));
    }
    Reply::line(text + summary).field("changes", listed)
}
