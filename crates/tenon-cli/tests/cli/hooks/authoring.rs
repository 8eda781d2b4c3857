//! What an author of hooks works with: `session.hook`, and the two templates.

use serde_json::json;

use super::{Story, assert_denied, call, echoing, hooked, run, shell, write_file};
use crate::support::{World, repository};

#[test]
fn session_hook_gives_the_verdict_of_all_handlers_together() {
    let world = World::new();
    let more = "extension.on('system_prompt', ({ text }) => ({ text: text + ' B' }));
        extension.on('policy', { kinds: ['write'] }, ({ paths }) => ({ ask: paths.join() }));
        extension.on('tool_handle', () => ({ result: null }));
        extension.on('tool_result', ({ call, result }) => ({ text: `${call.kind} ${result.text}` }));
        extension.on('budget', () => { throw new Error('it broke'); });";
    let tests = "test('fires', async () => {
        const session = (await memoryHost()).session();
        const call = { name: 'write_file', input: { path: 'a/../b', content: '' } };
        expect(await session.hook('system_prompt', { text: 'S' })).toEqual({ text: 'S A B' });
        expect(await session.hook('policy', call)).toEqual({ ask: 'b' });
        expect(await session.hook('policy', { name: 'Other', kind: 'write', paths: ['c'] })).toEqual({ ask: 'c' });
        expect(await session.hook('policy', { name: 'shell', input: { command: 'ls' } })).toBeUndefined();
        expect(await session.hook('tool_handle', call)).toEqual({ result: null });
        expect(await session.hook('tool_result', { call, result: { text: 'R' } })).toEqual({ text: 'write R' });
        expect((await session.hook('budget', {})).stop).toContain('it broke');
        expect(await session.hook('solver', {})).toBeUndefined();
    });
    test('refuses', async () => {
        const session = (await memoryHost()).session();
        await expect(session.hook('polcy', {})).rejects.toThrow('not a hook');
        await expect(session.hook('policy', {})).rejects.toThrow('no tool call');
        await expect(session.hook('system_prompt', 'S')).rejects.toThrow('not an object');
    });";
    let extension = hooked(&world, "tested", "system_prompt", "return { text: event.text + ' A' };")
        .code(more)
        .tests("hooks", tests)
        .write();
    let tested = extension.test().json();
    assert!(tested["ok"] == true && tested["passed"] == 2, "{tested:#}");
}

#[test]
fn the_guard_template_guards_a_real_run() {
    let world = World::new();
    world.tenon(["init", "../guard", "--template", "guard"]).ok();
    let key = call("write_file", json!({ "path": "key", "content": "-----BEGIN PRIVATE KEY-----" }));
    let story =
        Story::of(run(&world, &["guard"], json!([shell("cd x && git push"), key, write_file("made"), "Done."])));
    assert_denied(story.results()[0], "A person does the pushing.");
    assert_denied(story.results()[1], "private key");
    assert!(world.exists("made") && !world.exists("key"));
}

#[test]
fn the_hooks_template_leaves_a_real_run_as_it_is() {
    let printed = |roster: &[&str]| {
        let world = World::new();
        world.tenon(["init", "../all", "--template", "hooks"]).ok();
        run(&world, roster, echoing(write_file("made"))).run().to_string()
    };
    assert_eq!(printed(&["all"]), printed(&[]));
}

#[test]
#[ignore = "needs Node and `npm ci`"]
fn the_real_tsc_passes_both_templates_and_every_line_that_is_commented_out() {
    let world = World::new();
    let path = format!("{}:{}", repository().join("node_modules/.bin").display(), std::env::var("PATH").unwrap());
    let assert_typed = |folder: &str| {
        let tsc = world.tenon(["--project", folder]).binary("tsc");
        tsc.env("PATH", &path).env("HOME", std::env::var_os("HOME").unwrap()).ok();
    };
    for template in ["guard", "hooks"] {
        world.tenon(["init", template, "--template", template]).ok();
        assert_typed(template);
    }
    let source = world.read("hooks/src/index.ts");
    assert!(source.contains("\n  // return"));
    world.write("hooks/src/index.ts", source.replace("\n  // ", "\n  if (Date.now()) "));
    assert_typed("hooks");
}
