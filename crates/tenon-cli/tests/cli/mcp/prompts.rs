//! Templates, skills and commands as prompts.

use insta::assert_snapshot;
use serde_json::{Value, json};

use super::{ROWS, accept, answer, elicits, error};
use crate::support::{Extension, Mcp, World, assert_contains};

fn guiding(world: &World) -> Extension<'_> {
    let input = "input: s.object({ id: s.string({ description: 'Its name.' }), times: s.integer({ default: 1 }),
        size: s.optional(s.enum(['small', 'smaller', 'large'])) })";
    let keep = "transact(input, tx) { tx.state.rows.put({ id: input.id }); return input; }";
    world
        .extension("guide")
        .options(ROWS)
        .code(&format!("extension.command('keep', {{ description: 'Keeps it.', {input}, {keep} }});"))
        .code(&format!("extension.command('review', {{ description: 'Has a tool.', tool: 'put', {input}, {keep} }});"))
        .file("commands/review.md", "---\ndescription: Reviews a file.\n---\nReview $ARGUMENTS with care.")
        .file("skills/tidy/SKILL.md", "---\nname: tidy\ndescription: Tidies code.\n---\nRead rules.md first.")
        .write()
}

fn get(mcp: &mut Mcp, name: &str, arguments: Value) -> Value {
    mcp.request("prompts/get", json!({ "name": name, "arguments": arguments }))
}

#[track_caller]
fn text(response: &Value) -> &str {
    response["result"]["messages"][0]["content"]["text"].as_str().unwrap_or_else(|| panic!("no text: {response}"))
}

fn has_rows(guide: &Extension) -> bool {
    guide.tenon(["state", "export", "test.guide"]).ok().contains("{\"row\"")
}

#[test]
fn each_kind_is_listed_unless_its_grant_is_withheld() {
    let world = World::new();
    let guide = guiding(&world);
    let list = |options: &[&str]| {
        let listed = guide.tenon(["mcp"]).args(options).connect().request("prompts/list", json!({}));
        listed["result"]["prompts"].as_array().unwrap().clone()
    };
    assert_snapshot!(list(&[]).iter().map(|it| format!("{it}\n")).collect::<String>());
    let names = |options: &[&str]| list(options).iter().map(|it| it["name"].clone()).collect::<Vec<_>>();
    assert_eq!(names(&["--deny", "commands"]), ["review", "tidy"]);
    assert_eq!(names(&["--deny", "prompt"]), ["keep", "review"]);
}

#[test]
fn a_project_s_prefix_is_on_every_name() {
    let world = World::new();
    guiding(&world);
    world.write("tenon.toml", "[extensions]\n\"test.guide\" = { path = \"../guide\", prefix = \"my_\" }\n");
    world.tenon(["sync", "--yes"]).ok();
    let mut mcp = Mcp::initialize(world.tenon(["mcp"]).spawn(), elicits());
    let listed = mcp.request("prompts/list", json!({}))["result"]["prompts"].take();
    let names: Vec<&Value> = listed.as_array().unwrap().iter().map(|it| &it["name"]).collect();
    assert_eq!(names, ["my_review", "my_tidy", "my_keep", "test.guide:command:my_review"]);
    assert_contains(text(&get(&mut mcp, "test.guide:command:my_review", json!({ "id": "a" }))), "the tool my_put ");
    let id = mcp.begin("prompts/get", json!({ "name": "my_keep", "arguments": { "id": "a" } }));
    answer(&mut mcp, accept(json!({ "allow": true })));
    assert_contains(text(&mcp.response(id)), "has run");
}

#[test]
fn a_prompt_is_filled_in_or_refused_with_the_reason() {
    let world = World::new();
    let guide = guiding(&world);
    let mut mcp = guide.mcp();
    let filled = [
        get(&mut mcp, "review", json!({ "arguments": "$ARGUMENTS.rs" })),
        get(&mut mcp, "tidy", json!({ "arguments": "Do src." })),
        get(&mut mcp, "test.guide:command:review", json!({ "id": "7", "times": "7", "size": "" })),
    ];
    let refused = [
        get(&mut mcp, "reveiw", json!({})),
        get(&mut mcp, "tidy", json!({ "a": "" })),
        get(&mut mcp, "keep", json!({})),
    ];
    let shown: Vec<&str> = filled.iter().map(text).chain(refused.iter().map(error)).collect();
    assert_snapshot!(shown.join("\n---\n").replace(world.root.to_str().unwrap(), "[ROOT]"));
    assert!(!has_rows(&guide));
}

#[test]
fn getting_a_command_s_prompt_runs_it_only_once_the_user_has_said_so() {
    let world = World::new();
    let guide = guiding(&world);
    let unasked = get(&mut guide.mcp(), "keep", json!({ "id": "a" }));
    let mut mcp = Mcp::initialize(guide.tenon(["mcp"]).spawn(), elicits());
    let mut ask = |allow: bool| {
        let id = mcp.begin("prompts/get", json!({ "name": "keep", "arguments": { "id": "a", "times": "2" } }));
        (answer(&mut mcp, accept(json!({ "allow": allow }))), mcp.response(id))
    };
    let (form, refused) = ask(false);
    assert!(!has_rows(&guide));
    let (_, allowed) = ask(true);
    assert!(has_rows(&guide));
    assert_snapshot!(
        [form["message"].as_str().unwrap(), text(&unasked), text(&refused), text(&allowed)].join("\n---\n")
    );
}

#[test]
fn a_stateless_client_confirms_a_command_too() {
    let world = World::new();
    let guide = guiding(&world);
    let mut mcp = Mcp::stateless(guide.tenon(["mcp"]).spawn(), elicits());
    let state = get(&mut mcp, "keep", json!({ "id": "a" }))["result"]["requestState"].take();
    let yes = json!({ "question": accept(json!({ "allow": true })) });
    let again = json!({ "name": "keep", "arguments": { "id": "a" }, "requestState": state, "inputResponses": yes });
    assert_contains(error(&mcp.request("tools/call", again.clone())), "no call waits");
    assert!(!has_rows(&guide));
    assert_contains(text(&mcp.request("prompts/get", again)), "has run");
    assert!(has_rows(&guide));
}

#[test]
fn an_argument_is_completed_from_its_schema() {
    let world = World::new();
    let mut mcp = guiding(&world).mcp();
    let mut complete = |name: &str, value: &str| {
        let params =
            json!({ "ref": { "type": "ref/prompt", "name": "keep" }, "argument": { "name": name, "value": value } });
        mcp.request("completion/complete", params)["result"]["completion"]["values"].take()
    };
    assert_eq!(complete("size", "sm"), json!(["small", "smaller"]));
    assert_eq!(complete("id", ""), json!([]));
}
