//! A tool's input: in brief, in full, and as a diff where it changes a file.

use std::time::Duration;

use ratatui::text::Span;
use serde_json::Value;
use similar::{ChangeTag, TextDiff};
use tenon_model::text::revealed;

use super::look::{BAD, GOOD, MUTED, muted};
use super::{Sheet, columns};

const CHANGING_FIELDS: [&str; 3] = ["old_text", "new_text", "content"];
const CONTEXT_LINES: usize = 2;

/// Its values side by side. The one that says most goes without its name.
pub(crate) fn gist(input: &Value) -> String {
    let Some(fields) = input.as_object() else { return plain(input) };
    let fields = fields.iter().filter(|(name, _)| change(input).is_none() || !CHANGING_FIELDS.contains(&name.as_str()));
    let word = |(name, value): (&String, &Value)| match name.as_str() {
        "command" | "path" | "pattern" | "url" => plain(value),
        _ => format!("{name}={}", plain(value)),
    };
    fields.map(word).collect::<Vec<_>>().join(" ")
}

/// Every field, with no character left out or invisible.
pub(crate) fn write_input(sheet: &mut Sheet, input: &Value) {
    for (name, value) in input.as_object().into_iter().flatten() {
        if change(input).is_some() && value.is_string() && CHANGING_FIELDS.contains(&name.as_str()) {
            continue;
        }
        let (label, text) = (format!("  {}: ", name.escape_debug()), exact(&plain(value)));
        if !text.contains('\n') && columns(&label) + columns(&text) <= sheet.width {
            sheet.line(&[muted(label), text.into()]);
        } else {
            sheet.text(muted("  "), &[muted(label.trim())]);
            sheet.verbatim(muted("  │ "), text.into());
        }
    }
    write_diff(sheet, input, None);
}

/// Writes `most` lines from just before the first change, or else all. Says whether it stopped before the end.
pub(crate) fn write_diff(sheet: &mut Sheet, input: &Value, most: Option<usize>) -> bool {
    let Some((old, new)) = change(input) else { return false };
    // A line break at the end shows, as an empty line, only where it is a change.
    let is_alike = old.is_empty() || new.is_empty() || old.ends_with('\n') == new.ends_with('\n');
    let [old, new] = [old, new].map(|text| match is_alike {
        true => Vec::from_iter(text.split_terminator('\n')),
        false => Vec::from_iter(text.split('\n')),
    });
    // Past the time it gives a longer answer, which is still right.
    let diff = TextDiff::configure().timeout(Duration::from_millis(50)).diff_slices(&old, &new);
    let first_change = diff.iter_all_changes().position(|line| line.tag() != ChangeTag::Equal);
    let mut lines = diff.iter_all_changes().skip(most.and(first_change).unwrap_or(0).saturating_sub(CONTEXT_LINES));
    for line in lines.by_ref().take(most.unwrap_or(usize::MAX)) {
        let (sign, style) = match line.tag() {
            ChangeTag::Equal => ("    ", MUTED),
            ChangeTag::Delete => ("  - ", BAD),
            ChangeTag::Insert => ("  + ", GOOD),
        };
        sheet.verbatim(Span::styled(sign, style), Span::styled(exact(line.value()), style));
    }
    lines.next().is_some()
}

fn exact(text: &str) -> String {
    revealed(text).replace('\r', "\\u{d}")
}

pub(crate) fn plain(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

/// The text before and after, for an input with the form of `edit_file`'s or `write_file`'s.
fn change(input: &Value) -> Option<(&str, &str)> {
    input.get("path")?;
    match CHANGING_FIELDS.map(|name| input[name].as_str()) {
        [Some(old), Some(new), None] => Some((old, new)),
        [None, None, Some(content)] if !content.is_empty() => Some(("", content)),
        _ => None,
    }
}
