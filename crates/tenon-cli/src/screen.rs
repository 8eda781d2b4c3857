//! What a person is shown of an extension before they approve it.
//!
//! An author's words are in quotes, or behind a bar, so that they cannot pass for Tenon's.

use std::collections::BTreeSet;
use std::fmt::Write;

use tenon_model::ExtensionId;
use tenon_model::project::Request;
use tenon_model::review::{Difference, Mark, Outline, PartKind, in_words, risks};
use tenon_model::text::revealed;
use tenon_package::Entry;
use tenon_project::{Plan, Step, Version};

use crate::output::count;

/// How much of a long list is shown.
#[derive(Clone, Copy)]
pub(crate) enum Length {
    /// What a person will read before they answer. It names the command that shows the rest.
    Brief(&'static str),
    Whole,
}

const MOST_LINES: usize = 30;
const LONGEST_QUOTE: usize = 200;

/// All that there is to an extension. `terms` are those of its grants.
pub(crate) fn extension(id: &ExtensionId, outline: &Outline, terms: &BTreeSet<String>, length: Length) -> String {
    let mut text = format!("{id} {}: {}\n", outline.version, quote(&outline.description, length));
    if !outline.non_goals.is_empty() {
        let _ = writeln!(text, "Its author says that it is not for: {}", quote(&outline.non_goals.join("; "), length));
    }
    if let Some(format) = outline.format {
        let _ = writeln!(text, "It is {}, which cannot ask for grants, so Tenon proposes them.", format.title());
    }
    let parts = outline.parts.iter().filter(|part| !matches!(part.kind, PartKind::Config | PartKind::State));
    let parts = parts.map(|part| {
        let summary =
            if part.summary.is_empty() { String::new() } else { format!(": {}", quote(&part.summary, length)) };
        format!("  {} {}{summary}\n", part.kind, one_line(&part.name))
    });
    text += &section("It adds:\n", cut(parts.collect(), length));
    let grants = in_words(terms);
    let width = grants.iter().map(|(term, _)| term.len()).max().unwrap_or(0).min(32);
    text += &section(
        "It asks to:\n",
        grants.iter().map(|(term, words)| format!("  {term:width$}  {}\n", one_line(words))).collect(),
    );
    text + &warnings(risks(terms)) + &unpinned(outline.unpinned.iter())
}

pub(crate) fn plan(plan: &Plan, length: Length) -> String {
    let steps = plan
        .steps
        .iter()
        .filter(|it| it.needs_approval() || matches!(length, Length::Whole))
        .map(|it| step(it, length));
    // What a server tells the model is never cut short, since no other command shows it.
    let servers = plan.servers.iter().map(|it| {
        let changes = differences(&it.differences, Length::Whole);
        format!("The MCP server {} of {} has changed its tools:\n{changes}", one_line(&it.server), it.id)
    });
    steps.chain(servers).chain(plan.notes.iter().map(|note| format!("{note}\n"))).collect::<Vec<_>>().join("\n")
}

/// The grants are never cut short.
pub(crate) fn differences(differences: &[Difference], length: Length) -> String {
    let show = |Difference { change, kind, name, note, lines }: &Difference| {
        let note = if note.is_empty() { String::new() } else { format!(": {}", one_line(note)) };
        let lines = lines.iter().map(|(mark, line)| format!("      {} | {}\n", mark.sign(), one_line(line))).collect();
        format!("  {} {}{note}\n{}", change.sign(), format!("{kind} {}", one_line(name)).trim_end(), cut(lines, length))
    };
    let of_kind =
        |wanted: fn(&str) -> bool| differences.iter().filter(move |it| wanted(&it.kind)).map(show).collect::<Vec<_>>();
    of_kind(|kind| kind == "grant").concat()
        + &cut(of_kind(|kind| kind != "grant" && kind != "file"), length)
        + &cut(of_kind(|kind| kind == "file"), length)
}

/// Where it comes from, and what the project makes of it, a line each.
pub(crate) fn setting(Entry { request, locked, link, copy, is_trusted, .. }: &Entry) -> Vec<String> {
    let Request { source, enabled, config, deny, prefix, .. } = request;
    let from =
        locked.registry.as_ref().map_or_else(|| source.to_string(), |registry| format!("{registry}, as {source}"));
    let lines = [
        Some(match (link, copy, &locked.commit) {
            (Some(_), None, _) => format!("It is linked to {from}, and edits there take effect at once."),
            (Some(_), Some(_), _) => format!("It is linked to {from}, and runs from a copy until the next sync."),
            (None, _, Some(commit)) => format!("It is pinned to commit {} of {from}.", &commit[..12]),
            (None, _, None) => format!("It is a pinned copy from {from}."),
        }),
        (!config.is_null()).then(|| format!("Its config is {config}.")),
        (!deny.is_empty()).then(|| format!("It is denied {}.", deny.join(", "))),
        (!prefix.is_empty()).then(|| format!("Its names get the prefix {prefix}.")),
        is_trusted.then(|| "It is trusted, for exactly these files.".to_owned()),
        (!enabled).then(|| "It is disabled.".to_owned()),
    ];
    lines.into_iter().flatten().map(|line| one_line(&line)).collect()
}

fn step(Step { id, before, after, inherits_state }: &Step, length: Length) -> String {
    let is_guard = |version: &Version| version.entry.locked.is_guard() && version.entry.request.enabled;
    let mut text = match (before, after) {
        (None, Some(Version { entry, outline, .. })) => {
            let lines: String = setting(entry).into_iter().map(|line| line + "\n").collect();
            format!("Add {}{lines}", extension(id, outline, &entry.terms, length))
        }
        (Some(before), Some(after)) => update(id, before, after, length),
        (_, None) => format!("Remove {id}. Its state is kept.\n"),
    };
    if before.as_ref().is_some_and(is_guard) && !after.as_ref().is_some_and(is_guard) {
        text += "Mind that it is a guard, and will judge no more calls.\n";
    }
    if *inherits_state {
        text += "Mind that it inherits the state that is stored here under its id.\n";
    }
    text
}

fn update(id: &ExtensionId, before: &Version, after: &Version, length: Length) -> String {
    let (was, is) = (&before.entry, &after.entry);
    let [old_setting, new_setting] = [was, is].map(setting);
    let only_in = |ours: &[String], theirs: &[String], mark: Mark| -> String {
        ours.iter().filter(|line| !theirs.contains(line)).map(|line| format!("  {} {line}\n", mark.sign())).collect()
    };
    let (old, new) = (&was.locked.version, &is.locked.version);
    let known_risks = risks(&was.terms);
    [
        if old == new { format!("Change {id} {new}:\n") } else { format!("Update {id} from {old} to {new}:\n") },
        only_in(&old_setting, &new_setting, Mark::Removed),
        only_in(&new_setting, &old_setting, Mark::Added),
        differences(&Difference::all((&before.outline, &was.terms), (&after.outline, &is.terms)), length),
        warnings(risks(&is.terms).into_iter().filter(|risk| !known_risks.contains(risk)).collect()),
        unpinned(after.outline.unpinned.iter().filter(|it| !before.outline.unpinned.contains(it))),
    ]
    .concat()
}

fn unpinned<'a>(packages: impl Iterator<Item = &'a String>) -> String {
    let line = |package: &String| {
        let package = quote(package, Length::Whole);
        format!("Mind that it downloads {package} at no fixed version, so that code is not pinned and can change.\n")
    };
    packages.map(line).collect()
}

fn warnings(risks: Vec<&str>) -> String {
    risks.into_iter().map(|risk| format!("Mind that {risk}.\n")).collect()
}

fn section(heading: &str, lines: String) -> String {
    if lines.is_empty() { lines } else { format!("{heading}{lines}") }
}

fn cut(mut lines: Vec<String>, length: Length) -> String {
    if let Length::Brief(command) = length
        && lines.len() > MOST_LINES
    {
        let indent = " ".repeat(lines[0].len() - lines[0].trim_start().len());
        let more = lines.drain(MOST_LINES..).count();
        lines.push(format!("{indent}and {}, which `tenon {command}` prints\n", count(more, "other")));
    }
    lines.concat()
}

fn quote(text: &str, length: Length) -> String {
    let mut text = revealed(&text.split_whitespace().collect::<Vec<_>>().join(" ")).replace('"', "'");
    if matches!(length, Length::Brief(_)) && text.len() > LONGEST_QUOTE {
        text.replace_range(text.floor_char_boundary(LONGEST_QUOTE).., "...");
    }
    format!("\"{text}\"")
}

pub(crate) fn one_line(text: &str) -> String {
    revealed(text).replace('\n', "\\n")
}

/// Rows in columns, with no space at the end of a line.
pub(crate) fn table<const N: usize>(rows: &[[String; N]]) -> String {
    let widths: [usize; N] =
        std::array::from_fn(|at| rows.iter().map(|row| row[at].chars().count()).max().unwrap_or(0));
    let line = |row: &[String; N]| {
        let cells: String = row
            .iter()
            .zip(widths)
            .map(|(cell, width)| format!("{:width$}  ", one_line(cell), width = width.min(60)))
            .collect();
        format!("{}\n", cells.trim_end())
    };
    rows.iter().map(line).collect()
}
