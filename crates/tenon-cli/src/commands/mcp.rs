//! `tenon mcp`.

use tenon_host::Host;
use tenon_model::Problems;

use crate::arguments::Mcp;
use crate::output::{self, Reply};

pub(super) async fn run(mcp: &Mcp, host: Host) -> Reply {
    let served = tenon_bridge::serve_stdio(host, mcp.session.id.clone(), output::report).await;
    Reply { problems: Problems(served.err().into_iter().collect()), is_silent: true, ..Reply::default() }
}
