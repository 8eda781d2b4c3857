//! The service's own stated limits. `docs/limits.md` lists them for users.

use std::time::Duration;

use tenon_model::limits::KIB;

/// Of one node.
pub(super) const CONNECTIONS: usize = 16_384;
/// Of one tenant on one node.
pub(super) const EVENT_STREAMS: usize = 2048;
/// Of one tenant.
pub(super) const QUEUED_RUNS: usize = 256;
pub(super) const HEAD_BYTES: usize = 64 * KIB;
pub(super) const QUESTION_DEADLINE: Duration = Duration::from_secs(3600);
/// A client that reads nothing for this long, while there is something to read, is hung up on.
pub(super) const STALL_DEADLINE: Duration = Duration::from_secs(60);
