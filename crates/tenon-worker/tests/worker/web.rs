//! The web globals.

use serde_json::{Value, json};
use tenon_model::protocol::FromWorker;
use tenon_model::{Code, Diagnostic};

use crate::host::{Host, evaluate};

/// Each line is code and what it gives in Node 20, as JSON or as the name of the error that it throws.
const AS_IN_NODE: &str = include_str!("web.txt");

#[test]
fn edge_cases_come_out_as_in_node() {
    let mut host = Host::with_tool("try { return await (0, eval)(input.code); } catch (error) { return error.name; }");
    let rows = AS_IN_NODE.lines().map(|row| row.rsplit_once("  =>  ").unwrap());
    let differences: Vec<_> = rows
        .map(|(code, expected)| (code, expected, host.call(json!({"code": format!("{{ {code} }}")})).value()))
        .filter(|(_, expected, actual)| serde_json::from_str::<Value>(expected).unwrap() != *actual)
        .map(|(code, expected, actual)| format!("{code}\n  gives {actual}, and not {expected}"))
        .collect();
    assert!(differences.is_empty(), "{}", differences.join("\n"));
}

#[test]
fn a_global_can_be_replaced_before_or_after_its_first_use() {
    let body = "globalThis.fetch = 'before'; const first = URL; URL = 'after'; delete globalThis.crypto;
        return [fetch, URL, typeof crypto, first.name, new Request('https://a').url];";
    assert_eq!(evaluate(body).value(), json!(["before", "after", "undefined", "URL", "https://a/"]));
}

#[test]
fn fetch_goes_through_the_host() {
    let mut host = Host::with_tool(
        "const body = new URLSearchParams({ q: 'a b' });
        const response = await fetch(new URL('https://example.com/é'), { method: 'post', headers: { A: '1' }, body });
        const { ok, status, statusText, url, redirected, headers } = response.clone();
        return [ok, status, statusText, url, redirected, [...headers], await response.json()];",
    );
    host.start(json!({}));
    let headers = json!([["a", "1"], ["content-type", "application/x-www-form-urlencoded;charset=UTF-8"]]);
    let request =
        json!({"method": "POST", "url": "https://example.com/%C3%A9", "headers": headers, "redirect": "follow"});
    let fetched = json!({
        "status": 418, "statusText": "Teapot", "url": "https://example.com/b", "redirected": true,
        "headers": [["X", "€"], ["x", "2"]],
    });
    assert_eq!(host.serve(json!({"fetch": request}), fetched, &[b"\xef\xbb\xbf[1]"]), [b"q=a+b"]);
    assert_eq!(
        host.ending().value(),
        json!([false, 418, "Teapot", "https://example.com/b", true, [["x", "€, 2"]], [1]])
    );
}

#[test]
fn a_fetch_that_fails_or_is_aborted_rejects() {
    let mut host = Host::with_tool("await fetch('https://example.com', { signal: eval(input.signal) });");
    host.start(json!({"signal": "AbortSignal.timeout(1)"}));
    let (fetching, ..) = host.request();
    assert!(matches!(host.receive().message, FromWorker::Abandon { id } if id == fetching));
    assert_eq!(host.ending().thrown().name, "TimeoutError");

    assert_eq!(host.call(json!({"signal": "AbortSignal.abort()"})).thrown().name, "AbortError");

    host.start(json!({"signal": "ctx.signal"}));
    let (id, ..) = host.request();
    host.refuse(id, Diagnostic::error(Code::Network, "no answer"));
    let thrown = host.ending().thrown();
    assert_eq!((&*thrown.name, thrown.code), ("TypeError", Some(Code::Network)));
}

#[test]
fn console_shows_values_readably() {
    let mut host = Host::with_tool(
        "console.error(new TypeError('bad', { cause: 'why' }));
        const circle = { 'a-b': [1n, -0, 'c'], get lazy() { throw 1; } }; circle.self = circle;
        console.log('text', circle);
        console.info('%s is %d%% %j %o%c', 'it', '42', { a: 1 }, 'x', 'css', null);
        console.warn(new Map([[1, new Set([2])]]), Uint8Array.of(1), new (class Point { x = 1 })(), function f() {});
        console.group('group'); console.log(new URL('a:b'), new Date(0)); console.groupEnd();
        console.log({ first: 'a'.repeat(40), second: { third: 'b'.repeat(40) } });",
    );
    host.call(json!({})).value();
    let expected = [
        "TypeError: bad\n    at run (src/index.ts:2) {\n  cause: \"why\"\n}",
        "text { \"a-b\": [ 1n, -0, \"c\" ], lazy: [Getter], self: [Circular] }",
        "it is 42% {\"a\":1} \"x\" null",
        "Map(1) { 1 => Set(1) { 2 } } Uint8Array(1) [ 1 ] Point { x: 1 } [Function: f]",
        "group",
        "  URL { href: \"a:b\" } 1970-01-01T00:00:00.000Z",
        &format!("{{\n  first: \"{}\",\n  second: {{ third: \"{}\" }}\n}}", "a".repeat(40), "b".repeat(40)),
    ];
    assert_eq!(host.logs, expected);
}
