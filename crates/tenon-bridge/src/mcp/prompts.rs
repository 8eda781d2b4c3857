//! What a user can start by name: prompt templates, skills and commands, as MCP's prompts.

use std::collections::HashSet;
use std::sync::Arc;

use rmcp::ErrorData;
use rmcp::model::{
    CompleteRequestParams, CompleteResult, CompletionInfo, GetPromptRequestParams, GetPromptResponse, GetPromptResult,
    Prompt, PromptArgument, PromptMessage, Role,
};
use serde_json::Value;
use tenon_host::{Extension, Host};
use tenon_model::{Code, Command, Diagnostic, PromptTemplate, Skill, did_you_mean};

use super::exchange::{Answer, Client};
use super::paused::Request;
use super::{Server, commands, invalid};

/// The one argument of a template or a skill.
const ARGUMENTS: &str = "arguments";

struct Entry<'a> {
    name: String,
    extension: &'a Extension,
    source: Source<'a>,
}

#[derive(Clone, Copy)]
enum Source<'a> {
    Template(&'a PromptTemplate),
    Skill(&'a Skill),
    Command(&'a Command),
}

pub(super) fn list(server: &Server, host: &Host) -> Vec<Prompt> {
    let free_text = |about: &str| vec![PromptArgument::new(ARGUMENTS).with_description(about).with_required(false)];
    let describe = |Entry { name, source, .. }| match source {
        Source::Template(it) => Prompt::new(name, Some(&it.description), Some(free_text("What to fill in."))),
        Source::Skill(it) => Prompt::new(name, Some(&it.description), Some(free_text("The task to use it for."))),
        Source::Command(it) => Prompt::new(name, Some(&it.description), Some(commands::arguments(it))),
    };
    let is_listed = |entry: &Entry| server.options.lists_guidance || matches!(entry.source, Source::Command(_));
    entries(host).into_iter().filter(is_listed).map(describe).collect()
}

pub(super) async fn get(
    server: &Arc<Server>,
    GetPromptRequestParams { name, arguments, request_state, input_responses, .. }: GetPromptRequestParams,
    client: &Client,
) -> Result<GetPromptResponse, ErrorData> {
    let arguments = Value::Object(arguments.unwrap_or_default());
    let request = client.is_stateless.then(|| Request::new("prompts/get", &name, &arguments));
    let exchange = match request_state {
        Some(state) => server.paused.resume(&state, request.as_ref(), input_responses)?,
        None => {
            let host = server.live.current().await;
            let Entry { extension, source, .. } = find(&host, &name)?;
            match source {
                Source::Template(template) => return Ok(said(template.expand(free_text(&arguments)?))),
                Source::Skill(skill) => return Ok(said(present(extension, skill, free_text(&arguments)?))),
                Source::Command(command) => {
                    let input = commands::input(command, &arguments).map_err(invalid)?;
                    if let Some(tool) = host.tool_of_command(extension.id(), &command.name) {
                        return Ok(said(format!("Call the tool {} with exactly this input: {input}", tool.name)));
                    }
                    commands::begin(server, host.clone(), extension.id(), command, input, client)
                }
            }
        }
    };
    Ok(match exchange.carry_on(server, request, client).await {
        Answer::Complete(result) => {
            let messages = result.content.into_iter().map(|content| PromptMessage::new(Role::User, content));
            GetPromptResult::new(messages.collect()).into()
        }
        Answer::InputRequired(question) => question.into(),
    })
}

/// Offers the values that a command's schema lists for an argument.
pub(super) fn complete(host: &Host, request: &CompleteRequestParams) -> Result<CompleteResult, ErrorData> {
    let entry = request.r#ref.as_prompt_name().map(|name| find(host, name)).transpose()?;
    let mut values = match entry.map(|entry| entry.source) {
        Some(Source::Command(command)) => commands::choices(command, &request.argument.name),
        _ => Vec::new(),
    };
    values.retain(|value| value.starts_with(&request.argument.value));
    let mut completion = CompletionInfo::default();
    (completion.total, completion.has_more) =
        (values.len().try_into().ok(), Some(values.len() > CompletionInfo::MAX_VALUES));
    values.truncate(CompletionInfo::MAX_VALUES);
    completion.values = values;
    Ok(CompleteResult::new(completion))
}

/// MCP has one space of names for the three kinds. Where a name is taken, the later one is spelled out in full.
fn entries<'a>(host: &'a Host) -> Vec<Entry<'a>> {
    let templates = host.guidance().flat_map(|(extension, guidance)| {
        guidance.templates.iter().map(move |it| (extension, "template", it.name.clone(), Source::Template(it)))
    });
    let skills = host.guidance().flat_map(|(extension, guidance)| {
        guidance.skills.iter().map(move |it| (extension, "skill", it.name.clone(), Source::Skill(it)))
    });
    let commands = host.commands().map(|(extension, it, name)| (extension, "command", name, Source::Command(it)));
    let mut taken = HashSet::new();
    let entry = |(extension, kind, name, source): (&'a Extension, &str, String, Source<'a>)| {
        let name = if taken.insert(name.clone()) { name } else { format!("{}:{kind}:{name}", extension.id()) };
        Entry { name, extension, source }
    };
    templates.chain(skills).chain(commands).map(entry).collect()
}

fn find<'a>(host: &'a Host, name: &str) -> Result<Entry<'a>, ErrorData> {
    let mut entries = entries(host);
    let Some(place) = entries.iter().position(|entry| entry.name == name) else {
        let near = did_you_mean(name, entries.iter().map(|entry| entry.name.as_str()));
        let help = near.map_or("use a name from prompts/list".to_owned(), |near| format!("did you mean {near}?"));
        return Err(invalid(Diagnostic::error(Code::NotFound, format!("no prompt is named {name:?}")).help(help)));
    };
    Ok(entries.swap_remove(place))
}

fn free_text(arguments: &Value) -> Result<&str, ErrorData> {
    let mut given = arguments.as_object().into_iter().flatten();
    if let Some((name, _)) = given.find(|(name, value)| *name != ARGUMENTS || !value.is_string()) {
        let problem = Diagnostic::error(Code::InvalidInput, format!("the prompt cannot take {name:?} as it is given"));
        return Err(invalid(problem.help(format!("give one string, named {ARGUMENTS:?}"))));
    }
    Ok(arguments[ARGUMENTS].as_str().unwrap_or_default().trim())
}

fn present(extension: &Extension, skill: &Skill, task: &str) -> String {
    let (folder, body) = (extension.package().folder.path().join(&skill.folder), skill.body.trim());
    let skill = format!("<skill name=\"{}\">\n{body}\n\nIts files are in {}.\n</skill>", skill.name, folder.display());
    if task.is_empty() { skill } else { format!("{skill}\n\n{task}") }
}

fn said(text: String) -> GetPromptResponse {
    GetPromptResult::new(vec![PromptMessage::new_text(Role::User, text)]).into()
}
