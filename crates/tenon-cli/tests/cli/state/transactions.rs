//! All of a transaction is stored or none of it, and it does nothing else.

use std::process::Command;

use insta::assert_snapshot;
use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;

use super::{Commands, ROWS, Stateful};
use crate::support::{Draft, Extension, World, assert_contains, repository};

/// `everything(tx)` makes one change of each kind.
fn changing(world: &World) -> Draft<'_> {
    let code = "extension.on('timer', () => {});
        function everything(tx) {
            tx.state.rows.put({ id: 1 });
            tx.timers.set('t', { at: 8e15 });
            tx.attention.set(tx.session, 'a', { summary: 'Look.' });
            tx.defer('later');
        }";
    let draft = world.extension("tx").options(ROWS).capabilities("attention = true\nwrite = [\".\"]");
    draft.code(code).transact("later", "tx.state.rows.put({ id: 2 });")
}

#[track_caller]
fn assert_empty(extension: &Extension) {
    assert_eq!(extension.export().ok().lines().skip(1).collect::<Vec<_>>(), ["{\"end\":{}}"]);
}

#[test]
fn a_command_that_ends_badly_stores_nothing() {
    let world = World::new();
    let endings = [
        ("throws", "throw new Error('no');", "exception"),
        ("refuses", "refuse('not_found', 'No such thing.');", "not_found"),
        ("promises", "return Promise.resolve(1);", "exception"),
        ("overruns", "for (;;);", "deadline"),
        ("bad_row", "tx.state.rows.put({ id: 3, extra: 1 });", "invalid-row"),
        ("circular", "const it = {}; return it.it = it;", "exception"),
    ];
    let draft = endings
        .iter()
        .fold(changing(&world), |draft, (name, ending, _)| draft.transact(name, &format!("everything(tx); {ending}")));
    let typed = "extension.command('typed', { description: 'd', input: s.json({ type: 'object' }), output: s.integer(),
        transact: (input, tx) => (everything(tx), input.result) });";
    let extension = draft.code(typed).write();
    let mut seen = String::new();
    for (name, _, code) in endings {
        let problem = extension.command(name).args(["--request-id", "r"]).fails(code);
        seen += &format!("{name}: {}\n", problem.lines().next().unwrap());
        assert_empty(&extension);
    }
    assert_snapshot!(seen);
    extension.command("typed").args(["result=one", "--request-id", "r"]).fails("invalid-output");
    assert_empty(&extension);

    extension.command("typed").args(["result=1", "--request-id", "r"]).ok();
    assert_eq!(["row", "timer", "attention", "receipt"].map(|kind| extension.stored(kind).len()), [2, 1, 1, 1]);
}

#[test]
fn an_update_that_ends_badly_stores_nothing_and_spares_the_one_before() {
    let world = World::new();
    let endings = [
        ("throws", "(tx) => { everything(tx); throw new Error('no'); }", "exception"),
        ("promises", "async (tx) => { everything(tx); await 0; everything(tx); }", "exception"),
        ("overruns", "(tx) => { everything(tx); for (;;); }", "deadline"),
        ("nests", "(tx) => { everything(tx); ctx.update(() => {}); }", "exception"),
    ];
    let draft = endings.iter().fold(changing(&world), |draft, (name, body, _)| {
        draft.tool(name, &format!("ctx.update((tx) => tx.state.rows.put({{ id: {name:?} }})); ctx.update({body});"))
    });
    let extension = draft.write();
    endings.iter().for_each(|(name, _, code)| drop(extension.call(name).fails(code)));
    assert_eq!(extension.rows(), json!(["nests", "overruns", "promises", "throws"].map(|id| json!({ "id": id }))));
    assert_eq!(["timer", "attention", "deferred"].map(|kind| extension.stored(kind).len()), [0; 3]);
}

#[test]
fn a_transaction_whose_worker_is_killed_stores_nothing_and_frees_the_lock() {
    let world = World::new();
    let body = "ctx.update((tx) => { everything(tx); console.log('inside'); while (input.spin); });";
    let extension = changing(&world).tool("change", body).tool("warm_up", "").write();
    let mut mcp = extension.mcp();
    // On a busy machine the transaction's deadline can come before the signal.
    let was_killed = (0..20).any(|_| {
        mcp.call("warm_up", json!({})).ok();
        let workers = mcp.process.workers();
        let call = mcp.begin_call("change", json!({ "spin": true }));
        mcp.process.expect_stderr("inside");
        for worker in workers.iter().filter(|worker| worker.is_alive()) {
            let _ = kill_process(Pid::from_raw(worker.id as i32).unwrap(), Signal::KILL);
        }
        mcp.finish_call(call).text().starts_with("error[worker-failed]")
    });
    assert!(was_killed);
    assert_empty(&extension);
    mcp.call("change", json!({})).ok();
    assert_eq!(extension.stored("timer").len(), 1);
}

#[test]
fn a_transaction_can_do_no_other_io() {
    let world = World::new();
    let extension = changing(&world)
        .tool("inside", "let io; ctx.update(() => { io = ctx.files.write('file', 'x'); }); await io;")
        .tool("reading", "let io; ctx.read(() => { io = ctx.files.write('file', 'x'); }); await io;")
        .tool("after", "ctx.update(() => {}); await ctx.files.write('file', 'x');")
        .write();
    for tool in ["inside", "reading"] {
        assert_contains(extension.call(tool).fails("not-granted"), "a transaction can do no other I/O");
    }
    assert!(!world.exists("file"));
    extension.call("after").ok();
    assert_eq!(world.read("file"), "x");
}

#[test]
fn a_snapshot_cannot_write_and_no_handle_outlives_its_body() {
    let world = World::new();
    let extension = changing(&world)
        .tool("write_in_read", "ctx.read((db) => db.state.rows.put({ id: 1 }));")
        .tool("kept", "const old = ctx.update((tx) => tx); ctx.update(() => old.state.rows.put({ id: 1 }));")
        .tool("unindexed", "ctx.read((db) => db.state.rows.page({ index: 1 }));")
        .tool("own_write", "return ctx.update((tx) => (tx.state.rows.put({ id: 1 }), tx.state.rows.get(1)));")
        .write();
    assert_contains(extension.call("write_in_read").fails("invalid"), "cannot be changed here");
    assert_contains(extension.call("kept").fails("exception"), "this transaction has ended");
    assert_contains(extension.call("unindexed").fails("invalid"), "has no index");
    assert_empty(&extension);
    assert_eq!(extension.call("own_write").json()["value"], json!({ "id": 1 }));
}

#[test]
#[ignore = "needs `npm ci`"]
fn a_zod_row_gets_its_defaults_and_its_own_checks() {
    let world = World::new();
    let options = "{ state: { collections: { rows: tenon.collection(
        z.object({ port: z.int().refine((it) => it % 2 === 0, 'must be even'), host: z.string().default('here') }),
        { key: (row) => [row.host, row.port] }) } } }";
    let put = "tx.state.rows.put(input); return tx.state.rows.get(['here', input.port]);";
    let zod = world.extension("zod").options(options).code("import { z } from 'zod';").transact("put", put).write();
    zod.write("node_modules/.keep", "");
    let mut copy = Command::new("cp");
    copy.arg("-R").arg(repository().join("node_modules/zod")).arg(world.path("../zod/node_modules"));
    assert!(copy.status().unwrap().success());
    assert_contains(zod.command("put").arg("port=81").fails("invalid-row"), "must be even");
    assert_eq!(zod.command("put").arg("port=80").json()["value"], json!({ "port": 80, "host": "here" }));
    assert_eq!(zod.stored("row").len(), 1);
}
