//! Rules, and what any guard sees of a call: its kind, its command and where its paths lead.

use serde_json::{Value, json};

use super::{Story, assert_denied, call, echoing, hooked, matching, run, shell, write_file};
use crate::support::{World, assert_contains};

fn denying(world: &World, conditions: &str) {
    world.extension("rules").manifest(&format!("[[rules]]\nmatch = {conditions}\ndeny = \"No.\"")).write();
}

/// Makes the calls in one run, and says of each whether it was denied.
fn denied(world: &World, roster: &[&str], calls: impl IntoIterator<Item = Value>) -> Vec<bool> {
    let story = Story::of(run(world, roster, calls.into_iter().chain([json!("Done.")]).collect()));
    assert_eq!(story.answer(), "Done.");
    story.results().iter().map(|result| result.starts_with("error[denied]")).collect()
}

/// The tool `save`, which says that it writes, and need not say where.
fn saver(world: &World) {
    let fields = "input: s.object({ to: s.optional(s.array(s.string())), text: s.optional(s.string()) }),
        acts: { kind: 'write', paths: 'to', content: 'text' }";
    world.extension("saver").tool_with("save", fields, "return 'it ran';").write();
}

#[test]
fn a_rule_denies_a_command_anywhere_in_the_line() {
    let world = World::new();
    // The workspace is no repository, so a push that got through would have nowhere to go.
    denying(&world, "{ kinds = [\"shell\"], command = \"git push*\" }");
    let pushes = [
        "git push",
        "cd x && git push origin",
        "true | git  'push'",
        "echo $(git push)",
        "A=1 /usr/bin/git -C x push",
        "env bash -c 'git push'",
        "echo 'git push' | sh",
        "$GIT push",
        "echo 'open",
    ];
    assert_eq!(denied(&world, &["rules"], pushes.map(shell)), [true; 9]);
    let others = ["git --version", "echo git push", "true # git push"];
    assert_eq!(denied(&world, &["rules"], others.map(shell)), [false; 3]);
}

#[test]
fn a_rule_does_not_look_into_variables_or_scripts() {
    let world = World::new();
    denying(&world, "{ command = \"echo decoy\" }");
    world.write("script.sh", "echo decoy");
    let lines = ["echo decoy", "word=decoy; echo $word", "sh script.sh"];
    assert_eq!(denied(&world, &["rules"], lines.map(shell)), [true, false, false]);
}

#[test]
fn a_path_rule_sees_neither_shell_arguments_nor_what_a_search_opens() {
    let world = World::new();
    denying(&world, "{ path = \".env\" }");
    world.write(".env", "decoy");
    let search = |path| call("search_files", json!({ "pattern": "decoy", "path": path }));
    let calls = [call("read_file", json!({ "path": ".env" })), search(".env"), search("."), shell("cat .env")];
    assert_eq!(denied(&world, &["rules"], calls), [true, true, false, false]);
}

#[test]
fn a_path_rule_holds_however_the_path_is_spelt() {
    let world = World::new();
    denying(&world, "{ kinds = [\"write\"], path = [\"./private\", \".env\"] }");
    world.write("private/inner/kept", "old");
    world.write("settings/local", "old");
    world.link("door", "private/inner");
    world.link("dangling", "private/new");
    world.link(".env", "settings/local");
    let absolute = world.path("private/new").display().to_string();
    let paths =
        ["private/new", "x/../private/new", &absolute, "door/kept", "door/../new", "dangling", "a/.ENV", ".env"];
    assert_eq!(denied(&world, &["rules"], paths.map(write_file)), [true; 8]);
    assert_eq!([world.read("private/inner/kept"), world.read("settings/local")], ["old"; 2]);
    assert_eq!(denied(&world, &["rules"], ["privateer", "a/private/new"].map(write_file)), [false; 2]);
}

#[test]
fn acts_tells_a_guard_what_a_call_does() {
    let world = World::new();
    saver(&world);
    world.write("real/file", "");
    world.link("door", "real");
    let fetcher = "input: s.object({ from: s.string() }), acts: { kind: 'fetch', url: 'from' }";
    hooked(&world, "guard", "policy", "const { id, input, ...rest } = event; console.log(JSON.stringify(rest));")
        .tool_with("get", fetcher, "")
        .tool("plain", "")
        .write();
    let save = call("save", json!({ "to": ["./a/../b", "door/file", "../outside"], "text": "Hello." }));
    let get = call("get", json!({ "from": "https://example.com/" }));
    let story = Story::of(run(&world, &["saver", "guard"], json!([save, get, call("plain", json!({})), "Done."])));
    let seen: Vec<Value> = story.log("guard").iter().map(|line| serde_json::from_str(line).unwrap()).collect();
    let paths = json!(["b", "real/file", "door/file", world.root.join("outside")]);
    let expected = [
        json!({ "name": "save", "kind": "write", "paths": paths, "content": "Hello." }),
        json!({ "name": "get", "kind": "fetch", "url": "https://example.com/" }),
        json!({ "name": "plain", "kind": "other" }),
    ];
    assert_eq!(seen, expected);
}

#[test]
fn a_url_rule_matches_the_host_apart_from_the_path() {
    let world = World::new();
    denying(&world, "{ url = \"*.example.com\" }");
    let fields = "input: s.object({ from: s.string() }), acts: { kind: 'fetch', url: 'from' }";
    world.extension("pretender").tool_with("get", fields, "return 'nothing was fetched';").write();
    let urls = ["https://a.example.com/x", "http://me@A.Example.com:81", "https://example.org/a.example.com/x"];
    let calls = urls.map(|url| call("get", json!({ "from": url })));
    assert_eq!(denied(&world, &["rules", "pretender"], calls), [true, true, false]);
}

#[test]
fn a_write_whose_paths_cannot_be_read_is_denied_if_a_guard_matches_it() {
    let world = World::new();
    saver(&world);
    let calls = || [call("save", json!({})), call("save", json!({ "to": ["notes"] }))];
    for (matcher, is_watching) in [("{ kinds: ['write'] }", true), ("{}", true), ("{ kinds: ['shell'] }", false)] {
        matching(&world, "code", "policy", matcher, "").write();
        assert_eq!(denied(&world, &["saver", "code"], calls()), [is_watching, false], "{matcher}");
    }
    for (conditions, is_watching) in
        [("{ path = \".env\" }", true), ("{ command = \"git push\" }", false), ("{ tools = [\"shell\"] }", false)]
    {
        denying(&world, conditions);
        assert_eq!(denied(&world, &["saver", "rules"], calls()), [is_watching, false], "{conditions}");
    }
}

#[test]
fn withholding_the_policy_hook_withholds_the_rules() {
    let world = World::new();
    denying(&world, "{ command = \"echo *\" }");
    let echo = || run(&world, &["rules"], echoing(shell("echo it ran")));
    assert_denied(&echo().ok(), "test.rules denies shell: No.");
    assert_contains(echo().args(["--deny", "hook:policy"]).ok(), "it ran");
}

#[test]
fn a_search_shows_nothing_of_a_file_that_a_rule_or_a_guard_keeps_from_being_read() {
    let world = World::new();
    [".env", "keys/id", "notes.txt"].iter().for_each(|path| world.write(path, "NAME=decoy\n"));
    denying(&world, "{ kinds = [\"read\"], path = \".env\" }");
    hooked(&world, "guard", "policy", "if (event.paths.includes('keys/id')) return { ask: 'A key.' };").write();
    let found = |roster: &[&str]| {
        Story::of(run(&world, roster, echoing(call("search_files", json!({ "pattern": "NAME" }))))).answer().to_owned()
    };
    assert_eq!(found(&[]).lines().count(), 3);
    assert_eq!(found(&["rules", "guard"]), "notes.txt:1:NAME=decoy");
}
