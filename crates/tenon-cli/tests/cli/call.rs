//! `tenon call`: how input gets in, and how results and failures come out.

use insta::assert_snapshot;
use rustix::process::Signal;
use serde_json::{Value, json};

use crate::support::{Extension, World, assert_contains};

fn echo(world: &World) -> Extension<'_> {
    let input = "aliases: ['echo.old'], input: s.object({
        text: s.string({ maxLength: 12 }),
        times: s.integer({ default: 1, minimum: 1 }),
        loud: s.optional(s.boolean()),
        tags: s.optional(s.array(s.string())),
        mail: s.optional(s.string({ format: 'email' })),
        page: s.optional(s.object({ from: s.integer(), size: s.integer({ default: 10 }) })),
    })";
    world.extension("echo").tool_with("echo", input, "return input;").write()
}

#[test]
fn input_is_json_or_stdin_or_words_and_gets_its_defaults() {
    let world = World::new();
    let echo = echo(&world);
    let plain = "{\"text\":\"42\",\"times\":1}\n";
    assert_eq!(echo.call("echo").input(json!({ "text": "42" })).ok(), plain);
    assert_eq!(echo.call("echo").arg("-").stdin("\u{feff}{\"text\": \"42\"}\n").ok(), plain);
    assert_eq!(echo.call("echo").arg("text=42").ok(), plain);
    assert_eq!(echo.call("echo.old").arg("text=42").ok(), plain);
    assert_eq!(
        echo.call("echo").args(["text=a=b c", "times=3", "loud=TRUE", "tags=x", "tags=7", "page.from=2"]).json()["value"],
        json!({ "text": "a=b c", "times": 3, "loud": true, "tags": ["x", "7"], "page": { "from": 2, "size": 10 } })
    );
}

#[test]
fn words_take_their_types_through_references_and_alternatives() {
    let world = World::new();
    let input = "input: s.json({ type: 'object', properties: {
        id: { $ref: '#/$defs/id' },
        ids: { anyOf: [{ type: 'array', items: { $ref: '#/$defs/id' } }, { type: 'null' }] },
        owner: { allOf: [{ $ref: '#/$defs/owner' }] },
    }, $defs: { id: { type: 'string' }, owner: { type: 'object', properties: { id: { $ref: '#/$defs/id' } } } } })";
    let echo = world.extension("echo").tool_with("echo", input, "return input;").write();
    assert_eq!(
        echo.call("echo").args(["id=1", "ids=2", "ids=3", "owner.id=4"]).json()["value"],
        json!({ "id": "1", "ids": ["2", "3"], "owner": { "id": "4" } })
    );
    assert_eq!(echo.call("echo").arg("ids=null").json()["value"], json!({ "ids": null }));
}

#[test]
fn bad_input_is_explained() {
    let world = World::new();
    let echo = echo(&world);
    let inputs: [&[&str]; 7] = [
        &[],
        &["text=far too long a text", "times=0", "mail=nobody", "extra=1"],
        &["text=a", "times=many"],
        &["{\"text\": "],
        &["[1]"],
        &["two", "words"],
        &["text=a", "text=b"],
    ];
    let mut shown = inputs.map(|words| format!("{words:?}\n{}", echo.call("echo").args(words).run())).to_vec();
    shown.push(echo.call("echo").arg("-").stdin([0xff]).run().to_string());
    shown.push(echo.call("ehco").run().to_string());
    shown.push(world.tenon(["call", "echo"]).run().to_string());
    assert_snapshot!(shown.join("\n"));
}

#[test]
fn config_is_validated_and_goes_to_its_extension() {
    let world = World::new();
    let configured = |name: &str| {
        let config = "{ config: s.object({ limit: s.integer(), unit: s.string({ default: 'm' }) }) }";
        world.extension(name).options(config).tool(name, "return [ctx.config, ctx.session, ctx.workspace];").write()
    };
    let (one, two) = (configured("one"), configured("two"));
    let seen = one.call("one").args(["--config", "limit=5", "--session", "s7"]).json();
    assert_eq!(seen["value"], json!([{ "limit": 5, "unit": "m" }, "s7", world.workspace]));
    assert_contains(one.call("one").fails("config"), "limit");
    one.call("one").args(["--config", "limit=five"]).fails("config");

    let both = || one.call("two").args(["--with", &two.folder]);
    both().args(["--config", "limit=5"]).fails("usage");
    let seen = both().args(["--config", "test.one:limit=1", "--config", "test.two:limit=2"]).json();
    assert_eq!(seen["value"][0]["limit"], 2);
}

#[test]
fn two_extensions_cannot_share_a_name() {
    let world = World::new();
    let one = world.extension("one").tool("same", "return 'one';").write();
    let two = world.extension("two").tool_with("other", "aliases: ['same']", "").write();
    one.call("same").args(["--with", &two.folder]).fails("name-clash");
    one.call("same").args(["--with", &one.folder]).fails("name-clash");
    assert_eq!(one.call("same").ok(), "one");
}

#[test]
fn declared_output_is_validated() {
    let world = World::new();
    let giver =
        world.extension("giver").tool_with("give", "output: s.object({ n: s.integer() })", "return input;").write();
    assert_eq!(giver.call("give").input(json!({ "n": 1 })).ok(), "{\"n\":1}\n");
    assert_snapshot!(giver.call("give").input(json!({ "n": "one" })).run());
}

#[test]
fn images_are_printed_by_json_alone() {
    let world = World::new();
    let body = "return content('A dot.', { mimeType: input.type, data: new Uint8Array([1, 2, 3]) });";
    let painter = world.extension("painter").tool("paint", body).write();
    let paint = |kind: &str| painter.call("paint").arg(format!("type={kind}"));
    assert_snapshot!(paint("image/png").run());
    assert_eq!(paint("image/png").json()["images"], json!([{ "mimeType": "image/png", "data": "AQID" }]));
    paint("text/html").fails("invalid-output");
}

#[test]
fn progress_and_logs_go_to_stderr() {
    let world = World::new();
    let body = "ctx.progress(1, 2, 'half'); console.log('two\\nlines', { n: 1 }); ctx.progress(2); return 'done';";
    assert_snapshot!(world.extension("busy").tool("work", body).write().call("work").run());
}

#[test]
fn a_failure_points_at_the_typescript_line() {
    let world = World::new();
    let helper = "interface Gone {\n  n: number;\n}\n\nenum Kind { A }\n\nexport function fail(it?: Gone): number {\n  return it!.n + Kind.A;\n}\n";
    let thrower = world
        .extension("thrower")
        .file("src/helper.ts", helper)
        .code("import { fail } from './helper.ts';")
        .tool("crash", "await null; fail();")
        .tool("decline", "refuse('not_found', 'No such note.');")
        .write();
    assert_snapshot!(format!("{}\n{}", thrower.call("crash").run(), thrower.call("decline").run()));
    // Now from the cached bytecode.
    let problem = &thrower.call("crash").json()["diagnostics"][0];
    assert_eq!((&problem["file"], &problem["line"]), (&json!("src/helper.ts"), &json!(8)));
}

#[test]
fn an_interrupt_aborts_the_signal_and_ends_even_a_busy_call() {
    let world = World::new();
    let wait =
        "await new Promise((resolve) => { ctx.signal.addEventListener('abort', resolve); console.log('ready'); });";
    let slow = world.extension("slow").tool("wait", wait).tool("spin", "console.log('ready'); for (;;) {}").write();
    for tool in ["wait", "spin"] {
        let mut running = slow.call(tool).spawn();
        running.expect_stderr("ready");
        running.signal(Signal::INT);
        running.finish().fails("cancelled");
    }
    // The key goes to the workers too, if they are in the terminal's process group.
    let mut terminal = slow.call("wait").at_terminal();
    terminal.expect("ready");
    terminal.send("\x03");
    terminal.expect("the call was cancelled");
    assert_eq!(terminal.finish().code, Some(1));
}

#[test]
fn control_characters_reach_a_program_and_never_a_terminal() {
    let world = World::new();
    let noisy = world
        .extension("noisy")
        .code("const noise = '\\x1b]0;title\\x07\\x9b\\u202e';")
        .tool("say", "console.log(noise); ctx.progress(1, 1, noise); return noise;")
        .tool("fail", "throw new Error(noise);")
        .write();
    assert_eq!(noisy.call("say").ok(), "\x1b]0;title\x07\u{9b}\u{202e}");
    let show =
        |tool: &str, more: &[&str]| noisy.call(tool).args(more).env("NO_COLOR", "1").at_terminal().finish().stdout;
    for shown in [show("say", &[]), show("fail", &[]), show("say", &["--json"])] {
        assert!(shown.contains("title") && !shown.contains(['\x1b', '\x07', '\u{9b}', '\u{202e}']), "{shown:?}");
    }
    let shown = show("say", &["--json"]);
    let printed: Value = serde_json::from_str(shown.lines().last().unwrap()).expect("it is still JSON at a terminal");
    assert_eq!(printed["text"], "\x1b]0;title\x07\u{9b}\u{202e}");
}
