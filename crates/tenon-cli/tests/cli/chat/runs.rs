//! Prompts and what comes of them: replies, tool calls, cancelling and queueing.

use serde_json::json;

use super::{ESC, PAGE_DOWN, PAGE_UP, Screen, call, ctrl, install, scripted};
use crate::runs::model::Model;
use crate::runs::model::Turn::{Cut, Refuse, Say, Stall};
use crate::support::{World, assert_contains};

const MARKDOWN: &str = "## The plan\n\nIt has **two** steps, and `cargo test` checks both of them, as [the guide](https://example.com/g) says.\n
1. Read\n   - the *manifest*\n2. Write\n\n> Mind the lock.\n\n```rust\nfn main() {\n\tgo();\n}\n```\n
| Name | Means |\n|---|---|\n| 名前 | A name, in a cell that is too long for one line of this screen, and so has to wrap |";

#[test]
fn a_reply_is_markdown() {
    let world = World::new();
    let mut screen = Screen::open(scripted(&world, json!([MARKDOWN])));
    screen.resize(80, 28).enter("Plan it.").rests_on("to wrap");
    insta::assert_snapshot!(screen.text());
    let is_bold =
        |text| screen.emulator.screen().cell(screen.place_of(text).0, screen.place_of(text).1).unwrap().bold();
    assert!(is_bold("two") && !is_bold("steps"));
    assert_contains(screen.quit().ok(), "To go on: tenon chat --session default");
}

#[test]
fn a_reply_streams_and_prompts_typed_meanwhile_follow_it_in_order() {
    let world = World::new();
    let model = Model::start([Stall("One, ", "two."), Say("Second answer."), Say("Third answer.")]);
    let mut screen = Screen::open(model.behind(world.tenon(["chat"])));
    screen.enter("Count.").shows("One,").shows("Writing");
    screen.enter("Second.").enter("Third.").shows("↳ Next: Second.\n↳ Next: Third.");
    assert_eq!(model.requests().len(), 1);
    model.release();
    screen.rests_on("One, two.\n\n› Second.\n\n  Second answer.\n\n› Third.\n\n  Third answer.").hides("Next:");
    assert_eq!(model.heard(2).last().unwrap(), "user: Third.");
}

#[test]
fn escape_cancels_the_run_and_what_was_queued_goes_on() {
    let world = World::new();
    let model = Model::start([Stall("The wrong way", ""), Say("The right way.")]);
    let mut screen = Screen::open(model.behind(world.tenon(["chat"])));
    screen.enter("Go.").shows("The wrong way").enter("No, turn.").shows("Next: No, turn.");
    screen.press(ESC).rests_on("· Cancelled.\n\n› No, turn.\n\n  The right way.");
    assert_contains(model.heard(1).join("\n"), "The user cancelled that.");
}

#[test]
fn quitting_settles_the_run_and_takes_back_what_was_queued() {
    let world = World::new();
    let model = Model::start([Stall("Working", ""), Say("Fresh.")]);
    let mut screen = Screen::open(model.behind(world.tenon(["chat"])));
    screen.enter("Go.").shows("Writing").enter("Never mind this.").shows("Next:");
    screen.quit().ok();
    let ran = model.run(&world, "Again.").run();
    assert_eq!((&*ran.stdout, &*ran.stderr), ("Fresh.\n", ""));
    assert!(!model.heard(1).join("\n").contains("Never mind"));
}

#[test]
fn a_broken_stream_is_taken_back_and_a_failure_leaves_the_chat_usable() {
    let world = World::new();
    let model = Model::start([Cut("Half a thou"), Say("A whole thought."), Refuse(400, "no such model"), Say("Back.")]);
    let mut screen = Screen::open(model.behind(world.tenon(["chat"])));
    screen.enter("Think.").rests_on("A whole thought.").shows("warning[model]").hides("Half a thou");
    screen.enter("More.").rests_on("✗ error[model]").enter("Again.").rests_on("Back.");
}

#[test]
fn calls_fold_and_an_edit_is_a_diff() {
    let world = World::new();
    world.write("list.txt", (1..=9).map(|number| format!("item {number}\n")).collect::<String>());
    let edit = json!({ "path": "list.txt", "old_text": "item 1\nitem 2", "new_text": "item 1\nitem two" });
    let steps = json!([call("read_file", json!({ "path": "list.txt" })), call("edit_file", edit), "Edited."]);
    let mut screen = Screen::open(scripted(&world, steps).arg("--yes"));
    screen.enter("Edit it.").rests_on("Edited.");
    insta::assert_snapshot!(screen.text());
    screen.press(&ctrl('o')).shows("item 9").press(&ctrl('o')).hides("item 9");
    let click = format!("\x1b[<0;3;{}M", screen.place_of("read_file").0 + 1);
    screen.press(&click).shows("item 9").press(&click).hides("item 9");
}

#[test]
fn the_transcript_scrolls_and_stays_put_while_more_comes() {
    let world = World::new();
    let long: &str = (1..=60).map(|number| format!("line {number}.\n")).collect::<String>().leak();
    let model = Model::start([Stall(long, "The end.")]);
    let mut screen = Screen::open(model.behind(world.tenon(["chat"])));
    screen.enter("Talk.").shows("line 60.").press(PAGE_UP).hides("line 60.").shows("↓ more below");
    let first_row = screen.text().lines().next().unwrap().to_owned();
    model.release();
    screen.rests_on("line 30.");
    assert_eq!(screen.text().lines().next().unwrap(), first_row);
    screen.press("\x1b[1;5H").shows("› Talk.").press("\x1b[<65;1;1M").hides("› Talk.");
    screen.press(&PAGE_DOWN.repeat(3)).shows("The end.").hides("more below");
}

#[test]
fn of_a_flood_of_notices_the_latest_are_kept() {
    let world = World::new();
    let code = "extension.command('flood', { description: 'Floods.', run(_, ctx) {
        for (let number = 1; number <= 1000; number++) ctx.notify(`Notice ${number}.`); } });";
    install(&world, &world.extension("noisy").code(code).write().folder);
    let mut screen = Screen::open(world.tenon(["chat"]));
    screen
        .enter("/flood")
        .rests_on("Notice 1000.\n\n✓ /flood")
        .press("\x1b[1;5H")
        .shows("Notice 801.")
        .hides("Notice 800.");
}

#[test]
fn notices_logs_and_progress_name_their_source() {
    let world = World::new();
    let body = "ctx.notify('Nearly there.', 'attention'); console.log('one'); console.log('two');
        ctx.progress(3, 4, 'packing'); await new Promise((done) => ctx.signal.addEventListener('abort', done));";
    let command = format!("extension.command('ship', {{ description: 'Ships.', async run(_, ctx) {{ {body} }} }});");
    install(&world, &world.extension("slow").tool_with("pack", "effect: 'read'", body).code(&command).write().folder);
    let mut screen = Screen::open(scripted(&world, json!([call("pack", json!({}))])));
    screen.enter("Pack.").shows("Running pack ███████░░░ 3/4 packing").shows("! test.slow: Nearly there.");
    screen.shows("test.slow logs\n  │ one\n  │ two").press(ESC).rests_on("Cancelled.");
    screen.enter("/ship").shows("Running /ship ███████░░░ 3/4 packing").press(ESC).hides("packing");
}
