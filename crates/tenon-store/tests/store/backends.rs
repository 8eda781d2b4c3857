//! Running one test on each database, and reaching one store from several handles or processes.

use std::cell::RefCell;
use std::process::Child;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{LazyLock, PoisonError, RwLock};
use std::time::{Duration, UNIX_EPOCH};

use tempfile::{TempDir, tempdir};
use tenon_store::{Postgres, Space};
use tokio::runtime::Runtime;

use crate::support::{child_address, spawn_child};

/// Makes two tests of each function: `NAME::sqlite` and `NAME::postgres`.
macro_rules! on_both {
    ($($name:ident),* $(,)?) => {$(
        mod $name {
            #[test]
            fn sqlite() {
                $crate::backends::on_sqlite(module_path!(), |runtime| runtime.block_on(super::$name()));
            }

            #[test]
            #[ignore = "needs PostgreSQL"]
            fn postgres() {
                $crate::backends::on_postgres(module_path!(), |runtime| runtime.block_on(super::$name()));
            }
        }
    )*};
}

/// A folder or a URL, where nothing is stored yet. In a child process it is the parent's.
pub(crate) struct Site {
    address: String,
    nodes: RefCell<Vec<Postgres>>,
    _folder: Option<TempDir>,
}

/// Longer than any test, even one that skips ahead in time.
pub(crate) const LONG_LEASE: Duration = Duration::from_secs(600);

/// A test that restarts the server has it to itself.
pub(crate) static SERVER: RwLock<()> = RwLock::new(());

/// Making a schema takes longer than most tests, so those that need only a space share one.
static COMMON_URL: LazyLock<String> = LazyLock::new(fresh_url);

thread_local! {
    static TEST: RefCell<String> = const { RefCell::new(String::new()) };
    static DATABASE: RefCell<Option<Postgres>> = const { RefCell::new(None) };
}

pub(crate) fn on_sqlite(module: &str, test: impl FnOnce(&Runtime)) {
    test(&runtime(&format!("{module}::sqlite")));
}

pub(crate) fn on_postgres(module: &str, test: impl FnOnce(&Runtime)) {
    let _sharing = SERVER.read().unwrap_or_else(PoisonError::into_inner);
    let runtime = runtime(&format!("{module}::postgres"));
    if child_address().is_none() {
        DATABASE.set(Some(runtime.block_on(Postgres::connect(&COMMON_URL, LONG_LEASE)).unwrap()));
    }
    test(&runtime);
    DATABASE.take();
}

/// For the test of that name, which is about to run on this thread.
pub(crate) fn runtime(name: &str) -> Runtime {
    TEST.set(name.trim_start_matches("store::").to_owned());
    // A test that failed on this thread has left its own.
    DATABASE.take();
    tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap()
}

/// An empty space on the database under test.
pub(crate) fn space() -> Space {
    DATABASE.with_borrow(|database| match database {
        Some(database) => database.space(&unique_name()),
        None => Space::in_memory().unwrap(),
    })
}

pub(crate) fn from_script(variable: &str) -> String {
    std::env::var(variable).unwrap_or_else(|_| panic!("{variable} is not set: run this under scripts/with-postgres"))
}

/// Of a schema that nobody has used. Its name comes last.
pub(crate) fn fresh_url() -> String {
    format!("{}?sslmode=disable&schema={}", from_script("TENON_TEST_DATABASE"), unique_name())
}

pub(crate) fn unique_name() -> String {
    static MADE: AtomicU32 = AtomicU32::new(0);
    let (now, made) = (UNIX_EPOCH.elapsed().unwrap().as_secs(), MADE.fetch_add(1, Ordering::Relaxed));
    format!("test_{now}_{}_{made}", std::process::id())
}

/// Runs the current test in another process, where `child_address` gives `address`.
pub(crate) fn spawn_self(address: &str) -> Child {
    TEST.with_borrow(|test| spawn_child(test, address))
}

impl Site {
    pub(crate) fn new() -> Self {
        let (address, _folder) = match child_address() {
            Some(address) => (address, None),
            None if DATABASE.with_borrow(Option::is_some) => (fresh_url(), None),
            None => tempdir().map(|made| (format!("{}/spaces/fresh", made.path().display()), Some(made))).unwrap(),
        };
        Self { address, nodes: RefCell::default(), _folder }
    }

    /// Shares nothing with another handle but what is stored, as if it were another process's.
    pub(crate) async fn open(&self) -> Space {
        if self.address.starts_with('/') {
            return Space::open(&self.address);
        }
        let node = Postgres::connect(&self.address, LONG_LEASE).await.unwrap();
        self.nodes.borrow_mut().push(node.clone());
        node.space("shared")
    }

    /// For a process that has held a session, before it exits.
    pub(crate) async fn flush(self) {
        for node in self.nodes.take() {
            node.flush().await;
        }
    }

    pub(crate) fn spawn_child(&self) -> Child {
        spawn_self(&self.address)
    }
}
