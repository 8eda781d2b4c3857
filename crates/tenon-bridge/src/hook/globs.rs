//! Finds the files that a tool picks by a glob and then reads, so that guards can judge by their paths.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use globset::GlobBuilder;
use ignore::WalkBuilder;
use ignore::overrides::OverrideBuilder;
use serde_json::Value;
use tenon_model::Action;
use tenon_model::dialect::Dialect;

const MOST_STEPS: usize = 200_000;
const MOST_FILES: usize = 10_000;
const MOST_ALTERNATIVES: usize = 256;
/// Within it, compiling cannot reach the regex engine's limits.
const LONGEST: usize = 1024;
/// Gemini CLI gives these a meaning that `globset` does not.
const INTRICATE: [&str; 6] = ["@(", "+(", "!(", "?(", "*(", "[:"];

/// `folder` is where the agent is.
pub(super) fn expanded(dialect: Dialect, mut action: Action, folder: &Path) -> Action {
    let (input, mut found) = (&action.input, Found::default());
    let texts = |field: &str| -> Vec<&str> {
        let value = &input[field];
        value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice).iter().filter_map(Value::as_str).collect()
    };
    let roots = action.paths.as_deref().unwrap_or_default();
    let outcome = match (dialect, action.name.as_str()) {
        (Dialect::Gemini, "read_many_files") => {
            let skips_usual = input["useDefaultExcludes"] != false;
            texts("include").iter().try_for_each(|glob| found.include(folder, &glob.replace('\\', "/"), skips_usual))
        }
        (Dialect::Gemini, "grep_search" | "search_file_content") => {
            ["include_pattern", "include"].iter().try_for_each(|field| found.search(roots, folder, &texts(field)))
        }
        (Dialect::Claude, "Grep") => {
            // It takes several in one text.
            let words = texts("glob").into_iter().flat_map(str::split_whitespace);
            let globs = words.flat_map(|word| if word.contains('{') { vec![word] } else { word.split(',').collect() });
            found.search(roots, folder, &globs.collect::<Vec<_>>())
        }
        (Dialect::Opencode, "grep") => found.search(roots, folder, &texts("include")),
        (Dialect::Pi, "grep") => found.search(roots, folder, &texts("glob")),
        _ => return action,
    };
    if outcome.is_none() {
        return Action { paths: None, is_too_wide: true, ..action };
    }
    action.paths.get_or_insert_default().extend(found.files.iter().map(|file| file.to_string_lossy().into_owned()));
    action
}

/// Its methods give `None` past a limit, and for a glob that they cannot read.
#[derive(Default)]
struct Found {
    files: BTreeSet<PathBuf>,
    steps: usize,
}

impl Found {
    /// As ripgrep's `--glob` picks them: a file that matches is read even if git ignores it.
    fn search(&mut self, roots: &[String], folder: &Path, globs: &[&str]) -> Option<()> {
        if globs.iter().all(|glob| glob.is_empty() || glob.starts_with('!')) {
            return Some(());
        }
        for root in roots.iter().map(Path::new).filter(|root| root.is_dir()) {
            // Agents differ on where a glob with a slash starts.
            for anchor in BTreeSet::from([root, folder]) {
                let mut picked = OverrideBuilder::new(anchor.components().as_path());
                for glob in globs.iter().filter(|glob| !glob.is_empty()) {
                    picked.add(Some(glob).filter(|glob| glob.len() <= LONGEST)?).ok()?;
                }
                let mut walk = WalkBuilder::new(root.components().as_path());
                walk.hidden(false).overrides(picked.build().ok()?).filter_entry(|entry| entry.file_name() != ".git");
                for entry in walk.build().flatten() {
                    self.step()?;
                    self.keep(entry.into_path())?;
                }
            }
        }
        Some(())
    }

    /// As `read_many_files` picks them, in any letter case. The call can set ignore files aside, so none counts.
    fn include(&mut self, folder: &Path, glob: &str, skips_usual: bool) -> Option<()> {
        if folder.join(glob).is_dir() {
            return self.follow(folder.join(glob), "**/*", skips_usual);
        } else if folder.join(glob).exists() {
            return self.keep(folder.join(glob));
        } else if glob.len() > LONGEST {
            return None;
        }
        alternatives(glob)?.into_iter().try_for_each(|glob| {
            let start = folder.join(if glob.starts_with('/') { "/" } else { "" });
            let end = if glob.trim_end_matches('/').ends_with("**") { "/*" } else { "" };
            self.follow(start, &(glob + end), skips_usual)
        })
    }

    fn follow(&mut self, start: PathBuf, glob: &str, skips_usual: bool) -> Option<()> {
        let mut reached = vec![start];
        for part in glob.split('/').filter(|part| !matches!(*part, "" | ".")) {
            reached = match part {
                ".." => reached.iter().map(|path| path.parent().unwrap_or(path).to_owned()).collect(),
                "**" => self.folders_below(reached, skips_usual)?,
                _ if INTRICATE.iter().any(|sign| part.contains(sign)) => return None,
                _ => {
                    let name = GlobBuilder::new(part).case_insensitive(true).build().ok()?.compile_matcher();
                    let mut matching = Vec::new();
                    for entry in reached.iter().flat_map(fs::read_dir).flatten().flatten() {
                        self.step()?;
                        matching.extend(name.is_match(entry.file_name()).then(|| entry.path()));
                    }
                    matching
                }
            };
        }
        reached.into_iter().try_for_each(|path| self.keep(path))
    }

    /// These too, and links to folders, though nothing below a link.
    fn folders_below(&mut self, mut waiting: Vec<PathBuf>, skips_usual: bool) -> Option<Vec<PathBuf>> {
        let mut folders = Vec::new();
        while let Some(folder) = waiting.pop() {
            for entry in fs::read_dir(&folder).into_iter().flatten().flatten() {
                self.step()?;
                match entry.file_type() {
                    _ if skips_usual && matches!(entry.file_name().to_str(), Some("node_modules" | ".git")) => {}
                    Ok(kind) if kind.is_dir() => waiting.push(entry.path()),
                    Ok(kind) if kind.is_symlink() => folders.push(entry.path()),
                    _ => {}
                }
            }
            folders.push(folder);
        }
        Some(folders)
    }

    fn step(&mut self) -> Option<()> {
        self.steps += 1;
        (self.steps <= MOST_STEPS).then_some(())
    }

    fn keep(&mut self, path: PathBuf) -> Option<()> {
        self.files.extend(Some(path).filter(|path| !path.is_dir()));
        (self.files.len() <= MOST_FILES).then_some(())
    }
}

/// The globs without braces that this one stands for. A range such as `{a..f}` gives `None`.
fn alternatives(glob: &str) -> Option<Vec<String>> {
    let (mut waiting, mut plain) = (vec![glob.to_owned()], Vec::new());
    while let Some(glob) = waiting.pop() {
        match glob.rsplit_once('{') {
            None => plain.push(glob),
            Some((before, rest)) => {
                let (inside, after) = rest.split_once('}').filter(|(inside, _)| inside.contains(','))?;
                waiting.extend(inside.split(',').map(|one| format!("{before}{one}{after}")));
            }
        }
        if waiting.len() + plain.len() > MOST_ALTERNATIVES {
            return None;
        }
    }
    Some(plain)
}
