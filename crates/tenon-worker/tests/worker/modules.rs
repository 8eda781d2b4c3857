//! ES modules, CommonJS and JSON, and how they meet.

use serde_json::{Value, json};
use tenon_model::Code;
use tenon_model::protocol::{Role, Thrown};

use crate::host::{Files, Host, place, tool_source};

/// Runs a tool whose module has `imports` on its first line.
fn run(imports: &str, body: &str, files: Files) -> Value {
    let entry = format!("{imports} {}", tool_source(body));
    Host::with_files(&[&[("src/index.ts", &*entry)], files].concat()).call(json!({})).value()
}

fn fail_to_load(files: Files) -> Thrown {
    Host::new().load(Role::Extension, files).thrown()
}

#[test]
fn commonjs_has_default_named_and_namespace_imports() {
    let package = "#!/usr/bin/env node\nsloppy = 010;\nmodule.exports = { sloppy, same: this === exports };
        for (const name of ['computed']) module.exports[name] = __filename;\nreturn; // the end";
    let imports = "import whole, { sloppy, computed } from 'old'; import * as all from 'old';";
    let body = "return [whole.same, sloppy, computed, Object.keys(all), all.default === whole];";
    let expected = json!([true, 8, "node_modules/old/index.js", ["computed", "default", "same", "sloppy"], true]);
    assert_eq!(run(imports, body, &[("node_modules/old/index.js", package)]), expected);
}

#[test]
fn compiled_es_modules_classes_and_primitives_are_imported_as_meant() {
    let files = [
        ("src/compiled.js", "Object.defineProperty(exports, '__esModule', { value: true }); exports.default = 'it';"),
        ("src/class.cjs", "module.exports = class { static make() { return 'made'; } };"),
        ("src/again.cts", "import type { A } from './absent.ts'; import b = require('./compiled.js'); export = b;"),
        ("src/null.js", "module.exports = null;"),
        ("src/getter.js", "module.exports = { fine: 1, get optional() { return require('absent'); } };"),
        ("src/star.ts", "export * from './getter.js';"),
    ];
    let imports = "import a from './compiled.js'; import { make } from './class.cjs'; import b from './again.cts'; \
        import c from './null.js'; import { fine } from './star.ts'; import { anything } from 'empty';";
    let body = "return [a, make(), b, c, fine, typeof anything];";
    assert_eq!(run(imports, body, &files), json!(["it", "made", "it", null, 1, "undefined"]));
}

#[test]
fn modules_of_both_kinds_run_once_in_the_order_of_their_imports() {
    let files = [
        ("src/first.ts", "globalThis.order = ['first'];"),
        ("src/second.cjs", "order.push('second');"),
        ("src/third.ts", "import './second.cjs'; order.push('third');"),
        ("src/fourth.cjs", "require('./third.ts'); order.push('fourth');"),
    ];
    let imports = "import './first.ts'; import './second.cjs'; import './third.ts'; import './fourth.cjs';";
    assert_eq!(run(imports, "return order;", &files), json!(["first", "second", "third", "fourth"]));
}

#[test]
fn cycles_work_within_each_kind() {
    let files = [
        ("src/a.cjs", "exports.early = 1; exports.seen = require('./b.cjs').seen; exports.late = 2;"),
        ("src/b.cjs", "exports.seen = Object.keys(require('./a.cjs'));"),
        ("src/even.ts", "import { odd } from './odd.ts'; export const even = (n) => n === 0 || odd(n - 1);"),
        ("src/odd.ts", "import { even } from './even.ts'; import './a.cjs'; export const odd = (n) => !even(n);"),
    ];
    let imports = "import { even } from './even.ts'; import { seen } from './a.cjs';";
    assert_eq!(run(imports, "return [seen, even(4), even(3)];", &files), json!([["early"], true, false]));
}

#[test]
fn an_es_module_can_be_required_unless_it_awaits_or_is_being_imported() {
    let files = [
        ("src/modern.mjs", "export default 'default'; export const named = 'named';"),
        ("src/awaits.mjs", "await 0;"),
        (
            "src/old.cjs",
            "const message = (load) => { try { load(); } catch (error) { return error.message; } };
             const { default: first, named, __esModule } = require('./modern.mjs');
             module.exports = [first, named, __esModule, message(() => require('./awaits.mjs')),
                message(() => require('./index.ts'))];",
        ),
    ];
    let expected = json!([
        "default",
        "named",
        true,
        "src/awaits.mjs cannot be required: it uses top-level await",
        "src/index.ts is required while it is still being imported",
    ]);
    assert_eq!(run("import found from './old.cjs';", "return found;", &files), expected);
}

#[test]
fn json_is_one_value_however_it_is_imported() {
    let files =
        [("src/data.json", "\u{feff}{\"name\": \"é\"}"), ("src/old.cjs", "exports.data = require('./data.json')")];
    let imports = "import a from './data.json'; import b from './data.json' with { type: 'json' }; \
        import { name } from './data.json'; import { data } from './old.cjs';";
    let body = "const late = await import('./data.json', { with: { type: 'json' } });
        return [a, name, a === b, a === data, a === late.default];";
    assert_eq!(run(imports, body, &files), json!([{"name": "é"}, "é", true, true, true]));
}

#[test]
fn top_level_await_may_wait_for_a_timer() {
    let files = [("src/slow.js", "globalThis.ready = await new Promise((resolve) => setTimeout(resolve, 1, 'yes'));")];
    assert_eq!(run("import './slow.js'; const seen = ready;", "return seen;", &files), "yes");
}

#[test]
fn an_optional_module_fails_only_when_it_is_reached() {
    let probe = "try { require('node:fs'); } catch (error) { module.exports = [error.code, error.message]; }";
    let body = "const tries = [import('absent'), import(`./${'a'}.ts`), import('./throws.ts'), import('./throws.ts')];
        return [probe, await Promise.all(tries.map((module) => module.catch((error) => error.message)))];";
    let files = [("src/probe.cjs", probe), ("src/throws.ts", "throw new Error('thrown');")];
    let computed = "cannot load \"./a.ts\": its name is computed";
    let expected = json!([["MODULE_NOT_FOUND", "no node:fs"], ["no absent", computed, "thrown", "thrown"]]);
    assert_eq!(run("import probe from './probe.cjs';", body, &files), expected);

    let thrown = fail_to_load(&[("src/index.ts", "import './a.cjs';"), ("src/a.cjs", "\nrequire('node:fs');")]);
    assert_eq!((place(&thrown), thrown.code), ("src/a.cjs:2".into(), Some(Code::NodeBuiltin)));
    assert_eq!(thrown.help.unwrap(), "add it");
}

#[test]
fn a_missing_export_is_reported_at_the_import() {
    let thrown = fail_to_load(&[("src/index.ts", "\nimport { defineExtention } from 'tenon';\ndefineExtention();")]);
    assert_eq!(
        (place(&thrown), &*thrown.message),
        ("src/index.ts:2".into(), "\"tenon\" has no export `defineExtention`")
    );
    assert_eq!(thrown.help.unwrap(), "did you mean `defineExtension`?");
}

#[test]
fn a_long_chain_of_imports_loads() {
    let chain: Vec<_> = (0..5000).map(|n| (format!("src/{n}.js"), format!("import './{}.js';", n + 1))).collect();
    let mut files: Vec<_> = chain.iter().map(|(path, text)| (&**path, &**text)).collect();
    files.push(("src/5000.js", "globalThis.reached = true;"));
    assert_eq!(run("import './0.js';", "return reached;", &files), true);
}
