//! Clashes of names, and the prefix that mends them.

use serde_json::json;

use super::{guard, saying};
use crate::support::{World, assert_contains};

fn twin(world: &World, name: &str) {
    let draft = world.extension(name).capabilities("call = [\"find\"]").tool("find", &format!("return {name:?};"));
    let draft = draft.tool_with("ask", "aliases: ['query']", "return (await ctx.callTool('find', {})).text;");
    let draft = draft.code("extension.command('go', { description: 'Goes.', run: () => 1 });");
    draft
        .file("skills/how/SKILL.md", "---\ndescription: How.\n---\nSo.")
        .file("agents/aide.md", "---\ndescription: Aids.\ntools: find\n---\nAid.")
        .write();
}

#[test]
fn a_clash_is_refused_with_the_prefix_that_mends_it() {
    let world = World::new();
    twin(&world, "one");
    twin(&world, "two");
    world.add("../one").ok();
    let files = world.project_files();
    insta::assert_snapshot!(world.add("../two").run());
    assert_eq!(world.project_files(), files);
    world.add("../two").args(["--prefix", &"x".repeat(62)]).fails("usage");
    world.add("../two").args(["--prefix", "two_"]).ok();
    assert_eq!(world.listed("tools"), json!([["find", "ask"], ["two_find", "two_ask"]]));
    assert_eq!(
        [world.listed("skills"), world.listed("commands")],
        [json!([["how"], ["two_how"]]), json!([["go"], ["two_go"]])]
    );
    assert_eq!(["ask", "two_find", "two_query"].map(|tool| world.call(tool).ok()), ["one", "two", "two"]);

    let delegate = json!({ "call": "delegate", "input": { "specialist": "two_aide", "task": "Find." } });
    world.write("script.json", json!([delegate, "found", "done"]).to_string());
    assert_contains(world.tenon(["run", "go", "--script", "script.json", "--json"]).ok(), r#""tools":["two_find"]"#);
}

#[test]
fn match_and_call_use_names_without_their_prefix() {
    let world = World::new();
    saying(&world, "find", "found");
    world
        .extension("caller")
        .capabilities("call = [\"find\"]")
        .tool("ask", "return (await ctx.callTool('find', {})).text;")
        .write();
    world.add("../find").args(["--prefix", "kb_"]).ok();
    world.add("../caller").ok();
    assert_eq!(world.call("ask").ok(), "found");
    world.call("find").fails("unknown-tool");
    guard(&world, "find");
    world.add("../guard").ok();
    world.call("kb_find").fails("denied");
}

#[test]
fn a_name_of_the_agent_s_own_needs_a_prefix_too() {
    let world = World::new();
    saying(&world, "shell", "mine");
    assert_contains(world.add("../shell").fails("name-clash"), "--prefix shell_");
    world.add("../shell").args(["--prefix", "my_"]).ok();
}

#[test]
fn a_clash_that_arises_later_breaks_one_and_the_others_go_on() {
    let world = World::new();
    ["one", "two"].iter().for_each(|name| drop((saying(&world, name, name), world.add(&format!("../{name}")).ok())));
    world.extension("two").tool("one", "return 'taken';").write();
    assert_eq!((world.call("one").ok(), world.listed("status")), ("one".into(), json!(["active", "broken"])));
    world.tenon(["disable", "test.one"]).ok();
    assert_eq!(world.call("one").ok(), "taken");
    world.tenon(["enable", "test.one"]).fails("name-clash");
}
