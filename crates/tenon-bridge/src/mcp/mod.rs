//! The MCP server, for both generations of the protocol: with `initialize`, and stateless from 2026-07-28 on.

// The protocol has deprecated its log messages, and has nothing yet to put in their place.
#![expect(deprecated)]

mod access;
mod changes;
mod commands;
mod exchange;
mod forms;
mod handler;
mod http;
mod options;
mod paused;
mod prompts;
mod resources;
mod stdio;
mod subscriptions;
mod tools;
mod user;

use std::sync::Arc;

use rmcp::ErrorData;
use tenon_host::LiveHost;
use tenon_model::Diagnostic;
use tenon_model::limits::LISTENERS;
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;

pub use self::access::Access;
use self::changes::Changes;
pub use self::http::HttpServer;
pub use self::options::{McpOptions, SessionOf};
use self::paused::Paused;
pub use self::stdio::serve_stdio;

const NO_BATCHES: &str = "JSON-RPC batches are not supported";

/// What all clients share.
struct Server {
    live: LiveHost,
    options: McpOptions,
    changes: Changes,
    paused: Paused,
    /// A place for each `subscriptions/listen` that is open.
    listeners: Semaphore,
    /// Ends all that would go on for ever. Calls that are under way may still finish.
    closing: CancellationToken,
}

impl Server {
    fn new(live: LiveHost, options: McpOptions) -> Arc<Self> {
        let (listeners, closing) = (Semaphore::new(LISTENERS), options.stop.child_token());
        Arc::new(Self { live, options, changes: Changes::default(), paused: Paused::default(), listeners, closing })
    }

    fn spawn(&self, until: &CancellationToken, work: impl Future<Output = ()> + Send + 'static) {
        tokio::spawn(self.closing.clone().run_until_cancelled_owned(until.clone().run_until_cancelled_owned(work)));
    }
}

fn invalid(problem: Diagnostic) -> ErrorData {
    ErrorData::invalid_params(problem.to_string(), None)
}
