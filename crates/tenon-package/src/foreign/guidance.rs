//! Skills, prompt templates and specialists.

use std::collections::HashSet;

use serde_json::Value;
use tenon_model::guest::like_tools;
use tenon_model::{Code, Diagnostic, Format, PromptTemplate, RelativePath, Skill, Specialist, fit_name, tool_name};

use super::Import;

impl Import {
    /// A catalogue's entry that lists skills has only those: several entries may share one folder.
    pub(super) fn read_skills(&mut self, are_listed: bool) {
        let (declared, usual) = match self.format {
            Format::AgentSkills => (Value::Null, "."),
            Format::Autohand => (self.declared["contributes"]["skills"].clone(), ""),
            Format::ClaudeCode | Format::Codex => {
                (self.declared["skills"].clone(), if are_listed { "" } else { "skills" })
            }
            _ => (Value::Null, "skills"),
        };
        let mut starts = [self.paths_or(&declared, ""), self.paths_or(&Value::Null, usual)].concat();
        starts.extend((starts.is_empty() && self.has(Skill::FILE)).then(RelativePath::root));
        let mut seen = HashSet::new();
        for start in starts {
            let start = RelativePath::new(start.as_str().trim_end_matches(Skill::FILE)).unwrap_or(start);
            for folder in self.skill_folders(&start).into_iter().filter(|folder| seen.insert(folder.clone())) {
                let on_disk = folder.parts().next_back().unwrap_or(self.manifest.id.name()).to_owned();
                let file = RelativePath::new(&format!("{folder}/{}", Skill::FILE)).unwrap_or_else(RelativePath::root);
                let skill =
                    self.prose(&file).and_then(|text| Skill::read_foreign(folder, &on_disk, &text, &mut self.problems));
                self.guidance.skills.extend(skill);
            }
        }
    }

    pub(super) fn read_templates(&mut self) {
        // They can also be given by name, each with its file.
        let declared = match &self.declared["commands"] {
            Value::Object(named) => named.values().map(|it| it["source"].clone()).collect(),
            paths => paths.clone(),
        };
        for start in self.paths_or(&declared, "commands") {
            for file in self.files_below(&start, ".md") {
                let Some(text) = self.prose(&file) else { continue };
                self.note_commands_in(&file, &text, "!`");
                let name = name_below(&start, &file);
                self.guidance.templates.extend(PromptTemplate::read_foreign(file, &name, &text, &mut self.problems));
            }
        }
    }

    pub(super) fn read_specialists(&mut self) {
        let starts = match self.format {
            Format::ClaudeCode => self.paths_or(&self.declared["agents"].clone(), "agents"),
            Format::GeminiCli => self.paths_or(&Value::Null, "agents"),
            Format::Autohand => self.paths_or(&self.declared["contributes"]["agents"].clone(), ""),
            _ => return,
        };
        for start in starts {
            if start.as_str().ends_with(".json") {
                let specialist = self.json_specialist(&start);
                self.guidance.specialists.extend(self.problems.keep(specialist));
            }
            for file in self.files_below(&start, ".md") {
                let Some(text) = self.prose(&file) else { continue };
                let on_disk = name_below(&file, &file);
                self.guidance.specialists.extend(Specialist::read_foreign(file, &on_disk, &text, &mut self.problems));
            }
        }
    }

    /// Puts specialists' tools into Tenon's words, and each list in the order of its names, each name once.
    pub(super) fn settle_guidance(&mut self) {
        let mut guidance = std::mem::take(&mut self.guidance);
        guidance.specialists.iter_mut().for_each(|specialist| self.translate_tools(specialist));
        self.keep_apart(&mut guidance.skills, |it| (&mut it.name, &it.folder));
        self.keep_apart(&mut guidance.specialists, |it| (&mut it.name, &it.file));
        self.keep_apart(&mut guidance.templates, |it| (&mut it.name, &it.file));
        self.guidance = guidance;
    }

    /// The text of a file for the model, in which the package's folder is spelled out.
    pub(super) fn prose(&mut self, file: &RelativePath) -> Option<String> {
        let (text, root) = (self.text(file.as_str()), self.folder.path().to_string_lossy().into_owned());
        Some(self.problems.keep(text)?.replace("${CLAUDE_PLUGIN_ROOT}", &root).replace("${extensionPath}", &root))
    }

    /// Other agents run a command that follows `sign` as they load the template, with all the user's rights.
    pub(super) fn note_commands_in(&mut self, file: &RelativePath, text: &str, sign: &str) {
        let starts_a_word = |(at, _): (usize, &str)| at == 0 || text[..at].ends_with(char::is_whitespace);
        if text.match_indices(sign).any(starts_a_word) {
            let message = "the commands inside this template are not run as it loads";
            let help = "the model reads them as text, and can run them with its shell";
            self.problems.push(Diagnostic::note(Code::Unsupported, message).help(help).in_file(file.as_str()));
        }
    }

    /// `Bash(git:*)` has no like: the whole shell would be more than its author allowed.
    fn translate_tools(&mut self, specialist: &mut Specialist) {
        let Some(listed) = &mut specialist.tools else { return };
        let (mut known, mut unknown) = (Vec::new(), Vec::new());
        for name in listed.drain(..) {
            let served = name.strip_prefix("mcp__").and_then(|it| it.split_once("__")).map(|(_, tool)| tool);
            match (like_tools(&name), served.filter(|tool| !self.manifest.servers.is_empty() && *tool != "*")) {
                _ if self.manifest.tools.iter().any(|it| it.tool.name == name) => known.push(name),
                ([], Some(tool)) => known.push(tool_name::safe(tool)),
                ([], None) => unknown.push(name),
                (like, _) => known.extend(like.iter().map(|it| (*it).to_owned())),
            }
        }
        let mut seen = HashSet::new();
        listed.extend(known.into_iter().filter(|name| seen.insert(name.clone())));
        if !unknown.is_empty() {
            let message = format!("{} goes without {}: Tenon has no such tool", specialist.name, unknown.join(", "));
            let problem = Diagnostic::warning(Code::Guidance, message).help("it works with the rest of its tools");
            self.problems.push(problem.at(&specialist.tools_at));
        }
    }

    /// Of two with one name, the later goes by its path.
    fn keep_apart<T>(&mut self, items: &mut Vec<T>, parts: impl Fn(&mut T) -> (&mut String, &RelativePath)) {
        let (mut taken, mut named) = (HashSet::new(), Vec::new());
        for mut item in items.drain(..) {
            let (name, path) = parts(&mut item);
            if taken.contains(name) {
                let other = fit_name(&path.as_str().trim_end_matches(".md").replace('/', ":"));
                let message = format!("another in the package is named {name:?} too, so this one goes by {other:?}");
                let problem = Diagnostic::warning(Code::NameClash, message).help("give each a name of its own");
                self.problems.push(problem.in_file(path.as_str()));
                *name = other;
            }
            if taken.insert(name.clone()) {
                named.push((name.clone(), item));
            }
        }
        named.sort_by(|a, b| a.0.cmp(&b.0));
        items.extend(named.into_iter().map(|(_, item)| item));
    }
}

/// `git/commit.md` is `git:commit`. A file that was named by itself goes by its own name.
pub(super) fn name_below(start: &RelativePath, file: &RelativePath) -> String {
    let above = start.parts().count().min(file.parts().count().saturating_sub(1));
    let name = file.parts().skip(above).collect::<Vec<_>>().join(":");
    name.rsplit_once('.').map_or(&*name, |(stem, _)| stem).to_owned()
}
