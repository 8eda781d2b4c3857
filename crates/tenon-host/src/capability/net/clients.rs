//! The HTTP clients of one extension. They follow no redirect and use no proxy, so each connection is one that was
//! checked.

use std::collections::HashMap;
use std::error::Error;

use parking_lot::Mutex;
use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use reqwest::{Client, ClientBuilder};
use tenon_model::limits::{self, PAYLOAD_BYTES};
use tenon_model::{Code, Diagnostic, Endpoint};

use super::{Outgoing, Reach, Received};

/// One for each port, since a resolver is told only the name, and one more with TLS, whose roots are slow to load.
#[derive(Default)]
pub(crate) struct Clients(Mutex<HashMap<(u16, bool), Client>>);

struct Resolver {
    reach: Reach,
    port: u16,
}

impl Clients {
    pub(super) async fn send(&self, request: Outgoing, to: &Endpoint, reach: Reach) -> Result<Received, Diagnostic> {
        let failed = |error: reqwest::Error| explain(&error, to);
        let client = self.client(reach, to.port(), request.url.scheme() == "https").map_err(failed)?;
        let mut builder = client.request(request.method, request.url);
        for (name, value) in request.headers {
            builder = builder.header(name, value);
        }
        if let Some(body) = request.body {
            builder = builder.body(body);
        }
        let mut response = builder.send().await.map_err(failed)?;
        let text = |value: &[u8]| String::from_utf8_lossy(value).into_owned();
        let headers =
            response.headers().iter().map(|(name, value)| (name.to_string(), text(value.as_bytes()))).collect();
        let mut body = Vec::new();
        while let Some(chunk) = response.chunk().await.map_err(failed)? {
            if body.len() + chunk.len() > PAYLOAD_BYTES {
                return Err(
                    limits::too_large(&format!("the response from {to}"), PAYLOAD_BYTES).help("ask for less at a time")
                );
            }
            body.extend_from_slice(&chunk);
        }
        Ok(Received { status: response.status().as_u16(), headers, body })
    }

    fn client(&self, reach: Reach, port: u16, is_tls: bool) -> reqwest::Result<Client> {
        let (key, mut clients) = ((port, is_tls), self.0.lock());
        if let Some(client) = clients.get(&key) {
            return Ok(client.clone());
        }
        let client = builder(reach, port, is_tls).build()?;
        Ok(clients.entry(key).or_insert(client).clone())
    }
}

pub(super) fn builder(reach: Reach, port: u16, is_tls: bool) -> ClientBuilder {
    let builder = Client::builder()
        .no_proxy()
        .redirect(reqwest::redirect::Policy::none())
        .dns_resolver(Resolver { reach, port })
        .user_agent(concat!("tenon/", env!("CARGO_PKG_VERSION")));
    if is_tls { builder } else { builder.tls_certs_only([]) }
}

impl Resolve for Resolver {
    fn resolve(&self, name: Name) -> Resolving {
        let (reach, port) = (self.reach.clone(), self.port);
        Box::pin(async move { Ok(Box::new(reach.addresses(name.as_str(), port).await?.into_iter()) as Addrs) })
    }
}

/// The innermost cause says the most. It is one of Tenon's own if the resolver refused.
pub(super) fn explain(error: &(dyn Error + 'static), to: &Endpoint) -> Diagnostic {
    let cause = std::iter::successors(Some(error), |error| (*error).source()).last().unwrap_or(error);
    cause.downcast_ref().cloned().unwrap_or_else(|| {
        Diagnostic::error(Code::Network, format!("the request to {to} failed: {cause}"))
            .help("check the request, and that the server can be reached")
    })
}
