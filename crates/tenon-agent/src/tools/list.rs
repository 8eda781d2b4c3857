//! `list_files`.

use std::collections::BTreeMap;
use std::ops::ControlFlow;

use tenon_model::Diagnostic;
use tenon_model::limits::LISTED_FILES;

use super::RESULT_BYTES;
use super::walk::Selection;
use super::workspace::Workspace;

const FILES_SHOWN: usize = 1000;
const FOLDERS_NAMED: usize = 50;

pub(super) fn list(workspace: &Workspace, selection: Selection) -> Result<String, Diagnostic> {
    let mut paths = Vec::new();
    let unopened = selection.walk(workspace, |path| {
        paths.push(path.to_owned());
        if paths.len() < LISTED_FILES { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    })?;
    // The shallowest are kept, or the first large folder would crowd out all that sorts after it.
    paths.sort_by_key(|path| path.matches('/').count());
    let mut bytes = 0;
    let fits = |path: &&String| {
        bytes += path.len() + 1;
        bytes <= RESULT_BYTES
    };
    let rest = paths.split_off(paths.iter().take(FILES_SHOWN).take_while(fits).count());
    paths.sort();
    let note = if paths.is_empty() { Some(selection.nothing("files")) } else { cut_note(paths.len(), &rest) };
    paths.extend(note.into_iter().chain(unopened.note("Could not be opened")));
    Ok(paths.join("\n"))
}

/// Says where the files that are left out are, by the first folder in which their paths differ.
fn cut_note(shown: usize, rest: &[String]) -> Option<String> {
    let first = rest.first()?;
    let is_shared = |folder: &&str| rest.iter().all(|path| path.starts_with(folder));
    let shared = first.match_indices('/').map(|(at, _)| &first[..=at]).take_while(is_shared).last().unwrap_or_default();
    let mut folders = BTreeMap::<&str, usize>::new();
    for path in rest {
        let end = shared.len() + path[shared.len()..].find('/').map_or(0, |at| at + 1);
        *folders.entry(if end == 0 { "./" } else { &path[..end] }).or_default() += 1;
    }
    let named: Vec<String> =
        folders.iter().take(FOLDERS_NAMED).map(|(name, count)| format!("{name} ({count})")).collect();
    let others = if folders.len() > FOLDERS_NAMED { " and elsewhere" } else { "" };
    let total = shown + rest.len();
    let or_more = if total < LISTED_FILES { "" } else { " or more" };
    Some(format!(
        "[Cut: these are {shown} of {total}{or_more} files. The rest are in {}{others}. Narrow `path` or `glob`.]",
        named.join(", ")
    ))
}
