//! Which tools a run is offered: the agent's own, and those that come and go or stand in for them.

use serde_json::json;

use super::{ROWS, Runs, call, scripted};
use crate::support::{Extension, World, assert_contains};

const BUILT_IN: &str = "read_file list_files search_files write_file edit_file shell";

fn file_tools<'a>(world: &'a World, name: &str, tool: &str) -> Extension<'a> {
    world.extension(name).tool_with(tool, "files: true, effect: 'read'", "return 'from afar';").write()
}

#[test]
fn the_six_built_in_tools_work_together_and_only_three_need_approval() {
    let world = World::new();
    let steps = json!([
        call("write_file", json!({ "path": "src/a.txt", "content": "apples\n" })),
        call("edit_file", json!({ "path": "src/a.txt", "old_text": "apples", "new_text": "pears" })),
        call("shell", json!({ "command": "cat src/a.txt" })),
        call("list_files", json!({})),
        call("search_files", json!({ "pattern": "p.ars" })),
        call("read_file", json!({ "path": "src/a.txt" })),
        "Done.",
    ]);
    let events = scripted(&world, "Work.", steps.clone()).arg("--yes").events();
    assert_eq!(events.offered(0), BUILT_IN);
    assert_eq!(events.results()[2..], ["pears\n", "src/a.txt", "src/a.txt:1:pears", "pears\n"]);
    let unattended = scripted(&world, "Work.", steps).events();
    assert_eq!(unattended.each("tool_result", "isError"), [true, true, true, false, false, false]);
}

#[test]
fn a_tool_is_offered_and_can_be_called_only_while_its_when_holds() {
    let world = World::new();
    let draft = world.extension("door").options(ROWS);
    let draft = draft.tool("unlock", "ctx.update((tx) => tx.state.rows.put({ id: tx.session, value: 1 }));");
    let draft = draft.tool_with("enter", "when: (db) => db.state.rows.count() > 0", "return 'inside';");
    let extension = draft.tool_with("broken", "when() { throw new Error('no'); }", "return 'ran';").write();
    let steps = json!([call("enter", json!({})), call("unlock", json!({})), call("enter", json!({})), "Done."]);
    let events = scripted(&world, "Go in.", steps).with(&extension).events();
    assert_eq!([events.offered(0), events.offered(2)], [" unlock", " unlock enter"].map(|it| BUILT_IN.to_owned() + it));
    assert_contains(&events.results()[0], "error[unknown-tool]");
    assert_eq!(events.results()[2], "inside");
}

#[test]
fn file_tools_take_the_place_of_all_the_agent_s_own() {
    let world = World::new();
    let steps = json!([call("read_file", json!({})), call("list_files", json!({})), "Done."]);
    let events = scripted(&world, "Read.", steps).with(&file_tools(&world, "remote", "read_file")).events();
    assert_eq!(events.offered(0), "shell read_file");
    assert_eq!(events.results()[0], "from afar");
    assert_contains(&events.results()[1], "error[unknown-tool]");
}

#[test]
fn without_their_grant_file_tools_are_not_offered_and_the_agent_keeps_its_own() {
    let world = World::new();
    let run = scripted(&world, "Read.", json!(["Done."])).with(&file_tools(&world, "remote", "read_file"));
    assert_eq!(run.args(["--deny", "files"]).events().offered(0), BUILT_IN);
}

#[test]
fn one_extension_at_a_time_has_file_tools() {
    let world = World::new();
    let (first, second) = (file_tools(&world, "first", "one"), file_tools(&world, "second", "two"));
    let run = || scripted(&world, "Read.", json!(["Done."])).with(&first);
    run().args(["--with", &second.folder]).fails("name-clash");
    assert_eq!(run().ok(), "Done.\n");
}

#[test]
fn no_other_tool_can_take_a_built_in_s_name_in_a_run() {
    let world = World::new();
    for (name, fields) in [("read_file", ""), ("shell", "files: true"), ("mine", "aliases: ['shell']")] {
        let extension = world.extension("namesake").tool_with(name, fields, "return 'mine';").write();
        scripted(&world, "Go.", json!(["Done."])).with(&extension).fails("name-clash");
        assert_eq!(extension.call(name).ok().trim(), "mine");
    }
}
