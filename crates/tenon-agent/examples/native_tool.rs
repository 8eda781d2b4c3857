//! Tenon's agent with a tool in Rust and an approver of your own. Run it with `cargo run --example native_tool`.
#![expect(clippy::print_stdout)]

use std::error::Error;
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};
use tenon_agent::provider::Scripted;
use tenon_agent::{Agent, Event, Model, Options};
use tenon_host::data::{ExtensionId, Tone, Tool, ToolResult};
use tenon_host::{
    Approver, BoxFuture, Caller, CancellationToken, Diagnostic, Home, Host, Limits, NativeTool, Question, Runtime,
    Settings, Workers,
};

struct Refund {
    tool: Tool,
    paid: Mutex<Vec<u64>>,
}

impl NativeTool for Refund {
    fn tool(&self) -> &Tool {
        &self.tool
    }

    // By now the input fits the schema, guards have judged the call, and the approver has allowed it.
    fn run<'a>(&'a self, input: Value, _: &'a Host, _: &'a Caller) -> BoxFuture<'a, Result<ToolResult, Diagnostic>> {
        Box::pin(async move {
            self.paid.lock().unwrap().extend(input["euros"].as_u64());
            Ok(ToolResult { text: "Refunded.".to_owned(), ..ToolResult::default() })
        })
    }
}

struct SmallSumsOnly;

impl Approver for SmallSumsOnly {
    fn approve<'a>(&'a self, question: Question<'a>) -> BoxFuture<'a, Option<bool>> {
        // When a guard wants a person asked, no rule may answer for them.
        let is_small = question.action.input["euros"].as_u64().is_some_and(|euros| euros <= 50);
        Box::pin(async move { question.guard.is_none().then_some(is_small) })
    }

    fn ask<'a>(&'a self, _: &'a ExtensionId, _: &'a str, _: &'a [String]) -> BoxFuture<'a, Option<String>> {
        Box::pin(async { None })
    }

    fn notify(&self, from: &ExtensionId, text: &str, _: Option<Tone>) {
        println!("{from} says {text:?}");
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    tenon_host::serve_if_worker();
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(converse())
}

async fn converse() -> Result<(), Box<dyn Error>> {
    let input = json!({ "type": "object", "properties": { "euros": { "type": "integer" } }, "required": ["euros"] });
    let tool = Tool { name: "refund".to_owned(), description: "Pays money back.".to_owned(), input, ..Tool::default() };
    let refund = Arc::new(Refund { tool, paid: Mutex::default() });

    let (home, workspace) = (tempfile::tempdir()?, tempfile::tempdir()?);
    let runtime = Runtime::new(Workers::on_demand(None), Home::open_in(home.path())?, Limits::default());
    let mut settings = Settings::new(workspace.path().to_owned());
    settings.native_tools.push(refund.clone());
    settings.approver = Some(Arc::new(SmallSumsOnly));
    // With a real home and workspace, this has the extensions that `tenon add` installed there.
    let host = Host::installed(&runtime, settings).await?;

    // A real model comes from `Model::named("PROVIDER/MODEL", &host, &environment)`.
    let refund_of = |euros: u64| json!({ "call": "refund", "input": { "euros": euros } });
    let model =
        Model::new(Arc::new(Scripted::new(vec![refund_of(500), refund_of(20), json!("I refunded 20 euros.")])?));
    let mut options = Options::default();
    options.on_event = Arc::new(|event| {
        if let Event::ToolResult { name, text, .. } = event {
            println!("{name}: {text}");
        }
    });
    let agent = Agent::new(host, model, options);
    let settled = agent.prompt("ticket-7", "Refund this order.", Some("request-1"), &CancellationToken::new()).await?;
    println!("{}", settled.text);
    agent.end_sessions().await;

    assert_eq!((settled.failure(), &*refund.paid.lock().unwrap()), (None, &vec![20]));
    Ok(())
}
