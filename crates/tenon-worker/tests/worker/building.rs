//! The `Build` job: TypeScript, diagnostics and the uses of capabilities.

use serde_json::json;
use tenon_model::protocol::{Built, Failure, Frame, Role, ToWorker};

use crate::host::{Files, Host, evaluate, tool_source};

/// Each as `code file:line`.
fn problems(files: Files) -> Vec<String> {
    let Err(Failure::Source(problems)) = Host::new().build(files).result else { panic!("it built") };
    assert!(problems.iter().all(|problem| problem.help.is_some()), "{problems:#?}");
    problems.iter().map(|problem| format!("{} {}", problem.code, problem.place().unwrap())).collect()
}

#[test]
fn typescript_that_has_a_meaning_at_run_time_is_transformed() {
    let library = "\u{feff}import type { Absent } from './absent.ts';\r\nimport { AlsoAbsent } from './absent.ts';\r\n\
        export enum Colour { Red, Green = 5, Blue }\r\n\
        export const enum Size { Small = 's' }\r\n\
        export namespace Outer.Inner { export const depth = 2; }\r\n\
        export class Point { constructor(public x: number, private other?: Absent | AlsoAbsent) {} }";
    let body = "const { Colour, Size, Outer, Point } = await import('./library.mts');
        return [Colour.Blue, Colour[0], Size.Small, Outer.Inner.depth, new Point(<number>3 satisfies number).x];";
    let mut host = Host::with_files(&[("src/index.ts", &tool_source(body)), ("src/library.mts", library)]);
    assert_eq!(host.call(json!({})).value(), json!([6, "Red", "s", 2, 3]));
}

#[test]
fn plain_javascript_is_left_as_it_is() {
    let entry = tool_source("return String((await import('./plain.js')).odd);");
    let plain = "#!/usr/bin/env node\nexport function odd( a ) { /* kept */ }";
    let mut host = Host::with_files(&[("src/index.ts", &entry), ("src/plain.js", plain)]);
    assert_eq!(host.call(json!({})).value(), "function odd( a ) { /* kept */ }");
}

#[test]
fn every_problem_in_every_file_is_reported_at_once() {
    let entry = "import './a.ts';\nimport './b.json';\nimport './missing.ts';\nimport 'node:fs';\nimport './c.css';";
    let files = [
        ("src/index.ts", entry),
        ("src/a.ts", "import './d.ts';\nimport './e.js';\nconst broken = ;"),
        ("src/b.json", "{\n\"a\": 1,\n}"),
        ("src/c.css", "a {}"),
        ("src/d.ts", "let twice;\nlet twice;\nbreak;"),
        ("src/e.js", "export {};\n\n/(?<a>.)(?<a>.)/;"),
    ];
    let expected = [
        "syntax src/a.ts:3",
        "syntax src/b.json:3",
        "syntax src/d.ts:2",
        "syntax src/d.ts:3",
        "syntax src/e.js:3",
        "import src/index.ts:3",
        "node-builtin src/index.ts:4",
        "import src/index.ts:5",
    ];
    assert_eq!(problems(&files), expected);
}

#[test]
fn syntax_that_the_engine_lacks_is_reported_at_its_typescript_line() {
    let source = "interface A {\n  a: 1;\n}\ndeclare const sealed: any;\n@sealed class B {}";
    assert_eq!(problems(&[("src/index.ts", source)]), ["syntax src/index.ts:5"]);
}

#[test]
fn the_sdks_inner_modules_cannot_be_imported() {
    let source = "import 'tenon';\nimport 'tenon/job.ts';\nimport '/tenon/native.js';";
    assert_eq!(problems(&[("src/index.ts", source)]), ["import src/index.ts:2", "import src/index.ts:3"]);
    let computed = "const names = ['/tenon/native.js', './native.js'];
        const tries = names.flatMap((name) => [import(name), new Function('name', 'return import(name)')(name)]);
        return (await Promise.allSettled([...tries, import('tenon')])).map((outcome) => outcome.status[0]).join('');";
    assert_eq!(evaluate(computed).value(), "rrrrf");
}

#[test]
fn building_runs_no_code_and_reads_each_file_once() {
    let mut host = Host::new();
    let files = [
        ("src/index.ts", "import './a.cjs'; import './b.ts'; for (;;) {}"),
        ("src/a.cjs", "console.log('ran'); require('./b.ts'); for (;;) {}"),
        ("src/b.ts", "import './index.ts';"),
    ];
    host.build(&files).value();
    assert_eq!(host.sources, ["src/index.ts", "src/a.cjs", "src/b.ts"]);
    assert!(host.logs.is_empty());
}

#[test]
fn uses_of_capabilities_are_found_in_the_packages_own_code() {
    let entry = "import 'dependency'; declare const ctx: any, context: any, other: any;
        fetch('https://example.com');
        ctx.run([]); context!.files?.list('*');
        ctx.files.remove('a'); ctx.env('A'); ctx.secret('B'); ctx.callTool('c');
        other.run(); other.fetch(); ctx.asset('a'); // ctx.run()";
    let files = [("src/index.ts", entry), ("node_modules/dependency/index.js", "fetch('https://example.org')")];
    let Built { uses } = serde_json::from_value(Host::new().build(&files).value()).unwrap();
    let found: Vec<_> = uses.iter().map(|used| (&*used.capability, &*used.call, used.at.line)).collect();
    let expected = [
        ("net", "fetch", 2),
        ("run", "ctx.run", 3),
        ("read", "context.files.list", 3),
        ("write", "ctx.files.remove", 4),
        ("env", "ctx.env", 4),
        ("secrets", "ctx.secret", 4),
        ("call", "ctx.callTool", 4),
    ];
    assert_eq!(found, expected);
}

#[test]
fn an_image_loads_in_another_worker_unless_it_is_cut_short() {
    let image = Host::new().build(&[("src/index.ts", &tool_source("return 1;"))]).blobs.remove(0);
    let load = |image: &[u8]| {
        let mut host = Host::new();
        host.send(Frame { message: ToWorker::Load { role: Role::Extension }, blobs: vec![image.to_vec()] });
        host.ending()
    };
    assert_eq!(load(&image).value()["tools"][0]["name"], "it");
    assert!(load(&image[..image.len() - 1]).thrown().message.contains("damaged"));
    assert!(load(b"").thrown().message.contains("damaged"));
}
