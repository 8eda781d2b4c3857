//! A registry's store, in a folder or a bucket, and servers on it.

use std::fs::File;
use std::sync::Arc;

use futures_util::TryStreamExt;
use object_store::ObjectStore;
use object_store::local::LocalFileSystem;
use reqwest::Method;
use serde_json::Value;

use super::s3::{self, Bucket};
use crate::support::{Extension, Running, Tenon, World};

pub(super) struct Shelf<'a> {
    pub(super) world: &'a World,
    pub(super) bucket: Option<Bucket>,
}

/// A server, with a token of the publisher `test`.
pub(super) struct Served<'a> {
    pub(super) world: &'a World,
    pub(super) url: String,
    pub(super) token: String,
    pub(super) process: Running,
}

/// While it exists, no index can be rewritten.
pub(super) enum Stall {
    Folder { _lock: File },
    Bucket(s3::Hold),
}

impl<'a> Shelf<'a> {
    /// The folder is `../registry`.
    pub(super) fn in_folder(world: &'a World) -> Self {
        Self { world, bucket: None }
    }

    /// `tenon registry COMMAND STORE`. The server has a home of its own.
    pub(super) fn operate(&self, command: &str) -> Tenon {
        let tenon = self.world.tenon(["registry", command]).env("TENON_HOME", self.world.root.join("server-home"));
        match &self.bucket {
            None => tenon.arg("../registry"),
            Some(bucket) => s3::reaching(tenon, bucket.relay.port).arg(bucket.url()),
        }
    }

    pub(super) fn token(&self, publisher: &str) -> String {
        self.operate("token").arg(publisher).ok().trim().to_owned()
    }

    pub(super) fn serve(&self) -> Served<'a> {
        self.serve_with(|tenon| tenon)
    }

    pub(super) fn serve_with(&self, adjust: impl FnOnce(Tenon) -> Tenon) -> Served<'a> {
        let mut process = adjust(self.operate("serve").args(["--listen", "0"])).spawn();
        process.expect_stderr("listening on ");
        let url = process.expect_stderr("\n").trim().to_owned();
        Served { world: self.world, url, token: self.token("test"), process }
    }

    /// Each file in the store with its size, in order.
    pub(super) fn files(&self) -> Vec<(String, u64)> {
        let in_folder = || Arc::new(LocalFileSystem::new_with_prefix(self.world.path("../registry")).unwrap()) as _;
        let objects: Arc<dyn ObjectStore> = self.bucket.as_ref().map_or_else(in_folder, Bucket::objects);
        let listed: Vec<_> = block_on(async { objects.list(None).try_collect().await }).unwrap();
        let mut files: Vec<_> = listed.into_iter().map(|file| (file.location.to_string(), file.size)).collect();
        files.sort();
        files
    }

    pub(super) fn count(&self, ending: &str) -> usize {
        self.files().iter().filter(|(path, _)| path.starts_with("v1/packages") && path.ends_with(ending)).count()
    }

    pub(super) fn stall(&self) -> Stall {
        let Some(bucket) = &self.bucket else {
            let lock = File::create(self.world.path("../registry/.lock")).unwrap();
            lock.lock().unwrap();
            return Stall::Folder { _lock: lock };
        };
        Stall::Bucket(bucket.relay.hold())
    }

    /// What gates have left on the server's disk.
    pub(super) fn leftovers(&self) -> usize {
        let folders = ["scratch", "packages", "builds"].map(|it| self.world.root.join("server-home/cache").join(it));
        folders.iter().flat_map(|folder| folder.read_dir().into_iter().flatten()).count()
    }
}

impl Served<'_> {
    /// Any command, with this registry and the token in its environment.
    pub(super) fn tenon<const N: usize>(&self, arguments: [&str; N]) -> Tenon {
        self.world.tenon(arguments).env("TENON_REGISTRY", &self.url).env("TENON_TOKEN", &self.token)
    }

    pub(super) fn publish(&self, extension: &Extension<'_>) -> Tenon {
        self.tenon(["publish", &extension.folder])
    }

    /// Sends an archive as a client would that checks nothing itself.
    pub(super) fn upload(&self, archive: Vec<u8>) -> (u16, Value) {
        let (status, body) = self.request(Method::POST, "/v1/publish", archive);
        (status, serde_json::from_slice(&body).unwrap())
    }

    pub(super) fn get(&self, path: &str) -> (u16, String) {
        let (status, body) = self.request(Method::GET, path, Vec::new());
        (status, String::from_utf8_lossy(&body).into_owned())
    }

    /// As the index of `test.NAME` has them.
    pub(super) fn versions(&self, name: &str) -> Vec<String> {
        let (status, index) = self.get(&format!("/v1/index/test/{name}.jsonl"));
        let lines = index.lines().filter(|_| status == 200).map(|line| serde_json::from_str::<Value>(line).unwrap());
        lines.map(|release| release["version"].as_str().unwrap().to_owned()).collect()
    }

    pub(super) fn request(&self, method: Method, path: &str, body: Vec<u8>) -> (u16, Vec<u8>) {
        block_on(async {
            let client = reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap();
            let request = client.request(method, format!("{}{path}", self.url)).bearer_auth(&self.token).body(body);
            let response = request.timeout(crate::support::PATIENCE).send().await.unwrap();
            (response.status().as_u16(), response.bytes().await.unwrap().into())
        })
    }
}

/// A folder as `tar` would pack it, whatever is wrong with it.
pub(super) fn archive_of(world: &World, folder: &str) -> Vec<u8> {
    let mut archive = tar::Builder::new(flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast()));
    archive.append_dir_all(".", world.path(folder)).unwrap();
    archive.into_inner().unwrap().finish().unwrap()
}

pub(super) fn block_on<T>(work: impl Future<Output = T>) -> T {
    tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(work)
}
