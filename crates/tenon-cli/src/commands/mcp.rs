//! `tenon mcp`.

use std::collections::BTreeMap;

use tenon_bridge::{Access, HttpServer, McpOptions, hook};
use tenon_host::LiveHost;
use tenon_model::{Diagnostic, Problems};
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;

use crate::arguments::Mcp;
use crate::output::{self, Reply};

pub(super) async fn run(mcp: &Mcp, live: &LiveHost, environment: &BTreeMap<String, String>, yes: bool) -> Reply {
    let options = McpOptions {
        session: mcp.session.id.clone(),
        session_of: mcp.agent.map(|_| hook::session_of(live.latest().home().clone())),
        lists_guidance: mcp.agent.is_none(),
        yes,
        report: output::report,
        log: output::log,
        stop: on_termination(),
    };
    let served = tokio::select! {
        biased;
        served = serve(mcp, live.clone(), environment, options) => served,
        never = live.keep_reconciling() => match never {},
    };
    Reply { problems: Problems(served.err().into_iter().collect()), ..Reply::silent() }
}

async fn serve(
    mcp: &Mcp,
    live: LiveHost,
    environment: &BTreeMap<String, String>,
    options: McpOptions,
) -> Result<(), Diagnostic> {
    let Some(address) = mcp.http else { return tenon_bridge::serve_stdio(live, options).await };
    let token = environment.get("TENON_TOKEN").map(String::as_str).filter(|token| !token.is_empty());
    let server = HttpServer::bind(Access::new(address, token, &mcp.allow_host)?).await?;
    output::tell(&format!("listening on {}\n", server.url()));
    server.serve(live, options).await
}

/// A token that Ctrl-C or SIGTERM cancels.
pub(super) fn on_termination() -> CancellationToken {
    let stop = super::on_interrupt();
    if let Ok(mut terminations) = signal(SignalKind::terminate()) {
        let stop = stop.clone();
        tokio::spawn(async move {
            terminations.recv().await;
            stop.cancel();
        });
    }
    stop
}
