//! An extension's command as a prompt: its arguments, and running it once the user has said so.

use std::sync::Arc;

use rmcp::model::{CallToolResult, ContentBlock, PromptArgument};
use serde_json::{Map, Value};
use tenon_host::Host;
use tenon_model::{Code, Command, Diagnostic, ExtensionId, InputShape};

use super::Server;
use super::exchange::{Client, Exchange};

pub(super) fn arguments(command: &Command) -> Vec<PromptArgument> {
    let describe = |(name, schema): (&String, &Value)| {
        let mut argument = PromptArgument::new(name).with_required(required(command).any(|it| it == name));
        argument.description = schema["description"].as_str().map(str::to_owned);
        argument
    };
    command.input["properties"].as_object().into_iter().flatten().map(describe).collect()
}

pub(super) fn choices(command: &Command, argument: &str) -> Vec<String> {
    InputShape::new(&command.input).field(argument).choices()
}

/// A prompt's arguments are all text, and one that the user skipped may come as the empty text.
pub(super) fn input(command: &Command, arguments: &Value) -> Result<Value, Diagnostic> {
    let shape = InputShape::new(&command.input);
    let given = arguments.as_object().into_iter().flatten().filter(|(_, value)| *value != "");
    let read = |(name, value): (&String, &Value)| {
        (name.clone(), value.as_str().map_or_else(|| value.clone(), |text| shape.field(name).scalar(text)))
    };
    let input: Map<String, Value> = given.map(read).collect();
    match required(command).find(|name| !input.contains_key(*name)) {
        Some(name) => Err(Diagnostic::error(Code::InvalidInput, format!("{} needs {name:?}", command.name))
            .help("give it as an argument of the prompt")),
        None => Ok(input.into()),
    }
}

/// To the protocol, getting a prompt is reading, and a client may do it unbidden. So the user is asked first.
pub(super) fn begin(
    server: &Arc<Server>,
    host: Host,
    extension: &ExtensionId,
    command: &Command,
    input: Value,
    client: &Client,
) -> Exchange {
    let session = server.options.session_for(&command.name, &input, client.meta());
    let (id, name) = (extension.clone(), command.name.clone());
    let question = format!("The command {name} of {id} is to run in the session {session:?} with:\n  {input}");
    Exchange::begin(server, &session, Some(extension.clone()), client, |caller, user| async move {
        let denied = |message: &str| Diagnostic::error(Code::Denied, message);
        let outcome = match caller.unless_cancelled(user.confirm(&question, None)).await {
            Ok(Some(true)) => host.command(id.as_str(), &name, input, None, &caller).await,
            Ok(Some(false)) => Err(denied("the user did not allow it")),
            Ok(None) => Err(denied("this client cannot ask the user whether to run it")
                .help(format!("the user can run `tenon command {id} {name}` at a terminal"))),
            Err(cancelled) => Err(cancelled),
        };
        let text = match outcome {
            Ok(Value::Null) => format!("The command {name} of {id} has run."),
            Ok(value) => format!("The command {name} of {id} has run, and gave: {value}"),
            Err(problem) => format!("The command {name} of {id} failed:\n{problem}"),
        };
        CallToolResult::success(vec![ContentBlock::text(text)])
    })
}

fn required(command: &Command) -> impl Iterator<Item = &str> {
    let listed = command.input["required"].as_array().into_iter().flatten().filter_map(Value::as_str);
    listed.filter(|name| command.input["properties"][name].get("default").is_none())
}
