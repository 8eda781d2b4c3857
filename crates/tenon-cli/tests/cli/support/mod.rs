//! What the tests stand on. Most begin with [`World::new`].

mod command;
mod extension;
mod http;
mod mcp;
mod processes;
mod running;
mod world;

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

pub(crate) use self::command::{Ran, Tenon};
pub(crate) use self::extension::{Draft, Extension};
pub(crate) use self::http::{Response, Server};
pub(crate) use self::mcp::{Called, Mcp};
pub(crate) use self::processes::Process;
pub(crate) use self::running::Running;
pub(crate) use self::world::World;

/// How long anything is waited for. It is only there to turn a hang into a failure.
pub(crate) const PATIENCE: Duration = Duration::from_secs(60);

pub(crate) fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).unwrap().to_owned()
}

/// Waits until `holds` does. `what` completes "gave up waiting until ...".
#[track_caller]
pub(crate) fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < PATIENCE, "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(5));
    }
}

#[track_caller]
pub(crate) fn assert_contains(text: impl AsRef<str>, part: &str) {
    assert!(text.as_ref().contains(part), "{part:?} is not in:\n{}", text.as_ref());
}
