//! Asks a person whether an extension may have what it requests, in words that they can judge.

use std::fmt::Write;
use std::io::IsTerminal;

use rustix::termios::{QueueSelector, tcflush};
use tenon_host::Extension;
use tenon_model::{Code, Diagnostic, Grant, Grants, HookName};

use crate::output;

/// Returns only if they said yes.
pub(crate) fn ask(extension: &Extension, grants: &Grants) -> Result<(), Diagnostic> {
    let id = extension.id();
    if !std::io::stdin().is_terminal() {
        let message = format!("{id} needs approval, and there is no terminal to ask at");
        return Err(Diagnostic::error(Code::NotApproved, message)
            .detail(describe(extension, grants))
            .help("pass --yes, or run it once at a terminal in this folder and approve it there"));
    }
    match confirm(&format!("{}\nAllow this here, now and later?", describe(extension, grants))) {
        true => Ok(()),
        false => Err(Diagnostic::error(Code::NotApproved, format!("{id} was not approved, so nothing ran"))),
    }
}

pub(crate) fn confirm(question: &str) -> bool {
    drop_typed_ahead();
    output::tell(&format!("{question} [y/N] "));
    let mut answer = String::new();
    std::io::stdin().read_line(&mut answer).is_ok() && is_yes(&answer)
}

/// What was typed before a question is no answer to it.
pub(crate) fn drop_typed_ahead() {
    let _ = tcflush(std::io::stdin(), QueueSelector::IFlush);
}

pub(crate) fn is_yes(answer: &str) -> bool {
    matches!(answer.trim().to_lowercase().as_str(), "y" | "yes")
}

fn describe(extension: &Extension, grants: &Grants) -> String {
    let manifest = &extension.package().manifest;
    // The author's words stay on their own lines, and in quotes, so that they cannot pass for Tenon's.
    let quote = |text: &str| format!("\"{}\"", text.split_whitespace().collect::<Vec<_>>().join(" "));
    let mut text = format!("{} {}: {}\n", manifest.id, manifest.version, quote(&manifest.description));
    if !manifest.non_goals.is_empty() {
        let _ = writeln!(text, "Its author says that it is not for: {}", quote(&manifest.non_goals.join("; ")));
    }
    text.push_str("It asks to:\n");
    let width = grants.held().map(|grant| grant.to_string().len()).max().unwrap_or(0).min(32);
    for grant in grants.held() {
        let _ = writeln!(text, "  {:width$}  {}", grant.to_string(), in_words(grant, extension, grants));
    }
    for risk in risks(grants) {
        let _ = writeln!(text, "Mind that {risk}.");
    }
    text
}

fn in_words(grant: &Grant, extension: &Extension, grants: &Grants) -> String {
    let place = |path: &tenon_model::RelativePath| match path.as_str() {
        "." => "every file in the workspace".to_owned(),
        path => format!("{path} in the workspace"),
    };
    let list = |items: Vec<String>| items.join(", ");
    match grant {
        Grant::Tools => {
            format!("offer {}", list(extension.contract().tools.iter().map(|it| it.name.clone()).collect()))
        }
        Grant::Commands => format!(
            "add the commands {}",
            list(extension.contract().commands.iter().map(|it| it.name.clone()).collect())
        ),
        Grant::State => "keep data of its own for this workspace".to_owned(),
        Grant::UserState => "keep data of its own, shared by all your workspaces".to_owned(),
        Grant::Projection => "show its status in clients".to_owned(),
        Grant::Timers => "wake up at times that it sets".to_owned(),
        Grant::Settled => "learn how each run ended".to_owned(),
        Grant::Prompt => "add instructions, skills or specialists for the model".to_owned(),
        Grant::Files => "take the place of the agent's own file tools".to_owned(),
        Grant::Provider => "supply a model, which sees all of a conversation that you choose it for".to_owned(),
        Grant::Hook(hook) => hook_in_words(*hook).to_owned(),
        Grant::Start => "run code when it starts and ends".to_owned(),
        Grant::Read(path) => format!("read {}", place(path)),
        Grant::Write(path) => format!("read, change and delete {}", place(path)),
        Grant::Run(name) if grants.allows(&Grant::Unconfined) => format!("run {name}"),
        Grant::Run(name) => format!("run {name}, held to these grants"),
        Grant::Net(endpoint) => format!("connect to {endpoint}"),
        Grant::Env(name) => format!("see your variable {name}"),
        Grant::Secret(name) => {
            format!(
                "send your secret {name} to {}",
                list(grants.secret_hosts(name).iter().map(ToString::to_string).collect())
            )
        }
        Grant::Call(name) => format!("call the tool {name}, which has rights of its own"),
        Grant::Model => "send its own requests to your model".to_owned(),
        Grant::Messages => "read your conversations".to_owned(),
        Grant::Send => "send prompts to the agent".to_owned(),
        Grant::Attention => "mark sessions as needing your attention".to_owned(),
        Grant::Approve => "approve tool calls in your name".to_owned(),
        Grant::Rewrite => "change the input of tool calls".to_owned(),
        Grant::Unconfined => "run its programs with all your own rights".to_owned(),
    }
}

fn hook_in_words(hook: HookName) -> &'static str {
    match hook {
        HookName::SessionStart => "add context when a session starts",
        HookName::SessionEnd => "run code when a session ends",
        HookName::UserPrompt => "read your prompts, and block them or add to them",
        HookName::SystemPrompt => "read and change the system prompt",
        HookName::Budget => "stop a run, or lower its limits",
        HookName::PreStep => "read and change all that the model is sent, or answer in its place",
        HookName::Response => "read and change the model's replies and calls",
        HookName::Policy => "see tool calls, and deny them or have you asked",
        HookName::ToolHandle => "see tool calls, and answer in the tool's place",
        HookName::ToolResult => "read and change the results of tools",
        HookName::Solver => "read the model's answer, and send it back to work",
        HookName::StepComplete => "learn what each step cost",
        HookName::Compaction => "read the conversation, and summarise it when it is too long",
    }
}

/// What confinement does not promise, where it applies.
fn risks(grants: &Grants) -> impl Iterator<Item = &'static str> {
    let has = |kinds: &[&str]| grants.held().any(|grant| kinds.contains(&grant.kind()));
    let has_only_counts = |hook| matches!(hook, HookName::SessionEnd | HookName::Budget | HookName::StepComplete);
    let is_in_conversation = grants.held().any(|grant| matches!(grant, Grant::Hook(hook) if !has_only_counts(*hook)));
    let risks = [
        (
            (has(&["read", "write", "messages", "provider"]) || is_in_conversation) && has(&["net"]),
            "it could send what it reads to the hosts that it connects to",
        ),
        (has(&["write"]), "what it writes can change what you run later"),
        (has(&["send", "prompt"]) || is_in_conversation, "what it says steers a model that has the agent's own rights"),
    ];
    risks.into_iter().filter_map(|(applies, risk)| applies.then_some(risk))
}
