//! Projections: checked, bounded, and followed across processes.

use insta::assert_snapshot;
use rustix::process::Signal;
use serde_json::{Value, json};

use super::{Commands, ROWS, Stateful, ledger, space};
use crate::support::{Extension, World, assert_contains};

fn projecting<'a>(world: &'a World, fields: &str) -> Extension<'a> {
    let draft = world.extension("view").options(ROWS).transact("put", "tx.state.rows.put(input);");
    draft.code(&format!("extension.projection({{ {fields} }});")).write()
}

#[test]
fn a_projection_is_held_to_its_schema_and_its_deadline_and_cannot_write() {
    let world = World::new();
    let reading = |body: &str| projecting(&world, &format!("schema: s.string(), read(db) {{ {body} }}")).projection();
    assert_eq!(reading("return db.session;").args(["--session", "mine"]).ok(), "\"mine\"\n");
    reading("return 1;").fails("invalid-output");
    reading("db.state.rows.put({ id: 1 }); return '';").fails("invalid");
    reading("return Promise.resolve('');").fails("exception");
    assert_snapshot!(reading("for (;;);").run());
}

#[test]
fn a_presentation_is_bounded_and_names_only_the_extension_s_own_commands() {
    let world = World::new();
    let present = |presentation: &Value| {
        projecting(&world, &format!("schema: s.integer(), read: () => 1, present: () => ({presentation})")).projection()
    };
    let (chip, row) = (json!({ "text": "a", "tone": "done" }), json!({ "id": "a", "title": "A" }));
    let action = |command| json!({ "label": "Do", "command": command, "input": { "id": 1 } });
    let with_actions = |actions: Vec<Value>| json!([{ "id": "a", "title": "A", "actions": actions }]);
    let fullest = json!({
        "chips": vec![&chip; 4],
        "rows": vec![&with_actions(vec![action("put"); 8])[0]; 200],
        "timeline": vec![&row; 32],
        "waiting": { "summary": "Soon.", "cancel": action("put") },
    });
    assert_eq!(present(&fullest).json()["presentation"], fullest);
    let refused = [
        (json!({ "chips": vec![&chip; 5] }), "limit"),
        (json!({ "rows": vec![&row; 201] }), "limit"),
        (json!({ "timeline": vec![&row; 33] }), "limit"),
        (json!({ "rows": with_actions(vec![action("put"); 9]) }), "limit"),
        (json!({ "chips": [{ "text": "a".repeat(300_000) }] }), "limit"),
        (json!({ "rows": with_actions(vec![action("other")]) }), "invalid-output"),
        (json!({ "waiting": { "summary": "Soon.", "cancel": action("other") } }), "invalid-output"),
        (json!({ "chips": [{ "text": "a", "tone": "loud" }] }), "invalid-output"),
        (json!({ "html": "<b>" }), "invalid-output"),
    ];
    assert_snapshot!(refused.map(|(presentation, code)| present(&presentation).fails(code)).concat());
}

#[test]
fn a_watcher_prints_only_changes_whichever_process_commits_them() {
    let world = World::new();
    let ledger = ledger(&world);
    let mut watcher = ledger.projection().arg("--watch").spawn();
    assert_eq!(watcher.expect("\n"), "{}\n");
    ledger.command("add").ok();
    assert_eq!(watcher.expect("\n"), "{\"n\":1}\n");
    ledger.command("put").input(json!({ "rows": [{ "key": "not shown" }] })).ok();
    ledger.command("refuse").fails("rejected");
    ledger.command("add_slowly").ok();
    assert_eq!(watcher.expect("\n"), "{\"n\":2}\n");
    watcher.signal(Signal::INT);
    assert_eq!(watcher.finish().ok().lines().count(), 3);
}

#[test]
fn another_session_s_commit_reaches_a_watcher_through_observe() {
    let world = World::new();
    let ledger = ledger(&world);
    let mut watcher = ledger.projection().args(["--watch", "--session", "watched"]).spawn();
    watcher.expect("{}\n");
    ledger.command("add").ok();
    ledger.command("add_for_all").input(json!({ "observe": ["watched"] })).ok();
    assert_eq!(watcher.expect("\n"), "{\"n\":2}\n");
    ledger.command("schedule").input(json!({ "keys": ["n"], "payload": { "observe": "watched" } })).ok();
    ledger.tenon(["reconcile"]).ok();
    assert_eq!(watcher.expect("\n"), "{\"n\":3}\n");
}

#[test]
fn a_watcher_reports_a_failure_and_goes_on() {
    let world = World::new();
    let view = projecting(&world, "schema: s.integer({ minimum: 1 }), read: (db) => db.state.rows.count()");
    let mut watcher = view.projection().arg("--watch").spawn();
    watcher.expect_stderr("error[invalid-output]");
    view.command("put").arg("id=1").ok();
    assert_eq!(watcher.expect("\n"), "1\n");
}

#[test]
fn a_watcher_reports_a_damaged_store_once() {
    let world = World::new();
    let ledger = ledger(&world);
    ledger.command("add").ok();
    world.write(space(&world).join("state/test.ledger.db"), [b'x'; 8192]);
    let mut watcher = ledger.projection().arg("--watch").spawn();
    watcher.expect_stderr("error[stored-format]");
    assert_contains(ledger.command("add").fails("stored-format"), "copy a backup into its place");
    watcher.signal(Signal::KILL);
    assert_eq!(watcher.finish().stderr.matches("error[").count(), 1);
}
