//! Views, shortcuts and flags away from the chat: how they are checked, listed and granted, and flags on `run`.

use serde_json::json;

use crate::support::{Extension, World, assert_contains, repository};

/// Its model answers with its flags and the prompt.
fn flagged<'a>(world: &'a World, name: &str, keys: &str) -> Extension<'a> {
    let code = format!(
        r#"extension.flag("loud", {{ description: "A switch.", default: false }});
        extension.flag("tone", {{ description: "A text.", default: "plain" }});
        extension.view("board", (db) => ({{ title: String(db.flags.tone) }}));
        extension.command("{name}", {{ description: "Opens it.", opens: "board", run() {{}} }});
        extension.shortcut("{keys}", "{name}");
        extension.provider("{name}", {{
            models: ["m"],
            complete: ({{ messages }}, {{ flags }}) => ({{ text: `${{flags.loud}} ${{flags.tone}} ${{messages.at(-1).text}}` }}),
        }});"#
    );
    world.extension(name).code(&code).write()
}

#[test]
fn flags_reach_the_code_wherever_they_stand_on_the_line() {
    let world = World::new();
    let extension = flagged(&world, "one", "alt+o");
    let run = |words: &[&str]| extension.tenon(["run", "--model", "one/m"]).args(words);
    assert_eq!(run(&["hi"]).ok(), "false plain hi\n");
    assert_eq!(run(&["--loud", "hi"]).ok(), "true plain hi\n");
    assert_eq!(run(&["--tone", "dry", "hi"]).ok(), "false dry hi\n");
    assert_eq!(run(&["hi", "--tone=-a b=c", "--loud=No"]).ok(), "false -a b=c hi\n");
    assert_eq!(run(&["--loud", "--", "--tone"]).ok(), "true plain --tone\n");
    assert_eq!(run(&["--loud", "-"]).stdin("piped").ok(), "true plain piped\n");

    assert_contains(run(&["hi", "--tones", "dry"]).fails("usage"), "did you mean --tone?");
    assert_contains(run(&["hi", "--modle", "x"]).fails("usage"), "did you mean --model?");
    assert_contains(run(&["hi", "--tone"]).fails("usage"), "a value is required");
    assert_contains(run(&["--tone", "dry"]).fails("usage"), "<PROMPT>");
    assert_contains(run(&["hi", "--loud=maybe"]).fails("usage"), "invalid value 'maybe'");
    assert_contains(run(&["hi", "--loud", "--deny", "ui"]).fails("usage"), "no extension here adds one");
    assert_eq!(extension.tenon(["call", "x", "--loud"]).run().code, Some(2));
}

#[test]
fn a_clash_is_refused_at_add_and_the_list_has_what_is_granted() {
    let world = World::new();
    for (name, keys) in [("one", "Alt + O"), ("two", "alt+t"), ("three", "ALT-o")] {
        flagged(&world, name, keys);
    }
    world.tenon(["add", "--yes", "../one"]).ok();
    assert_contains(world.tenon(["add", "--yes", "../two"]).fails("name-clash"), "both have a flag named \"loud\"");
    world.tenon(["add", "--yes", "../two", "--prefix", "two_"]).ok();
    let refusal = world.tenon(["add", "--yes", "../three", "--prefix", "three_"]).fails("name-clash");
    assert_contains(refusal, "both have a shortcut named \"alt+o\"\n  help: keep one of them, or deny `ui`");
    world.tenon(["add", "--yes", "../three", "--deny", "ui"]).ok();

    let listed = world.tenon(["list"]).json();
    let parts =
        listed["extensions"].as_array().unwrap().iter().map(|it| json!([it["views"], it["shortcuts"], it["flags"]]));
    let expected = [
        json!([["board"], ["alt+o"], ["loud", "tone"]]),
        json!([["board"], ["alt+t"], ["two_loud", "two_tone"]]),
        json!([[], [], []]),
    ];
    assert_eq!(parts.collect::<Vec<_>>(), expected);
    let said = |model: &str| world.tenon(["run", "hi", "--model", model, "--loud", "--two_tone", "dry"]).ok();
    assert_eq!(
        [said("one/m"), said("two/m"), said("three/m")],
        ["true plain hi\n", "false dry hi\n", "false plain hi\n"]
    );
}

#[test]
fn check_names_each_mistake_and_each_built_in_that_is_wanted() {
    let world = World::new();
    let code = r#"extension.command("help", { description: "Helps.", opens: "nowhere", run() {} });
        extension.view("two words", () => ({ title: "" }));
        extension.shortcut("Ctrl+C", "help");
        extension.shortcut("q", "help");
        extension.shortcut("ctrl+shift+g", "help");
        extension.shortcut("f5", "missing");
        extension.shortcut("shift+alt+g", "help");
        extension.shortcut("alt+shift+G", "help");
        extension.flag("model", { description: "Taken.", default: "" });
        extension.flag("--loud", { description: "Has its dashes.", default: false });"#;
    insta::assert_snapshot!(
        world.extension("greedy").code(code).file("commands/new.md", "Start over.").write().check().run()
    );
}

#[test]
fn no_flag_of_run_or_chat_can_be_taken() {
    let world = World::new();
    let help = ["run", "chat"].map(|command| world.tenon([command, "--help"]).ok()).concat();
    let own: Vec<&str> = help.split_whitespace().filter_map(|word| word.strip_prefix("--")).collect();
    assert!(own.contains(&"session"));
    assert_eq!(Vec::from_iter(own.iter().filter(|it| !tenon_model::built_in::FLAGS.contains(it))), [&""; 0]);
}

#[test]
fn a_test_cannot_set_a_flag_that_is_not_there_or_draw_a_view_that_is_withheld() {
    let world = World::new();
    let extension = flagged(&world, "one", "alt+o");
    let tests = r#"import { expect, memoryHost, test } from "tenon/test";
    test("flags and views", async () => {
        await expect(memoryHost({ flags: { tones: "dry" } })).rejects.toThrow('no flag "tones"');
        await expect(memoryHost({ flags: { loud: "yes" } })).rejects.toThrow('no flag "loud" takes "yes"');
        await expect((await memoryHost({ deny: ["ui"] })).session().view("board")).rejects.toThrow("`ui`");
        const session = (await memoryHost({ flags: { tone: "dry" } })).session();
        await expect(session.view("other")).rejects.toThrow("has no view");
        expect(await session.view("board")).toEqual({ title: "dry" });
    });"#;
    extension.write("tests/ui.test.ts", tests);
    assert_contains(extension.test().ok(), "1 passed");
}

#[test]
fn the_rehearsal_example_answers_by_cue_and_else_by_its_flag() {
    let world = World::new();
    world.tenon(["add", "--yes"]).arg(repository().join("examples/rehearsal")).ok();
    for (cue, reply) in [("cue=Who", "reply=Nobody."), ("cue=who is there", "reply=A friend.")] {
        world.tenon(["command", "tenon.rehearsal", "teach", cue, reply]).ok();
    }
    let said = |prompt| world.tenon(["run", prompt, "--model", "rehearsal/understudy", "--fallback", "Eh?"]).ok();
    assert_eq!([said("Who is there?"), said("Who?"), said("Well?")], ["A friend.\n", "Nobody.\n", "Eh?\n"]);
}
