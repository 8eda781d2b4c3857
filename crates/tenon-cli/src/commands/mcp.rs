//! `tenon mcp`.

use tenon_host::Host;
use tenon_model::Problems;

use crate::arguments::Mcp;
use crate::output::{self, Reply};

pub(super) async fn run(mcp: &Mcp, host: &Host) -> Reply {
    let served = tokio::select! {
        biased;
        served = tenon_bridge::serve_stdio(host.clone(), mcp.session.id.clone(), output::report) => served,
        never = host.keep_reconciling() => match never {},
    };
    Reply { problems: Problems(served.err().into_iter().collect()), ..Reply::silent() }
}
