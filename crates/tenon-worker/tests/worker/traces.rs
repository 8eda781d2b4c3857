//! What an exception says of itself, and of where it came from.

use serde_json::json;

use crate::host::{Host, evaluate, place, tool_source};

const HELPER: &str = "import { apply } from 'dependency';\r
interface Erased {\r
  a: 1;\r
}\r
\r
export function fail(erased?: Erased): never {\r
  return apply(\r
    erased,\r
  );\r
}";
const DEPENDENCY: &str = "\nexport function apply() {\n  throw new RangeError('two\\n    at lines (x.ts:1)');\n}";

fn host(body: &str) -> Host {
    let entry = format!("import {{ fail }} from './my (helper).ts'; {}", tool_source(body));
    let dependency = ("node_modules/dependency/index.js", DEPENDENCY);
    Host::with_files(&[("src/index.ts", &entry), ("src/my (helper).ts", HELPER), dependency])
}

#[test]
fn a_stack_has_the_sources_lines_and_none_of_the_sdks() {
    let frames =
        ["at apply (node_modules/dependency/index.js:3)", "at fail (src/my (helper).ts:7)", "at run (src/index.ts:4)"];
    let thrown = host("type A = 1;\n\nfail();").call(json!({})).thrown();
    assert_eq!((&*thrown.name, place(&thrown)), ("RangeError", "src/my (helper).ts:7".into()));
    assert_eq!(thrown.stack.unwrap(), frames.join("\n"));

    let seen = host("type A = 1;\n\ntry { fail(); } catch (error) { return error.stack; }").call(json!({})).value();
    assert_eq!(seen, format!("RangeError: two\n    at lines (x.ts:1)\n    {}", frames.join("\n    ")));
}

#[test]
fn errors_of_the_engine_and_of_the_globals_have_their_line() {
    for code in ["input.a.b", "JSON.parse('{')", "new URL('')", "atob('*')", "await fetch('nowhere')", "input.a()"] {
        assert_eq!(place(&evaluate(&format!("type A = 1;\n\n{code};")).thrown()), "src/index.ts:4", "{code}");
    }
}

#[test]
fn a_call_over_several_lines_is_placed_at_its_start() {
    for (arguments, line) in [
        ("\n'text',\n", 3),
        ("{\na: input,\nb: () => {\nreturn input; },\n}", 3),
        ("{\na: 'one ' +\n'two',\nb() {},\n}", 3),
        ("1,\nString(2),\n", 3),
        ("1,\ninput.a.b,\n", 4),
    ] {
        let thrown =
            evaluate(&format!("const refuses = (...values) => {{ throw Error(); }};\nrefuses({arguments});")).thrown();
        let outermost = thrown.stack.unwrap().lines().last().unwrap().to_owned();
        assert_eq!(outermost, format!("at run (src/index.ts:{line})"), "{arguments}");
    }
}

#[test]
fn a_global_of_nodes_gets_advice() {
    for (code, advice) in [("process.env", "ctx.env"), ("Buffer.from('')", "Uint8Array"), ("require('a')", "import")] {
        assert!(evaluate(code).thrown().help.unwrap().contains(advice));
    }
    assert_eq!(evaluate("unheardOf").thrown().help, None);
}

#[test]
fn anything_can_be_thrown() {
    let mut host = Host::with_tool("throw eval(input.code);");
    for (code, expected) in [
        ("'text'", "text"),
        ("undefined", "undefined"),
        ("({ status: 404 })", "{\"status\":404}"),
        ("Symbol()", "a value of type symbol"),
        ("new Proxy({}, { get() { throw 1; } })", "a value of type proxy"),
        ("Object.assign(new Error('odd'), { name: 1, stack: 'none' })", "odd"),
    ] {
        assert_eq!(host.call(json!({"code": code})).thrown().message, expected);
    }
    assert!(host.call(json!({"code": "new Error('é'.repeat(1 << 20))"})).thrown().message.ends_with("é…"));
}
