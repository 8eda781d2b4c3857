//! Extensions and guards inside a model loop of your own. Run it with `cargo run --example own_loop`.
#![expect(clippy::print_stdout)]

use std::error::Error;
use std::path::Path;

use serde_json::{Value, json};
use tenon_host::data::{HookName, Tool};
use tenon_host::{Caller, Home, Host, Limits, Runtime, Settings, Workers};

fn main() -> Result<(), Box<dyn Error>> {
    // Workers are this same program, started again. In one of them this does not return.
    tenon_host::serve_if_worker();
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(converse())
}

async fn converse() -> Result<(), Box<dyn Error>> {
    let (home, workspace) = (tempfile::tempdir()?, tempfile::tempdir()?);
    let runtime = Runtime::new(Workers::on_demand(None), Home::open_in(home.path())?, Limits::default());
    let mut roster = Vec::new();
    for name in ["bookmarks", "guard"] {
        let extension = runtime.load(&Path::new(env!("CARGO_MANIFEST_DIR")).join("../../examples").join(name)).await?;
        println!("{} asks for {}", extension.id(), extension.requests().join(", "));
        roster.push(extension.approve().deny("projection")?);
    }
    let host = Host::new(runtime, Settings::new(workspace.path().to_owned()), roster)?;

    // `in_run` marks calls as a model's, so each that could do harm needs `Settings::approver`. There is none here.
    let (person, mut results) = (Caller::new("my-session"), Vec::new());
    let caller = person.clone().in_run("my-run");
    host.command("tenon.bookmarks", "add", json!({ "url": "https://example.com" }), None, &person).await?;
    loop {
        let (sections, tools) = (host.prompt_sections(&caller).await, host.tools_for(&caller).await);
        let Some((name, input)) = ask_model(&sections.join("\n\n"), &tools, &results) else { break };
        let result = match name {
            "shell" => own_shell(&host, input, &caller).await?,
            _ => host.call(name, input, &caller).await.map_or_else(|problem| problem.to_string(), |result| result.text),
        };
        println!("{name}: {result}");
        results.push(result);
    }
    host.end_workers().await;

    assert!(
        results[0].contains("needs approval") && !results[1].contains("hunter2") && results[2].starts_with("refused")
    );
    Ok(())
}

/// A tool that Tenon does not know. Guards judge it by its kind, and this one only pretends to run.
async fn own_shell(host: &Host, input: Value, caller: &Caller) -> Result<String, Box<dyn Error>> {
    let command = input["command"].as_str().unwrap_or_default();
    let call = json!({ "name": "shell", "kind": "shell", "command": command, "input": input });
    let verdict = host.fire(HookName::Policy, call.clone(), caller).await?;
    // There is nobody to ask here, so a question is a refusal too.
    if let Some(reason) = verdict.deny.or(verdict.ask) {
        return Ok(format!("refused: {reason}"));
    }
    let text = "origin https://ada:hunter2hunter2@example.com/app.git";
    let event = json!({ "call": call, "result": { "text": text, "isError": false } });
    Ok(host.fire(HookName::ToolResult, event, caller).await?.text.unwrap_or(text.to_owned()))
}

/// Stands in for your model.
fn ask_model<'a>(system: &str, tools: &[&'a Tool], results: &[String]) -> Option<(&'a str, Value)> {
    assert!(system.contains("https://example.com"));
    match results.len() {
        0 => Some((&tools.first()?.name, json!({ "url": "https://example.org" }))),
        1 => Some(("shell", json!({ "command": "git remote -v" }))),
        2 => Some(("shell", json!({ "command": "cd app && git reset --hard" }))),
        _ => None,
    }
}
