//! However a server or its client ends, no process stays.

use rustix::process::Signal;
use serde_json::json;

use super::asking::asking;
use super::http::Http;
use super::{elicits, served, still_serves, told};
use crate::support::{Mcp, Process, Running, World, assert_contains, eventually};

/// All below the process, once a program is among them.
fn once_busy(process: &Running) -> Vec<Process> {
    eventually("the program runs", || process.descendants().iter().any(|it| it.name == "sleep"));
    process.descendants()
}

fn assert_gone(processes: &[Process]) {
    eventually("all are gone", || !processes.iter().any(Process::is_alive));
}

#[test]
fn a_client_that_is_killed_leaves_nothing_behind() {
    let world = World::new();
    let folder = served(&world).folder;
    // The shell is the client: it alone holds the server's stdin, and passes each line on.
    let client =
        "mkfifo pipe; \"$0\" mcp --yes --with \"$1\" < pipe & exec > pipe; while read -r line; do echo \"$line\"; done";
    let mut mcp = world.tenon(["-c", client, env!("CARGO_BIN_EXE_tenon"), &folder]).binary("/bin/sh").connect();
    still_serves(&mut mcp);
    mcp.begin_call("sleep", json!({}));
    let processes = once_busy(&mcp.process);
    assert!(processes.iter().any(Process::is_worker) && processes.iter().any(|it| it.name == "tenon"));
    mcp.process.signal(Signal::KILL);
    assert_gone(&processes);
}

#[test]
fn a_signal_ends_the_server_with_all_that_it_started() {
    let world = World::new();
    let served = served(&world);
    for (signal, code) in [(Signal::TERM, Some(0)), (Signal::INT, Some(0)), (Signal::KILL, None)] {
        let mut mcp = served.mcp();
        still_serves(&mut mcp);
        mcp.begin_call("sleep", json!({}));
        let processes = once_busy(&mcp.process);
        mcp.process.signal(signal);
        assert_gone(&processes);
        assert_eq!(mcp.process.finish().code, code);

        let http = Http::start(served.tenon(["mcp"]));
        let _waiting = http.begin("tools/call", json!({ "name": "sleep" }), &[]);
        let processes = once_busy(&http.process);
        http.process.signal(signal);
        assert_eq!(http.process.finish().code, code);
        assert_gone(&processes);
    }
}

#[test]
fn a_signal_lets_extensions_clean_up() {
    let world = World::new();
    let start = "extension.on('start', () => () => console.log('cleaned up'));";
    let mut mcp = world.extension("tidy").code(start).tool("go", "").write().mcp();
    mcp.call("go", json!({})).ok();
    mcp.process.signal(Signal::TERM);
    mcp.process.expect_stderr("cleaned up");
    mcp.process.finish().ok();
}

#[test]
fn hanging_up_ends_a_subscription_and_a_call_that_waits_for_its_answer() {
    let world = World::new();
    let mut mcp = Mcp::stateless(asking(&world).tenon(["mcp"]).spawn(), elicits());
    mcp.begin("subscriptions/listen", json!({ "notifications": { "toolsListChanged": true } }));
    told(&mut mcp, "subscriptions/acknowledged");
    assert_eq!(mcp.call("ask", json!({})).0["resultType"], "input_required");
    let processes = mcp.process.descendants();
    assert_contains(mcp.process.finish().ok(), r#""id":1,"result":{"resultType":"complete""#);
    assert_gone(&processes);
}
