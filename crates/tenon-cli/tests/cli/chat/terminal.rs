//! The terminal: what reaches it, its size and colours, and the state that it is left in.

use rustix::process::Signal;
use serde_json::json;

use super::{ESC, Screen, call, ctrl, install, install_example, scripted};
use crate::support::{World, assert_contains};

#[allow(dead_code)]
#[path = "../../../src/chat/tty.rs"]
mod tty;

/// Sets the title and the clipboard, rings, and reverses the text; with an escape, and with one in a single character.
const HOSTILE: &str = "a\u{1b}]0;title\u{7}\u{1b}]52;c;eA==\u{7}\u{9b}31m\u{202e}z";

#[test]
fn no_escape_sequence_from_an_extension_a_tool_the_model_or_a_paste_reaches_it() {
    let world = World::new();
    let code = format!(
        "const x = {};
        const row = {{ id: x, title: x, detail: x, actions: [{{ label: x, command: 'act' }}] }};
        extension.command('act', {{ description: x, opens: 'page', input: s.object({{ [x]: s.string({{ description: x }}), e: s.optional(s.enum([x])) }}),
            async run(_, ctx) {{
                console.log(x); ctx.notify(x); ctx.progress(1, 2, x);
                ctx.update((tx) => tx.attention.set(tx.session, 'a', {{ summary: x }}));
                return ctx.ask(x, [x]);
            }} }});
        extension.view('page', () => ({{ title: x, markdown: `# ${{x}}\\n[${{x}}](&#27;]0;t&#7;)`, rows: [row] }}));
        extension.flag('flag', {{ description: x, default: x }});
        extension.provider('p', {{ models: [x], complete: () => ({{ text: x }}) }});
        extension.projection({{ schema: s.json(), read: () => 0,
            present: () => ({{ chips: [{{ text: x }}], rows: [row], timeline: [row], waiting: {{ summary: x, cancel: row.actions[0] }} }}) }});",
        json!(HOSTILE)
    );
    let extension =
        world.extension("hostile").capabilities("attention = true").code(&code).tool("emit", "throw new Error(x);");
    install(&world, &extension.write().folder);
    let reply = format!("{HOSTILE} &#27;]0;t&#7; `{HOSTILE}`\n\n| {HOSTILE} |\n|-|\n\n    {HOSTILE}\n\nThe end.");
    let mut screen = Screen::open(scripted(
        &world,
        json!([call("emit", json!({ HOSTILE: HOSTILE })), call(HOSTILE, json!({})), reply]),
    ));
    screen
        .resize(150, 60)
        .shows("test.hostile waits: a\\u{1b}]0;title\\u{7}")
        .paste("a\u{1b}]0;title\u{7}")
        .press("\r");
    screen
        .shows("Allow emit")
        .enter("y")
        .rests_on("The end.")
        .press(&ctrl('o'))
        .press("/act")
        .shows("› /act  test.hostile");
    screen
        .press("\r")
        .shows("a command of")
        .press("v\r")
        .shows("test.hostile asks")
        .enter("1")
        .shows("── test.hostile: a");
    for (command, title) in [("/help", "── Help"), ("/model", "── Choose"), ("/sessions", "── Sessions")] {
        screen.press(ESC).hides("Esc closes").enter(command).shows(title);
    }
    let sent = String::from_utf8(screen.running.shown().to_vec()).unwrap();
    assert_eq!(sent.chars().find(|c| (c.is_control() && *c != '\x1b') || *c == '\u{202e}'), None);
    assert!(sent.split('\x1b').skip(1).all(|sequence| sequence.starts_with('[')));
}

#[test]
fn wide_characters_wrap_whole_and_every_size_is_drawn() {
    let world = World::new();
    install_example(&world, "bookmarks");
    let mut screen = Screen::open(scripted(&world, json!(["漢字".repeat(25) + "😀 end"])));
    screen.enter("/add url=https://example.com title=日本語の題").enter("Write.").rests_on("😀 end");
    screen.shows(&format!("  {}漢\n  字{}😀 end", "漢字".repeat(19), "漢字".repeat(5)));
    screen.resize(41, 24).shows(&format!("  {}漢\n  字{}\n", "漢字".repeat(9), "漢字".repeat(9)));
    for (opens, closes) in [
        ("漢字\n漢字", "\x03"),
        ("\t", "\t"),
        ("/", "\x7f"),
        ("/add\r", "\x03"),
        ("/model\r", "\x03"),
        ("\x1bOP", "\x03"),
    ] {
        screen.press(opens);
        for (columns, rows) in [(1, 1), (2, 30), (120, 2), (7, 5), (111, 4)] {
            screen.survives_size(columns, rows);
        }
        screen.press(closes);
    }
    screen.resize(120, 30).shows(&format!("\n{}\n", "─".repeat(120))).shows("│ • 日本語の題");
    screen.quit().ok();
}

#[test]
fn no_color_takes_the_colours_away_and_nothing_else() {
    let look = |no_color: &str| {
        let world = World::new();
        let chat = scripted(&world, json!([call("read_file", json!({ "path": "missing" })), "`Done.`"]));
        let mut screen = Screen::open(chat.env("NO_COLOR", no_color));
        let text = screen.enter("Read.").rests_on("Done.").text();
        let cells = (0..24).flat_map(|row| (0..80).map(move |column| (row, column)));
        let mut cells = cells.filter_map(|(row, column)| screen.emulator.screen().cell(row, column));
        (text, cells.clone().any(vt100::Cell::bold), cells.any(|cell| cell.fgcolor() != vt100::Color::Default))
    };
    let (text, ..) = look("");
    assert_eq!([look(""), look("1")], [(text.clone(), true, true), (text, true, false)]);
}

#[test]
fn it_is_restored_after_each_signal_and_no_process_is_left() {
    for signal in [Signal::TERM, Signal::HUP, Signal::INT, Signal::QUIT] {
        let world = World::new();
        let mut screen =
            Screen::open(scripted(&world, json!([call("shell", json!({ "command": "sleep 600" }))])).arg("--yes"));
        screen.enter("Sleep.").shows("Running shell");
        assert!(screen.emulator.screen().alternate_screen() && !screen.running.takes_lines());
        let below = screen.running.descendants();
        screen.running.signal(signal);
        let ran = screen.ends();
        assert_eq!(ran.code, Some(1));
        assert_contains(ran.stdout, "the chat was ended by a signal");
        crate::support::eventually("its processes end", || !below.iter().any(|process| process.is_alive()));
    }
}

/// The binary has no known way to panic, so this test starts itself again, and there panics with the terminal taken.
#[test]
fn it_is_restored_after_a_panic_on_any_thread() {
    if std::env::var_os("PANIC_AT_A_TERMINAL").is_some() {
        let mut tty = tty::Tty::take(true).unwrap();
        tty.draw(|frame| frame.render_widget("taken", frame.area())).unwrap();
        let mut events = tty.events().unwrap();
        let _ = std::thread::spawn(move || panic!("at {:?}", events.blocking_recv().is_some())).join();
        std::mem::forget(tty);
        return;
    }
    let world = World::new();
    let this_test = ["--nocapture", "--exact", "chat::terminal::it_is_restored_after_a_panic_on_any_thread"];
    let again = world.tenon(this_test).binary(std::env::current_exe().unwrap()).env("PANIC_AT_A_TERMINAL", "1");
    let mut screen = Screen::of(again.at_terminal());
    screen.shows("taken");
    assert!(screen.emulator.screen().alternate_screen() && !screen.running.takes_lines());
    screen.press("x");
    let ran = screen.ends();
    assert_eq!(ran.code, Some(101));
    assert_contains(ran.stdout, "\nat true\n");
}

#[test]
fn without_one_it_points_to_run() {
    let world = World::new();
    assert_contains(world.tenon(["chat"]).fails("usage"), "use `tenon run PROMPT`");
    assert_contains(world.tenon(["chat"]).env("TERM", "dumb").at_terminal().finish().stdout, "use `tenon run PROMPT`");
}

#[test]
fn a_folder_is_approved_before_the_screen_is_taken_and_the_mouse_can_be_left_alone() {
    let world = World::new();
    let extension = world.extension("new").tool("greet", "").write();
    let mut running = world.tenon(["chat", "--no-mouse", "--with", &extension.folder]).at_terminal();
    running.expect("[y/N] ");
    running.send("y\n");
    let mut screen = Screen::of(running);
    screen.shows("1 extension");
    assert_eq!(screen.emulator.screen().mouse_protocol_mode(), vt100::MouseProtocolMode::None);
}
