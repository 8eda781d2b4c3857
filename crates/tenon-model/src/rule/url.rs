//! A rule's `url`: `scheme://host:port/path`, of which only the host is needed.
//!
//! The host is matched apart from the path, or `https://*.example.com/*` would allow `https://other.org/.example.com/`.

use percent_encoding::percent_decode_str;
use url::Url;

use super::glob::Glob;
use super::{Fit, Reading};
use crate::{Code, Diagnostic};

#[derive(Clone, Debug)]
pub(crate) struct UrlPattern {
    pub(super) text: String,
    origin: Glob,
    path: Glob,
    /// Read broadly, one such as `*.exe` may also match the URL as a whole.
    whole: Option<Glob>,
}

/// A URL in one spelling, with no user name, password or fragment.
struct Normal {
    origins: Vec<String>,
    paths: Vec<String>,
}

impl UrlPattern {
    pub(crate) fn new(text: &str, reading: Reading) -> Result<Self, Diagnostic> {
        let (scheme, rest) = text.split_once("://").unwrap_or(("*", text));
        let (host, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
        if !host.is_ascii() || host.contains('@') {
            return Err(Diagnostic::error(Code::Rule, format!("{text:?} would match nothing: {host:?} is not a host"))
                .help("leave out any user name, and write an international name in its xn-- form"));
        }
        // These brackets hold an IPv6 address, and not a choice of characters.
        let host =
            if host.starts_with('[') && host.contains("::") { host.replacen('[', "[[]", 1) } else { host.into() };
        Ok(Self {
            text: text.to_owned(),
            origin: Glob::new(&format!("{scheme}://{host}").to_ascii_lowercase())?,
            path: Glob::new(&if matches!(path, "" | "/") { "*".to_owned() } else { decode(path) })?,
            whole: (reading == Reading::Broad && text.starts_with('*')).then(|| Glob::new(text)).transpose()?,
        })
    }

    fn matches(&self, Normal { origins, paths }: &Normal) -> bool {
        let matches_whole = |whole: &Glob| {
            origins.iter().any(|origin| paths.iter().any(|path| whole.matches(&format!("{origin}{path}"))))
        };
        (origins.iter().any(|it| self.origin.matches(it)) && paths.iter().any(|it| self.path.matches(it)))
            || self.whole.as_ref().is_some_and(matches_whole)
    }
}

pub(super) fn fit(patterns: &[UrlPattern], text: &str, reading: Reading) -> Fit {
    match Normal::of(text, reading) {
        Some(url) => patterns.iter().any(|pattern| pattern.matches(&url)).into(),
        None => Fit::Unsure("the URL is not clear, so write it plainly and in full"),
    }
}

impl Normal {
    fn of(text: &str, reading: Reading) -> Option<Self> {
        let is_broad = reading == Reading::Broad;
        let url = match Url::parse(text).ok().filter(|url| url.has_host() || url.scheme() == "file") {
            Some(url) => url,
            None if is_broad && !text.contains("://") => Url::parse(&format!("https://{}", text.trim())).ok()?,
            None => return None,
        };
        let path = decode(url.path());
        // Clients differ on what a backslash does to the host, and servers on whether `..%2F` climbs.
        if text.split(['?', '#']).next()?.contains('\\') || path.split('/').any(|part| part == "..") {
            return None;
        }
        let host = url.host_str().unwrap_or_default().trim_end_matches('.').to_ascii_lowercase();
        let origin = format!("{}://{host}", url.scheme());
        let with_port = url.port_or_known_default().map(|port| format!("{origin}:{port}"));
        let without_port = (is_broad || url.port().is_none()).then_some(origin);
        let with_query = url.query().map(|query| format!("{path}?{}", decode(query)));
        Some(Self {
            origins: with_port.into_iter().chain(without_port).collect(),
            paths: with_query.into_iter().chain([path]).collect(),
        })
    }
}

fn decode(text: &str) -> String {
    percent_decode_str(text).decode_utf8_lossy().into_owned()
}
