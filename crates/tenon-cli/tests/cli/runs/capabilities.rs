//! What code can ask of the agent and of the user: `ctx.complete`, `messages`, `ask` and `notify`.

use std::time::Duration;

use serde_json::json;

use super::model::Model;
use super::model::Turn::{Call, Say};
use super::{Runs, call, scripted};
use crate::support::{World, assert_contains};

#[test]
fn complete_asks_the_run_s_model_apart_from_the_session() {
    let world = World::new();
    let body = "const messages = [{ role: 'user', text: 'Aside?' }];
        return (await ctx.complete({ system: 'Be brief.', messages })).text;";
    let extension = world.extension("asker").capabilities("model = true").tool("aside", body).write();
    let model = Model::start([Call(&[("aside", "{}")]), Say("Yes."), Say("Done.")]);
    assert_eq!(model.run(&world, "Go.").with(&extension).ok(), "Done.\n");
    assert_eq!(model.heard(1), ["user: Aside?"]);
    assert!(model.requests()[1]["tools"].is_null());
    assert_eq!(model.heard(2), ["user: Go.", "assistant: ", "tool: Yes."]);
    assert_contains(extension.call("aside").run().stderr, "no model behind this call");
    let withheld = scripted(&world, "Go.", json!([call("aside", json!({})), "Done."])).args(["--deny", "model"]);
    assert_contains(&withheld.with(&extension).events().results()[0], "`model`");
}

#[test]
fn messages_gives_the_caller_s_own_session_up_to_the_call() {
    let world = World::new();
    let body = "return (await ctx.messages()).map((it) => `${it.role}:${it.toolCalls?.[0].name ?? it.text}`).join();";
    let extension = world.extension("reader").capabilities("messages = true").tool("recall", body).write();
    scripted(&world, "Elsewhere.", json!(["Ok."])).args(["--session", "other"]).ok();
    scripted(&world, "First.", json!(["One."])).ok();
    let run = || scripted(&world, "Second.", json!([call("recall", json!({})), "Done."])).with(&extension);
    assert_eq!(run().events().results(), ["user:First.,assistant:One.,user:Second.,assistant:recall"]);
    assert_contains(&run().args(["--deny", "messages"]).events().results()[0], "`messages`");
}

#[test]
fn ask_waits_for_the_user_past_the_deadline_and_gives_nothing_where_there_is_none() {
    let world = World::new();
    let body = "return `Got ${await ctx.ask('Which?', ['red', 'green'])}.`;";
    let extension = world.extension("asker").tool_with("choose", "timeoutMs: 2000", body).write();
    let run =
        || scripted(&world, "Go.", json!([call("choose", json!({})), { "echo": "tool_result" }])).with(&extension);
    assert_eq!(run().ok(), "Got undefined.\n");
    let mut running = run().at_terminal();
    running.expect("> choose");
    running.expect("> ");
    std::thread::sleep(Duration::from_millis(2500));
    running.send("blue\n");
    running.expect("> ");
    running.send("2\n");
    insta::assert_snapshot!(running.finish().ok().replace('\r', ""));
}

#[test]
fn notify_tells_the_user_and_not_the_model() {
    let (world, model) = (World::new(), Model::start([Call(&[("tell", "{}")]), Say("Done.")]));
    let extension = world.extension("teller").tool("tell", "ctx.notify('Psst.\\nAgain.'); return 'told';").write();
    let ran = model.run(&world, "Go.").with(&extension).run();
    assert_contains(&ran.stderr, "[test.teller] Psst.\n[test.teller] Again.\n");
    assert_eq!(ran.ok(), "Done.\n");
    assert!(!model.requests()[1].to_string().contains("Psst"));
}
