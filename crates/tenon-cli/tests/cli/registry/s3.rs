//! SeaweedFS as a real S3 server on loopback, and a relay to it that can hold up the writing of an index.

use std::fs::File;
use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::process::{Child, Command};
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::time::Duration;

use object_store::aws::AmazonS3Builder;
use object_store::prefix::PrefixStore;
use object_store::{ObjectStore, ObjectStoreExt, RetryConfig};
use serde_json::json;
use tempfile::TempDir;

use super::shelf::block_on;
use crate::support::{Tenon, eventually};

const BUCKET: &str = "extensions";
const KEY: &str = "test-key";
const SECRET: &str = "test-secret";

pub(super) struct Seaweed {
    process: Child,
    port: u16,
    _folder: TempDir,
}

/// A prefix of its own in the one bucket.
pub(super) struct Bucket {
    port: u16,
    prefix: String,
    pub(super) relay: Relay,
}

pub(super) struct Relay {
    pub(super) port: u16,
    switches: Arc<Switches>,
}

#[derive(Default)]
struct Switches {
    is_holding: AtomicBool,
    /// A write that was held before this last rose is dropped.
    discards: AtomicUsize,
    loses_an_answer: AtomicBool,
}

pub(super) struct Hold(Arc<Switches>);

/// With an endpoint and keys, a client has no reason to ask any other host.
pub(super) fn reaching(tenon: Tenon, port: u16) -> Tenon {
    let tenon = tenon.env("AWS_ENDPOINT_URL", format!("http://127.0.0.1:{port}"));
    tenon.env("AWS_ACCESS_KEY_ID", KEY).env("AWS_SECRET_ACCESS_KEY", SECRET)
}

impl Seaweed {
    pub(super) fn start() -> Self {
        let weed = std::env::var_os("TENON_WEED").expect("TENON_WEED names SeaweedFS: run scripts/test-extended");
        let folder = TempDir::with_prefix("tenon-s3-").unwrap();
        let root = folder.path().display();
        let identity =
            json!({ "name": "test", "credentials": [{ "accessKey": KEY, "secretKey": SECRET }], "actions": ["Admin"] });
        std::fs::write(folder.path().join("s3.json"), json!({ "identities": [identity] }).to_string()).unwrap();
        let listeners = [(); 8].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
        let ports = listeners.map(|listener| listener.local_addr().unwrap().port());
        let services = ["s3", "master", "volume", "filer"].into_iter().zip(ports.chunks(2));
        let log = File::create(folder.path().join("log")).unwrap();
        let process = Command::new(weed)
            .args([
                "server",
                "-s3",
                "-ip=127.0.0.1",
                "-ip.bind=127.0.0.1",
                "-master.telemetry=false",
                "-master.peers=none",
            ])
            .args([
                "-s3.port.iceberg=0",
                "-master.volumeSizeLimitMB=64",
                "-volume.max=32",
                "-volume.minFreeSpace=10MiB",
            ])
            .args([format!("-dir={root}"), format!("-s3.config={root}/s3.json")])
            .args([format!("-s3.localSocket={root}/s3.sock"), format!("-filer.localSocket={root}/filer.sock")])
            .args(
                services
                    .flat_map(|(name, it)| [format!("-{name}.port={}", it[0]), format!("-{name}.port.grpc={}", it[1])]),
            )
            .env_clear()
            .env("HOME", folder.path())
            .current_dir(folder.path())
            .stdout(log.try_clone().unwrap())
            .stderr(log)
            .spawn()
            .unwrap();
        let seaweed = Self { process, port: ports[0], _folder: folder };
        // An admin's first write makes the bucket.
        eventually("SeaweedFS takes a write", || {
            std::thread::sleep(Duration::from_millis(100));
            block_on(objects(seaweed.port, "ready").put(&"probe".into(), "ready".into())).is_ok()
        });
        seaweed
    }

    pub(super) fn bucket(&self, prefix: &str) -> Bucket {
        Bucket { port: self.port, prefix: prefix.to_owned(), relay: Relay::to(self.port) }
    }
}

impl Drop for Seaweed {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

impl Bucket {
    pub(super) fn url(&self) -> String {
        format!("s3://{BUCKET}/{}", self.prefix)
    }

    pub(super) fn objects(&self) -> Arc<dyn ObjectStore> {
        objects(self.port, &self.prefix)
    }
}

fn objects(port: u16, prefix: &str) -> Arc<dyn ObjectStore> {
    let builder = AmazonS3Builder::new().with_endpoint(format!("http://127.0.0.1:{port}")).with_allow_http(true);
    let builder = builder.with_access_key_id(KEY).with_secret_access_key(SECRET).with_bucket_name(BUCKET);
    // A proxy in the developer's environment must not be asked.
    let builder = builder.with_proxy_url(format!("http://127.0.0.1:{port}")).with_proxy_excludes("127.0.0.1");
    let once = RetryConfig { max_retries: 0, ..RetryConfig::default() };
    Arc::new(PrefixStore::new(builder.with_retry(once).build().unwrap(), prefix))
}

impl Relay {
    fn to(target: u16) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let relay = Self { port: listener.local_addr().unwrap().port(), switches: Arc::default() };
        let switches = relay.switches.clone();
        std::thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let (server, switches) = (TcpStream::connect(("127.0.0.1", target)).unwrap(), switches.clone());
                let [from_server, to_client] = [&server, &client].map(|stream| stream.try_clone().unwrap());
                let is_lost = Arc::new(AtomicBool::new(false));
                let was_lost = is_lost.clone();
                pipe(from_server, to_client, move |answer| match was_lost.swap(false, SeqCst) {
                    true => Some(b"HTTP/1.1 503 -\r\nconnection: close\r\ncontent-length: 0\r\n\r\n".to_vec()),
                    false => Some(answer.to_vec()),
                });
                pipe(client, server, move |request| switches.admit(request, &is_lost).then(|| request.to_vec()));
            }
        });
        relay
    }

    pub(super) fn hold(&self) -> Hold {
        self.switches.is_holding.store(true, SeqCst);
        Hold(self.switches.clone())
    }

    /// The next write of an index happens, and its sender is told that it failed.
    pub(super) fn lose_an_answer(&self) {
        self.switches.loses_an_answer.store(true, SeqCst);
    }
}

impl Switches {
    fn admit(&self, request: &[u8], is_lost: &AtomicBool) -> bool {
        let (text, discards) = (String::from_utf8_lossy(request), self.discards.load(SeqCst));
        if text.starts_with("PUT ") && text.lines().next().is_some_and(|line| line.contains("/v1/index/")) {
            eventually("the write is let through", || !self.is_holding.load(SeqCst));
            is_lost.store(self.loses_an_answer.swap(false, SeqCst), SeqCst);
        }
        discards == self.discards.load(SeqCst)
    }
}

impl Hold {
    pub(super) fn discard(&self) {
        self.0.discards.fetch_add(1, SeqCst);
    }
}

impl Drop for Hold {
    fn drop(&mut self) {
        self.0.is_holding.store(false, SeqCst);
    }
}

/// Passes on what `filter` makes of each piece, until it gives nothing.
fn pipe(mut from: TcpStream, mut to: TcpStream, filter: impl Fn(&[u8]) -> Option<Vec<u8>> + Send + 'static) {
    to.set_nodelay(true).unwrap();
    std::thread::spawn(move || {
        let mut buffer = vec![0; 64 * 1024];
        while let Ok(count @ 1..) = from.read(&mut buffer)
            && filter(&buffer[..count]).is_some_and(|piece| to.write_all(&piece).is_ok())
        {}
        let _ = to.shutdown(Shutdown::Both);
    });
}
