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

    let (caller, mut results) = (Caller::new("my-session"), Vec::new());
    while let Some((name, input)) = ask_model(&host.tools_for(&caller).await, &results) {
        let result = match name {
            "shell" => own_shell(&host, input, &caller).await?,
            _ => host.call(name, input, &caller).await.map_or_else(|problem| problem.to_string(), |result| result.text),
        };
        println!("{name}: {result}");
        results.push(result);
    }
    let system_prompt = host.prompt_sections(&caller).await.join("\n\n");
    println!("{system_prompt}");
    host.end_workers().await;

    assert_eq!(
        results,
        [r#"{"count":1}"#, "ran git status", "refused: That throws away work which may exist nowhere else."]
    );
    assert!(system_prompt.contains("https://example.com"));
    Ok(())
}

/// A tool that Tenon does not know. Guards judge it by its kind, and this one only pretends to run.
async fn own_shell(host: &Host, input: Value, caller: &Caller) -> Result<String, Box<dyn Error>> {
    let command = input["command"].as_str().unwrap_or_default();
    let call = json!({ "name": "shell", "kind": "shell", "command": command, "input": input });
    let verdict = host.fire(HookName::Policy, call, caller).await?;
    // There is nobody to ask here, so a question is a refusal too.
    Ok(verdict.deny.or(verdict.ask).map_or(format!("ran {command}"), |reason| format!("refused: {reason}")))
}

/// Stands in for your model, which would be sent the tools' names, descriptions and schemas.
fn ask_model<'a>(tools: &[&'a Tool], results: &[String]) -> Option<(&'a str, Value)> {
    match results.len() {
        0 => Some((&tools.first()?.name, json!({ "url": "https://example.com" }))),
        1 => Some(("shell", json!({ "command": "git status" }))),
        2 => Some(("shell", json!({ "command": "cd app && git reset --hard" }))),
        _ => None,
    }
}
