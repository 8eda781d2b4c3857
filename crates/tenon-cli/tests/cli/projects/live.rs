//! A running process follows edits, updates and disabling.

use serde_json::json;

use super::{guard, saying};
use crate::support::{Mcp, World, assert_contains, eventually};

#[track_caller]
fn expect_new_list(mcp: &mut Mcp, names: &[&str]) {
    mcp.message(|it| it["method"] == "notifications/tools/list_changed");
    assert_eq!(mcp.tool_names(), names);
}

#[test]
fn each_edit_is_in_the_very_next_call_be_it_linked_or_loaded() {
    for with in [&[][..], &["--with", "../hello", "--yes"]] {
        let world = World::new();
        let draft = world.extension("hello").code("import { word } from './deep/word';").tool("hello", "return word;");
        let extension = draft.file("src/deep/word.ts", "export const word = '';").write();
        world.add("../hello").ok();
        let mut mcp = world.tenon(["mcp"]).args(with).connect();
        for word in ["one", "two", "six"] {
            extension.write("src/deep/word.ts", format!("export const word = {word:?};"));
            assert_eq!(mcp.call("hello", json!({})).ok(), word);
        }
        extension.write("src/deep/word.ts", "not ) code");
        assert_contains(mcp.call("hello", json!({})).fails("broken"), "word.ts:1");
        extension.write("src/deep/word.ts", "export const word = 'mended';");
        assert_eq!(mcp.call("hello", json!({})).ok(), "mended");
        world.extension("hello").capabilities("env = [\"HOME\"]").tool("hello", "return ctx.env('HOME');").write();
        assert_contains(mcp.call("hello", json!({})).fails("not-granted"), "is not approved yet");
    }
}

#[test]
fn the_client_is_told_of_each_change_to_its_tools() {
    let world = World::new();
    saying(&world, "hello", "hi");
    let mut mcp = world.tenon(["mcp"]).connect();
    assert_eq!(mcp.tool_names(), [""; 0]);
    world.add("../hello").ok();
    expect_new_list(&mut mcp, &["hello"]);
    world.tenon(["disable", "test.hello"]).ok();
    expect_new_list(&mut mcp, &[]);
    mcp.call("hello", json!({})).fails("disabled");
    world.tenon(["enable", "test.hello"]).ok();
    expect_new_list(&mut mcp, &["hello"]);
    guard(&world, "hello");
    world.add("../guard").ok();
    mcp.call("hello", json!({})).fails("denied");
    world.replace("../hello/src/index.ts", "\"hello\"", "\"renamed\"");
    eventually("the new name is listed", || mcp.tool_names() == ["renamed"]);
}

#[test]
fn a_call_under_way_finishes_on_the_old_version_and_others_keep_their_workers() {
    let world = World::new();
    let version = |name: &str| {
        let wait = "while (!(await ctx.files.list('go')).length) await new Promise((go) => setTimeout(go, 10));";
        let draft = world.extension("slow").capabilities("read = [\".\"]").tool("quick", &format!("return {name:?};"));
        draft.tool("slow", &format!("console.log('waiting'); {wait} return {name:?};")).write();
    };
    version("old");
    world.extension("warm").code("let calls = 0;").tool("warm", "return `${++calls}`;").write();
    world.add("../slow").arg("--copy").ok();
    world.add("../warm").ok();
    let mut mcp = world.tenon(["mcp"]).connect();
    assert_eq!(mcp.call("warm", json!({})).ok(), "1");
    let under_way = mcp.begin_call("slow", json!({}));
    mcp.process.expect_stderr("waiting");
    version("new");
    world.tenon(["update", "--yes"]).ok();
    assert_eq!([mcp.call("quick", json!({})).ok(), mcp.call("warm", json!({})).ok()], ["new", "2"]);
    world.write("go", "");
    assert_eq!(mcp.finish_call(under_way).ok(), "old");
    eventually("the old version's worker has ended", || mcp.process.workers().len() == 2);
}

#[test]
fn a_run_sees_what_its_own_calls_changed() {
    let world = World::new();
    saying(&world, "hello", "before");
    world.add("../hello").ok();
    let shell = |command: String| json!({ "call": "shell", "input": { "command": command } });
    let hello = json!({ "call": "hello", "input": {} });
    let disable = shell(format!("{} disable test.hello", env!("CARGO_BIN_EXE_tenon")));
    let script =
        json!([hello, shell("sed -i s/before/after/ ../hello/src/index.ts".into()), hello, disable, hello, "done"]);
    world.write("script.json", script.to_string());
    let events = world.tenon(["run", "go", "--script", "script.json", "--yes", "--json"]).ok();
    let events = events.lines().map(|line| serde_json::from_str::<serde_json::Value>(line).unwrap());
    let results: Vec<String> =
        events.filter(|it| it["type"] == "tool_result").map(|it| it["text"].to_string()).collect();
    assert_eq!([&results[0], &results[2]], ["\"before\"", "\"after\""]);
    assert_contains(&results[4], "no tool is named");
}

#[test]
fn listing_starts_no_worker_and_many_extensions_do_not_run_out_of_files() {
    let world = World::new();
    saying(&world, "hello", "hi");
    let names: Vec<String> = (0..300).map(|number| format!("e{number}")).collect();
    names.iter().for_each(|name| drop(world.extension(name).write()));
    let lines =
        names.iter().map(String::as_str).chain(["hello"]).map(|it| format!("test.{it} = {{ path = \"../{it}\" }}\n"));
    world.write("tenon.toml", format!("[extensions]\n{}", lines.collect::<String>()));
    let limited = |command: &str| {
        world.tenon(["-c", &format!("ulimit -Sn 128; exec \"$0\" {command}"), env!("CARGO_BIN_EXE_tenon")])
    };
    limited("sync --yes").binary("/bin/sh").ok();
    let mut mcp = limited("mcp").binary("/bin/sh").connect();
    assert_eq!(mcp.tool_names(), ["hello"]);
    assert!(mcp.process.workers().is_empty());
    assert_eq!(mcp.call("hello", json!({})).ok(), "hi");
}
