//! A host that follows edits, updates and disabling while it runs.

use std::collections::BTreeSet;
use std::convert::Infallible;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use futures_util::future::BoxFuture;
use futures_util::stream::{FuturesUnordered, StreamExt};
use tenon_model::Problems;
use tenon_sandbox::Watch;
use tokio::sync::{Mutex, watch};

use crate::Host;

/// Always has a newest [`Host`]. A call keeps the one that it began on, and so finishes on the old version.
#[derive(Clone)]
pub struct LiveHost(Arc<Shared>);

type Reload = dyn Fn() -> BoxFuture<'static, Result<Host, Problems>> + Send + Sync;

struct Shared {
    hosts: watch::Sender<Host>,
    reload: Option<Box<Reload>>,
    /// Made when it is first needed. It holds `None` if the system had no watch to give.
    watch: OnceLock<Option<Watch>>,
    /// Held while reloading, so that calls wait for the outcome.
    follower: Mutex<Follower>,
}

#[derive(Default)]
struct Follower {
    /// Whether any change since the last reload would have been seen. If not, each call has to reload.
    is_current: bool,
    failure: Option<Problems>,
}

/// An editor saves in several steps.
const SETTLING: Duration = Duration::from_millis(50);
/// How often to look where the system cannot tell.
const POLLING: Duration = Duration::from_secs(2);

/// One that never changes.
impl From<Host> for LiveHost {
    fn from(host: Host) -> Self {
        Self::new(host, None)
    }
}

impl LiveHost {
    /// `reload` makes the host anew. It is called when something has changed in a folder that the last came from.
    #[doc(hidden)]
    pub fn following(
        host: Host,
        reload: impl Fn() -> BoxFuture<'static, Result<Host, Problems>> + Send + Sync + 'static,
    ) -> Self {
        Self::new(host, Some(Box::new(reload)))
    }

    /// The host for a call that is made now: it has every change that was finished before this moment.
    pub async fn current(&self) -> Host {
        if let Some(reload) = &self.0.reload {
            let mut follower = self.0.follower.lock().await;
            let watch = self.0.watch.get_or_init(|| Watch::new().ok()).as_ref();
            follower.is_current &= !watch.is_some_and(Watch::take_change);
            if !follower.is_current {
                Box::pin(self.refresh(&mut follower, watch, reload)).await;
            }
        }
        self.latest()
    }

    /// As [`Self::current`], except that the first host is taken on trust until changes are being followed. That
    /// spares a client's first listing a second load, and a subscriber hears of any difference soon after.
    pub async fn recent(&self) -> Host {
        if self.0.watch.get().is_some() { self.current().await } else { self.latest() }
    }

    /// The newest that has been loaded, without looking for changes.
    pub fn latest(&self) -> Host {
        self.0.hosts.borrow().clone()
    }

    /// Gets each host that takes the place of another.
    pub fn subscribe(&self) -> watch::Receiver<Host> {
        self.0.hosts.subscribe()
    }

    /// Does the later work of whichever host is newest, and looks for changes between calls.
    pub async fn keep_reconciling(&self) -> Infallible {
        let reconcile = async {
            let mut hosts = self.subscribe();
            let mut at_work = FuturesUnordered::from_iter([self.latest().reconcile_until_retired()]);
            loop {
                tokio::select! {
                    _ = hosts.changed() => at_work.push(self.latest().reconcile_until_retired()),
                    Some(()) = at_work.next() => {}
                }
            }
        };
        tokio::select! {
            never = reconcile => never,
            never = self.keep_following() => never,
        }
    }

    fn new(host: Host, reload: Option<Box<Reload>>) -> Self {
        let hosts = watch::Sender::new(host);
        Self(Arc::new(Shared { hosts, reload, watch: OnceLock::new(), follower: Mutex::default() }))
    }

    /// Looks for changes between calls, and does nothing else.
    #[doc(hidden)]
    pub async fn keep_following(&self) -> Infallible {
        while self.0.reload.is_some() {
            tokio::time::sleep(SETTLING).await;
            self.current().await;
            let is_current = self.0.follower.lock().await.is_current;
            match self.0.watch.get().and_then(Option::as_ref).filter(|_| is_current) {
                Some(watch) => watch.stirred().await,
                None => tokio::time::sleep(POLLING).await,
            }
        }
        std::future::pending().await
    }

    /// A folder is watched before it is read. So where a reload reads new ones, it is done over.
    async fn refresh(&self, follower: &mut Follower, watch: Option<&Watch>, reload: &Reload) {
        let mut origins = self.latest().origins();
        loop {
            let is_watched = watch.is_some_and(|watch| origins.iter().all(|folder| watch.add(folder).is_ok()));
            let host = match reload().await {
                Ok(host) => host,
                Err(problems) => {
                    if follower.failure.replace(problems.clone()).as_ref() != Some(&problems) {
                        let what = "the extensions could not be loaded again, so they go on as they were";
                        problems.0.into_iter().for_each(|problem| self.latest().report(problem.within(what)));
                    }
                    follower.is_current = is_watched;
                    return;
                }
            };
            let needed = host.origins();
            if !is_watched || needed.is_subset(&origins) {
                *follower = Follower { is_current: is_watched, failure: None };
                return self.adopt(host);
            }
            origins.extend(needed);
        }
    }

    /// Puts `host` in the place of the newest, and hands it the workers that can serve it.
    #[doc(hidden)]
    pub fn adopt(&self, host: Host) {
        let old = self.latest();
        if old.is_same(&host) {
            return;
        }
        if let Some(spaces) = old.0.spaces.get().filter(|_| old.0.identity() == host.0.identity()) {
            let _ = host.0.spaces.set(spaces.clone());
        }
        old.0.retired.cancel();
        for member in &old.0.members {
            let is_heir = |it: &&crate::member::Member| old.is_set_as(&host) && it.approved.is_same(&member.approved);
            host.0.members.iter().find(is_heir).into_iter().for_each(|heir| member.bequeath_servers(heir));
            while let Some(worker) = member.pool.take() {
                match host.0.members.iter().find(is_heir) {
                    Some(heir) => host.keep_worker(heir, worker),
                    None => old.keep_worker(member, worker),
                }
            }
        }
        self.0.hosts.send_replace(host);
    }
}

impl Host {
    fn origins(&self) -> BTreeSet<PathBuf> {
        let of_members = self.0.members.iter().flat_map(|member| member.extension.origins());
        of_members.chain(self.0.origins.iter().cloned()).collect()
    }

    fn is_set_as(&self, other: &Self) -> bool {
        (self.workspace(), self.limits()) == (other.workspace(), other.limits())
    }

    fn is_same(&self, other: &Self) -> bool {
        let (ours, theirs) = (&self.0.members, &other.0.members);
        self.is_set_as(other)
            && (ours.len(), &self.0.absent) == (theirs.len(), &other.0.absent)
            && ours
                .iter()
                .zip(theirs)
                .all(|(ours, theirs)| ours.approved.is_same(&theirs.approved) && ours.has_same_records(theirs))
    }
}
