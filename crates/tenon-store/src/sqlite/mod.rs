//! The SQLite backend: its SQL, and all that concerns files.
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

pub(crate) use self::bell::Listener;
use self::bell::{Bell, Bells};
use self::database::Database;
use self::folder::Folder;
pub(crate) use self::link::Link;
pub(crate) use self::rows::RowPlace;
pub(crate) use self::session_lock::Hold;
use self::session_lock::SessionLocks;
use crate::backend::SessionNumber;
use crate::changes::Topic;
use crate::ledger::Ledger;
use crate::{Backup, Result, locked};

pub(crate) struct SpaceFiles {
    pub session_locks: SessionLocks,
    own: Arc<Database>,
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

    pub(crate) async fn write_session(&self, id: &str) -> Result<(Link, SessionNumber)> {
        let mut link = self.own.write().await?;
        link.add_session(id).map(|number| (link, number))
    }

    pub(crate) fn bell(&self, name: &str) -> Bell {
        self.bells.bell(name.to_owned())
    }

    fn new(folder: Folder) -> Self {
        let folder = Arc::new(folder);
        // An extension's id has a dot in it, so none shares the locks named here.
        let own = Database::new(&folder, folder.path().to_owned(), "space", &schema::SPACE);
        let session_locks = SessionLocks::new(folder.join("locks").join("sessions"));
        let bells = Bells::new(&folder);
        Self { session_locks, own, states: Mutex::default(), bells, folder }
    }
}

impl StateFile {
    pub(crate) async fn read(&self) -> Result<(Link, Ledger)> {
        self.database.read().await.and_then(with_ledger)
    }

    pub(crate) async fn write(&self) -> Result<(Link, Ledger)> {
        self.database.write().await.and_then(with_ledger)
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

    pub(crate) async fn back_up(&self, writer: &mut Link, label: &str, committed: u64) -> Result<(u64, Backup)> {
        let (database, folder, label) = (self.database.clone(), self.backups.clone(), label.to_owned());
        writer.off_thread(move |_| backup::make(&database, &folder, &label, committed)).await
    }

    pub(crate) fn bell(&self, topic: Topic) -> &Bell {
        match topic {
            Topic::Commit => &self.commit_bell,
            Topic::Due => &self.due_bell,
        }
    }
}

fn with_ledger(mut link: Link) -> Result<(Link, Ledger)> {
    link.ledger().map(|ledger| (link, ledger))
}
