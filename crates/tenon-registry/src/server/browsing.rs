//! What people read: it gathers what each page shows.

use std::sync::Arc;

use axum::extract::{Path, State};
use axum::http::{HeaderMap, StatusCode, Uri, header};
use axum::response::{Html, IntoResponse, Response};
use maud::Markup;
use serde::Deserialize;
use tenon_model::{Code, Diagnostic, ExtensionId};

use super::Shared;
use super::refusal::{Refusal, parameters};
use crate::pages::{self, HITS_A_PAGE, Site, VersionPage};
use crate::store::aside;

#[derive(Deserialize)]
struct Search {
    q: Option<String>,
    page: Option<u32>,
}

#[derive(Deserialize)]
pub(super) struct Package {
    id: String,
    version: Option<String>,
}

pub(super) async fn search(State(shared): State<Arc<Shared>>, uri: Uri, headers: HeaderMap) -> Response {
    let site = shared.site(&headers);
    let page = async {
        let Search { q, page } = parameters(&uri)?;
        let (words, page) = (q.unwrap_or_default(), page.unwrap_or(1).max(1) as usize);
        let found = shared.search(&words, (page - 1) * HITS_A_PAGE, HITS_A_PAGE).await?;
        Ok(pages::search(&site, words.trim(), page, &found))
    };
    show(&site, page.await)
}

pub(super) async fn package(
    State(shared): State<Arc<Shared>>,
    Path(package): Path<Package>,
    headers: HeaderMap,
) -> Response {
    let site = shared.site(&headers);
    show(&site, shared.version_page(site.clone(), package).await)
}

pub(super) async fn style() -> impl IntoResponse {
    ([(header::CONTENT_TYPE, "text/css; charset=utf-8"), (header::CACHE_CONTROL, "max-age=3600")], pages::STYLE)
}

pub(super) async fn elsewhere(State(shared): State<Arc<Shared>>, uri: Uri, headers: HeaderMap) -> Response {
    match uri.path().contains("/v1/") {
        true => Refusal::nothing_here().into_response(),
        false => show(&shared.site(&headers), Err(Refusal::nothing_here())),
    }
}

impl Shared {
    async fn version_page(&self, site: Site, Package { id, version }: Package) -> Result<Markup, Refusal> {
        let id: ExtensionId = id.to_lowercase().parse().map_err(|_| Refusal::nothing_here())?;
        let _turn = self.renderings.acquire().await;
        let (index, _) = self.store.index(&id).await.map_err(|problem| self.failed(problem))?;
        let release = match &version {
            Some(version) => version.parse().ok().and_then(|version| index.get(&version)),
            None => index.latest().or(index.releases.last()),
        };
        let release = release.cloned().ok_or_else(|| {
            let what = version.map_or(id.to_string(), |version| format!("{id} {version}"));
            let problem = Diagnostic::error(Code::NotFound, format!("{what} is not published here"));
            Refusal::new(StatusCode::NOT_FOUND, problem.help("search for it by a word or two"))
        })?;
        let render = async {
            let record = self.store.record(&id, &release).await?;
            let before = index.before(&release.version).next().cloned();
            let before = match before {
                Some(before) => Some(self.store.record(&id, &before).await?),
                None => None,
            };
            aside(move || VersionPage { site, index, release, record, before }.render()).await
        };
        render.await.map_err(|problem| self.failed(problem))
    }

    fn site(&self, headers: &HeaderMap) -> Site {
        if let Some(url) = &self.options.url {
            let [url, root] = [url.as_str(), url.path()].map(|text| text.trim_end_matches('/').to_owned());
            return Site { url, root };
        }
        // It ends up in a line that people paste into a shell.
        let is_plain = |host: &&str| host.bytes().all(|byte| byte.is_ascii_alphanumeric() || b".-:".contains(&byte));
        let host = headers.get(header::HOST).and_then(|host| host.to_str().ok()).filter(is_plain);
        let host = host.map_or_else(|| self.options.address.to_string(), str::to_owned);
        Site { url: format!("http://{host}"), root: String::new() }
    }
}

fn show(site: &Site, page: Result<Markup, Refusal>) -> Response {
    let (status, markup) = match page {
        Ok(markup) => (StatusCode::OK, markup),
        Err(Refusal(status, problems)) => (status, pages::problem(site, &problems.into_first())),
    };
    (status, Html(markup.into_string())).into_response()
}
