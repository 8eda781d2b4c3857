//! What only Gemini CLI's extensions have: commands in TOML, context files, and excluded tools.

use serde_json::Value;
use tenon_model::guest::permission_rule;
use tenon_model::limits::SECTION_BYTES;
use tenon_model::{Diagnostic, Location, PromptSection, PromptTemplate, RelativePath};
use toml_edit::DocumentMut;

use super::guidance::name_below;
use super::{Import, malformed, texts};

impl Import {
    pub(super) fn read_gemini(&mut self) {
        for start in self.paths_or(&Value::Null, "commands") {
            for file in self.files_below(&start, ".toml") {
                let Some(text) = self.prose(&file) else { continue };
                self.note_commands_in(&file, &text, "!{");
                let template = template(&start, &file, &text).map_err(|problem| problem.in_file(file.as_str()));
                self.guidance.templates.extend(self.problems.keep(template));
            }
        }
        let files = self.paths_or(&self.declared["contextFileName"].clone(), "GEMINI.md");
        let context: Vec<String> = files.iter().filter_map(|file| self.prose(file)).collect();
        self.manifest.sections = sections(&context.join("\n\n"));
        let at = Location { file: self.format.manifest().to_owned(), line: 1 };
        for tool in texts(&self.declared["excludeTools"]) {
            let rule = permission_rule(tool, &format!("The extension excludes {tool}."), at.clone());
            self.manifest.rules.extend(self.problems.keep(rule.map_err(|problem| problem.at(&at))));
        }
    }
}

fn template(start: &RelativePath, file: &RelativePath, text: &str) -> Result<PromptTemplate, Diagnostic> {
    let document: DocumentMut = text
        .parse()
        .map_err(|error: toml_edit::TomlError| malformed(format!("this is not TOML: {}", error.message())))?;
    let field = |key: &str| Some(document.get(key)?.as_str()?.trim().to_owned()).filter(|text| !text.is_empty());
    let body =
        field("prompt").ok_or_else(|| malformed("the command has no `prompt`"))?.replace("{{args}}", "$ARGUMENTS");
    Ok(PromptTemplate::of_parts(file.clone(), &name_below(start, file), field("description"), body))
}

/// A long text is parted between lines, to fit the limit on one section.
fn sections(text: &str) -> Vec<PromptSection> {
    let (mut rest, mut sections) = (text.trim(), Vec::new());
    while !rest.is_empty() {
        let most = rest.floor_char_boundary(SECTION_BYTES);
        let (text, after) = rest.split_at(rest[..most].rfind('\n').filter(|_| most < rest.len()).unwrap_or(most));
        let name = if sections.is_empty() { "context".to_owned() } else { format!("context-{}", sections.len() + 1) };
        sections.push(PromptSection { name, text: Some(text.to_owned()), defined_at: None });
        rest = after.trim_start_matches('\n');
    }
    sections
}
