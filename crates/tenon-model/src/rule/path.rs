//! A rule's `path`: a glob that reads much as a line of `.gitignore` does, except that a leading `/` is absolute.

use super::glob::Glob;
use super::{Fit, Reading};
use crate::{Code, Diagnostic, RelativePath};

#[derive(Clone, Debug)]
pub(crate) struct PathPattern {
    pub(super) text: String,
    /// It is matched against a path with a slash added, so that `folder/**` takes the folder itself too.
    glob: Glob,
    stays_in_workspace: bool,
}

impl PathPattern {
    pub(crate) fn new(text: &str, reading: Reading) -> Result<Self, Diagnostic> {
        if text == "~" || text.starts_with("~/") || text.split('/').any(|part| part == "..") {
            return Err(Diagnostic::error(
                Code::Rule,
                format!("{text:?} would match nothing: no path has ~ or .. in it"),
            )
            .help("write a path in the workspace, an absolute one, or a name to find at any depth, such as .ssh"));
        }
        let (is_broad, is_absolute) = (reading == Reading::Broad, text.starts_with('/'));
        let starts_here = text == "." || text.starts_with("./");
        let mut parts: Vec<&str> = text.split('/').filter(|part| !matches!(*part, "" | ".")).collect();
        let ends_in_wildcard = parts.last().is_some_and(|last| last.contains(['*', '?']));
        // Allowing `docs` does not allow every folder of that name, nor `*.md` all that is in a folder called `a.md`.
        if parts.len() == 1 && !is_absolute && !starts_here && (is_broad || ends_in_wildcard) {
            parts.insert(0, "**");
        }
        if parts.last() != Some(&"**") {
            parts.push(if is_broad || !ends_in_wildcard || text.ends_with('/') { "**" } else { "" });
        }
        let root = if is_absolute { "/" } else { "" };
        // Some file systems ignore letter case.
        let glob = Glob::for_paths(&format!("{root}{}", parts.join("/")), is_broad)?;
        Ok(Self { text: text.to_owned(), glob, stays_in_workspace: starts_here || !(is_broad || is_absolute) })
    }
}

pub(super) fn fit(patterns: &[PathPattern], paths: &[String], reading: Reading) -> Fit {
    let is_named = |path: &String| {
        let is_absolute = path.starts_with('/');
        let Some(tidy) = RelativePath::new(path.trim_start_matches('/')) else {
            return Fit::Unsure("a path climbs out with .., so write it in full");
        };
        let mut subject = String::from(if is_absolute { "/" } else { "" });
        subject.extend(tidy.parts().flat_map(|part| [part, "/"]));
        patterns.iter().any(|it| !(is_absolute && it.stays_in_workspace) && it.glob.matches(&subject)).into()
    };
    let fits = paths.iter().map(is_named);
    if reading == Reading::Broad { fits.max() } else { fits.min() }.unwrap_or(Fit::No)
}
