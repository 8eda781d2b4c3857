//! Checks what a package tells a model in prose: skills, specialists, prompt templates and fixed prompt sections.

use tenon_host::Extension;
use tenon_model::limits::{self, SECTION_BYTES};
use tenon_model::{Code, Diagnostic, Grant, Skill, Specialist, did_you_mean};

use super::advice::invisible;

pub(super) fn problems(extension: &Extension) -> Vec<Diagnostic> {
    let (guidance, mut problems) = (&extension.package().guidance, Vec::new());
    let skills = guidance
        .skills
        .iter()
        .map(|it| (&it.name, format!("{}/{}", it.folder, Skill::FILE), [&it.description, &it.body]));
    let specialists =
        guidance.specialists.iter().map(|it| (&it.name, it.file.to_string(), [&it.description, &it.prompt]));
    let templates = guidance.templates.iter().map(|it| (&it.name, it.file.to_string(), [&it.description, &it.body]));
    for (name, file, texts) in skills.chain(specialists).chain(templates) {
        problems.extend(texts.into_iter().find_map(|text| invisible(name, text)).map(|problem| problem.in_file(file)));
    }
    for section in &extension.contract().prompts {
        let text = section.text.as_deref().unwrap_or_default();
        let what = format!("the prompt section {:?}", section.name);
        let too_long = (text.len() > SECTION_BYTES)
            .then(|| limits::too_large(&what, SECTION_BYTES).help("move the detail into a skill"));
        problems
            .extend(too_long.into_iter().chain(invisible(&what, text)).map(|problem| problem.at(&section.defined_at)));
    }
    for provider in
        extension.contract().providers.iter().filter(|it| tenon_agent::provider::BUILT_IN.contains(&it.name.as_str()))
    {
        let problem = Diagnostic::error(Code::NameClash, format!("{} is a built-in provider", provider.name));
        problems.push(problem.at(&provider.defined_at).help("give it another name"));
    }
    problems
}

/// A specialist's tool is known if it is built in, is the package's own, or is one that `call` names.
pub(super) fn unknown_tools(extension: &Extension) -> Vec<Diagnostic> {
    // A server's tools are not known before it has been started.
    if !extension.package().manifest.servers.is_empty() {
        return Vec::new();
    }
    let mut known = tenon_agent::built_in_names();
    known.extend(extension.contract().tools.iter().flat_map(|tool| tool.spellings()).map(str::to_owned));
    known.extend(extension.requested().held().filter(|grant| matches!(grant, Grant::Call(_))).filter_map(Grant::scope));
    let refuse = |specialist: &Specialist, tool: &String| {
        let help = match did_you_mean(tool, known.iter().map(String::as_str)) {
            Some(near) => format!("did you mean {near}?"),
            None => format!("name one of {}; list another extension's tool under `call`", known.join(", ")),
        };
        let message = format!("the specialist {} lists {tool:?}, which is neither built in nor known", specialist.name);
        Diagnostic::error(Code::Guidance, message).at(&specialist.tools_at).help(help)
    };
    let listed = extension
        .package()
        .guidance
        .specialists
        .iter()
        .flat_map(|it| it.tools.iter().flatten().map(move |tool| (it, tool)));
    listed.filter(|(_, tool)| !known.contains(tool)).map(|(specialist, tool)| refuse(specialist, tool)).collect()
}
