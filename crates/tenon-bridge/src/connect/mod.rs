//! Connects another agent: its settings get Tenon's server and hooks, and its folders the extensions' guidance.

mod change;
mod entries;
mod guidance;
mod inventory;
mod json;
mod layout;
mod owned;
mod settings;
mod switches;
mod toml;

use std::path::{Path, PathBuf};

use tenon_host::{Approved, Home};
use tenon_model::{Code, Diagnostic, Digest};
use tenon_package::{Original, Undo};

pub use self::change::Change;
pub use self::layout::Connection;

/// What would have to change. Making one changes nothing.
#[derive(Default)]
pub struct Plan {
    pub changes: Vec<Change>,
    /// What cannot be put in place.
    pub warnings: Vec<Diagnostic>,
}

impl Connection {
    /// All of the connection, for these extensions of either scope.
    pub fn plan(&self, extensions: &[Approved]) -> Result<Plan, Diagnostic> {
        let mut plan = self.plan_files(extensions)?;
        let settings = self.plan_settings(|path, text| self.edited(path, text.unwrap_or_default(), true).map(Some))?;
        plan.changes.splice(..0, settings);
        Ok(plan)
    }

    /// Settings that are as `connect` left them get their old bytes back. Any others lose only Tenon's entries.
    pub fn plan_removal(&self, home: &Home) -> Result<Plan, Diagnostic> {
        let undo = Undo::read(home, &self.folder)?.unwrap_or_default();
        let mut changes = self.plan_settings(|path, text| match (self.original(&undo, path, text)?, text) {
            // The link is the user's, and removing it would leave Tenon's entries where it leads.
            (None, Some(text)) if path.is_symlink() => self.edited(path, text, false).map(Some),
            (original, _) => Ok(original),
        })?;
        changes.extend(self.plan_items(Vec::new())?.changes);
        Ok(Plan { changes, warnings: Vec::new() })
    }

    /// The files that still hold something of Tenon's. Ask this of a connection that is not made.
    pub fn remains(&self, home: &Home) -> Vec<PathBuf> {
        let plan = self.plan_removal(home).or_else(|_| self.plan_items(Vec::new())).unwrap_or_default();
        plan.changes.into_iter().map(|change| change.path).collect()
    }

    pub fn apply(&self, plan: &Plan, home: &Home) -> Result<(), Diagnostic> {
        let known = Undo::read(home, &self.folder)?;
        let mut undo = known.clone().unwrap_or_default();
        if known.is_none() {
            let folders =
                [self.hooks(), self.skills().join("x"), self.templates().join("x"), self.specialists().join("x")];
            // Where a connection came with a clone, so did its folders.
            let from = if self.is_made() { vec![self.folder.clone()] } else { folders.into() };
            let above = from.iter().flat_map(|path| path.ancestors().skip(1)).filter(|folder| folder.exists());
            undo.folders = above.map(key).collect();
        }
        for Change { path, before, after, .. } in plan.changes.iter().filter(|change| change.is_settings) {
            let before = before.as_deref().map(String::from_utf8_lossy);
            let text = self.original(&undo, path, before.as_deref())?;
            undo.files.insert(key(path), Original { text, replaced_by: digest(after.as_deref().unwrap_or_default()) });
        }
        if !plan.changes.is_empty() && known.as_ref() != Some(&undo) {
            undo.write(home, &self.folder)?;
        }
        change::apply(&plan.changes)?;
        for gone in plan.changes.iter().filter(|change| change.after.is_none()) {
            let made = gone.path.ancestors().skip(1).take_while(|folder| !undo.folders.contains(&key(folder)));
            // Only an empty folder can be removed so.
            let _ = made.into_iter().try_for_each(std::fs::remove_dir);
        }
        if self.is_made() { Ok(()) } else { Undo::forget(home, &self.folder) }
    }

    fn plan_settings(
        &self,
        edit: impl Fn(&Path, Option<&str>) -> Result<Option<String>, Diagnostic>,
    ) -> Result<Vec<Change>, Diagnostic> {
        let plan = |path: PathBuf| {
            let before = change::read(&path)?;
            let text = before.as_deref().map(str::from_utf8).transpose().map_err(|_| {
                settings::in_file(Diagnostic::error(Code::AgentSettings, "the settings are not UTF-8 text"), &path)
            })?;
            let after = edit(&path, text)?.map(String::into_bytes);
            if after != before {
                settings::check_writable(&path)?;
            }
            Ok((after != before).then_some(Change { path, before, after, is_settings: true, is_program: false }))
        };
        self.settings_files().into_iter().filter_map(|path| plan(path).transpose()).collect()
    }

    /// What a settings file would hold had Tenon never touched it. `None` is no file.
    fn original(&self, undo: &Undo, path: &Path, text: Option<&str>) -> Result<Option<String>, Diagnostic> {
        let (Some(text), known) = (text, undo.files.get(&key(path))) else { return Ok(None) };
        if let Some(known) = known.filter(|known| known.replaced_by == digest(text.as_bytes())) {
            return Ok(known.text.clone());
        }
        let without = self.edited(path, text, false)?;
        let was_there = without == text || known.is_some_and(|known| known.text.is_some());
        Ok(Some(without).filter(|rest| was_there || !settings::is_blank(rest)))
    }
}

fn key(path: &Path) -> String {
    path.to_string_lossy().into_owned()
}

fn digest(contents: &[u8]) -> String {
    Digest::of([contents]).hex().to_owned()
}
