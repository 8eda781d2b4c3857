//! Waiting for commits, by this process or any other.

use std::pin::Pin;
use std::time::Duration;

use tokio::time::{Sleep, sleep};

use crate::backend::Listener;

/// Says when to read a state, or a space's runs, again. Make it first, then read, then wait: no commit can fall
/// between.
pub struct Changes {
    listener: Listener,
    /// Whether a commit by another process will be heard.
    hearing: bool,
    // Both timers live here, so that a wait which is dropped and begun again does not put them off.
    rest: Option<Pin<Box<Sleep>>>,
    poll: Option<Pin<Box<Sleep>>>,
}

#[derive(Clone, Copy)]
pub(crate) enum Topic {
    Commit,
    Due,
}

/// The least time between two wakings, which bounds what a watcher costs a busy writer.
const REST: Duration = Duration::from_millis(25);
/// For a writer that died between its commit and telling of it.
const SAFETY_POLL: Duration = Duration::from_secs(30);
/// For a system that has no watches left to give, or a database that is out of reach.
const UNAIDED_POLL: Duration = Duration::from_secs(1);

impl Changes {
    /// Resolves soon after one or more commits since it last did. It is a hint: now and then it resolves with none.
    pub async fn changed(&mut self) {
        if let Some(rest) = &mut self.rest {
            rest.await;
        }
        let period = if self.hearing { SAFETY_POLL } else { UNAIDED_POLL };
        let poll = self.poll.get_or_insert_with(|| Box::pin(sleep(period)));
        tokio::select! {
            () = self.listener.rung() => {}
            () = poll => {}
        }
        self.hearing = self.listener.arm();
        self.rest = Some(Box::pin(sleep(REST)));
        self.poll = None;
    }

    pub(crate) fn new(mut listener: Listener) -> Self {
        Self { hearing: listener.arm(), listener, rest: None, poll: None }
    }
}

/// FNV-1a, which unlike the standard hasher is the same in every release. A collision costs one needless refresh.
pub(crate) fn hash(name: &str) -> u64 {
    name.bytes().fold(0xcbf2_9ce4_8422_2325, |hash, byte| (hash ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3))
}
