//! Each grant that state needs, withheld and then held.

use serde_json::json;

use super::{Stateful, ledger, parse};
use crate::support::{Tenon, World, assert_contains};

#[track_caller]
fn refused_without(grant: &str, tenon: Tenon) {
    assert_contains(tenon.args(["--deny", grant]).fails("not-granted"), grant);
}

#[test]
fn without_state_no_row_is_read_or_written() {
    let world = World::new();
    let ledger = ledger(&world);
    let export = ledger.export().ok();
    let uses = || [ledger.command("add"), ledger.command("add_slowly"), ledger.call("counters"), ledger.projection()];
    uses().into_iter().for_each(|tenon| refused_without("state", tenon));
    refused_without("state", ledger.import().stdin(export.clone()));
    assert_eq!(ledger.export().ok(), export);
    assert_eq!(uses().map(|tenon| parse(tenon.ok())), [json!(1), json!(2), json!({ "n": 2 }), json!({ "n": 2 })]);
}

#[test]
fn a_command_s_tool_needs_both_commands_and_tools() {
    let world = World::new();
    let ledger = ledger(&world);
    let offered = |grant| ledger.tenon(["mcp", "--deny", grant]).connect().tool_names();
    assert_eq!(offered("commands"), ["counters", "ring_soon"]);
    assert_eq!(offered("tools"), [""; 0]);
    assert_eq!(offered("timers"), ["counters", "ring_soon", "add"]);
    refused_without("commands", ledger.command("add"));
    ledger.call("add").args(["--deny", "commands"]).fails("unknown-tool");
    assert_eq!(ledger.command("add").args(["--deny", "tools"]).ok(), "1\n");
}

#[test]
fn without_timers_none_is_set_cancelled_or_fired() {
    let world = World::new();
    let ledger = ledger(&world);
    refused_without("timers", ledger.command("schedule").input(json!({ "keys": ["a"] })));
    ledger.command("schedule").input(json!({ "keys": ["b"] })).ok();
    refused_without("timers", ledger.command("cancel").arg("key=b"));
    assert_eq!(ledger.tenon(["reconcile", "--deny", "timers"]).json()["timers"], 0);
    ledger.tenon(["reconcile"]).ok();
    assert_eq!(ledger.rows(), json!([{ "name": "b", "n": 1 }]));
}

#[test]
fn without_projection_there_is_none_to_read_or_watch() {
    let world = World::new();
    let ledger = ledger(&world);
    refused_without("projection", ledger.projection());
    refused_without("projection", ledger.projection().arg("--watch"));
    assert_eq!(ledger.projection().ok(), "{}\n");
}

#[test]
fn without_attention_no_item_is_set_cleared_or_shown() {
    let world = World::new();
    let ledger = ledger(&world);
    refused_without("attention", ledger.command("flag").args(["id=a", "summary=Look."]));
    ledger.command("flag").args(["id=b", "summary=Look.", "kind=review"]).ok();
    refused_without("attention", ledger.command("unflag").arg("id=b"));
    assert_eq!(ledger.projection().args(["--deny", "attention"]).json()["attention"], json!([]));
    let item = json!({ "extension": "test.ledger", "id": "b", "summary": "Look.", "kind": "review" });
    assert_eq!(ledger.projection().json()["attention"], json!([item]));
}
