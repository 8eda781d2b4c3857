//! What a state holds besides its rows. Payloads, inputs and results are opaque bytes, as rows are.

use tenon_model::Digest;

use crate::Result;
use crate::limits::{ROW_BYTES, SUMMARY_BYTES, check_bytes, check_name, weigh};

/// Milliseconds since the Unix epoch.
pub type Millis = i64;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Timer {
    pub key: String,
    pub at: Millis,
    pub payload: Option<Vec<u8>>,
}

/// Something on a session that waits for the user.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Attention {
    pub session: String,
    pub id: String,
    pub summary: String,
    pub kind: Option<String>,
    /// From this moment on the item is gone.
    pub expires_at: Option<Millis>,
}

/// A command to run after a commit, at least once.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Deferred {
    pub command: String,
    pub input: Option<Vec<u8>>,
    pub session: Option<String>,
}

/// The right to run a deferred command. It counts once its transaction has committed, and until it is given up or,
/// after its lease, somebody else claims the command.
#[derive(Clone, Debug)]
pub struct Claim {
    pub deferred: Deferred,
    /// 1 for the command's first claim.
    pub attempt: u32,
    pub(crate) id: i64,
    /// Never given out twice, although an id may be.
    pub(crate) token: u64,
}

/// The outcome of a request that must run once.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Receipt {
    pub request_id: String,
    /// Of what was asked, to tell a repeat from another request under the same id.
    pub fingerprint: Digest,
    pub result: Vec<u8>,
    pub at: Millis,
}

/// How an extension's background work has been failing.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Health {
    pub revision: Digest,
    pub failures: u32,
    pub retry_at: Option<Millis>,
    pub stopped: bool,
    pub problem: String,
}

impl Timer {
    /// Checks each part against its limit, and gives what the whole counts towards the state's size.
    pub(crate) fn weigh(&self) -> Result<u64> {
        let payload = self.payload.as_ref().map_or(0, Vec::len);
        check_name("the timer's key", &self.key)?;
        check_bytes("the timer's payload", payload, ROW_BYTES)?;
        Ok(weigh(&[self.key.len(), payload]))
    }
}

impl Attention {
    pub(crate) fn weigh(&self) -> Result<u64> {
        let kind = self.kind.as_deref().unwrap_or_default();
        check_name("the session id", &self.session)?;
        check_name("the attention item's id", &self.id)?;
        check_name("the attention item's kind", kind)?;
        check_bytes("the attention item's summary", self.summary.len(), SUMMARY_BYTES)?;
        Ok(weigh(&[self.session.len(), self.id.len(), kind.len(), self.summary.len()]))
    }
}

impl Deferred {
    pub(crate) fn weigh(&self) -> Result<u64> {
        let input = self.input.as_ref().map_or(0, Vec::len);
        let session = self.session.as_deref().unwrap_or_default();
        check_name("the command's name", &self.command)?;
        check_name("the session id", session)?;
        check_bytes("the deferred command's input", input, ROW_BYTES)?;
        Ok(weigh(&[self.command.len(), session.len(), input]))
    }
}

impl Receipt {
    pub(crate) fn weigh(&self) -> Result<u64> {
        check_name("the request id", &self.request_id)?;
        check_bytes("the result of a command with a request id", self.result.len(), ROW_BYTES)?;
        Ok(weigh(&[self.request_id.len(), self.result.len()]))
    }
}
