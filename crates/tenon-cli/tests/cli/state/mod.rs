//! Durable state. What needs a movable clock is tested in TypeScript, under `fixtures/ledger/tests`.

mod commands;
mod durability;
mod grants;
mod later;
mod migrations;
mod projections;
mod transactions;
mod transfer;

use std::fs;
use std::path::PathBuf;

use serde_json::Value;

use crate::support::{Draft, Extension, Running, Tenon, World, eventually, repository};

/// The options of an extension with one collection, whose rows are `{ id }`.
const ROWS: &str = "{ state: { collections: {
    rows: tenon.collection(s.object({ id: s.json() }), { key: (row) => row.id }) } } }";

trait Commands {
    /// A command that takes any object. Its body can use `input` and `tx`.
    fn transact(self, name: &str, body: &str) -> Self;
}

trait Stateful {
    fn id(&self) -> String;
    fn command(&self, name: &str) -> Tenon;
    fn projection(&self) -> Tenon;
    fn export(&self) -> Tenon;
    fn import(&self) -> Tenon;

    /// What the export holds of one kind, such as `timer`.
    #[track_caller]
    fn stored(&self, kind: &str) -> Vec<Value> {
        self.export().ok().lines().filter_map(|line| parse(line).get(kind).cloned()).collect()
    }

    #[track_caller]
    fn rows(&self) -> Value {
        self.stored("row").iter().map(|row| row["value"].clone()).collect()
    }
}

impl Commands for Draft<'_> {
    fn transact(self, name: &str, body: &str) -> Self {
        let fields = "description: 'A command.', input: s.json({ type: 'object' })";
        self.code(&format!("extension.command({name:?}, {{ {fields}, transact(input, tx) {{ {body} }} }});"))
    }
}

impl Stateful for Extension<'_> {
    fn id(&self) -> String {
        self.folder.replace("../", "test.")
    }

    fn command(&self, name: &str) -> Tenon {
        self.tenon(["command", &self.id(), name])
    }

    fn projection(&self) -> Tenon {
        self.tenon(["projection", &self.id()])
    }

    fn export(&self) -> Tenon {
        self.tenon(["state", "export", &self.id()])
    }

    fn import(&self) -> Tenon {
        self.tenon(["state", "import", &self.id()])
    }
}

fn fixture(name: &str) -> PathBuf {
    repository().join("crates/tenon-cli/tests/cli/state/fixtures").join(name)
}

/// A copy of `fixtures/ledger`.
fn ledger(world: &World) -> Extension<'_> {
    let ledger = world.extension("ledger").write();
    for file in ["extension.toml", "src/index.ts"] {
        ledger.write(file, fs::read(fixture("ledger").join(file)).unwrap());
    }
    ledger
}

#[track_caller]
fn parse(text: impl AsRef<str>) -> Value {
    serde_json::from_str(text.as_ref()).unwrap_or_else(|error| panic!("{error}: {}", text.as_ref()))
}

/// The paths in a folder, sorted. A missing folder has none.
fn entries(folder: PathBuf) -> Vec<PathBuf> {
    let mut paths: Vec<_> = fs::read_dir(folder).into_iter().flatten().map(|it| it.unwrap().path()).collect();
    paths.sort();
    paths
}

/// The file that says which space the world's workspace has.
fn workspace_record(world: &World) -> PathBuf {
    entries(world.tenon_home.join("workspaces")).remove(0)
}

/// Where extensions that are loaded with `--with` keep their state.
fn space(world: &World) -> PathBuf {
    let record = parse(world.read(workspace_record(world)));
    world.tenon_home.join("spaces").join(record["space"].as_str().unwrap()).join("with")
}

fn backups(world: &World, extension: &Extension) -> Vec<PathBuf> {
    let all = entries(space(world).join("backups").join(extension.id()));
    all.into_iter().filter(|path| path.extension().is_some_and(|it| it == "db")).collect()
}

/// Holds the lock on a state that has been written, until it is dropped: an import that waits for its second line.
fn hold_lock(world: &World, extension: &Extension) -> Running {
    let header = extension.export().ok().lines().next().unwrap().to_owned();
    let mut import = extension.import().spawn();
    import.send(header + "\n");
    let lock = space(world).join("locks").join(format!("{}.writer", extension.id()));
    eventually("the import has the lock", || std::fs::File::open(&lock).unwrap().try_lock_shared().is_err());
    import
}
