//! A state's bookkeeping. It is one small record, so that a commit writes one page for all of it.

use crate::changes::hash;

/// A moment in a state's history, to ask later whether a session has been touched since.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Mark(u64);

#[derive(Clone, Default, PartialEq, Eq)]
pub(crate) struct Ledger {
    pub version: Option<u32>,
    pub row_bytes: u64,
    /// Of timers, attention items, deferred commands and sends.
    pub record_bytes: u64,
    pub timers: u64,
    pub attention: u64,
    pub deferred: u64,
    pub sends: u64,
    /// The number of the last settled run that the extension was given.
    pub cursor: Option<u64>,
    /// The token of the latest claim.
    pub claims: u64,
    /// The number of the latest backup whose transaction went on to commit.
    pub backup: u64,
    pub touches: Touches,
}

/// The sessions that were touched last. Forgetting the others keeps this small, and can only cause a needless refresh.
#[derive(Clone, Default, PartialEq, Eq)]
pub(crate) struct Touches {
    /// Any session may have been touched as late as this.
    horizon: u64,
    /// Oldest first, and each session once.
    recent: Vec<Touch>,
}

#[derive(Clone, PartialEq, Eq)]
struct Touch {
    session: u64,
    moment: u64,
}

const REMEMBERED_SESSIONS: usize = 64;

impl Ledger {
    pub(crate) fn bytes(&self) -> u64 {
        self.row_bytes.saturating_add(self.record_bytes)
    }
}

impl Touches {
    pub(crate) fn mark(&self) -> Mark {
        Mark(self.recent.last().map_or(self.horizon, |touch| touch.moment))
    }

    pub(crate) fn since(&self, session: &str, mark: Mark) -> bool {
        let session = hash(session);
        let latest = self.recent.iter().find(|touch| touch.session == session);
        // A mark from the future was taken before a backup was put back.
        latest.map_or(self.horizon, |touch| touch.moment) > mark.0 || mark.0 > self.mark().0
    }

    pub(crate) fn touch(&mut self, session: &str) {
        let latest = Touch { session: hash(session), moment: self.next_moment() };
        self.recent.retain(|touch| touch.session != latest.session);
        self.recent.push(latest);
        if self.recent.len() > REMEMBERED_SESSIONS {
            self.horizon = self.recent.remove(0).moment;
        }
    }

    pub(crate) fn touch_all(&mut self) {
        *self = Self { horizon: self.next_moment(), recent: Vec::new() };
    }

    pub(crate) fn encode(&self) -> Vec<u8> {
        let recent = self.recent.iter().flat_map(|touch| [touch.session, touch.moment]);
        std::iter::once(self.horizon).chain(recent).map(u64::to_le_bytes).collect::<Vec<_>>().into_flattened()
    }

    pub(crate) fn decode(bytes: &[u8]) -> Self {
        let Some((horizon, recent)) = bytes.as_chunks().0.split_first() else { return Self::default() };
        let touch = |&[session, moment]: &[[u8; 8]; 2]| Touch {
            session: u64::from_le_bytes(session),
            moment: u64::from_le_bytes(moment),
        };
        Self { horizon: u64::from_le_bytes(*horizon), recent: recent.as_chunks().0.iter().map(touch).collect() }
    }

    fn next_moment(&self) -> u64 {
        self.mark().0.saturating_add(1)
    }
}
