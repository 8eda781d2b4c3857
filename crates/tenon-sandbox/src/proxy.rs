//! The host's end of a program's network: an HTTP proxy and plain relays, each connection put to the gate.

use std::convert::Infallible;
use std::net::SocketAddr;
use std::sync::{Arc, Mutex, PoisonError};
use std::task::{Context, Poll};
use std::time::Duration;

use http_body_util::{Either, Full};
use hyper::body::{Bytes, Incoming};
use hyper::header::{self, HeaderMap, HeaderValue};
use hyper::upgrade::OnUpgrade;
use hyper::{Method, Request, Response, StatusCode, Uri};
use hyper_util::rt::TokioIo;
use tokio::io::copy_bidirectional;
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

use crate::Gate;

/// Each takes two of the host's descriptors. Further ones wait in the listener's queue.
const MAX_CONNECTIONS: usize = 64;
const MAX_HEAD_BYTES: usize = 64 << 10;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const ACCEPT_PAUSE: Duration = Duration::from_millis(50);
/// How long what a program sent just before it exited has to get through.
const LINGER: Duration = Duration::from_millis(250);

/// Serves one program. Dropping it cuts every connection.
pub(crate) struct Proxy {
    gate: Arc<dyn Gate>,
    listeners: Vec<(TcpListener, Route)>,
    connections: JoinSet<()>,
}

/// What the connections to a listener are for.
#[derive(Clone)]
pub(crate) enum Route {
    Http,
    Relay { host: String, port: u16 },
}

impl Proxy {
    pub(crate) fn new(gate: Arc<dyn Gate>, listeners: Vec<(TcpListener, Route)>) -> Proxy {
        Proxy { gate, listeners, connections: JoinSet::new() }
    }

    /// Never ends, and can be dropped at any point.
    pub(crate) async fn serve(&mut self) -> Infallible {
        loop {
            self.step().await;
        }
    }

    /// Lets the connections of a program that has exited run out, briefly.
    pub(crate) async fn finish(mut self) {
        let drain = async {
            std::future::poll_fn(|context| {
                while let Poll::Ready(Ok(())) = self.poll_accept(context) {}
                Poll::Ready(())
            })
            .await;
            while !self.connections.is_empty() {
                self.step().await;
            }
        };
        _ = timeout(LINGER, drain).await;
    }

    /// Waits until a connection begins or ends.
    async fn step(&mut self) {
        let outcome = std::future::poll_fn(|context| match self.poll_accept(context) {
            Poll::Pending if matches!(self.connections.poll_join_next(context), Poll::Ready(Some(_))) => {
                Poll::Ready(Ok(()))
            }
            accepted => accepted,
        });
        if outcome.await.is_err() {
            // Most likely the host is out of descriptors, and to try again at once would spin.
            sleep(ACCEPT_PAUSE).await;
        }
    }

    fn poll_accept(&mut self, context: &mut Context) -> Poll<std::io::Result<()>> {
        for (listener, route) in self.listeners.iter().filter(|_| self.connections.len() < MAX_CONNECTIONS) {
            if let Poll::Ready((client, _)) = listener.poll_accept(context)? {
                let connection = serve_connection(Arc::clone(&self.gate), client, route.clone());
                self.connections.spawn(connection);
                return Poll::Ready(Ok(()));
            }
        }
        Poll::Pending
    }
}

type Body = Either<Incoming, Full<Bytes>>;
type Refusal = (StatusCode, String);

async fn serve_connection(gate: Arc<dyn Gate>, mut client: TcpStream, route: Route) {
    _ = client.set_nodelay(true);
    match route {
        Route::Http => {
            HttpConnection { gate, tunnel: Mutex::default(), upstream: Mutex::default() }.serve(client).await
        }
        // The protocol is unknown, so a refusal can only be a closed connection.
        Route::Relay { host, port } => {
            if let Ok(mut server) = dial(&*gate, &host, port).await {
                _ = copy_bidirectional(&mut client, &mut server).await;
            }
        }
    }
}

/// One client of the proxy. It owns all that its requests start, so nothing outlives it.
struct HttpConnection {
    gate: Arc<dyn Gate>,
    tunnel: Mutex<Option<(OnUpgrade, TcpStream)>>,
    /// Drives the connection to the server of the latest request.
    upstream: Mutex<JoinSet<hyper::Result<()>>>,
}

impl HttpConnection {
    async fn serve(self, client: TcpStream) {
        let service = hyper::service::service_fn(|request| async {
            Ok::<_, Infallible>(self.answer(request).await.unwrap_or_else(refuse))
        });
        let mut builder = hyper::server::conn::http1::Builder::new();
        builder.half_close(true).preserve_header_case(true).auto_date_header(false).max_buf_size(MAX_HEAD_BYTES);
        if builder.serve_connection(TokioIo::new(client), service).with_upgrades().await.is_ok()
            && let Ok(Some((upgrade, mut server))) = self.tunnel.into_inner()
            && let Ok(client) = upgrade.await
        {
            _ = copy_bidirectional(&mut TokioIo::new(client), &mut server).await;
        }
    }

    async fn answer(&self, mut request: Request<Incoming>) -> Result<Response<Body>, Refusal> {
        let (host, port) = destination(&request).ok_or_else(|| {
            let usage = "this proxy takes `CONNECT host:port`, or a request for an absolute http:// URL";
            (StatusCode::BAD_REQUEST, usage.to_owned())
        })?;
        let server = dial(&*self.gate, &host, port).await?;
        if request.method() == Method::CONNECT {
            let upgrade = hyper::upgrade::on(&mut request);
            *self.tunnel.lock().unwrap_or_else(PoisonError::into_inner) = Some((upgrade, server));
            return Ok(Response::new(Either::Right(Full::default())));
        }
        let failed = |cause| (StatusCode::BAD_GATEWAY, format!("{host}:{port} gave no answer: {cause}"));
        self.forward(request, server).await.map_err(failed)
    }

    async fn forward(&self, mut request: Request<Incoming>, server: TcpStream) -> hyper::Result<Response<Body>> {
        remove_hop_headers(request.headers_mut());
        // The URL is what the gate judged, so another `Host` must not pick a neighbour at the same address.
        let authority = request.uri().authority().map_or("", |authority| authority.as_str());
        if let Ok(host) = HeaderValue::from_str(authority) {
            request.headers_mut().insert(header::HOST, host);
        }
        *request.uri_mut() = request.uri().path_and_query().cloned().map(Uri::from).unwrap_or_default();

        let mut builder = hyper::client::conn::http1::Builder::new();
        let (mut sender, connection) = builder.preserve_header_case(true).handshake(TokioIo::new(server)).await?;
        let mut driver = JoinSet::new();
        driver.spawn(connection);
        *self.upstream.lock().unwrap_or_else(PoisonError::into_inner) = driver;
        let mut response = sender.send_request(request).await?;
        remove_hop_headers(response.headers_mut());
        Ok(response.map(Either::Left))
    }
}

fn destination(request: &Request<Incoming>) -> Option<(String, u16)> {
    let authority = request.uri().authority().filter(|authority| !authority.as_str().contains('@'))?;
    let port = if request.method() == Method::CONNECT {
        authority.port_u16()?
    } else if request.uri().scheme_str() != Some("http") {
        return None;
    } else if authority.as_str() == authority.host() {
        80
    } else {
        authority.port_u16()?
    };
    Some((authority.host().to_owned(), port))
}

async fn dial(gate: &dyn Gate, host: &str, port: u16) -> Result<TcpStream, Refusal> {
    let host = host.trim_start_matches('[').trim_end_matches(']').to_ascii_lowercase();
    let addresses = gate.admit(&host, port).await.map_err(|reason| (StatusCode::FORBIDDEN, reason))?;
    let mut cause = "it has no address".to_owned();
    for address in addresses {
        match connect(address).await {
            Ok(server) => return Ok(server),
            Err(error) => cause = error.to_string(),
        }
    }
    Err((StatusCode::BAD_GATEWAY, format!("could not connect to {host}:{port}: {cause}")))
}

async fn connect(address: SocketAddr) -> std::io::Result<TcpStream> {
    let server = timeout(CONNECT_TIMEOUT, TcpStream::connect(address)).await??;
    server.set_nodelay(true)?;
    Ok(server)
}

fn refuse((status, reason): Refusal) -> Response<Body> {
    let mut response = Response::new(Either::Right(Full::from(reason + "\n")));
    *response.status_mut() = status;
    response.headers_mut().insert(header::CONTENT_TYPE, HeaderValue::from_static("text/plain; charset=utf-8"));
    response
}

/// Removes what concerns one hop alone. The headers that frame a body stay, and hyper frames it anew to match them.
fn remove_hop_headers(headers: &mut HeaderMap) {
    let lists = headers.get_all(header::CONNECTION).iter().filter_map(|value| value.to_str().ok());
    let named: Vec<_> = lists.flat_map(|list| list.split(',')).map(|name| name.trim().to_ascii_lowercase()).collect();
    let fixed =
        ["connection", "keep-alive", "proxy-authenticate", "proxy-authorization", "proxy-connection", "upgrade"];
    for name in named.iter().map(String::as_str).chain(fixed) {
        if !matches!(name, "content-length" | "transfer-encoding") {
            headers.remove(name);
        }
    }
}
