//! `tenon mcp`.

use tenon_bridge::McpOptions;
use tenon_host::LiveHost;
use tenon_model::Problems;

use crate::arguments::Mcp;
use crate::output::{self, Reply};

pub(super) async fn run(mcp: &Mcp, host: &LiveHost) -> Reply {
    let options = McpOptions { session: mcp.session.id.clone(), session_of: None, report: output::report };
    let served = tokio::select! {
        biased;
        served = tenon_bridge::serve_stdio(host.latest(), options) => served,
        never = host.keep_reconciling() => match never {},
    };
    Reply { problems: Problems(served.err().into_iter().collect()), ..Reply::silent() }
}
