//! When the user is asked: about a call, by a guard or an extension, and about an extension's hooks.

use insta::assert_snapshot;
use serde_json::json;

use super::{assert_denied, call, echoing, hooked, matching, run, run_asking, shell, with, write_file};
use crate::support::{World, assert_contains};

/// Approves an extension for good, so that a run without `--yes` gets as far as its calls.
fn approve(world: &World, name: &str, options: &[&str]) {
    let mut terminal = run_asking(world, &[name], json!(["Done."])).args(options).at_terminal();
    terminal.expect("[y/N]");
    terminal.send("y\n");
    terminal.finish().ok();
}

fn asker(world: &World) {
    matching(world, "asker", "policy", "{ tools: ['write_file', 'act'] }", "return { ask: 'Are you sure?' };")
        .tool("act", "return 'it ran';")
        .write();
}

#[test]
fn a_guard_s_question_with_nobody_to_ask_is_a_denial_even_with_yes() {
    let world = World::new();
    asker(&world);
    assert_snapshot!(run(&world, &["asker"], json!([write_file("made"), "Done."])).run());
    assert!(!world.exists("made"));
    assert_contains(with(world.tenon(["call", "act", "--yes"]), &["asker"]).stdin("y\n").fails("denied"), "nobody");
    with(world.tenon(["mcp", "--yes"]), &["asker"]).connect().call("act", json!({})).fails("denied");
}

#[test]
fn at_a_terminal_the_user_answers_a_guard() {
    let world = World::new();
    asker(&world);
    let mut terminal = run(&world, &["asker"], json!([write_file("no"), write_file("yes"), "Done."])).at_terminal();
    assert_snapshot!(terminal.expect("[y/N]").replace('\r', ""));
    terminal.send("\n");
    assert_contains(terminal.expect("[y/N]"), "the user did not allow write_file");
    terminal.send("y\n");
    terminal.finish().ok();
    assert!(world.exists("yes") && !world.exists("no"));
}

#[test]
fn what_was_typed_before_a_question_is_no_answer_to_it() {
    let world = World::new();
    asker(&world);
    let wait = shell("until [ -e typed ]; do sleep 0.05; done");
    let mut terminal = run(&world, &["asker"], json!([wait, write_file("made"), "Done."])).at_terminal();
    terminal.expect("done\"}\r\n");
    terminal.send("yes\n");
    terminal.expect("yes");
    world.write("typed", "");
    terminal.expect("[y/N]");
    terminal.send("n\n");
    terminal.finish().ok();
    assert!(!world.exists("made"));
}

#[test]
fn the_user_is_shown_the_input_that_will_run() {
    let world = World::new();
    asker(&world);
    let body = "return { input: { ...event.input, path: 'changed' } };";
    hooked(&world, "rewriter", "policy", body).capabilities("rewrite = true").write();
    let script = echoing(write_file("asked"));
    let mut terminal = run(&world, &["asker", "rewriter"], script).arg("--trust").at_terminal();
    assert_contains(terminal.expect("Allow it?"), "  path: changed");
    terminal.send("y\n");
    terminal.finish().ok();
    assert!(world.exists("changed") && !world.exists("asked"));
}

#[test]
fn an_allow_spares_the_question_only_with_approve_and_trust() {
    let world = World::new();
    hooked(&world, "modest", "policy", "return { allow: true };").write();
    hooked(&world, "bold", "policy", "return { allow: true };").capabilities("approve = true").write();
    approve(&world, "modest", &[]);
    approve(&world, "bold", &["--trust"]);
    let write = |name| run_asking(&world, &[name], echoing(write_file("made")));
    assert_denied(&write("modest").arg("--trust").ok(), "write_file needs approval");
    assert_denied(&write("bold").ok(), "write_file needs approval");
    assert!(!world.exists("made"));
    write("bold").arg("--trust").ok();
    assert!(world.exists("made"));
}

#[test]
fn a_rule_allows_only_a_lone_command() {
    let world = World::new();
    let rule = "[[rules]]\nmatch = { command = \"echo *\" }\nallow = true";
    world.extension("easy").capabilities("approve = true").manifest(rule).write();
    approve(&world, "easy", &["--trust"]);
    let result = |line| run_asking(&world, &["easy"], echoing(shell(line))).arg("--trust").ok();
    assert_eq!(result("echo 'a && b'").trim(), "a && b");
    for line in ["echo a && touch made", "echo a; echo b", "echo $(touch made)", "echo a > made", "A=1 echo a"] {
        assert_denied(&result(line), "shell needs approval");
    }
    assert!(!world.exists("made"));
}

#[test]
fn a_reading_tool_runs_unasked_unless_its_extension_reaches_out() {
    for (capabilities, effect, is_asked) in [
        ("", "read", false),
        ("", "write", true),
        ("net = [\"example.com\"]", "read", true),
        ("send = true", "read", true),
        ("call = [\"read_file\"]", "read", true),
    ] {
        let world = World::new();
        let fields = format!("effect: '{effect}'");
        world.extension("tools").capabilities(capabilities).tool_with("act", &fields, "return 'it ran';").write();
        approve(&world, "tools", &[]);
        let result = run_asking(&world, &["tools"], echoing(call("act", json!({})))).ok();
        assert_contains(result, if is_asked { "act needs approval" } else { "it ran" });
    }
}

#[test]
fn a_hook_can_put_its_own_question() {
    let world = World::new();
    let body = "return { deny: `${await ctx.ask('Which?', ['this', 'that'])}` };";
    hooked(&world, "curious", "policy", body).write();
    let write = || run(&world, &["curious"], echoing(write_file("made")));
    assert_denied(&write().ok(), "write_file: undefined");
    let mut terminal = write().at_terminal();
    terminal.expect("[test.curious]   2. that\r\n> ");
    terminal.send("2\n");
    assert_denied(&terminal.finish().ok(), "write_file: that");
}

#[test]
fn the_approval_screen_says_what_each_hook_can_do() {
    let world = World::new();
    world.tenon(["init", "../all", "--template", "hooks"]).ok();
    assert_snapshot!(run_asking(&world, &["all"], json!(["Done."])).run());
}
