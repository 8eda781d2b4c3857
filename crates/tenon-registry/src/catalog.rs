//! The latest version of every package, in memory for searching. It follows the store, which other servers write to too.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::{StreamExt, stream};
use parking_lot::RwLock;
use tenon_model::{Code, Diagnostic, ExtensionId};
use tenon_package::registry::{Found, INDEXES, Index, Listing, Query};

use crate::Store;
use crate::store::aside;

/// Listing a bucket costs money, so it is done only for a search, and no more often than this.
const FRESH_FOR: Duration = Duration::from_secs(5);
/// How long that search waits for the listing, before it answers with what is known.
const PATIENCE: Duration = Duration::from_millis(50);
const READS_AT_ONCE: usize = 32;

pub(crate) struct Catalog {
    store: Store,
    report: fn(&Diagnostic),
    entries: RwLock<Entries>,
    /// Locked while the store is being listed.
    refreshed: Arc<tokio::sync::Mutex<Instant>>,
}

type Entries = HashMap<ExtensionId, Entry>;

struct Entry {
    listing: Option<Listing>,
    /// Of its index, as the store had it.
    tag: Option<String>,
    /// From before that was read, so that a slow reading never takes the place of a later one.
    asked: Instant,
}

impl Catalog {
    pub(crate) async fn load(store: Store, report: fn(&Diagnostic)) -> Result<Arc<Self>, Diagnostic> {
        let refreshed = Arc::new(Instant::now().into());
        let catalog = Arc::new(Self { store, report, entries: RwLock::default(), refreshed });
        catalog.refresh().await?;
        *catalog.refreshed.lock().await = Instant::now();
        Ok(catalog)
    }

    pub(crate) async fn search(self: &Arc<Self>, query: Query) -> Result<Found, Diagnostic> {
        let turn = self.refreshed.clone().try_lock_owned().ok();
        if let Some(mut refreshed) = turn.filter(|refreshed| refreshed.elapsed() > FRESH_FOR) {
            let catalog = self.clone();
            let refreshing = tokio::spawn(async move {
                catalog.refresh().await.unwrap_or_else(|problem| (catalog.report)(&problem));
                *refreshed = Instant::now();
            });
            let _ = tokio::time::timeout(PATIENCE, refreshing).await;
        }
        let catalog = self.clone();
        aside(move || query.run(catalog.entries.read().values().filter_map(|entry| entry.listing.as_ref()))).await
    }

    /// Reads one package's index again.
    pub(crate) async fn renew(self: &Arc<Self>, id: ExtensionId) {
        if let Some(read) = self.read(id, None).await {
            self.change(|entries| keep(entries, read)).await;
        }
    }

    async fn refresh(self: &Arc<Self>) -> Result<(), Diagnostic> {
        let (catalog, started, files) = (self.clone(), Instant::now(), self.store.list(INDEXES).await?);
        let sort_out = move || {
            let entries = catalog.entries.read();
            let listed: Vec<_> =
                files.into_iter().filter_map(|it| Some((Index::id_at(it.location.as_ref())?, it.e_tag))).collect();
            let ids: HashSet<ExtensionId> = listed.iter().map(|(id, _)| id.clone()).collect();
            let is_known = |id: &ExtensionId, tag: &Option<String>| {
                tag.is_some() && entries.get(id).is_some_and(|it| it.tag == *tag)
            };
            (ids, listed.into_iter().filter(|(id, tag)| !is_known(id, tag)).collect::<Vec<_>>())
        };
        let (ids, changed) = aside(sort_out).await?;
        let reads = stream::iter(changed).map(|(id, tag)| self.read(id, tag)).buffer_unordered(READS_AT_ONCE);
        let read: Vec<_> = reads.collect().await;
        let edit = move |entries: &mut Entries| {
            entries.retain(|id, entry| entry.asked > started || ids.contains(id));
            read.into_iter().flatten().for_each(|read| keep(entries, read));
        };
        self.change(edit).await;
        Ok(())
    }

    /// An index that is damaged is reported, and left out until it changes.
    async fn read(&self, id: ExtensionId, tag: Option<String>) -> Option<(ExtensionId, Entry)> {
        let asked = Instant::now();
        let listing = match self.store.index(&id).await.inspect_err(self.report) {
            Ok((index, _)) => Listing::of(&index),
            Err(problem) if problem.code == Code::StoredFormat => None,
            Err(_) => return None,
        };
        Some((id, Entry { listing, tag, asked }))
    }

    /// On another thread, since it waits for the searches that are under way.
    async fn change(self: &Arc<Self>, edit: impl FnOnce(&mut Entries) + Send + 'static) {
        let catalog = self.clone();
        aside(move || edit(&mut catalog.entries.write())).await.unwrap_or_else(|problem| (self.report)(&problem));
    }
}

fn keep(entries: &mut Entries, (id, entry): (ExtensionId, Entry)) {
    if entries.get(&id).is_none_or(|known| known.asked < entry.asked) {
        entries.insert(id, entry);
    }
}
