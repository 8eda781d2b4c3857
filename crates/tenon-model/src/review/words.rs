//! Grants in plain words.

use std::collections::BTreeSet;

use crate::{Grant, Grants, HookName, RelativePath};

/// Each grant among these terms, and each part that is cut out of one, with what it means.
pub fn in_words(terms: &BTreeSet<String>) -> Vec<(String, String)> {
    let mut grants = Grants::among(terms);
    grants.sort();
    let held = grants.iter().map(|grant| (grant.to_string(), meaning(grant, terms)));
    let cut_out = terms.iter().filter_map(|term| term.strip_prefix('-')?.parse::<Grant>().ok());
    held.chain(cut_out.map(|part| (format!("not {part}"), format!("but not {}", meaning(&part, terms))))).collect()
}

/// What confinement does not promise, where it applies.
pub fn risks(terms: &BTreeSet<String>) -> Vec<&'static str> {
    let grants = Grants::among(terms);
    let has = |kinds: &[&str]| grants.iter().any(|grant| kinds.contains(&grant.kind()));
    let has_only_counts = |hook| matches!(hook, HookName::SessionEnd | HookName::Budget | HookName::StepComplete);
    let is_in_conversation = grants.iter().any(|grant| matches!(grant, Grant::Hook(hook) if !has_only_counts(*hook)));
    let risks = [
        (
            (has(&["read", "write", "messages", "provider"]) || is_in_conversation) && has(&["net"]),
            "it could send what it reads to the hosts that it connects to",
        ),
        (has(&["unconfined"]), "its programs can do all that you can, whatever else is granted"),
        (has(&["write"]), "what it writes can change what you run later"),
        (has(&["send", "prompt"]) || is_in_conversation, "what it says steers a model that has the agent's own rights"),
    ];
    risks.into_iter().filter_map(|(applies, risk)| applies.then_some(risk)).collect()
}

fn meaning(grant: &Grant, terms: &BTreeSet<String>) -> String {
    let place = |path: &RelativePath| match path.as_str() {
        "." => "every file in the workspace".to_owned(),
        path => format!("{path} in the workspace"),
    };
    match grant {
        Grant::Tools => "offer its tools to the model".to_owned(),
        Grant::Commands => "offer its commands to you".to_owned(),
        Grant::State => "keep data of its own for this workspace".to_owned(),
        Grant::UserState => "keep data of its own, shared by all your workspaces".to_owned(),
        Grant::Projection => "show its status in clients".to_owned(),
        Grant::Timers => "wake up at times that it sets".to_owned(),
        Grant::Settled => "learn how each run ended".to_owned(),
        Grant::Prompt => "add instructions, skills or specialists for the model".to_owned(),
        Grant::Files => "take the place of the agent's own file tools".to_owned(),
        Grant::Provider => "supply a model, which sees all of a conversation that you choose it for".to_owned(),
        Grant::Ui => "add views, shortcuts and flags to Tenon's own agent".to_owned(),
        Grant::Hook(hook) => hook_in_words(*hook).to_owned(),
        Grant::Start => "run code when it starts and ends".to_owned(),
        Grant::Read(path) => format!("read {}", place(path)),
        Grant::Write(path) => format!("read, change and delete {}", place(path)),
        Grant::Run(name) if terms.contains("unconfined") => format!("run {name}"),
        Grant::Run(name) => format!("run {name}, held to these grants"),
        Grant::Net(endpoint) => format!("connect to {endpoint}"),
        Grant::Env(name) => format!("see your variable {name}"),
        Grant::Secret(name) => {
            let start = format!("secret:{name}@");
            let hosts: Vec<&str> = terms.iter().filter_map(|term| term.strip_prefix(&start)).collect();
            match hosts.is_empty() {
                true => format!("use your secret {name} in its programs"),
                false => format!("send your secret {name} to {}", hosts.join(", ")),
            }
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
