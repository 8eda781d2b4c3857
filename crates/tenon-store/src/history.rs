//! A session's history: its runs' starts and ends and its messages, in one order that a reader can follow.

use tenon_model::limits::MIB;

use crate::changes::hash;
use crate::query::Batch;
use crate::{Changes, Result, Run, Space};

/// One thing that happened in a session. It reads the same whenever it is read.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Happening {
    /// The run as it was then, with no tool calls and no ending.
    Started(Run),
    Message(Vec<u8>),
    /// A run that was withdrawn has only this.
    Settled(Run),
}

/// Why a message is stored.
#[derive(Clone, Copy)]
pub(crate) enum Origin {
    Conversation,
    /// It is context for the model, and no part of the history.
    Compaction,
}

const PAGE_BYTES: usize = MIB;
/// Sessions share this many bells, so that their number costs nothing.
const BELLS: u64 = 256;

impl Space {
    /// What happened after the number `after`, which is 0 for the start. Numbers rise, perhaps with gaps, and none can
    /// be read before a lower one. A page ends at `limit`, or with the item that takes it past 1 MiB: so only an
    /// empty one says that there is no more.
    pub async fn history(&self, session: &str, after: u64, limit: usize) -> Result<Vec<(u64, Happening)>> {
        let batch = Batch { items: limit, bytes: PAGE_BYTES };
        let mut page = self.store().read().await?.history(session, after, batch).await?;
        for (_, happening) in &mut page {
            if let Happening::Started(run) = happening {
                (run.tool_calls, run.ending) = (0, None);
            }
        }
        Ok(page)
    }

    /// Follows the session's history from now on. It also wakes for a few other sessions.
    pub fn session_changes(&self, session: &str) -> Changes {
        Changes::new(self.store().listen(&bell(session)))
    }

    pub(crate) fn ring_history(&self, session: &str) {
        self.store().ring(&bell(session));
    }
}

impl Origin {
    /// As it is stored, beside `started` and `settled`.
    pub(crate) fn kind(self) -> &'static str {
        match self {
            Self::Conversation => "message",
            Self::Compaction => "compacted",
        }
    }
}

fn bell(session: &str) -> String {
    format!("history-{}", hash(session) % BELLS)
}
