//! `net` for code: `fetch`, with the grant checked and secrets placed anew at every redirect.

mod addresses;
mod clients;
mod remote;

use reqwest::{Method, StatusCode};
use tenon_model::limits::REDIRECTS;
use tenon_model::protocol::{Fetch, Fetched};
use tenon_model::{Code, Diagnostic, Endpoint, Grant};
use tokio_util::bytes::Bytes;
use url::Url;

pub(super) use self::addresses::Reach;
pub(crate) use self::clients::Clients;
pub(crate) use self::remote::Remote;
use crate::call::Scope;
use crate::worker::Answer;

#[derive(Clone)]
pub(super) struct Outgoing {
    pub(super) method: Method,
    pub(super) url: Url,
    pub(super) headers: Vec<(String, String)>,
    pub(super) body: Option<Bytes>,
}

#[derive(Clone)]
pub(super) struct Received {
    pub(super) status: u16,
    /// With names in lower case.
    pub(super) headers: Vec<(String, String)>,
    pub(super) body: Vec<u8>,
}

/// Code could use these to reach another site at the same address, to smuggle a request, or to get a reply in an
/// encoding that redaction cannot read.
const HOST_HEADERS: &[&str] =
    &["host", "connection", "content-length", "transfer-encoding", "te", "upgrade", "expect", "accept-encoding"];

impl Scope<'_> {
    pub(crate) async fn fetch(&self, fetch: Fetch, body: Option<Vec<u8>>) -> Result<Answer, Diagnostic> {
        let method = Method::from_bytes(fetch.method.to_uppercase().as_bytes()).ok();
        let method = method.filter(|method| ![Method::CONNECT, Method::TRACE].contains(method));
        let method = method.ok_or_else(|| unfit(format!("{:?} is not a method that fetch sends", fetch.method)))?;
        let url = Url::parse(&fetch.url).map_err(|error| unfit(format!("{:?} is not a URL: {error}", fetch.url)))?;
        let mut request = Outgoing { method, url, headers: fetch.headers, body: body.map(Bytes::from) };
        request.drop_headers(HOST_HEADERS);
        for hop in 0..=REDIRECTS {
            request.url.set_fragment(None);
            let received = self.send(&request, hop > 0).await?;
            match (received.redirect(), fetch.redirect.as_str()) {
                (None, _) | (_, "manual") => return Ok(self.deliver(received, &request.url, hop > 0)),
                (Some(_), "error") => {
                    return Err(unfit(format!("{} redirects, and `redirect` is \"error\"", request.url)));
                }
                (Some(location), _) => request.follow(received.status, location)?,
            }
        }
        Err(Diagnostic::error(Code::Limit, format!("{} is over the limit of {REDIRECTS} redirects", fetch.url))
            .help("look for a redirect that leads back to itself"))
    }

    async fn send(&self, request: &Outgoing, is_redirected: bool) -> Result<Received, Diagnostic> {
        let url = &request.url;
        let endpoint = Endpoint::of(url).filter(|_| matches!(url.scheme(), "http" | "https"));
        let endpoint = endpoint.ok_or_else(|| unfit(format!("{url} is not an http or https URL")))?;
        self.member.grants.require(&Grant::Net(endpoint.clone()))?;
        let mut headers = Vec::new();
        for (name, value) in &request.headers {
            match self.reveal(value, url, &endpoint) {
                Ok(value) => headers.push((name.clone(), value)),
                // An API that redirects to a download host does not want its token sent along.
                Err(problem) if is_redirected && problem.code == Code::NotGranted => {}
                Err(problem) => return Err(problem),
            }
        }
        let request = Outgoing { headers, ..request.clone() };
        match &self.roster.settings.stand_ins {
            Some(stand_ins) => stand_ins.respond(&request),
            None => self.member.clients.send(request, &endpoint, Reach(self.member.grants.clone())).await,
        }
    }

    fn deliver(&self, Received { status, mut headers, mut body }: Received, url: &Url, redirected: bool) -> Answer {
        let (redactor, mut url) = (self.roster.vault.redactor(), url.to_string());
        headers
            .iter_mut()
            .flat_map(|(name, value)| [name, value])
            .chain([&mut url])
            .for_each(|text| redactor.text(text));
        redactor.bytes(&mut body);
        let reason = StatusCode::from_u16(status).ok().and_then(|status| status.canonical_reason());
        let status_text = reason.unwrap_or_default().to_owned();
        Answer::json(Fetched { status, status_text, url, redirected, headers }).blob(body)
    }
}

impl Outgoing {
    /// Turns this into the request that a redirect asks for, as the Fetch standard has it.
    fn follow(&mut self, status: u16, location: &str) -> Result<(), Diagnostic> {
        let url = self
            .url
            .join(location)
            .map_err(|_| unfit(format!("{} redirects to something that is no URL", self.url)))?;
        if (status == 303 && self.method != Method::HEAD)
            || (matches!(status, 301 | 302) && self.method == Method::POST)
        {
            (self.method, self.body) = (Method::GET, None);
            self.drop_headers(&["content-type", "content-encoding", "content-language", "content-location"]);
        }
        if url.origin() != self.url.origin() {
            self.drop_headers(&["authorization", "proxy-authorization", "cookie"]);
        }
        self.url = url;
        Ok(())
    }

    fn drop_headers(&mut self, names: &[&str]) {
        self.headers.retain(|(name, _)| !names.iter().any(|dropped| dropped.eq_ignore_ascii_case(name)));
    }
}

impl Received {
    fn redirect(&self) -> Option<&str> {
        let location = self.headers.iter().find(|(name, _)| name == "location");
        location.map(|(_, value)| value.as_str()).filter(|_| matches!(self.status, 301..=303 | 307 | 308))
    }
}

fn unfit(message: String) -> Diagnostic {
    Diagnostic::error(Code::Network, message).help("check the request that is passed to fetch")
}
