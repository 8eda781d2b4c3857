//! How skills, specialists and prompt templates reach the model.

use std::path::Path;

use tenon_host::{Extension, Host};
use tenon_model::limits::MIB;
use tenon_model::{Code, Diagnostic, RelativePath, Skill, Specialist, did_you_mean};

use crate::natives::{DELEGATE, LOAD_SKILL};

const MOST_LISTED_FILES: usize = 100;

pub(crate) fn skills(host: &Host) -> impl Iterator<Item = (&Extension, &Skill)> {
    host.guidance().flat_map(|(extension, guidance)| guidance.skills.iter().map(move |skill| (extension, skill)))
}

pub(crate) fn specialists(host: &Host) -> impl Iterator<Item = &Specialist> {
    host.guidance().flat_map(|(_, guidance)| &guidance.specialists)
}

pub(crate) fn specialist<'a>(host: &'a Host, name: &str) -> Result<&'a Specialist, Diagnostic> {
    specialists(host)
        .find(|it| it.name == name)
        .ok_or_else(|| unknown("specialist", name, specialists(host).map(|it| &it.name)))
}

/// What the system prompt says of them: only names and descriptions, and only with the tool that reaches them.
pub(crate) fn catalogue(host: &Host, offers: impl Fn(&str) -> bool) -> Vec<String> {
    let entry = |name: &str, description: &str| format!("\n- {name}: {}", description.replace('\n', " "));
    let skills: String = skills(host).map(|(_, it)| entry(&it.name, &it.description)).collect();
    let specialists: String = specialists(host).map(|it| entry(&it.name, &it.description)).collect();
    let lists = [
        (LOAD_SKILL, format!("Skills. Before a task that one of them fits, read it with {LOAD_SKILL}.{skills}")),
        (DELEGATE, format!("Specialists. Hand one of them a task that fits it with {DELEGATE}.{specialists}")),
    ];
    lists.into_iter().filter(|(tool, _)| offers(tool)).map(|(_, list)| list).collect()
}

/// Fills in `/template arguments`, and adds each skill that the prompt names as `$name`.
pub(crate) fn expand(host: &Host, prompt: &str) -> String {
    let template = prompt.trim_start().strip_prefix('/').and_then(|line| {
        let (name, arguments) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
        let mut templates = host.guidance().flat_map(|(_, guidance)| &guidance.templates);
        templates.find(|template| template.name == name).map(|template| template.expand(arguments.trim()))
    });
    let prompt = template.unwrap_or_else(|| prompt.to_owned());
    let named = skills(host).filter(|(_, skill)| mentions(&prompt, &skill.name));
    let loaded: String = named.map(|(extension, skill)| format!("\n\n{}", present(extension, skill))).collect();
    prompt + &loaded
}

/// A skill's instructions, or else one of its files.
pub(crate) fn load(host: &Host, name: &str, file: Option<&str>) -> Result<String, Diagnostic> {
    let found = skills(host).find(|(_, skill)| skill.name == name);
    let (extension, skill) = found.ok_or_else(|| unknown("skill", name, skills(host).map(|(_, it)| &it.name)))?;
    let Some(file) = file.filter(|file| !file.is_empty()) else { return Ok(present(extension, skill)) };
    let refuse = |why: &str| {
        Diagnostic::error(Code::InvalidInput, format!("{file:?} {why}")).help("name a text file that the skill lists")
    };
    let path = RelativePath::new(file).ok_or_else(|| refuse("is outside the skill"))?;
    let bytes = extension.package().folder.read(&Path::new(skill.folder.as_str()).join(path), MIB)?;
    String::from_utf8(bytes).map_err(|_| refuse("is not text"))
}

fn present(extension: &Extension, skill: &Skill) -> String {
    let folder = extension.package().folder.path().join(&skill.folder);
    let walk =
        ignore::WalkBuilder::new(&folder).standard_filters(false).hidden(true).sort_by_file_name(Ord::cmp).build();
    let files = walk.flatten().filter(|entry| entry.file_type().is_some_and(|kind| kind.is_file()));
    let names = files.filter_map(|entry| Some(entry.path().strip_prefix(&folder).ok()?.to_str()?.to_owned()));
    let names: Vec<String> = names.filter(|name| name != Skill::FILE).take(MOST_LISTED_FILES).collect();
    let listing = match names.is_empty() {
        true => String::new(),
        false => format!("\n\nIts files are in {}. {LOAD_SKILL} reads one: {}", folder.display(), names.join(", ")),
    };
    format!("<skill name=\"{}\">\n{}{listing}\n</skill>", skill.name, skill.body.trim())
}

fn mentions(prompt: &str, name: &str) -> bool {
    let in_word = |c: char| c.is_alphanumeric() || c == '_' || c == '-';
    let mention = format!("${name}");
    prompt
        .match_indices(&mention)
        .any(|(at, _)| !prompt[..at].ends_with(in_word) && !prompt[at + mention.len()..].starts_with(in_word))
}

fn unknown<'a>(kind: &str, name: &str, known: impl Iterator<Item = &'a String>) -> Diagnostic {
    let help = match did_you_mean(name, known.map(String::as_str)) {
        Some(near) => format!("did you mean {near}?"),
        None => "use a name from the list in the system prompt".to_owned(),
    };
    Diagnostic::error(Code::NotFound, format!("no {kind} is named {name:?}")).help(help)
}
