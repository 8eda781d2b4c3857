//! The PostgreSQL backend: its SQL, its connections, and what lets equal nodes share one database.
//!
//! A writer locks one row: its state's, or its session's. So extensions, sessions and spaces do not wait for each
//! other, except that runs which settle take turns at their space's counter for the length of a commit.

#[macro_use]
mod values;
#[macro_use]
mod lock;

mod address;
mod bells;
mod connection;
mod error;
mod lease;
mod link;
mod pool;
mod records;
mod rows;
mod schema;
mod sessions;
mod state;
mod tls;

use std::sync::Arc;
use std::time::Duration;

use tenon_model::{Code, Diagnostic, ExtensionId};
use tokio::sync::Mutex;
use tokio::task::AbortHandle;

use self::address::Address;
pub(crate) use self::bells::Listener;
use self::bells::{Bell, Bells};
use self::connection::Server;
pub(crate) use self::lease::Lease;
use self::lease::Leases;
pub(crate) use self::link::Link;
use self::pool::{Allowance, Pool, Share};
pub(crate) use self::state::StateRows;
use crate::backend::{SessionNumber, SpaceStore};
use crate::weak_map::WeakMap;
use crate::{Result, Space};

/// This process's way into a database that any number of others may share. Clones share connections.
#[derive(Clone)]
pub struct Postgres(Arc<Node>);

struct Node {
    server: Arc<Server>,
    pool: Pool,
    bells: Arc<Bells>,
    leases: Arc<Leases>,
    spaces: WeakMap<String, SpaceRows>,
    _tasks: [Task; 2],
}

pub(crate) struct SpaceRows {
    node: Arc<Node>,
    name: String,
    allowance: Allowance,
    /// Where the writers of each state wait, so that they need one connection between them.
    queues: WeakMap<ExtensionId, Mutex<()>>,
}

/// Work in the background, which ends on drop.
struct Task(AbortHandle);

const SHORTEST_LEASE: Duration = Duration::from_millis(100);
const LONGEST_LEASE: Duration = Duration::from_secs(24 * 60 * 60);

impl Postgres {
    /// Connects to `postgres://USER:PASSWORD@HOST:PORT/DATABASE`, and creates or upgrades Tenon's tables.
    ///
    /// `lease` is about how long a process that stalls or dies can keep others from a session or a state. The runtime
    /// that this is called on has to keep running: it renews leases and hears of other nodes' commits.
    ///
    /// | Option, after `?` | Default | |
    /// |---|---|---|
    /// | `sslmode` | `prefer`, or `verify-full` with `sslrootcert` | also `disable`, `require` or `verify-ca` |
    /// | `sslrootcert` | `system` | a PEM file of the authorities to trust |
    /// | `schema` | `tenon` | where the tables are |
    /// | `pool_size` | 24 | the most connections, besides one for leases and one for notifications |
    pub async fn connect(url: &str, lease: Duration) -> Result<Self> {
        if !(SHORTEST_LEASE..=LONGEST_LEASE).contains(&lease) {
            let problem = Diagnostic::error(Code::Invalid, format!("a lease cannot last {lease:?}"));
            return Err(problem.help("give a time from 100 ms to 24 hours"));
        }
        let address = Address::parse(url)?;
        let pool = Pool::new(address.pool_size);
        let server = Arc::new(Server { address, lease });
        schema::set_up(&server).await?;
        let (bells, hearing) = Bells::start(&server).await?;
        let (leases, renewing) = Leases::start(&server);
        Ok(Self(Arc::new(Node { server, pool, bells, leases, spaces: WeakMap::new(), _tasks: [hearing, renewing] })))
    }

    /// The space of that name, which is made when it is first needed.
    pub fn space(&self, name: &str) -> Space {
        let node = &self.0;
        let make = || SpaceRows {
            node: node.clone(),
            name: name.to_owned(),
            allowance: node.pool.allowance(),
            queues: WeakMap::new(),
        };
        Space::new(SpaceStore::Postgres(node.spaces.get_or_make(name.to_owned(), make)))
    }

    /// Waits until the database has been told of every tenure that was dropped. A process that exits without this may
    /// leave its last sessions held until their leases run out.
    pub async fn flush(&self) {
        self.0.leases.all_released().await;
    }
}

impl SpaceRows {
    pub(crate) async fn read(self: &Arc<Self>) -> Result<Link> {
        Link::open(self, Share::Sessions).await
    }

    pub(crate) async fn write_session(self: &Arc<Self>, id: &str) -> Result<(Link, SessionNumber)> {
        self.lock_session(id).await.map(|(link, (number, _))| (link, number))
    }

    pub(crate) fn bell(&self, name: &str) -> Bell {
        Bell::new(&self.node, &self.name, name)
    }
}

impl Task {
    fn spawn(work: impl Future<Output = ()> + Send + 'static) -> Self {
        Self(tokio::spawn(work).abort_handle())
    }
}

impl Drop for Task {
    fn drop(&mut self) {
        self.0.abort();
    }
}
