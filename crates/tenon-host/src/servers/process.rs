//! Follows a server's process, to be able to say why it stopped answering.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tenon_model::Diagnostic;
use tenon_model::limits::KIB;
use tenon_sandbox::Conversation;
use tokio::io::AsyncReadExt;
use tokio::net::unix::pipe::{Receiver, Sender};
use tokio::sync::watch;
use tokio_util::sync::{CancellationToken, DropGuard};

use super::connection::failed;
use crate::call::Scope;

/// Dropping it ends the process and all its children.
pub(super) struct Process {
    /// How it ended, in words.
    ending: watch::Receiver<Option<String>>,
    /// The last that it wrote there.
    stderr: Arc<Mutex<Vec<u8>>>,
    _end: DropGuard,
}

const KEPT_BYTES: usize = 4 * KIB;
/// Its pipes close a moment before its exit code is known.
const LAST_WORDS: Duration = Duration::from_secs(2);

impl Process {
    /// Also gives the pipes that the protocol runs on.
    pub(super) fn follow(Conversation { stdin, stdout, stderr, exit }: Conversation) -> (Self, (Receiver, Sender)) {
        let (end, (ended, ending), kept) =
            (CancellationToken::new(), watch::channel(None), Arc::<Mutex<Vec<u8>>>::default());
        let tail = keep_tail(stderr, kept.clone());
        tokio::spawn(end.clone().run_until_cancelled_owned(async move {
            let (exit, ()) = tokio::join!(exit, tail);
            ended.send_replace(Some(
                exit.map_or_else(|error| error.to_string(), |code| format!("it ended with exit code {code}")),
            ));
        }));
        (Self { ending, stderr: kept, _end: end.drop_guard() }, (stdout, stdin))
    }

    pub(super) fn has_ended(&self) -> bool {
        self.ending.borrow().is_some()
    }

    /// `otherwise` is what to say if it is still running.
    pub(super) async fn explain(&self, scope: &Scope<'_>, otherwise: &str) -> Diagnostic {
        let _ = tokio::time::timeout(LAST_WORDS, self.ending.clone().wait_for(Option::is_some)).await.is_ok();
        let said = String::from_utf8_lossy(&self.stderr.lock()).trim().to_owned();
        let problem = failed(self.ending.borrow().as_deref().unwrap_or(otherwise));
        Diagnostic { help: scope.mend(&said).or(problem.help.clone()), ..problem.detail(said) }
    }
}

async fn keep_tail(mut stderr: Receiver, kept: Arc<Mutex<Vec<u8>>>) {
    let mut chunk = vec![0; KEPT_BYTES];
    while let Ok(length @ 1..) = stderr.read(&mut chunk).await {
        let mut kept = kept.lock();
        kept.extend(&chunk[..length]);
        if kept.len() > 2 * KEPT_BYTES {
            // It is cut between lines, since half a secret would not be known as one.
            let start = kept.len() - KEPT_BYTES;
            let cut = kept[start..].iter().position(|byte| *byte == b'\n').map_or(kept.len(), |at| start + at + 1);
            kept.drain(..cut);
        }
    }
}
