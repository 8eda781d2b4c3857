//! How the server says no: a status, and the diagnostics that the command line would print with `--json`.

use axum::Json;
use axum::extract::Query;
use axum::http::{HeaderValue, StatusCode, Uri, header};
use axum::response::{IntoResponse, Response};
use serde::de::DeserializeOwned;
use serde_json::json;
use tenon_model::{Code, Diagnostic, Problems};

use super::Shared;

pub(super) struct Refusal(pub(super) StatusCode, pub(super) Problems);

impl Refusal {
    pub(super) fn new(status: StatusCode, problem: Diagnostic) -> Self {
        Self(status, problem.into())
    }

    pub(super) fn bad(problem: Diagnostic) -> Self {
        Self::new(StatusCode::BAD_REQUEST, problem)
    }

    pub(super) fn nothing_here() -> Self {
        let problem = Diagnostic::error(Code::NotFound, "the registry has nothing at this address");
        Self::new(StatusCode::NOT_FOUND, problem.help("check the address"))
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let mut response = (self.0, Json(json!({ "ok": false, "diagnostics": self.1.0 }))).into_response();
        response.headers_mut().extend(match self.0 {
            StatusCode::UNAUTHORIZED => Some((header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"))),
            StatusCode::SERVICE_UNAVAILABLE => Some((header::RETRY_AFTER, HeaderValue::from_static("30"))),
            _ => None,
        });
        response
    }
}

impl Shared {
    /// The cause goes to the log alone, since it names the server's paths and buckets.
    pub(super) fn failed(&self, cause: Diagnostic) -> Refusal {
        (self.options.report)(&cause);
        let problem = Diagnostic::error(Code::Registry, "the registry has failed, and its log says why");
        Refusal::new(StatusCode::INTERNAL_SERVER_ERROR, problem.help("try again, or tell whoever runs it"))
    }
}

pub(super) fn parameters<T: DeserializeOwned>(uri: &Uri) -> Result<T, Refusal> {
    let read = Query::try_from_uri(uri).map(|Query(parameters)| parameters);
    read.map_err(|error| Refusal::bad(Diagnostic::error(Code::Protocol, error.body_text()).help("mend the address")))
}
