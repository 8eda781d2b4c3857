//! Tenon's own agent: runs, sessions, and all that extensions add to them but hooks.

mod approval;
mod capabilities;
mod compaction;
mod crashes;
mod guidance;
mod memory_host;
pub(crate) mod model;
mod providers;
mod sends;
mod sessions;
mod settled;
mod stored;
mod tools;

use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::{Value, json};
use tenon_store::Space;

use crate::support::{Extension, Ran, Tenon, World};

/// The options of an extension with one collection, whose rows are `{ id, value }`.
const ROWS: &str = "{ state: { collections: {
    rows: tenon.collection(s.object({ id: s.json(), value: s.json() }), { key: (row) => row.id }) } } }";

/// What `tenon run --json` printed.
struct Events(Vec<Value>);

trait Runs {
    /// Loads the extension, and answers yes to every question.
    fn with(self, extension: &Extension<'_>) -> Self;
    fn events(self) -> Events;
}

impl Runs for Tenon {
    fn with(self, extension: &Extension<'_>) -> Self {
        self.args(["--yes", "--with", &extension.folder])
    }

    #[track_caller]
    fn events(self) -> Events {
        Events::of(&self.arg("--json").run())
    }
}

impl Events {
    /// Also asserts that the last event settles a run, and that the exit code goes with its outcome.
    #[track_caller]
    fn of(ran: &Ran) -> Self {
        let events = Self(ran.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect());
        assert!(events.0.last().is_some_and(|last| last["type"] == "settled"), "{ran}");
        assert_eq!(ran.code, Some(i32::from(events.last("outcome") != "completed")), "{ran}");
        events
    }

    /// A field of the run that settled last.
    fn last(&self, field: &str) -> &Value {
        &self.0.last().unwrap()[field]
    }

    /// One field of each event of a type.
    fn each(&self, kind: &str, field: &str) -> Vec<Value> {
        self.0.iter().filter(|event| event["type"] == kind).map(|event| event[field].clone()).collect()
    }

    fn results(&self) -> Vec<String> {
        self.each("tool_result", "text").iter().map(|text| text.as_str().unwrap().to_owned()).collect()
    }

    /// The tools that one request offered, with spaces between them.
    fn offered(&self, request: usize) -> String {
        let tools = &self.each("model_request", "tools")[request];
        tools.as_array().unwrap().iter().filter_map(Value::as_str).collect::<Vec<_>>().join(" ")
    }
}

/// `tenon run`, with a script for its model.
pub(crate) fn scripted(world: &World, prompt: &str, steps: Value) -> Tenon {
    static SCRIPTS: AtomicUsize = AtomicUsize::new(0);
    let path = format!("../script-{}.json", SCRIPTS.fetch_add(1, Ordering::Relaxed));
    world.write(&path, steps.to_string());
    world.tenon(["run", prompt, "--script", &path])
}

fn call(tool: &str, input: Value) -> Value {
    json!({ "call": tool, "input": input })
}

/// The `value` of each row of an extension with [`ROWS`], in key order.
#[track_caller]
fn rows(extension: &Extension<'_>) -> Vec<Value> {
    let export = extension.tenon(["state", "export", &extension.folder.replace("../", "test.")]).ok();
    let lines = export.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    lines.filter_map(|line| Some(line.get("row")?["value"]["value"].clone())).collect()
}

/// Works on the sessions of the only workspace that has run under this home.
fn in_store<T>(tenon_home: &Path, work: impl AsyncFnOnce(Space) -> T) -> T {
    fn find(folder: &Path) -> Option<Space> {
        if folder.join("space.db").exists() {
            return Some(Space::open(folder));
        }
        folder.read_dir().ok()?.flatten().find_map(|entry| find(&entry.path()))
    }
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    runtime.block_on(async { work(find(tenon_home).expect("a session is stored")).await })
}
