//! The way in: a space, its sessions, and each extension's state in it.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use tenon_model::ExtensionId;

use crate::changes::Topic;
use crate::limits::check_name;
use crate::sqlite::{SpaceFiles, StateFile};
use crate::{Changes, Result, Snapshot, Transaction, locked};

/// All that one project, user or tenant has stored. Clones share connections, locks and the watcher.
#[derive(Clone)]
pub struct Space(Arc<Shared>);

/// One extension's state in one space.
#[derive(Clone)]
pub struct State {
    file: Arc<StateFile>,
    max_bytes: u64,
}

struct Shared {
    files: SpaceFiles,
    /// Sessions that are known to be stored. None is ever removed from the store, so this cannot go stale.
    sessions: Mutex<HashSet<String>>,
}

const CACHED_SESSIONS: usize = 4096;

impl Space {
    /// The space in `folder`, which is made when it is first needed.
    pub fn open(folder: impl Into<PathBuf>) -> Self {
        Self::new(SpaceFiles::durable(folder.into()))
    }

    /// A space for tests, which lasts as long as any handle to it. So that it behaves as every other does, it is a
    /// private temporary folder that is never synced.
    pub fn in_memory() -> Result<Self> {
        SpaceFiles::temporary().map(Self::new)
    }

    /// `max_bytes` is the size past which the state may not grow: [`STATE_BYTES`](crate::limits::STATE_BYTES),
    /// unless the project says otherwise.
    pub fn state(&self, extension: &ExtensionId, max_bytes: u64) -> State {
        State { file: self.0.files.state(extension), max_bytes }
    }

    /// Makes the session exist, if it does not yet.
    pub async fn name_session(&self, id: &str) -> Result<()> {
        check_name("the session id", id)?;
        if !locked(&self.0.sessions).contains(id) {
            self.0.files.add_session(id).await?;
            self.remember(id);
        }
        Ok(())
    }

    pub async fn has_session(&self, id: &str) -> Result<bool> {
        if locked(&self.0.sessions).contains(id) {
            return Ok(true);
        }
        let stored = self.0.files.read().await?.session(id)?.is_some();
        if stored {
            self.remember(id);
        }
        Ok(stored)
    }

    pub(crate) fn files(&self) -> &SpaceFiles {
        &self.0.files
    }

    fn new(files: SpaceFiles) -> Self {
        Self(Arc::new(Shared { files, sessions: Mutex::default() }))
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
        Snapshot::new(self.file.read().await?)
    }

    /// Waits, for as long as it takes, until no other task or process is writing this state.
    pub async fn write(&self) -> Result<Transaction> {
        let snapshot = Snapshot::new(self.file.write().await?)?;
        Ok(Transaction::new(snapshot, self.file.clone(), self.max_bytes))
    }

    /// Whether anything was ever stored.
    pub fn exists(&self) -> bool {
        self.file.exists()
    }

    /// Deletes it with its backups, even if it is damaged.
    pub async fn purge(&self) -> Result<()> {
        self.file.purge().await
    }

    /// Follows every commit from now on.
    pub fn changes(&self) -> Changes {
        Changes::new(self.file.listen(Topic::Commit))
    }

    /// Follows only the commits that change timers, deferred commands, the outbox or health.
    pub fn due_changes(&self) -> Changes {
        Changes::new(self.file.listen(Topic::Due))
    }
}
