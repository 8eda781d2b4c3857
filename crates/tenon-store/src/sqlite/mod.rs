//! The SQLite backend: all SQL, and all that concerns files.
//!
//! | In a space's folder | What it is |
//! |---|---|
//! | `space.db` | sessions, their messages, and runs |
//! | `state/ID.db` | one extension's state |
//! | `backups/ID/NUMBER-LABEL.db` | a copy of that file |
//! | `locks/`, `bells/` | empty files, by which processes take turns and wake each other |
//!
//! The first two have a `-wal` and a `-shm` file beside them while in use, and after a crash.

mod backup;
mod bell;
mod database;
mod error;
mod folder;
mod link;
mod lock;
mod records;
mod rows;
mod schema;
mod session_lock;
mod sessions;

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use tenon_model::{Diagnostic, ExtensionId};

use self::backup::Backup;
pub(crate) use self::bell::Listener;
use self::bell::{Bell, Bells};
use self::database::Database;
use self::folder::Folder;
pub(crate) use self::link::Link;
pub(crate) use self::rows::NewRow;
pub(crate) use self::session_lock::Hold;
use self::session_lock::SessionLocks;
pub(crate) use self::sessions::SessionNumber;
use crate::changes::Topic;
use crate::{Result, locked};

pub(crate) struct SpaceFiles {
    pub session_locks: SessionLocks,
    own: Arc<Database>,
    run_bell: Bell,
    states: Mutex<HashMap<ExtensionId, Arc<StateFile>>>,
    bells: Arc<Bells>,
    folder: Arc<Folder>,
}

pub(crate) struct StateFile {
    database: Arc<Database>,
    backups: PathBuf,
    commit_bell: Bell,
    due_bell: Bell,
}

impl SpaceFiles {
    pub(crate) fn durable(path: PathBuf) -> Self {
        Self::new(Folder::durable(path))
    }

    pub(crate) fn temporary() -> Result<Self> {
        Folder::temporary().map(Self::new)
    }

    pub(crate) fn state(&self, extension: &ExtensionId) -> Arc<StateFile> {
        let Self { folder, bells, .. } = self;
        let open = || StateFile {
            database: Database::new(folder, folder.join("state"), extension.as_str(), &schema::STATE),
            backups: folder.join("backups").join(extension.as_str()),
            commit_bell: bells.bell(format!("{extension}.commit")),
            due_bell: bells.bell(format!("{extension}.due")),
        };
        locked(&self.states).entry(extension.clone()).or_insert_with(|| Arc::new(open())).clone()
    }

    pub(crate) async fn read(&self) -> Result<Link> {
        self.own.read().await
    }

    pub(crate) async fn write(&self) -> Result<Link> {
        self.own.write().await
    }

    /// Waits for no writer if the session is there already.
    pub(crate) async fn add_session(&self, id: &str) -> Result<SessionNumber> {
        if let Some(number) = self.read().await?.session(id)? {
            return Ok(number);
        }
        let mut link = self.write().await?;
        let number = link.add_session(id)?;
        link.commit(|| ()).await.map(|()| number)
    }

    pub(crate) fn ring_runs(&self) {
        self.run_bell.ring();
    }

    pub(crate) fn listen_for_runs(&self) -> Listener {
        self.run_bell.listen()
    }

    pub(crate) fn history_bell(&self, number: u64) -> Bell {
        self.bells.bell(format!("history-{number}"))
    }

    fn new(folder: Folder) -> Self {
        let folder = Arc::new(folder);
        // An extension's id has a dot in it, so none shares the locks or the bell named here.
        let own = Database::new(&folder, folder.path().to_owned(), "space", &schema::SPACE);
        let session_locks = SessionLocks::new(folder.join("locks").join("sessions"));
        let bells = Bells::new(&folder);
        Self { session_locks, own, run_bell: bells.bell("runs".to_owned()), states: Mutex::default(), bells, folder }
    }
}

impl StateFile {
    pub(crate) async fn read(&self) -> Result<Link> {
        self.database.read().await
    }

    pub(crate) async fn write(&self) -> Result<Link> {
        self.database.write().await
    }

    pub(crate) fn exists(&self) -> bool {
        self.database.path.exists()
    }

    pub(crate) async fn purge(&self) -> Result<()> {
        self.database.delete().await?;
        match std::fs::remove_dir_all(&self.backups) {
            Err(error) if self.backups.exists() => Err(Diagnostic::io("remove", &self.backups, &error)),
            _ => Ok(()),
        }
    }

    /// `committed` is the number of the latest backup whose transaction committed.
    pub(crate) async fn back_up(&self, writer: &mut Link, label: &str, committed: u64) -> Result<Backup> {
        let (database, folder, label) = (self.database.clone(), self.backups.clone(), label.to_owned());
        writer.off_thread(move |_| backup::make(&database, &folder, &label, committed)).await
    }

    pub(crate) fn ring(&self, topic: Topic) {
        self.bell(topic).ring();
    }

    pub(crate) fn listen(&self, topic: Topic) -> Listener {
        self.bell(topic).listen()
    }

    fn bell(&self, topic: Topic) -> &Bell {
        match topic {
            Topic::Commit => &self.commit_bell,
            Topic::Due => &self.due_bell,
        }
    }
}
