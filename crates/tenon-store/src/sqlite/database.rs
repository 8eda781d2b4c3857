//! One SQLite file: creating it, checking its format, and lending out connections inside a transaction.

use std::io::ErrorKind;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicI32, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use rusqlite::config::DbConfig;
use rusqlite::hooks::Wal;
use rusqlite::{Connection, OpenFlags};
use tenon_model::Diagnostic;

use super::error::{damaged, explain, is_busy, newer};
use super::folder::{Folder, remove};
use super::link::Link;
use super::lock::{Turn, WriteLock};
use super::schema::{FORMAT, Schema};
use crate::{Result, joined, locked};

pub(super) struct Database {
    pub path: PathBuf,
    schema: &'static Schema,
    lock: WriteLock,
    /// The last one in is the first out, since its cache is warm.
    idle: Mutex<Vec<Pooled>>,
    /// Last, so that a temporary folder outlives the connections.
    pub folder: Arc<Folder>,
}

pub(super) struct Pooled {
    pub connection: Connection,
    /// How many pages the log held after this connection's latest commit.
    pub logged_pages: Arc<AtomicI32>,
    file: FileId,
    /// It keeps the whole file to itself, so it must not stay open.
    is_alone: bool,
}

/// A device and an inode.
type FileId = (u64, u64);

const READ: &str = "BEGIN";
const IDLE_CONNECTIONS: usize = 4;
const CACHED_STATEMENTS: usize = 64;
const FIRST_PAUSE: Duration = Duration::from_millis(1);
const LONGEST_PAUSE: Duration = Duration::from_millis(50);

impl Database {
    pub(super) fn new(folder: &Arc<Folder>, parent: PathBuf, name: &str, schema: &'static Schema) -> Arc<Self> {
        let (path, lock) = (parent.join(format!("{name}.db")), WriteLock::new(folder.join("locks").join(name)));
        Arc::new(Self { path, schema, lock, idle: Mutex::default(), folder: folder.clone() })
    }

    pub(super) async fn read(self: &Arc<Self>) -> Result<Link> {
        let pooled = self.begin(READ).await?;
        Ok(Link::new(self.clone(), pooled, None))
    }

    pub(super) async fn write(self: &Arc<Self>) -> Result<Link> {
        let mut turn = self.lock.take_turn().await?;
        loop {
            if let Some(pooled) = self.begin("BEGIN IMMEDIATE").await? {
                return Ok(Link::new(self.clone(), Some(pooled), Some(turn)));
            }
            let database = self.clone();
            turn = off_thread(move || database.create(&turn).map(|()| turn)).await??;
        }
    }

    /// Waits for any writer. Other processes see that the file is gone when they next begin.
    pub(super) async fn delete(&self) -> Result<()> {
        let _turn = self.lock.take_turn().await?;
        ["db", "db-wal", "db-shm"].iter().try_for_each(|ending| remove(&self.path.with_extension(ending)))
    }

    /// Takes back a connection that is in no transaction.
    pub(super) fn give_back(&self, pooled: Pooled) {
        let mut idle = locked(&self.idle);
        if idle.len() < IDLE_CONNECTIONS && !pooled.is_alone {
            idle.push(pooled);
        }
    }

    /// Gives `None` if there is no file.
    async fn begin(self: &Arc<Self>, statement: &str) -> Result<Option<Pooled>> {
        let (mut pause, mut is_alone) = (FIRST_PAUSE, false);
        loop {
            let Some(file) = self.file_id()? else { return Ok(None) };
            let connected = match self.take_idle(file) {
                Some(pooled) => Ok(pooled),
                None => {
                    // The first to connect after a crash reads the whole log.
                    let database = self.clone();
                    off_thread(move || database.connect(file, is_alone)).await?
                }
            };
            let begun = connected.and_then(|pooled| {
                pooled.connection.prepare_cached(statement)?.execute([])?;
                // This first read fixes what the transaction sees. A newer Tenon may have been here since the last.
                self.check_format(&pooled.connection)?;
                Ok(pooled)
            });
            match begun {
                Ok(pooled) => return Ok(Some(pooled)),
                Err(Failure::Format(problem)) => return Err(problem),
                Err(Failure::Sqlite(error)) if is_busy(&error) => tokio::time::sleep(pause).await,
                // A full disk has no room for the log's shared index. A reader that is alone can keep it in memory.
                Err(Failure::Sqlite(error)) if statement == READ && !is_alone && lacks_index(&error) => is_alone = true,
                Err(Failure::Sqlite(error)) => return Err(explain(&error, &self.path)),
            }
            pause = LONGEST_PAUSE.min(pause * 2);
        }
    }

    fn file_id(&self) -> Result<Option<FileId>> {
        match self.path.metadata() {
            Ok(metadata) => Ok(Some((metadata.dev(), metadata.ino()))),
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            Err(error) => Err(Diagnostic::io("open", &self.path, &error)),
        }
    }

    fn take_idle(&self, file: FileId) -> Option<Pooled> {
        let mut idle = locked(&self.idle);
        // A connection to a file that was since removed would go on committing, to nowhere.
        idle.retain(|pooled| pooled.file == file);
        idle.pop()
    }

    fn connect(&self, file: FileId, is_alone: bool) -> Result<Pooled, Failure> {
        let mut connection = open(&self.path)?;
        connection.busy_timeout(Duration::ZERO)?;
        if is_alone {
            connection.execute_batch("PRAGMA locking_mode = EXCLUSIVE")?;
        }
        let application_id: i32 = connection.pragma_query_value(None, "application_id", |row| row.get(0))?;
        if application_id != self.schema.application_id {
            return Err(Failure::Format(damaged(&self.path, "it is not the kind of file that Tenon keeps there")));
        }
        self.check_format(&connection)?;
        connection.set_prepared_statement_cache_capacity(CACHED_STATEMENTS);
        // Or else a statement with a parameter in its LIMIT is compiled again for each use.
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_QPSG, true)?;
        connection.pragma_update(None, "synchronous", if self.folder.is_durable() { "FULL" } else { "OFF" })?;
        // Only a backup that was put back is not in WAL mode yet. The size limit shrinks the log after a rewrite.
        connection
            .execute_batch("PRAGMA journal_mode = WAL; PRAGMA journal_size_limit = 16777216; PRAGMA fullfsync = ON;")?;
        // This takes the place of automatic checkpoints, which would run on the thread that commits.
        let logged_pages = Arc::new(AtomicI32::new(0));
        let noted = logged_pages.clone();
        connection.wal_hook(Some(move |_: &mut Wal, pages| {
            noted.store(pages, Ordering::Relaxed);
            Ok(())
        }))?;
        Ok(Pooled { connection, logged_pages, file, is_alone })
    }

    fn check_format(&self, connection: &Connection) -> Result<(), Failure> {
        match connection.prepare_cached("PRAGMA user_version")?.query_row([], |row| row.get(0))? {
            FORMAT => Ok(()),
            format if format > FORMAT => Err(Failure::Format(newer(&self.path, format))),
            _ => Err(Failure::Format(damaged(&self.path, "it has no format version"))),
        }
    }

    /// The file appears whole and already in WAL mode, so readers need no lock and nobody races to switch it.
    fn create(&self, _: &Turn) -> Result<()> {
        // SQLite would replay the log of a removed file into the new one.
        for ending in ["db-wal", "db-shm"] {
            remove(&self.path.with_extension(ending))?;
        }
        let draft = self.path.with_added_extension("draft");
        let Schema { application_id, parts } = self.schema;
        let script = format!(
            "PRAGMA synchronous = OFF; PRAGMA journal_mode = MEMORY;
             BEGIN; PRAGMA application_id = {application_id}; PRAGMA user_version = {FORMAT}; {} COMMIT;
             PRAGMA journal_mode = WAL;",
            parts.concat()
        );
        self.folder.publish(&draft, &self.path, || {
            open(&draft).and_then(|draft| draft.execute_batch(&script)).map_err(|error| explain(&error, &self.path))
        })
    }
}

fn lacks_index(error: &rusqlite::Error) -> bool {
    error.sqlite_error().is_some_and(|error| error.extended_code.get() == rusqlite::ffi::SQLITE_IOERR_SHMSIZE)
}

/// Opens a file that exists.
pub(super) fn open(path: &Path) -> rusqlite::Result<Connection> {
    Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX)
}

/// Runs `work` on the runtime's blocking pool, to its end even if the future is dropped.
pub(super) async fn off_thread<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<T> {
    joined(tokio::task::spawn_blocking(work).await)
}

/// Why a transaction could not begin.
enum Failure {
    Format(Diagnostic),
    Sqlite(rusqlite::Error),
}

impl From<rusqlite::Error> for Failure {
    fn from(error: rusqlite::Error) -> Self {
        Self::Sqlite(error)
    }
}
