//! A registry over HTTP. Its files can come from any web server, and all else needs `tenon registry serve`.

use std::error::Error;
use std::time::Duration;

use reqwest::{Client, Method, RequestBuilder, Response, StatusCode, redirect};
use semver::Version;
use serde::de::DeserializeOwned;
use serde_json::Value;
use tenon_model::limits::{self, RECORD_BYTES};
use tenon_model::{Code, Diagnostic, ExtensionId, Problems};
use url::{Host, Url};

use super::{Found, Query};

const CONNECTING: Duration = Duration::from_secs(15);
const SILENCE: Duration = Duration::from_secs(60);
/// A publish is answered only once it has been through the queue and the gate.
const PUBLISHING: Duration = Duration::from_secs(2 * 60 * 60);

#[derive(Clone)]
pub struct Remote {
    url: Url,
    reader: Client,
}

/// A server, and a token that may be sent to it.
pub struct Account {
    remote: Remote,
    writer: Client,
    token: String,
}

impl Remote {
    pub(super) fn new(url: Url) -> Result<Self, Diagnostic> {
        Ok(Self { reader: client(&url, SILENCE, redirect::Policy::default())?, url })
    }

    /// Without a slash at its end.
    pub(super) fn base(&self) -> &str {
        self.url.as_str().trim_end_matches('/')
    }

    /// Refuses a token that others could read on its way. It sends nothing.
    pub fn account(&self, token: Option<&str>) -> Result<Account, Diagnostic> {
        let refuse = |message: String, help: &str| Err(Diagnostic::error(Code::Token, message).help(help));
        let token = token.unwrap_or_default().trim_start_matches('\u{feff}').trim();
        if token.is_empty() {
            let help = "set TENON_TOKEN to one from `tenon registry token`, which whoever runs the registry can make";
            return refuse(format!("{} takes changes only with a token", self.base()), help);
        }
        if !token.bytes().all(|byte| byte.is_ascii_graphic()) {
            return refuse("TENON_TOKEN holds more than a token".to_owned(), "set it to the token alone");
        }
        if self.url.scheme() != "https" && !is_loopback(&self.url) {
            return refuse(format!("the token would go to {} in the clear", self.base()), "use its https:// address");
        }
        let writer = client(&self.url, PUBLISHING, redirect::Policy::none())?;
        Ok(Account { remote: self.clone(), writer, token: token.to_owned() })
    }

    /// `None` if there is no such file.
    pub(super) async fn get(&self, path: &str, limit: usize) -> Result<Option<Vec<u8>>, Diagnostic> {
        let response =
            self.reader.get(format!("{}/{path}", self.base())).send().await.map_err(|it| self.failed(&it))?;
        match response.status() {
            StatusCode::OK => self.body(response, limit).await.map(Some),
            StatusCode::NOT_FOUND | StatusCode::GONE => Ok(None),
            status => {
                let problem =
                    Diagnostic::error(Code::Registry, format!("{} answered {status} for {path}", self.base()));
                Err(problem.help("try again, or tell whoever runs it"))
            }
        }
    }

    pub(super) async fn search(&self, Query { words, offset, limit }: &Query) -> Result<Found, Problems> {
        let words: String = url::form_urlencoded::byte_serialize(words.join(" ").as_bytes()).collect();
        let request = self.reader.get(format!("{}/v1/search?q={words}&offset={offset}&limit={limit}", self.base()));
        Ok(self.ask(request).await?.0)
    }

    /// Gives the answer with its warnings, or else the server's own refusal.
    async fn ask<T: DeserializeOwned>(&self, request: RequestBuilder) -> Result<(T, Problems), Problems> {
        let response = request.send().await.map_err(|error| self.failed(&error))?;
        let status = response.status();
        let answer: Value = serde_json::from_slice(&self.body(response, RECORD_BYTES).await?).unwrap_or_default();
        let problems =
            Problems(answer["diagnostics"].as_array().into_iter().flatten().filter_map(diagnostic).collect());
        if problems.has_errors() {
            return Err(problems);
        }
        let understood = serde_json::from_value(answer.clone()).ok().filter(|_| answer["ok"] == true);
        understood.map(|answer| (answer, problems)).ok_or_else(|| {
            let help = match status.is_server_error() {
                true => "try again, or tell whoever runs it",
                false => "name the address of `tenon registry serve`: one that only serves files cannot do this",
            };
            let message = format!("{} answered {status}, and not as a registry's server does", self.base());
            Diagnostic::error(Code::Registry, message).help(help).into()
        })
    }

    async fn body(&self, mut response: Response, limit: usize) -> Result<Vec<u8>, Diagnostic> {
        let mut bytes = Vec::new();
        while let Some(chunk) = response.chunk().await.map_err(|error| self.failed(&error))? {
            if bytes.len() + chunk.len() > limit {
                return Err(limits::too_large(response.url().as_str(), limit).help("check the registry's address"));
            }
            bytes.extend_from_slice(&chunk);
        }
        Ok(bytes)
    }

    fn failed(&self, error: &reqwest::Error) -> Diagnostic {
        Diagnostic::error(Code::Network, format!("the request to {} failed: {}", self.base(), cause(error)))
            .help("check the registry's address and your connection, then try again")
    }
}

impl Account {
    /// Whose token it is.
    pub async fn publisher(&self) -> Result<String, Problems> {
        let (answer, _): (Value, _) = self.remote.ask(self.request(Method::GET, "token").timeout(SILENCE)).await?;
        Ok(answer["publisher"].as_str().unwrap_or_default().to_owned())
    }

    pub async fn publish<T: DeserializeOwned>(
        &self,
        archive: Vec<u8>,
        allows_unsafe_names: bool,
    ) -> Result<(T, Problems), Problems> {
        let request = self.request(Method::POST, &format!("publish?allow_unsafe_tool_names={allows_unsafe_names}"));
        self.remote.ask(request.header("content-type", "application/gzip").body(archive)).await
    }

    /// Gives whether that changed anything.
    pub async fn set_yanked(&self, id: &ExtensionId, version: &Version, yanked: bool) -> Result<bool, Problems> {
        let request =
            self.request(if yanked { Method::PUT } else { Method::DELETE }, &format!("yanked/{id}/{version}"));
        let (answer, _): (Value, _) = self.remote.ask(request.timeout(SILENCE)).await?;
        Ok(answer["changed"] == true)
    }

    fn request(&self, method: Method, route: &str) -> RequestBuilder {
        self.writer.request(method, format!("{}/v1/{route}", self.remote.base())).bearer_auth(&self.token)
    }
}

fn client(url: &Url, silence: Duration, redirects: redirect::Policy) -> Result<Client, Diagnostic> {
    // Some web servers call an archive's own compression an encoding, and undoing that would spoil it.
    let builder = Client::builder().no_gzip().redirect(redirects).connect_timeout(CONNECTING).read_timeout(silence);
    let builder = builder.user_agent(concat!("tenon/", env!("CARGO_PKG_VERSION")));
    // A proxy would see the token, and the roots of trust are slow to load.
    let is_local = is_loopback(url) && url.scheme() == "http";
    let builder = if is_local { builder.no_proxy().tls_certs_only([]) } else { builder };
    builder.build().map_err(|error| {
        Diagnostic::error(Code::Network, format!("cannot set up a connection: {}", cause(&error)))
            .help("check the system's certificates and proxy settings")
    })
}

fn is_loopback(url: &Url) -> bool {
    url.host().is_some_and(|host| match host {
        Host::Domain(name) => name == "localhost",
        Host::Ipv4(address) => address.is_loopback(),
        Host::Ipv6(address) => address.is_loopback(),
    })
}

/// The innermost says the most.
fn cause(error: &(dyn Error + 'static)) -> String {
    std::iter::successors(Some(error), |error| (*error).source()).last().unwrap_or(error).to_string()
}

/// A newer server may have a code that this Tenon does not, and its words still count.
fn diagnostic(sent: &Value) -> Option<Diagnostic> {
    serde_json::from_value(sent.clone()).ok().or_else(|| {
        let mut known = sent.as_object()?.clone();
        known.insert("code".to_owned(), Code::Registry.as_str().into());
        serde_json::from_value(known.into()).ok()
    })
}
