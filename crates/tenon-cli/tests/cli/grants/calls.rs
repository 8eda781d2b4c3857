//! `call`, and `tools`.

use serde_json::json;

use crate::support::{World, assert_contains};

#[test]
fn call_reaches_the_tools_that_it_names_which_keep_their_own_rights() {
    let world = World::new();
    world.write("note", "a note");
    let inner = world
        .extension("inner")
        .capabilities("read = [\"note\"]")
        .tool_with(
            "show",
            "aliases: ['display'], input: s.object({})",
            "return await ctx.files.read('note') + ctx.session;",
        )
        .tool("pry", "return ctx.env('MODE');")
        .tool("private", "return 'private';")
        .write();
    let body = "return ctx.callTool(input.name, input.with ?? {});";
    let outer = world
        .extension("outer")
        .capabilities("call = [\"show\", \"pry\"]\nenv = [\"MODE\"]")
        .tool("relay", body)
        .write();
    let relay = |input| outer.call("relay").input(input).args(["--with", &inner.folder, "--session", "!"]);
    for name in ["show", "display"] {
        assert_eq!(relay(json!({ "name": name })).json()["value"], json!({ "text": "a note!", "isError": false }));
    }
    assert_contains(relay(json!({ "name": "show", "with": { "extra": 1 } })).ok(), "error[invalid-input]");
    assert_contains(relay(json!({ "name": "pry" })).ok(), "`env:MODE` is lacking");
    assert_contains(relay(json!({ "name": "private" })).fails("not-granted"), "`call:private`");
    for denial in ["call", "call:show"] {
        relay(json!({ "name": "display" })).args(["--deny", denial]).fails("not-granted");
    }
}

#[test]
fn calls_nest_eight_deep() {
    let world = World::new();
    let body = "return input.n === 0 ? 'bottom' : (await ctx.callTool('dive', { n: input.n - 1 })).text;";
    let diver = world.extension("diver").capabilities("call = [\"dive\"]").tool("dive", body).write();
    assert_eq!(diver.call("dive").arg("n=8").ok(), "bottom");
    assert_contains(diver.call("dive").arg("n=9").ok(), "error[limit]: calls are nested over the limit of 8 deep");
}

#[test]
fn calls_that_multiply_are_held_to_a_number() {
    let world = World::new();
    let body =
        "const inner = Array.from({ length: input.width }, () => ctx.callTool(input.then ?? 'wait', { width: 9 }));
        return input.then ? (await Promise.race(inner)).text : Promise.all(inner);";
    let wait = "await new Promise((resolve) => setTimeout(resolve, 100_000));";
    let fan =
        world.extension("fan").capabilities("call = [\"fan\", \"wait\"]").tool("fan", body).tool("wait", wait).write();
    let mut mcp = fan.mcp();
    assert_contains(mcp.call("fan", json!({ "width": 8, "then": "fan" })).ok(), "over the limit of 64 at a time");
    assert_eq!(mcp.call("fan", json!({ "width": 0 })).ok(), "[]");
}

#[test]
fn withheld_tools_are_not_offered() {
    let world = World::new();
    let offering = world.extension("offering").tool("act", "").write();
    assert_eq!(offering.mcp().tool_names(), ["act"]);
    assert!(offering.tenon(["mcp", "--deny", "tools"]).connect().tool_names().is_empty());
    offering.call("act").args(["--deny", "tools"]).fails("unknown-tool");
}
