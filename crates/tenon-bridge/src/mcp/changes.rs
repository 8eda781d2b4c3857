//! Finds out when a list or a resource has become different, through new hosts and the commits of every process.
//!
//! What a client is served is noted here too. So no change can fall between its own reading and the start of a watch.

use std::collections::HashMap;
use std::convert::Infallible;
use std::sync::{Arc, Once, Weak};

use parking_lot::Mutex;
use rmcp::model::{Prompt, Resource, Tool};
use tenon_host::Host;
use tenon_model::limits::WATCHED_RESOURCES;
use tenon_model::{Code, Diagnostic, Projection};
use tokio::sync::watch;
use tokio_util::sync::{CancellationToken, DropGuard};

use super::resources::Address;
use super::{Server, prompts, resources, tools};

pub(super) type Reading = Result<Projection, Diagnostic>;

pub(super) struct Changes {
    pub(super) tools: Seen<Vec<Tool>>,
    pub(super) prompts: Seen<Vec<Prompt>>,
    pub(super) resources: Seen<Vec<Resource>>,
    /// Held while tools are listed, so that an older list cannot be noted after a newer one.
    listing: tokio::sync::Mutex<()>,
    following: Once,
    watched: Mutex<HashMap<Address, Weak<Watched>>>,
}

/// The last that was seen of something. Its receivers wake when it is seen to be different.
pub(super) struct Seen<T>(watch::Sender<Option<T>>);

/// A projection that is followed for as long as any subscriber holds this.
pub(super) struct Watched {
    pub(super) seen: Arc<Seen<Reading>>,
    _stop: DropGuard,
}

impl Default for Changes {
    fn default() -> Self {
        let (tools, prompts, resources) = (Seen::new(), Seen::new(), Seen::new());
        Self {
            tools,
            prompts,
            resources,
            listing: Default::default(),
            following: Once::new(),
            watched: Mutex::default(),
        }
    }
}

impl<T: Clone + PartialEq> Seen<T> {
    fn new() -> Self {
        Self(watch::Sender::new(None))
    }

    pub(super) fn subscribe(&self) -> watch::Receiver<Option<T>> {
        self.0.subscribe()
    }

    fn note(&self, now: T) -> T {
        self.0.send_if_modified(|seen| seen.replace(now.clone()).is_some_and(|before| before != now));
        now
    }
}

impl Server {
    pub(super) async fn list_tools(&self, host: &Host) -> Vec<Tool> {
        let _turn = self.changes.listing.lock().await;
        self.changes.tools.note(tools::list(self, host).await)
    }

    pub(super) fn list_prompts(&self, host: &Host) -> Vec<Prompt> {
        self.changes.prompts.note(prompts::list(self, host))
    }

    pub(super) fn list_resources(&self, host: &Host) -> Vec<Resource> {
        self.changes.resources.note(resources::list(host))
    }

    pub(super) async fn read_projection(&self, host: &Host, address: &Address) -> Reading {
        let reading = host.projection(&address.extension, &address.session).await;
        let watched = self.changes.watched.lock().get(address).and_then(Weak::upgrade);
        match watched {
            Some(watched) => watched.seen.note(reading),
            None => reading,
        }
    }

    /// From the first call on, the lists are made anew whenever they may have changed.
    pub(super) fn follow_lists(self: &Arc<Self>) {
        self.changes.following.call_once(|| {
            let server = self.clone();
            self.spawn(&self.closing, async move { server.with_each_host(|host| server.keep_listing(host)).await });
        });
    }

    pub(super) fn watch(self: &Arc<Self>, address: &Address) -> Result<Arc<Watched>, Diagnostic> {
        let mut all = self.changes.watched.lock();
        if let Some(watched) = all.get(address).and_then(Weak::upgrade) {
            return Ok(watched);
        }
        all.retain(|_, watched| watched.strong_count() > 0);
        if all.len() >= WATCHED_RESOURCES {
            let message = format!("subscribed resources are over the limit of {WATCHED_RESOURCES}");
            return Err(Diagnostic::error(Code::Limit, message).help("unsubscribe from some"));
        }
        let (seen, stop) = (Arc::new(Seen::new()), CancellationToken::new());
        let watched = Arc::new(Watched { seen: seen.clone(), _stop: stop.clone().drop_guard() });
        all.insert(address.clone(), Arc::downgrade(&watched));
        let (server, address) = (self.clone(), address.clone());
        self.spawn(&stop, async move { server.with_each_host(|host| keep_reading(host, &address, &seen)).await });
        Ok(watched)
    }

    /// Does `work` on the latest host, and starts it over on each new one.
    async fn with_each_host<Work: Future<Output = Infallible>>(&self, work: impl Fn(Host) -> Work) {
        let mut hosts = self.live.subscribe();
        loop {
            let host = hosts.borrow_and_update().clone();
            tokio::select! {
                never = work(host) => match never {},
                Ok(()) = hosts.changed() => {}
            }
        }
    }

    async fn keep_listing(&self, host: Host) -> Infallible {
        self.list_prompts(&host);
        self.list_resources(&host);
        let mut conditions = self.options.session_of.is_none().then(|| host.watch_conditions());
        loop {
            self.list_tools(&host).await;
            match &mut conditions {
                Some(conditions) => conditions.changed().await,
                None => std::future::pending().await,
            }
        }
    }
}

/// A projection that fails or is gone has changed too, and a later host may bring it back.
async fn keep_reading(host: Host, address: &Address, seen: &Seen<Reading>) -> Infallible {
    match host.watch_projection(&address.extension, &address.session) {
        Ok(mut watcher) => loop {
            let _ = seen.note(watcher.next().await);
        },
        Err(problem) => {
            let _ = seen.note(Err(problem));
            std::future::pending().await
        }
    }
}
