//! The way in: a space, its sessions, and each extension's state in it.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use tenon_model::ExtensionId;

use crate::backend::{SpaceStore, StateStore};
use crate::changes::Topic;
use crate::limits::check_name;
use crate::sqlite::SpaceFiles;
use crate::{Changes, Result, Snapshot, Transaction, locked};

/// All that one project, user or tenant has stored. Clones share connections, locks and the watcher.
#[derive(Clone)]
pub struct Space(Arc<Shared>);

/// One extension's state in one space.
#[derive(Clone)]
pub struct State {
    store: StateStore,
    max_bytes: u64,
}

struct Shared {
    store: SpaceStore,
    /// Sessions that are known to be stored. None is ever removed from the store, so this cannot go stale.
    sessions: Mutex<HashSet<String>>,
}

const CACHED_SESSIONS: usize = 4096;

impl Space {
    /// The space in `folder`, which is made when it is first needed.
    pub fn open(folder: impl Into<PathBuf>) -> Self {
        Self::new(SpaceStore::Sqlite(SpaceFiles::durable(folder.into()).into()))
    }

    /// A space for tests, which lasts as long as any handle to it. So that it behaves as every other does, it is a
    /// private temporary folder that is never synced.
    pub fn in_memory() -> Result<Self> {
        Ok(Self::new(SpaceStore::Sqlite(SpaceFiles::temporary()?.into())))
    }

    /// `max_bytes` is the size past which the state may not grow: [`STATE_BYTES`](crate::limits::STATE_BYTES),
    /// unless the project says otherwise.
    pub fn state(&self, extension: &ExtensionId, max_bytes: u64) -> State {
        State { store: self.0.store.state(extension), max_bytes }
    }

    /// Makes the session exist, if it does not yet.
    pub async fn name_session(&self, id: &str) -> Result<()> {
        check_name("the session id", id)?;
        if !locked(&self.0.sessions).contains(id) {
            self.0.store.add_session(id).await?;
            self.remember(id);
        }
        Ok(())
    }

    pub async fn has_session(&self, id: &str) -> Result<bool> {
        if locked(&self.0.sessions).contains(id) {
            return Ok(true);
        }
        let stored = self.0.store.read().await?.session(id).await?.is_some();
        if stored {
            self.remember(id);
        }
        Ok(stored)
    }

    pub(crate) fn store(&self) -> &SpaceStore {
        &self.0.store
    }

    pub(crate) fn new(store: SpaceStore) -> Self {
        Self(Arc::new(Shared { store, sessions: Mutex::default() }))
    }

    fn remember(&self, id: &str) {
        let mut sessions = locked(&self.0.sessions);
        if sessions.len() >= CACHED_SESSIONS {
            sessions.clear();
        }
        sessions.insert(id.to_owned());
    }
}

impl State {
    /// What has been committed so far. It waits for no writer, and creates nothing.
    pub async fn read(&self) -> Result<Snapshot> {
        self.store.read().await.map(Snapshot::new)
    }

    /// Waits, for as long as it takes, until no other task or process is writing this state.
    pub async fn write(&self) -> Result<Transaction> {
        let snapshot = Snapshot::new(self.store.write().await?);
        Ok(Transaction::new(snapshot, self.store.clone(), self.max_bytes))
    }

    /// False only if nothing was ever stored. It asks no server, so on PostgreSQL it is always true.
    pub fn exists(&self) -> bool {
        self.store.may_exist()
    }

    /// Deletes it with its backups, even if it is damaged.
    pub async fn purge(&self) -> Result<()> {
        self.store.purge().await
    }

    /// Follows every commit from now on.
    pub fn changes(&self) -> Changes {
        Changes::new(self.store.listen(Topic::Commit))
    }

    /// Follows only the commits that change timers, deferred commands, the outbox or health.
    pub fn due_changes(&self) -> Changes {
        Changes::new(self.store.listen(Topic::Due))
    }
}
