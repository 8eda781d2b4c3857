//! `ctx`, and the requests that come of it.

use serde_json::json;
use tenon_model::protocol::{FromWorker, Progress};
use tenon_model::{Code, Diagnostic};

use crate::host::{Host, evaluate, place};

#[test]
fn it_tells_of_the_call() {
    let mut host = Host::with_tool("return [input, ctx.workspace, ctx.config, ctx.session];");
    host.context.config = json!({"limit": 5});
    assert_eq!(host.call(json!({"a": "\0é"})).value(), json!([{"a": "\0é"}, "/project", {"limit": 5}, "default"]));
    host.context.session = None;
    assert_eq!(host.call(json!({})).thrown().message, "this call belongs to no session");
}

#[test]
fn files_and_assets_travel_as_blobs() {
    let mut host = Host::with_tool(
        "const { files: { read, bytes, write, list, remove }, asset } = ctx;
        return [await read('a'), [...await bytes('b')], await write('c', 'é'), await write('d', Uint8Array.of(0)),
            await list('*'), await remove('e'), await asset('f')];",
    );
    host.start(json!({}));
    host.serve(json!({"readFile": {"path": "a"}}), json!(null), &[b"\xc3\xa9\xff"]);
    host.serve(json!({"readFile": {"path": "b"}}), json!(null), &[b"\xff"]);
    assert_eq!(host.serve(json!({"writeFile": {"path": "c"}}), json!(null), &[]), ["é".as_bytes()]);
    assert_eq!(host.serve(json!({"writeFile": {"path": "d"}}), json!(null), &[]), [[0]]);
    host.serve(json!({"listFiles": {"glob": "*"}}), json!(["a"]), &[]);
    host.serve(json!({"removeFile": {"path": "e"}}), json!(null), &[]);
    host.serve(json!({"asset": {"path": "f"}}), json!(null), &[b"asset"]);
    assert_eq!(host.ending().value(), json!(["é\u{fffd}", [255], null, null, ["a"], null, "asset"]));
}

#[test]
fn programs_and_other_tools_are_called() {
    let mut host = Host::with_tool(
        "const ran = await ctx.run(['cat', '-'], { stdin: 'in', cwd: 'docs', timeoutMs: 9.5 });
        const { images, ...result } = await ctx.callTool('other', { a: 1 });
        return [ran, result, images[0].mimeType, [...images[0].data]];",
    );
    host.start(json!({}));
    let run = json!({"run": {"argv": ["cat", "-"], "cwd": "docs", "timeoutMs": 10}});
    assert_eq!(host.serve(run, json!({"code": 3, "truncated": false}), &[b"out", b"err"]), [b"in"]);
    let reply = json!({"text": "1", "isError": false, "value": 1, "images": ["image/png"]});
    host.serve(json!({"callTool": {"name": "other", "input": {"a": 1}}}), reply, &[&[7]]);
    let ran = json!({"code": 3, "stdout": "out", "stderr": "err", "truncated": false});
    assert_eq!(host.ending().value(), json!([ran, {"text": "1", "isError": false, "value": 1}, "image/png", [7]]));
}

#[test]
fn a_synchronous_request_keeps_other_answers_for_later() {
    let mut host = Host::with_tool("const text = ctx.asset('a'); return [ctx.env('A'), ctx.secret('B'), await text];");
    host.start(json!({}));
    host.serve(json!({"asset": {"path": "a"}}), json!(null), &[b"early"]);
    host.serve(json!({"env": {"name": "A"}}), json!(null), &[]);
    host.serve(json!({"secret": {"name": "B"}}), json!("stand-in"), &[]);
    assert_eq!(host.ending().value(), json!([null, "stand-in", "early"]));
}

#[test]
fn a_refusal_is_an_error_at_the_line_that_asked() {
    let mut host = Host::with_tool("await 0;\nif (input.sync) ctx.env('A');\nawait ctx.files.read('a');");
    for (sync, line) in [(true, 3), (false, 4)] {
        host.start(json!({"sync": sync}));
        let (id, ..) = host.request();
        host.refuse(id, Diagnostic::error(Code::NotGranted, "it lacks a grant").help("request it"));
        let thrown = host.ending().thrown();
        assert_eq!(place(&thrown), format!("src/index.ts:{line}"));
        assert_eq!((&*thrown.name, &*thrown.message), ("NotGranted", "it lacks a grant"));
        assert_eq!((thrown.code, thrown.help.as_deref()), (Some(Code::NotGranted), Some("request it")));
    }
    assert_eq!(evaluate("throw Object.assign(new Error('mine'), { code: 'not-granted' });").thrown().code, None);
}

#[test]
fn progress_reaches_the_host() {
    let mut host = Host::with_tool("ctx.progress(1, undefined, 'half');");
    host.start(json!({}));
    let FromWorker::Progress(progress) = host.receive().message else { panic!("no progress") };
    assert_eq!(progress, Progress { done: 1.0, total: None, message: Some("half".into()) });
    host.ending().value();
}

#[test]
fn a_wrong_argument_never_reaches_the_host() {
    let mut host = Host::with_tool("await eval(input.code);");
    for (code, expected) in [
        ("ctx.run('git status')", "not a command line"),
        ("ctx.run([])", "was given no program"),
        ("ctx.run(['a', 1])", "item 1 of the arguments of ctx.run must be a string"),
        ("ctx.run(['a'], { env: {} })", "ctx.run has no option `env`"),
        ("ctx.files.write('a', {})", "must be a string or a Uint8Array"),
        ("ctx.files.read(Promise.resolve('a'))", "a promise, which lacks an `await`"),
        ("ctx.progress(NaN)", "must be a finite number"),
    ] {
        let message = host.call(json!({"code": code})).thrown().message;
        assert!(message.contains(expected), "{message}");
    }
}

#[test]
fn it_cannot_be_used_after_its_call() {
    let mut host = Host::with_tool("globalThis.kept ??= ctx; return kept.signal.aborted;");
    assert_eq!(host.call(json!({})).value(), false);
    assert_eq!(host.call(json!({})).thrown().message, "this ctx belongs to a call that has ended");
}
