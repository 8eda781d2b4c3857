//! Projects: what is added, locked and approved, and what runs because of it.

mod approval;
mod archives;
mod atomicity;
mod editing;
mod formats;
mod git;
mod guards;
mod live;
mod names;
mod operating;
mod packing;
mod scopes;
mod slips;
mod verify;

use std::path::PathBuf;

use serde_json::Value;

use crate::support::{Extension, Tenon, World};

/// The extension `test.NAME`, whose tool `NAME` gives `answer`.
pub(crate) fn saying<'a>(world: &'a World, name: &str, answer: &str) -> Extension<'a> {
    world.extension(name).tool(name, &format!("return {answer:?};")).write()
}

/// `test.guard`, which denies `tool`.
fn guard<'a>(world: &'a World, tool: &str) -> Extension<'a> {
    world
        .extension("guard")
        .manifest(&format!("[[rules]]\nmatch = {{ tools = [{tool:?}] }}\ndeny = \"Not that.\""))
        .write()
}

/// `test.counter`, whose tool `count` gives how often it has been called.
fn counter(world: &World, scope: &str) {
    let state = "collections: { rows: tenon.collection(s.object({ n: s.integer() }), { key: (row) => row.n }) }";
    let count =
        "return ctx.update((tx) => { const n = tx.state.rows.count() + 1; tx.state.rows.put({ n }); return `${n}`; });";
    world
        .extension("counter")
        .options(&format!("{{ state: {{ scope: {scope:?}, {state} }} }}"))
        .tool("count", count)
        .write();
}

impl World {
    pub(crate) fn add(&self, source: &str) -> Tenon {
        self.tenon(["add", source, "--yes"])
    }

    pub(crate) fn sync(&self) -> Tenon {
        self.tenon(["sync", "--yes"])
    }

    pub(crate) fn call(&self, tool: &str) -> Tenon {
        self.tenon(["call", tool])
    }

    /// One field of each extension that `list` has.
    pub(crate) fn listed(&self, field: &str) -> Value {
        self.tenon(["list"]).json()["extensions"].as_array().unwrap().iter().map(|it| it[field].clone()).collect()
    }

    pub(crate) fn replace(&self, path: &str, old: &str, new: &str) {
        let text = self.read(path);
        assert!(text.contains(old), "{old:?} is not in {path}:\n{text}");
        self.write(path, text.replace(old, new));
    }

    /// Both of the project's files.
    pub(crate) fn project_files(&self) -> [String; 2] {
        ["tenon.toml", "tenon.lock"].map(|name| std::fs::read_to_string(self.path(name)).unwrap_or_default())
    }

    /// The folder in the cache that an extension runs from.
    fn copy_of(&self, id: &str) -> PathBuf {
        let hash = self.tenon(["show", id]).json()["extension"]["hash"].as_str().unwrap().replace("sha256:", "");
        self.tenon_home.join("cache/packages").join(hash)
    }

    /// A command on another machine, which has a home of its own.
    pub(crate) fn elsewhere<const N: usize>(&self, arguments: [&str; N]) -> Tenon {
        self.tenon(arguments).env("TENON_HOME", self.root.join("other-home"))
    }
}
