//! `tenon chat`, on a pseudo-terminal whose screen an emulator keeps.

mod commands;
mod editing;
mod presenting;
mod questions;
mod runs;
mod screen;
mod sessions;
mod terminal;

use serde_json::{Value, json};

use self::screen::Screen;
use crate::support::{Tenon, World, repository};

const ESC: &str = "\x1b";
const UP: &str = "\x1b[A";
const DOWN: &str = "\x1b[B";
const RIGHT: &str = "\x1b[C";
const LEFT: &str = "\x1b[D";
const PAGE_UP: &str = "\x1b[5~";
const PAGE_DOWN: &str = "\x1b[6~";

/// The options of an extension with one collection, whose rows are `{ id, value }`.
const ROWS: &str = "{ state: { collections: {
    rows: tenon.collection(s.object({ id: s.json(), value: s.json() }), { key: (row) => row.id }) } } }";

/// `tenon chat`, with a script for its model.
fn scripted(world: &World, steps: Value) -> Tenon {
    world.write("../script.json", steps.to_string());
    world.tenon(["chat", "--script", "../script.json"])
}

/// Its model says `heard: ` and the prompt.
fn with_parrot(world: &World) -> Tenon {
    let code = "extension.provider('parrot', { models: ['grey', 'green'], complete: ({ model, messages }) => \
        ({ text: `${model} heard: ${messages.at(-1).text}` }) });";
    install(world, &world.extension("parrot").code(code).write().folder);
    world.tenon(["chat", "--model", "parrot/grey"])
}

fn install(world: &World, folder: &str) {
    world.tenon(["add", "--yes", folder]).ok();
}

fn install_example(world: &World, name: &str) {
    install(world, repository().join("examples").join(name).to_str().unwrap());
}

fn call(tool: &str, input: Value) -> Value {
    json!({ "call": tool, "input": input })
}

fn ctrl(letter: char) -> String {
    char::from(letter as u8 & 0x1f).to_string()
}
