//! Where an extension may connect. `fetch` and the proxy for programs ask the same question here, and then connect
//! only to the addresses that it gives, so a name cannot change its meaning in between.

use std::net::SocketAddr;
use std::sync::Arc;

use futures_util::future::{BoxFuture, FutureExt};
use tenon_model::{Code, Diagnostic, Endpoint, Grant, Grants};

#[derive(Clone)]
pub(in crate::capability) struct Reach(pub(in crate::capability) Arc<Grants>);

impl Reach {
    pub(super) async fn addresses(&self, host: &str, port: u16) -> Result<Vec<SocketAddr>, Diagnostic> {
        let unknown = |why: String| {
            Diagnostic::error(Code::Network, format!("cannot find {host}: {why}"))
                .help("check the name, and the network")
        };
        let endpoint = Endpoint::at(host, port).ok_or_else(|| unknown("it is not a host".to_owned()))?;
        // Before the look-up, which would itself carry a name of the extension's choosing to the outside.
        self.0.require(&Grant::Net(endpoint.clone()))?;
        let found =
            tokio::net::lookup_host((endpoint.host(), port)).await.map_err(|error| unknown(error.to_string()))?;
        let (mut allowed, mut refusal) = (Vec::new(), unknown("it has no address".to_owned()));
        for address in found {
            match self.0.require_address(&endpoint, address.ip()) {
                Ok(()) => allowed.push(address),
                Err(problem) => refusal = problem,
            }
        }
        if allowed.is_empty() { Err(refusal) } else { Ok(allowed) }
    }
}

impl tenon_sandbox::Gate for Reach {
    fn admit<'a>(&'a self, host: &'a str, port: u16) -> BoxFuture<'a, Result<Vec<SocketAddr>, String>> {
        self.addresses(host, port).map(|found| found.map_err(|problem| problem.to_string())).boxed()
    }
}
