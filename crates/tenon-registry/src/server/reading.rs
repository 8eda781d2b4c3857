//! What programs read: the store's public files, as any web server would give them, and search.

use std::sync::Arc;

use axum::Json;
use axum::body::Body;
use axum::extract::State;
use axum::http::{Uri, header};
use axum::response::{IntoResponse, Response};
use serde::Deserialize;
use serde_json::{Value, json};
use tenon_package::registry::{Found, Query};

use super::Shared;
use super::refusal::{Refusal, parameters};

const USUAL_HITS: usize = 20;
const LONGEST_NAME: usize = 200;
/// A file under `packages` is named by the hash of what it holds.
const FOR_EVER: &str = "public, max-age=31536000, immutable";

#[derive(Deserialize)]
struct Search {
    q: Option<String>,
    offset: Option<usize>,
    limit: Option<usize>,
}

pub(super) async fn health() -> Json<Value> {
    Json(json!({ "ok": true }))
}

pub(super) async fn file(State(shared): State<Arc<Shared>>, uri: Uri) -> Result<Response, Refusal> {
    let path = uri.path().trim_start_matches('/');
    let is_plain = |name: &str| {
        name.len() <= LONGEST_NAME
            && name.starts_with(|c: char| c.is_ascii_alphanumeric())
            && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b".-".contains(&byte))
    };
    if !path.split('/').all(is_plain) {
        return Err(Refusal::nothing_here());
    }
    let found = shared.store.stream(path).await.map_err(|it| shared.failed(it))?.ok_or_else(Refusal::nothing_here)?;
    let kind = match path.rsplit('.').next() {
        Some("gz") => "application/gzip",
        Some("json") => "application/json",
        _ => "text/plain; charset=utf-8",
    };
    let keeping = if path.starts_with("v1/packages/") { FOR_EVER } else { "no-cache" };
    let length = [(header::CONTENT_LENGTH, found.meta.size.to_string())];
    let headers = [(header::CONTENT_TYPE, kind), (header::CACHE_CONTROL, keeping)];
    Ok((length, headers, Body::from_stream(found.into_stream())).into_response())
}

pub(super) async fn search(State(shared): State<Arc<Shared>>, uri: Uri) -> Result<Json<Value>, Refusal> {
    let Search { q, offset, limit } = parameters(&uri)?;
    let Found { total, packages } =
        shared.search(&q.unwrap_or_default(), offset.unwrap_or(0), limit.unwrap_or(USUAL_HITS)).await?;
    Ok(Json(json!({ "ok": true, "total": total, "packages": packages })))
}

impl Shared {
    pub(super) async fn search(&self, words: &str, offset: usize, limit: usize) -> Result<Found, Refusal> {
        let query = Query::new(words, offset, limit).map_err(Refusal::bad)?;
        let _turn = self.renderings.acquire().await;
        self.catalog.search(query).await.map_err(|problem| self.failed(problem))
    }
}
