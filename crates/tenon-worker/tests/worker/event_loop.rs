//! One job at a time: timers, cancelling, and what becomes of work that a call leaves behind.

use serde_json::json;
use tenon_model::limits::REQUESTS_UNDER_WAY;
use tenon_model::protocol::{FromWorker, Role, ToWorker};

use crate::host::{Host, evaluate, place, tool_source};

#[test]
fn microtasks_run_before_timers_and_timers_in_order() {
    let body = "const order = [];
        clearTimeout(setTimeout(() => order.push('cleared')));
        setTimeout(() => { order.push('first'); queueMicrotask(() => order.push('between')); });
        setTimeout((word) => order.push(word), NaN, 'second');
        queueMicrotask(() => order.push('micro'));
        await new Promise((resolve) => {
            const id = setInterval(() => order.push('tick') === 6 && (clearInterval(id), setTimeout(resolve, 5)), 1);
        });
        return order;";
    assert_eq!(evaluate(body).value(), json!(["micro", "first", "between", "second", "tick", "tick"]));
}

#[test]
fn timers_and_requests_end_with_their_call() {
    let mut host = Host::with_tool(
        "if (input.later) {
            await new Promise((resolve) => setTimeout(resolve, 5));
            return [globalThis.ran, ctx.signal.aborted];
        }
        setTimeout(() => { globalThis.ran = 'timer'; });
        ctx.asset('a').then(() => { globalThis.ran = 'request'; });",
    );
    host.start(json!({}));
    let (id, ..) = host.request();
    assert!(!host.ending().spent);
    host.send(ToWorker::Cancel { deadline: true });
    host.start(json!({"later": true}));
    host.reply(id, json!(null), &[b"late"]);
    assert_eq!(host.ending().value(), json!([null, false]));
}

#[test]
fn microtasks_that_are_left_spend_the_worker() {
    let ending = evaluate("(async () => { for (;;) await 0; })(); return 1;");
    assert!(ending.spent);
    assert_eq!(ending.value(), 1);
    assert!(!evaluate("await Promise.all([1, Promise.race([2, Promise.resolve(3)])]);").spent);
}

#[test]
fn microtasks_that_loading_leaves_are_finished() {
    let entry = format!("(async () => {{ for (let n = 0; n < 99; n++) await 0; }})(); {}", tool_source(""));
    assert!(!Host::new().load(Role::Extension, &[("src/index.ts", &entry)]).spent);
}

#[test]
fn a_promise_that_nothing_can_settle_stalls() {
    let mut host = Host::with_tool("if (input.stall) await new Promise(() => ctx.signal); return 'fine';");
    assert_eq!(host.call(json!({"stall": true})).failure(), "stalled");
    assert_eq!(host.call(json!({})).value(), "fine");
    let loading = Host::new().load(Role::Extension, &[("src/index.ts", "await new Promise(() => {});")]);
    assert_eq!(loading.failure(), "stalled");
}

#[test]
fn cancelling_aborts_the_signal() {
    let mut host = Host::with_tool(
        "const signal = input.follows ? AbortSignal.any([ctx.signal]) : ctx.signal;
        await new Promise((resolve) => signal.addEventListener('abort', resolve));
        return signal.reason.name;",
    );
    for (deadline, name) in [(true, "TimeoutError"), (false, "AbortError")] {
        host.start(json!({"follows": deadline}));
        host.send(ToWorker::Cancel { deadline });
        assert_eq!(host.ending().value(), name);
    }
}

#[test]
fn cancelling_rejects_requests_and_leaves_time_to_clean_up() {
    let mut host = Host::with_tool("try { await ctx.run(['sleep']); } finally { await ctx.files.remove('lock'); }");
    host.start(json!({}));
    let (running, ..) = host.request();
    host.send(ToWorker::Cancel { deadline: false });
    assert!(matches!(host.receive().message, FromWorker::Abandon { id } if id == running));
    host.serve(json!({"removeFile": {"path": "lock"}}), json!(null), &[]);
    assert_eq!(host.ending().thrown().name, "AbortError");
}

#[test]
fn a_busy_timer_does_not_keep_out_a_cancel() {
    let mut host = Host::with_tool("while (!ctx.signal.aborted) await new Promise((resolve) => setTimeout(resolve));");
    host.start(json!({}));
    host.send(ToWorker::Cancel { deadline: false });
    assert_eq!(host.ending().value(), json!(null));
}

#[test]
fn an_exception_in_a_callback_fails_the_call() {
    for schedule in ["setTimeout", "queueMicrotask"] {
        let body = format!("{schedule}(() => {{\nthrow new Error('late'); }}); await new Promise(() => {{}});");
        let thrown = evaluate(&body).thrown();
        assert_eq!((place(&thrown), &*thrown.message), ("src/index.ts:3".into(), "late"));
    }
}

#[test]
fn a_rejection_that_nothing_awaits_is_logged() {
    let mut host = Host::with_tool("const lost = Promise.reject('why'); if (input.handle) await lost.catch(() => {});");
    host.call(json!({"handle": true})).value();
    assert!(host.logs.is_empty());
    host.call(json!({})).value();
    assert_eq!(host.logs, ["A promise was rejected, and nothing awaited it: why"]);
}

#[test]
fn requests_past_the_limit_wait_and_a_synchronous_one_does_not() {
    let mut host = Host::with_tool(
        "const all = Promise.all(Array.from({ length: 40 }, (_, n) => ctx.asset(String(n))));
        return [ctx.env('A'), (await all).length];",
    );
    host.start(json!({}));
    let mut waiting: Vec<_> = (1..REQUESTS_UNDER_WAY).map(|_| host.request().0).collect();
    host.serve(json!({"env": {"name": "A"}}), json!("a"), &[]);
    for next in waiting.len()..40 {
        host.reply(waiting.remove(0), json!(null), &[b""]);
        let (id, request, _) = host.request();
        assert_eq!(request["asset"]["path"], next.to_string());
        waiting.push(id);
    }
    waiting.into_iter().for_each(|id| host.reply(id, json!(null), &[b""]));
    assert_eq!(host.ending().value(), json!(["a", 40]));
}
