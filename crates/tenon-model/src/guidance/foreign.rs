//! Skills, specialists and prompt templates as other agents name them: by their front matter, or by their path.

use super::front_matter::Document;
use super::{LONGEST_NAME, description_for_model, summary, tools};
use crate::{Code, Diagnostic, Problems, PromptTemplate, RelativePath, Skill, Specialist};

impl Skill {
    /// `on_disk` is its name if the front matter has none that will do.
    pub fn read_foreign(folder: RelativePath, on_disk: &str, text: &str, problems: &mut Problems) -> Option<Self> {
        let file = RelativePath::new(&format!("{folder}/{}", Self::FILE))?;
        let document = problems.keep(Document::parse(file.to_string(), text))?;
        if document.body.is_empty() && document.value("description").is_none() {
            let problem = Diagnostic::error(Code::Guidance, "the skill has no description and no instructions");
            problems.push(problem.help("write both, the description in its front matter").at(&document.start()));
            return None;
        }
        problems.extend(own_hooks(&document));
        let description = description_for_model(&document, problems)?;
        Some(Self { name: name(&document, on_disk), description, folder, body: document.body })
    }
}

impl Specialist {
    /// Its tools are still in the other agent's words. Its `model` is passed over, being that agent's too.
    pub fn read_foreign(file: RelativePath, on_disk: &str, text: &str, problems: &mut Problems) -> Option<Self> {
        let document = problems.keep(Document::parse(file.to_string(), text))?;
        let description = description_for_model(&document, problems)?;
        if document.value("disallowedTools").is_some() {
            let problem = Diagnostic::warning(Code::Unsupported, "`disallowedTools` does not narrow its tools here");
            problems
                .push(problem.help("list all that it may use under `tools`").at(&document.locate("disallowedTools")));
        }
        problems.extend(own_hooks(&document));
        let (name, tools_at) = (name(&document, on_disk), document.locate("tools"));
        let (tools, prompt) = (problems.keep(tools(&document))?, problems.keep(document.into_prompt())?);
        Some(Self { name, description, tools, tools_at, model: None, prompt, file })
    }
}

impl PromptTemplate {
    pub fn read_foreign(file: RelativePath, name: &str, text: &str, problems: &mut Problems) -> Option<Self> {
        let document = problems.keep(Document::parse(file.to_string(), text))?;
        let description = document.text("description").ok().flatten();
        Some(Self::of_parts(file, name, description, problems.keep(document.into_prompt())?))
    }

    pub fn of_parts(file: RelativePath, name: &str, description: Option<String>, body: String) -> Self {
        let description = description.unwrap_or_else(|| summary(&body));
        Self { name: fit_name(name).replace(' ', "-"), description, body, file }
    }
}

/// The nearest name that can stand in a prompt, and name a file in another agent's folder.
pub fn fit_name(text: &str) -> String {
    let fit = |c: char| if c.is_alphanumeric() || "-_.: ".contains(c) { c } else { '-' };
    let name: String = text.trim_matches(['.', ' ']).chars().take(LONGEST_NAME).map(fit).collect();
    if name.is_empty() { "unnamed".to_owned() } else { name }
}

fn own_hooks(document: &Document) -> Option<Diagnostic> {
    let problem = Diagnostic::warning(Code::Unsupported, "the hooks in this front matter are left out");
    let help = "Tenon has no hooks that last for one skill or specialist; those in hooks/hooks.json work";
    document.value("hooks").map(|_| problem.help(help).at(&document.locate("hooks")))
}

fn name(document: &Document, on_disk: &str) -> String {
    document.text("name").ok().flatten().filter(|name| *name == fit_name(name)).unwrap_or_else(|| fit_name(on_disk))
}
