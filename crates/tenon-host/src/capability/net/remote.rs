//! `net` and `secrets` for an MCP server over HTTP: the rules of `fetch`, for a client that rmcp drives.

use std::collections::HashMap;

use reqwest::Client;
use reqwest::header::{HeaderName, HeaderValue};
use reqwest::redirect::Policy;
use tenon_model::limits::REDIRECTS;
use tenon_model::{Blank, Code, Diagnostic, Endpoint, Grant, Server, Stencil};
use url::Url;

use super::clients::{builder, explain};
use super::{HOST_HEADERS, Reach};
use crate::call::Scope;

/// A server that may be reached, and how.
#[derive(Clone)]
pub(crate) struct Remote {
    pub(crate) client: Client,
    pub(crate) url: Url,
    pub(crate) headers: HashMap<HeaderName, HeaderValue>,
    pub(crate) endpoint: Endpoint,
}

const PROTOCOL_HEADERS: [&str; 5] =
    ["accept", "content-type", "mcp-session-id", "mcp-protocol-version", "last-event-id"];

impl Scope<'_> {
    pub(crate) async fn remote(&self, url: &Stencil, headers: &[(String, Stencil)]) -> Result<Remote, Diagnostic> {
        let text = url.fill(|blank| self.for_a_host(blank))?;
        let endpoint = Server::endpoint(&text)?;
        let mut errand = self.errand("connect", endpoint.to_string());
        errand.end(self.admit_remote(&text, endpoint, headers).await)
    }

    async fn admit_remote(
        &self,
        url: &str,
        endpoint: Endpoint,
        written: &[(String, Stencil)],
    ) -> Result<Remote, Diagnostic> {
        let unfit =
            |what: &str| Diagnostic::error(Code::Network, format!("{what} cannot be sent")).help("check its text");
        let url = Url::parse(url).map_err(|_| unfit("the URL"))?;
        self.member.grants.require(&Grant::Net(endpoint.clone()))?;
        if self.roster.settings.stand_ins.is_some() {
            return Err(
                Diagnostic::error(Code::Network, "a test reaches no real network").help("test it with `tenon call`")
            );
        }
        let mut headers = HashMap::new();
        for (name, value) in written {
            let value = value.fill(|blank| match blank {
                Blank::Secret { name, default } => self
                    .secret_for(name, &url, &endpoint)
                    .or_else(|problem| default.clone().filter(|_| problem.code == Code::Secret).ok_or(problem)),
                blank => self.for_a_host(blank),
            })?;
            let header = HeaderName::try_from(name).ok().zip(HeaderValue::try_from(value.trim()).ok());
            let (name, value) = header.ok_or_else(|| unfit(&format!("the header {name:?}")))?;
            if !value.is_empty() && !HOST_HEADERS.iter().chain(&PROTOCOL_HEADERS).any(|own| name == *own) {
                headers.insert(name, value);
            }
        }
        // Within its origin, the grant and the secrets that were checked above still hold.
        let origin = url.origin();
        let redirects = Policy::custom(move |attempt| match attempt.url().origin() == origin {
            true if attempt.previous().len() <= REDIRECTS => attempt.follow(),
            _ => attempt.error("it redirects to another site, or in a circle"),
        });
        let builder = builder(Reach(self.member.grants.clone()), endpoint.port(), url.scheme() == "https");
        let client = builder.redirect(redirects).build().map_err(|error| explain(&error, &endpoint))?;
        Ok(Remote { client, url, headers, endpoint })
    }

    fn for_a_host(&self, blank: &Blank) -> Result<String, Diagnostic> {
        match blank {
            Blank::Variable { name, .. } | Blank::Secret { name, .. } if self.roster.vault.is_secret(name) => {
                Err(Diagnostic::error(Code::NotGranted, format!("{name} is a secret, and goes only to its own hosts"))
                    .help(format!("put {{{{secret:{name}}}}} into a header")))
            }
            blank => self.fill_blank(blank),
        }
    }
}

impl Remote {
    /// Without the URL, in which there may be a token.
    pub(crate) fn explain(&self, error: &reqwest::Error) -> Diagnostic {
        explain(error, &self.endpoint)
    }
}
