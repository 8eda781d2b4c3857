//! The editor: several lines, paste, history and completion.

use super::{DOWN, ESC, LEFT, Screen, UP, ctrl, install, with_parrot};
use crate::support::World;

#[test]
fn a_prompt_has_several_lines_whether_typed_or_pasted() {
    let world = World::new();
    let mut screen = Screen::open(with_parrot(&world));
    screen
        .press("a\nb\x1b\rc\\\rd\x1b[13;2u")
        .paste("\u{feff}e\r\nf\r/quit")
        .shows("› a\n  b\n  c\n  d\n  e\n  f\n  /quit\n─");
    screen.press(UP).press(UP).enter("!").rests_on("heard: a\n  b\n  c\n  d\n  e!\n  f\n  /quit");
}

#[test]
fn keys_edit_by_character_word_and_line() {
    let world = World::new();
    let mut screen = Screen::open(with_parrot(&world));
    screen.press("one 二つ e\u{301}\x7fthree").shows("› one 二つ three\n");
    screen.press("\x1bb").press(LEFT).press(LEFT).press("x").shows("› one 二xつ three\n");
    assert_eq!(screen.emulator.screen().cursor_position().1, 9);
    screen.press(&ctrl('k')).press(&ctrl('a')).press(&ctrl('y')).shows("› つ threeone 二x\n");
    screen.press(&ctrl('e')).press(&ctrl('w')).press("end").shows("› つ threeone end\n");
    screen.press(&ctrl('c')).hides("threeone").press(&ctrl('y')).shows("› つ threeone end\n");
    screen.press(&ctrl('u')).press(&ctrl('c')).shows("Ctrl-C again").press(&ctrl('c'));
    screen.ends().ok();
}

#[test]
fn a_long_paste_arrives_whole_and_one_past_the_limit_is_refused() {
    let world = World::new();
    let counter = "extension.provider('counter', { models: ['m'], complete: ({ messages }) => \
        ({ text: `${messages.at(-1).text.length} characters` }) });";
    let mut screen =
        Screen::open(world.extension("counter").code(counter).write().tenon(["chat", "--model", "counter/m"]));
    screen.paste(&"x".repeat(1024 * 1024 + 1)).shows("over the limit of 1 MiB");
    screen.paste(&"a line of text\n".repeat(10_000)).press(&"y".repeat(3000)).enter("").rests_on("153000 characters");
}

#[test]
fn the_history_keeps_the_draft_and_outlasts_the_process() {
    let world = World::new();
    let mut screen = Screen::open(with_parrot(&world));
    screen.enter("first").rests_on("heard: first").enter("second").rests_on("heard: second");
    screen.press("draft").press(UP).shows("─\n› second\n").press(UP).press(UP).shows("─\n› first\n");
    screen.press(DOWN).press(DOWN).shows("─\n› draft\n").press(&ctrl('u')).press(&ctrl('d'));
    screen.ends().ok();
    world.tenon(["run", "not typed in a chat", "--model", "parrot/grey"]).ok();
    let mut screen = Screen::open(world.tenon(["chat", "--session", "other"]));
    screen.press(UP).shows("─\n› second\n");
}

#[test]
fn templates_and_skills_are_completed_and_reach_the_model() {
    let world = World::new();
    let skill = "---\nname: tidy\ndescription: Tidies up.\n---\nPut things away.";
    let guide = world
        .extension("guide")
        .file("skills/tidy/SKILL.md", skill)
        .file("commands/review.md", "Review $ARGUMENTS now.");
    install(&world, &guide.write().folder);
    let mut screen = Screen::open(with_parrot(&world));
    screen
        .press("/")
        .shows("/sessions")
        .press("view")
        .shows("› /view  ")
        .shows("/review")
        .press("\x7f\x7f\x7f\x7frev")
        .shows("› /review  test.guide: Review")
        .hides("/sessions");
    screen.press("\t").enter("the lock").rests_on("heard: Review the lock now.");
    screen.press("use $t").shows("› $tidy  Tidies up.").press(ESC).hides("Tidies up.");
    screen.press("i\r").enter("on $HOME").rests_on("heard: use $tidy on $HOME").shows("Put things away.");
    assert!(!screen.text().contains("no skill"));
    screen
        .enter("$tidey hi")
        .rests_on("heard: $tidey hi")
        .shows("no skill $tidey, so that was sent as plain text. Did you mean $tidy?");
    screen.enter("/reviw it").shows("There is no command /reviw. Did you mean /review?").shows("─\n› /reviw it\n");
    screen.press(&ctrl('u')).enter("/etc/hosts is what?").rests_on("heard: /etc/hosts is what?");
}
