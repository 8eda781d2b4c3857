//! Skills, specialists and prompt templates.

use serde_json::{Value, json};

use super::model::Model;
use super::model::Turn::{Call, Say};
use super::{Runs, call, scripted};
use crate::support::{Draft, World, assert_contains};

const SKILL: &str = "---\nname: notes\ndescription: Writes release notes.\n---\nStart with what broke.\n";

fn skilled(world: &World) -> Draft<'_> {
    world.extension("skilled").file("skills/notes/SKILL.md", SKILL).file("skills/notes/forms/short.txt", "One line.")
}

/// `fields` are more lines of its front matter.
fn specialist<'a>(world: &'a World, fields: &str) -> Draft<'a> {
    world
        .extension("team")
        .file("agents/scout.md", format!("---\ndescription: Looks around.\n{fields}\n---\nYou scout."))
}

fn delegate() -> Value {
    call("delegate", json!({ "specialist": "scout", "task": "Look." }))
}

#[test]
fn a_prompt_loads_the_skill_that_it_names_and_otherwise_the_model_sees_only_its_description() {
    let (world, model) = (World::new(), Model::start([Say("Ok."), Say("Ok."), Say("Ok.")]));
    let extension = skilled(&world).write();
    model.run(&world, "Not $notes-2, a$notes or $HOME.").with(&extension).ok();
    let request = model.requests()[0].to_string();
    assert!(request.contains("- notes: Writes release notes.") && !request.contains("what broke"), "{request}");
    model.run(&world, "Use $notes.").with(&extension).args(["--deny", "prompt"]).ok();
    let request = model.requests()[1].to_string();
    assert!(!["release notes", "what broke", "load_skill"].iter().any(|it| request.contains(it)), "{request}");
    model.run(&world, "Use $notes.").with(&extension).ok();
    insta::assert_snapshot!(model.heard(2).last().unwrap().replace(world.root.to_str().unwrap(), "[ROOT]"));
}

#[test]
fn the_model_reads_a_skill_and_its_files_and_no_others() {
    let world = World::new();
    let extension = skilled(&world).file("skills/private.txt", "decoy").write();
    world.write("../decoy.txt", "decoy");
    world.link("../skilled/skills/notes/link.txt", world.root.join("decoy.txt"));
    let (load, absolute) =
        (|file| call("load_skill", json!({ "name": "notes", "file": file })), world.path("../decoy.txt"));
    let files = ["", "forms/short.txt", "../private.txt", "link.txt", absolute.to_str().unwrap(), "forms", "none"];
    let last = [call("load_skill", json!({ "name": "note" })), json!("Done.")];
    let events = scripted(&world, "Go.", files.map(load).into_iter().chain(last).collect()).with(&extension).events();
    assert_eq!(events.each("tool_result", "isError"), [false, false, true, true, true, true, true, true]);
    let results = events.results();
    assert_contains(&results[0], "Start with what broke.");
    assert_eq!(results[1], "One line.");
    assert_contains(&results[7], "did you mean notes?");
}

#[test]
fn a_template_is_filled_in_and_any_other_slash_is_plain_text() {
    let (world, model) = (World::new(), Model::start([Say("Ok."), Say("Ok.")]));
    let extension = skilled(&world).file("commands/draft.md", "Draft $ARGUMENTS with $notes").write();
    model.run(&world, "/draft v1 and v2").with(&extension).ok();
    assert_contains(&model.heard(0)[0], "user: Draft v1 and v2 with $notes\n\n<skill name=\"notes\">");
    model.run(&world, "/drafts is a folder.").with(&extension).ok();
    assert_eq!(model.heard(1)[2], "user: /drafts is a folder.");
}

#[test]
fn two_extensions_cannot_share_the_name_of_a_skill_a_specialist_or_a_template() {
    let files = [
        ("skills/notes/SKILL.md", SKILL, "a skill"),
        ("agents/notes.md", "---\ndescription: Notes.\n---\nTake notes.", "a specialist"),
        ("commands/notes.md", "Take notes.", "a command"),
    ];
    for (place, (path, text, kind)) in files.into_iter().enumerate() {
        let (world, (other_path, other_text, _)) = (World::new(), files[(place + 1) % 3]);
        let first = world.extension("first").file(path, text).write();
        let run = |second: Draft<'_>| {
            scripted(&world, "Go.", json!(["Ok."])).with(&first).args(["--with", &second.write().folder])
        };
        assert_contains(run(world.extension("same").file(path, text)).fails("name-clash"), kind);
        run(world.extension("other").file(other_path, other_text)).ok();
    }
}

#[test]
fn a_specialist_sees_only_its_task_and_the_session_only_its_answer() {
    let world = World::new();
    for (named, asked) in [("llamacpp/small", "small"), ("other/model", "main"), ("inherit", "main")] {
        let delegate = Call(&[("delegate", r#"{"specialist": "scout", "task": "Look."}"#)]);
        let model = Model::start([delegate, Call(&[("list_files", "{}")]), Say("Nothing here."), Say("Done.")]);
        let extension = specialist(&world, &format!("model: {named}")).write();
        assert_eq!(model.run(&world, "Go.").with(&extension).args(["--session", named]).ok(), "Done.\n");
        assert_eq!(model.requests()[1]["model"], asked);
        assert_contains(model.requests()[1]["messages"][0].to_string(), "You scout.");
        assert_eq!(model.heard(1), ["user: Look."]);
        assert_eq!(model.heard(3), ["user: Go.", "assistant: ", "tool: Nothing here."]);
    }
}

#[test]
fn a_specialist_s_list_narrows_its_tools_and_approves_none() {
    let world = World::new();
    let extension = specialist(&world, "tools: [write_file]").write();
    let (shell, write) = (json!({ "command": "touch a" }), json!({ "path": "b", "content": "" }));
    let steps = json!([delegate(), call("shell", shell), call("write_file", write), "Tried.", "Done."]);
    let mut running = scripted(&world, "Go.", steps.clone()).args(["--with", &extension.folder]).at_terminal();
    running.expect("[y/N]");
    running.send("y\n");
    running.expect("write_file is to run with");
    running.expect("[y/N]");
    running.send("n\n");
    running.finish().ok();
    assert!(!world.exists("b"));
    assert_eq!(scripted(&world, "Go.", steps).with(&extension).events().offered(1), "write_file");
    assert!(world.exists("b") && !world.exists("a"));
}

#[test]
fn specialists_nest_eight_deep_and_no_deeper() {
    let world = World::new();
    let steps = std::iter::repeat_n(delegate(), 9).chain(std::iter::repeat_n(json!("Up."), 9)).collect();
    let results = scripted(&world, "Go.", steps).with(&specialist(&world, "").write()).events().results();
    assert_contains(&results[0], "limit of 8 deep");
    assert_eq!(results[1..], ["Up."; 8]);
}

#[test]
fn a_specialist_s_requests_count_against_the_run_s_limit() {
    let world = World::new();
    let extension = specialist(&world, "").write();
    let steps = json!([delegate(), delegate(), "Up.", "Up.", "Done."]);
    let run = |limit| scripted(&world, "Go.", steps.clone()).with(&extension).args(["--max-steps", limit]).events();
    let stopped = run("2");
    assert_eq!(stopped.each("model_request", "step"), [1, 2]);
    assert_eq!(stopped.last("outcome"), "failed");
    assert_eq!(run("5").last("text"), "Done.");
}

#[test]
fn check_refuses_a_specialist_s_tool_that_is_unknown_or_a_list_that_cannot_be_read() {
    let world = World::new();
    insta::assert_snapshot!(specialist(&world, "tools: [read_fil, theirs]").write().check().run());
    let unreadable = specialist(&world, "tools: { read_file: true }").write();
    unreadable.check().fails("guidance");
    scripted(&world, "Go.", json!(["Ok."])).with(&unreadable).fails("guidance");
    let known = specialist(&world, "tools: [read_file, own, theirs]").capabilities("call = ['theirs']");
    known.tool("own", "return 1;").write().check().ok();
}
