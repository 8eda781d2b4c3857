//! What a package tells a model in prose: skills, specialists and prompt templates.
//!
//! Most such files were written for other agents, so what can be understood is accepted. The exception is a
//! specialist's tool list, where a guess could widen what it may do.

mod foreign;
mod front_matter;

use serde_json::Value;

pub use self::foreign::fit_name;
use self::front_matter::Document;
use crate::{Code, Diagnostic, Location, Problems, RelativePath};

/// Each list is in the order of its names.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Guidance {
    pub skills: Vec<Skill>,
    pub specialists: Vec<Specialist>,
    pub templates: Vec<PromptTemplate>,
}

/// `skills/NAME/SKILL.md`.
#[derive(Clone, Debug, PartialEq)]
pub struct Skill {
    pub name: String,
    pub description: String,
    /// In the package. The body may refer to other files in it.
    pub folder: RelativePath,
    pub body: String,
}

/// `agents/NAME.md`.
#[derive(Clone, Debug, PartialEq)]
pub struct Specialist {
    pub name: String,
    pub description: String,
    /// `None` narrows nothing, and an empty list leaves it no tool.
    pub tools: Option<Vec<String>>,
    /// Where to report a tool that is not known.
    pub tools_at: Location,
    /// `None` is the model of whoever delegates.
    pub model: Option<String>,
    pub prompt: String,
    pub file: RelativePath,
}

/// `commands/NAME.md`.
#[derive(Clone, Debug, PartialEq)]
pub struct PromptTemplate {
    pub name: String,
    pub description: String,
    pub body: String,
    pub file: RelativePath,
}

const LONGEST_NAME: usize = 64;
const LONGEST_DESCRIPTION: usize = 1024;
const LONGEST_SUMMARY: usize = 120;

impl Guidance {
    pub fn is_empty(&self) -> bool {
        self.skills.is_empty() && self.specialists.is_empty() && self.templates.is_empty()
    }
}

impl Skill {
    pub const FILE: &str = "SKILL.md";

    /// Reads the text of the [`Self::FILE`] in `folder`, which gives the skill its name.
    pub fn read(folder: RelativePath, text: &str, problems: &mut Problems) -> Option<Self> {
        let document = problems.keep(Document::parse(format!("{folder}/{}", Self::FILE), text))?;
        let name = name(folder.parts().next_back()?, &document, problems);
        let description = description_for_model(&document, problems);
        Some(Self { name: name?, description: description?, folder, body: document.body })
    }
}

impl Specialist {
    pub fn read(file: RelativePath, text: &str, problems: &mut Problems) -> Option<Self> {
        let document = problems.keep(Document::parse(file.to_string(), text))?;
        let name = name(stem(&file)?, &document, problems);
        let description = description_for_model(&document, problems);
        let tools = problems.keep(tools(&document));
        let model = problems.keep(document.text("model"));
        for key in document.keys().filter(|key| *key != "tools" && key.to_lowercase().contains("tool")) {
            let problem =
                Diagnostic::warning(Code::Guidance, format!("`{key}` does not narrow the specialist's tools"));
            problems.push(problem.help("list all that it may use under `tools`").at(&document.locate(key)));
        }
        let tools_at = document.locate("tools");
        let prompt = problems.keep(document.into_prompt());
        let model = model?.filter(|model| model != "inherit");
        Some(Self { name: name?, description: description?, tools: tools?, tools_at, model, prompt: prompt?, file })
    }
}

impl PromptTemplate {
    const ARGUMENTS: &str = "$ARGUMENTS";

    pub fn read(file: RelativePath, text: &str, problems: &mut Problems) -> Option<Self> {
        let document = problems.keep(Document::parse(file.to_string(), text))?;
        let name = name(stem(&file)?, &document, problems);
        let description = problems.keep(document.text("description"));
        let body = problems.keep(document.into_prompt())?;
        Some(Self { name: name?, description: description?.unwrap_or_else(|| summary(&body)), body, file })
    }

    /// Puts the arguments, as they are, in place of each `$ARGUMENTS`, or else after the body.
    pub fn expand(&self, arguments: &str) -> String {
        if self.body.contains(Self::ARGUMENTS) || arguments.is_empty() {
            self.body.replace(Self::ARGUMENTS, arguments)
        } else {
            format!("{}\n\n{arguments}", self.body)
        }
    }
}

fn stem(file: &RelativePath) -> Option<&str> {
    file.parts().next_back().map(|name| name.rsplit_once('.').map_or(name, |(stem, _)| stem))
}

/// The name on disk is the one that counts, since no two of those are the same.
fn name(on_disk: &str, document: &Document, problems: &mut Problems) -> Option<String> {
    let is_allowed = |c: char| c.is_alphanumeric() || matches!(c, '-' | '_' | '.');
    if !on_disk.chars().all(is_allowed) || !(1..=LONGEST_NAME).contains(&on_disk.chars().count()) {
        let problem = Diagnostic::error(Code::Guidance, format!("{on_disk:?} is not a name that can follow $ or /"))
            .help(format!("rename it, with up to {LONGEST_NAME} letters, digits, hyphens, underscores and dots"));
        problems.push(problem.at(&document.start()));
        return None;
    }
    if let Ok(Some(declared)) = document.text("name")
        && declared != on_disk
    {
        let message = format!("`name` says {declared:?}, but it goes by its name on disk, {on_disk:?}");
        let problem = Diagnostic::warning(Code::Guidance, message).help("make the two the same");
        problems.push(problem.at(&document.locate("name")));
    }
    Some(on_disk.to_owned())
}

/// A model chooses by this text alone, and is sent it with every request.
fn description_for_model(document: &Document, problems: &mut Problems) -> Option<String> {
    let (description, message) = match problems.keep(document.text("description"))? {
        Some(text) if text.chars().count() <= LONGEST_DESCRIPTION => return Some(text),
        Some(text) => (
            text.chars().take(LONGEST_DESCRIPTION).collect(),
            format!("the description is over {LONGEST_DESCRIPTION} characters, and is cut there"),
        ),
        None => (summary(&document.body), "there is no description, so the first line stands in".to_owned()),
    };
    let help = "between two lines of --- at the top, write description: What it does, and when to use it.";
    problems.push(Diagnostic::warning(Code::Guidance, message).help(help).at(&document.locate("description")));
    Some(description)
}

fn summary(body: &str) -> String {
    let first = body.lines().next().unwrap_or_default();
    first.trim_start_matches('#').trim().chars().take(LONGEST_SUMMARY).collect()
}

fn tools(document: &Document) -> Result<Option<Vec<String>>, Diagnostic> {
    if let Some(at) = document.swallowed("tools") {
        let problem = Diagnostic::error(Code::Guidance, "this `tools` is read as part of the key above it");
        return Err(problem.help("start the line with it, and put a space after the colon").at(&at));
    }
    let names = match document.value("tools") {
        None => return Ok(None),
        Some(Value::String(text)) => tool_names(text),
        Some(Value::Array(items)) => {
            items.iter().map(|item| tool_names(item.as_str()?)).collect::<Option<Vec<_>>>().map(|lists| lists.concat())
        }
        Some(_) => None,
    };
    let names = names.ok_or_else(|| {
        Diagnostic::error(Code::Guidance, "`tools` cannot be read as a list of names")
            .help("write tools: read_file, search_files; tools: [] gives it none, and leaving it out gives it all")
            .at(&document.locate("tools"))
    })?;
    Ok(Some(names).filter(|names| names != &["*"]))
}

/// Splits at commas and spaces, but not at those in `Bash(git add:*, git diff:*)`.
fn tool_names(text: &str) -> Option<Vec<String>> {
    let mut open = 0_isize;
    let ends_name = |c: char| {
        open += isize::from(c == '(') - isize::from(c == ')');
        open == 0 && (c == ',' || c.is_whitespace())
    };
    let names: Vec<String> = text.split(ends_name).filter(|name| !name.is_empty()).map(str::to_owned).collect();
    (open == 0 && !names.is_empty()).then_some(names)
}
