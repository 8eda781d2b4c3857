//! Defining an extension: its contract, an author's mistakes, schema libraries and results.

use serde_json::json;
use tenon_model::Contract;
use tenon_model::protocol::Role;

use crate::host::{Ending, Host, evaluate, place};

/// A library in miniature: its schemas take a positive `n`, and double it.
const LIBRARY: &str = "export const doubled = { '~standard': {
    version: 1,
    vendor: 'miniature',
    jsonSchema: { input: ({ target }) => ({ type: 'object', title: target }), output: () => ({ title: 'out' }) },
    validate: async ({ n }) =>
        n > 0 ? { value: { n: n * 2 } } : { issues: [{ message: 'too small', path: [{ key: 'n' }, 0] }] },
} };";

/// `code` starts on line 2.
fn load(code: &str) -> (Host, Ending) {
    let entry =
        format!("import {{ defineExtension, s }} from 'tenon'; import {{ doubled }} from './library.js';\n{code}");
    let mut host = Host::new();
    let ending = host.load(Role::Extension, &[("src/index.ts", &entry), ("src/library.js", LIBRARY)]);
    (host, ending)
}

#[test]
fn the_contract_holds_all_that_was_registered() {
    let (_, ending) = load(
        "const extension = defineExtension({ config: s.object({ limit: s.integer({ default: 5 }) }) });
        extension.tool('full', {
            description: 'All of it.', effect: 'read', aliases: ['a.b'], timeoutMs: 1500, run() {},
            input: s.object({ a: s.array(s.enum(['x'])), b: s.optional(s.number({ minimum: 1 })), c: s.json() }),
            output: s.boolean(),
        });
        extension.tool('not judged', { description: '', run() {} });
        export default extension;",
    );
    let contract: Contract = serde_json::from_value(ending.value()).unwrap();
    let properties = json!({
        "a": {"type": "array", "items": {"type": "string", "enum": ["x"]}},
        "b": {"type": "number", "minimum": 1},
        "c": {},
    });
    let expected = json!({
        "tools": [{
            "name": "full", "description": "All of it.", "effect": "read", "aliases": ["a.b"], "timeoutMs": 1500,
            "input": {
                "type": "object", "properties": properties, "required": ["a", "c"], "additionalProperties": false,
            },
            "output": {"type": "boolean"},
            "definedAt": {"file": "src/index.ts", "line": 3},
        }, {
            "name": "not judged", "description": "", "effect": "write", "aliases": [], "timeoutMs": null,
            "input": {"type": "object", "properties": {}, "additionalProperties": false},
            "output": null,
            "definedAt": {"file": "src/index.ts", "line": 8},
        }],
        "config": {
            "type": "object", "properties": {"limit": {"type": "integer", "default": 5}}, "additionalProperties": false,
        },
    });
    assert_eq!(contract, serde_json::from_value(expected).unwrap());
}

#[test]
fn a_mistake_in_a_tool_is_explained_at_its_line() {
    let with = |options: &str| {
        let tool = format!("extension.tool('it', {{ description: 'd', run() {{}}, {options} }});");
        load(&format!("const extension = defineExtension();\n{tool}\nexport default extension;")).1
    };
    with("input: doubled").value();
    for (options, expected) in [
        ("run: undefined", "`run` of the tool \"it\" must be a function, but it is undefined"),
        ("description: 1", "the description of the tool \"it\" must be a string, but it is 1"),
        ("inputs: 1", "has no option `inputs`; it takes description, input,"),
        ("effect: 'pure'", "must be \"read\" or \"write\", but it is \"pure\""),
        ("aliases: 'a'", "must be a list of strings"),
        ("timeoutMs: -1", "must be a positive number of milliseconds"),
        ("input: { type: 'object' }", "must be a schema, but it is an object; wrap JSON Schema in s.json(...)"),
        ("input: { a: s.string() }", "wrap the fields in s.object(...)"),
        ("input: s.object({ a: s.string })", "the field `a` of s.object must be a schema, but it is a function"),
        ("input: s.object({ a: doubled })", "is a schema of another library"),
        ("input: s.json(doubled)", "must be plain JSON Schema keywords"),
        ("output: { '~standard': { vendor: 'old' } }", "this old schema gives no JSON Schema"),
        ("input: { '~standard': { jsonSchema: { input() { throw Error('no dates') } } } }", "JSON Schema: no dates"),
    ] {
        let thrown = with(options).thrown();
        assert_eq!(place(&thrown), "src/index.ts:3", "{options}");
        let told = format!("{}; {}", thrown.message, thrown.help.unwrap_or_default());
        assert!(told.contains(expected), "{told}");
    }
}

#[test]
fn the_default_export_must_be_an_extension() {
    let thrown = load("defineExtension();").1.thrown();
    assert_eq!((place(&thrown), &*thrown.message), ("src/index.ts:2".into(), "src/index.ts has no default export"));
    assert!(load("export default defineExtension;").1.thrown().message.ends_with("but it is a function"));
    assert_eq!(
        serde_json::from_value::<Contract>(load("export default defineExtension();").1.value()).unwrap(),
        Contract::default()
    );
}

#[test]
fn registration_closes_once_the_module_has_loaded() {
    let thrown = evaluate("extension.tool('late', { description: '', run() {} });").thrown();
    assert_eq!(thrown.message, "a tool cannot be registered once the extension has loaded");
}

#[test]
fn a_librarys_checks_run_on_config_input_and_output() {
    let code = "const extension = defineExtension({ config: doubled });
        extension.tool('it', { description: '', input: doubled, output: doubled,
            run: (input, ctx) => ({ n: input.n - ctx.config.n }) });
        export default extension;";
    let invalid = |what| json!({"invalid": {"what": what, "issues": ["n.0: too small"]}});
    let (mut host, ending) = load(code);
    let tool = &ending.value()["tools"][0];
    assert_eq!((&tool["input"]["title"], &tool["output"]["title"]), (&json!("draft-2020-12"), &json!("out")));
    host.context.config = json!({"n": 1});
    assert_eq!(host.call(json!({"n": 5})).value(), json!({"n": 16}));
    assert_eq!(host.call(json!({"n": 0})).failure(), invalid("input"));
    assert_eq!(host.call(json!({"n": 1})).failure(), invalid("output"));
    assert_eq!(load(code).0.call(json!({"n": 5})).failure(), invalid("config"));
}

#[test]
fn a_result_is_json_or_text_with_pictures() {
    assert_eq!(evaluate("").value(), json!(null));
    let ending =
        evaluate("return content('a', { mimeType: 'image/png', data: Uint8Array.of(1, 2, 3).subarray(1) }, 'b');");
    assert_eq!((&ending.images, &ending.blobs), (&vec!["image/png".to_owned()], &vec![vec![2, 3]]));
    assert_eq!(ending.value(), "a\nb");
    assert!(evaluate("content({ mimeType: 'image/png', data: 'AA==' });").thrown().message.contains("Uint8Array"));
    assert!(evaluate("return [content('a')];").thrown().message.contains("whole result"));
}

#[test]
fn refuse_is_no_exception() {
    let expected = json!({"refused": {"code": "not_found", "message": "No such note."}});
    assert_eq!(evaluate("refuse('not_found', 'No such note.');").failure(), expected);
    assert!(evaluate("refuse('No such note.');").thrown().message.starts_with("the code of refuse must be"));
}
