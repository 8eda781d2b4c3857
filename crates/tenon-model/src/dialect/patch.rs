//! The `apply_patch` format of Codex and opencode, read only as far as guards need.

pub(super) const START: &str = "*** Begin Patch";
const HEADERS: [&str; 4] = ["*** Add File:", "*** Update File:", "*** Delete File:", "*** Move to:"];

/// Every file that it makes, changes, moves or deletes. `None` if it names none, and so is not understood.
pub(super) fn paths(patch: &str) -> Option<Vec<&str>> {
    // Codex takes a header that is indented, so a line of context that looks like one counts as well.
    let named = |line| HEADERS.iter().find_map(|header| str::trim(line).strip_prefix(header));
    let paths: Vec<&str> = patch.lines().filter_map(named).map(str::trim).collect();
    (!paths.is_empty()).then_some(paths)
}

/// The lines that it adds.
pub(super) fn added(patch: &str) -> String {
    patch.lines().filter_map(|line| line.strip_prefix('+')).flat_map(|line| [line, "\n"]).collect()
}
