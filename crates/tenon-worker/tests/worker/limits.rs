//! Memory, stack, and values that a message cannot carry.

use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::process::{Child, Command, Stdio};

use serde_json::json;
use tenon_model::limits::{MIB, NESTING};
use tenon_model::protocol::Role;

use crate::host::{Host, evaluate, place, serve_on_a_thread, tool_source};

const IS_WORKER: &str = "TENON_TEST_IS_WORKER";

/// A worker with 16 MiB. Running out of memory ends its process, so the test binary is started again to be that.
fn small_worker(body: &str) -> (Host, Child) {
    let (socket, workers_end) = UnixStream::pair().unwrap();
    let worker = Command::new(std::env::current_exe().unwrap())
        .args(["--exact", "limits::passing_the_memory_limit_cannot_be_caught"])
        .env(IS_WORKER, "1")
        .stdin(OwnedFd::from(workers_end))
        .stdout(Stdio::null())
        .spawn()
        .unwrap();
    let mut host = Host::on(socket);
    host.load(Role::Extension, &[("src/index.ts", &tool_source(body))]).value();
    (host, worker)
}

#[test]
fn passing_the_memory_limit_cannot_be_caught() {
    if std::env::var_os(IS_WORKER).is_some() {
        let socket = std::io::stdin().as_fd().try_clone_to_owned().unwrap();
        return serve_on_a_thread(socket.into(), 16 * MIB).join().unwrap();
    }
    for hog in [
        "new ArrayBuffer(1 << 30)",
        "for (const all = []; ; ) all.push({})",
        "for (const bytes = new Uint8Array(1 << 20), all = []; ; ) all.push(ctx.files.write('a', bytes))",
    ] {
        let body = format!("if (!input.hog) return new ArrayBuffer(8 << 20).byteLength; try {{ {hog} }} catch {{}}");
        let (mut host, mut worker) = small_worker(&body);
        for _ in 0..4 {
            assert_eq!(host.call(json!({})).value(), 8 * MIB);
        }
        host.start(json!({"hog": true}));
        let last = std::iter::repeat_with(|| json!(host.receive().message)).find(|sent| sent["request"].is_null());
        assert_eq!(last.unwrap(), json!({"failed": {"failure": "outOfMemory", "spent": true}}));
        assert!(worker.wait().unwrap().success());
    }
}

#[test]
fn garbage_is_still_collected_after_a_call_that_came_close_to_the_limit() {
    let (mut host, mut worker) =
        small_worker("const held = [new ArrayBuffer(input.bytes), {}]; if (input.cycle) held.push(held);");
    host.call(json!({"bytes": 13 * MIB})).value();
    for _ in 0..40 {
        host.call(json!({"bytes": MIB, "cycle": true})).value();
    }
    drop(host);
    assert!(worker.wait().unwrap().success());
}

#[test]
fn endless_recursion_is_a_range_error_with_a_stack() {
    let mut host = Host::with_tool("const down = (n: number): number =>\nn && 1 + down(n - 1);\nreturn down(input.n);");
    let thrown = host.call(json!({"n": -1})).thrown();
    assert_eq!((&*thrown.name, place(&thrown)), ("RangeError", "src/index.ts:3".into()));
    assert_eq!(thrown.stack.unwrap(), "at down (src/index.ts:3)");
    assert_eq!(host.call(json!({"n": 2000})).value(), 2000);
}

#[test]
fn a_global_that_is_first_used_at_the_end_of_the_stack_still_works() {
    let body = "const down = () => { try { return down(); } catch { return new URL('https://a/b').pathname; } };
        return down();";
    assert_eq!(evaluate(body).value(), "/b");
}

#[test]
fn a_value_that_cannot_be_sent_is_explained_and_the_worker_lives_on() {
    let mut host = Host::with_tool(
        "const nested = (depth) => { let value = '[{'; while (depth--) value = [value]; return value; };
        const value = eval(input.code);
        return input.request ? ctx.callTool('other', value) : value;",
    );
    for (code, expected) in [
        ("const a = {}; a.a = a", "cannot be sent as JSON: it refers to itself"),
        ("[1n]", "cannot be sent as JSON: it holds a BigInt"),
        ("nested(65)", "is nested deeper than the limit of 64 levels"),
        ("nested(50000)", "is nested deeper than the limit of 64 levels"),
        ("'x'.repeat(32 << 20)", "is over the limit of 32 MiB"),
    ] {
        for (request, what) in [(false, "the result"), (true, "the input of ctx.callTool")] {
            let ending = host.call(json!({"code": code, "request": request}));
            assert!(!ending.spent);
            assert_eq!(ending.thrown().message, format!("{what} {expected}"));
        }
    }
    assert!(host.call(json!({"code": format!("nested({NESTING})")})).value().is_array());
}

#[test]
fn pictures_count_towards_the_size_of_a_message() {
    let mut host = Host::with_tool(
        "return content(...Array(input.count).fill({ mimeType: 'image/png', data: new Uint8Array(input.bytes) }));",
    );
    assert!(host.call(json!({"count": 1000, "bytes": MIB})).thrown().message.ends_with("limit of 32 MiB"));
    assert!(host.call(json!({"count": 1025, "bytes": 1})).thrown().message.contains("limit of 1024 images"));
    assert_eq!(host.call(json!({"count": 1024, "bytes": 1})).blobs.len(), 1024);
}

#[test]
fn a_lone_surrogate_becomes_a_replacement_character() {
    let mut host = Host::with_tool(
        r"console.log('\udc00😀'); if (input.throws) throw new Error('\ud800'); return { '\ud800': '\\ud800\udfff😀' };",
    );
    assert_eq!(host.call(json!({})).value(), json!({"\u{fffd}": "\\ud800\u{fffd}😀"}));
    assert_eq!(host.logs, ["\u{fffd}😀"]);
    assert_eq!(host.call(json!({"throws": true})).thrown().message, "\u{fffd}");
}

#[test]
fn the_worker_returns_when_the_host_goes_in_the_middle_of_a_call() {
    let (socket, workers_end) = UnixStream::pair().unwrap();
    let worker = serve_on_a_thread(workers_end, 64 * MIB);
    let mut host = Host::on(socket);
    let entry =
        tool_source("Promise.reject(new Error()); setInterval(() => {}, 1); await fetch('https://example.com');");
    host.load(Role::Extension, &[("src/index.ts", &entry)]).value();
    host.start(json!({}));
    host.request();
    drop(host);
    worker.join().unwrap();
}
