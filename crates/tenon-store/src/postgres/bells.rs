//! Telling other tasks and nodes of a commit.
//!
//! A `NOTIFY` inside each write would make all commits on the server take turns. So a node gathers what has rung, and
//! sends it afterwards on a connection of its own, where it also listens. It sends every second even with nothing to
//! say. When a node falls silent, it may have committed something that it never told of: so the others wake all of
//! their listeners, as a node also does when it connects again.

use std::collections::{HashMap, HashSet};
use std::mem;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use tokio::sync::{Notify, watch};
use tokio::time::{Instant, sleep, timeout};
use tokio_postgres::Notification;

use super::connection::{Connection, Server};
use super::values::Word;
use super::{Node, Task};
use crate::changes::hash;
use crate::weak_map::WeakMap;
use crate::{Result, locked};

/// A bell goes by the hash of its name. A collision costs a needless waking.
pub(super) struct Bells {
    signals: WeakMap<u64, watch::Sender<()>>,
    unsent: Mutex<HashSet<u64>>,
    has_unsent: Notify,
    /// When each other node was last heard, by the id of its server process.
    peers: Mutex<HashMap<i32, Instant>>,
    is_connected: AtomicBool,
}

pub(crate) struct Bell {
    node: Arc<Node>,
    key: u64,
}

pub(crate) struct Listener {
    node: Arc<Node>,
    signal: watch::Receiver<()>,
    _sender: Arc<watch::Sender<()>>,
}

/// The least time between two notifications from one node, and the most.
const REST: Duration = Duration::from_millis(20);
const PULSE: Duration = Duration::from_secs(1);
const SILENCE: Duration = Duration::from_secs(3);
const RECONNECT_PAUSE: Duration = Duration::from_millis(250);
/// A notification holds fewer than 8,000 bytes.
const KEYS_AT_ONCE: usize = 400;

impl Bells {
    /// Returns once it is listening.
    pub(super) async fn start(server: &Arc<Server>) -> Result<(Arc<Self>, Task)> {
        let bells = Arc::new(Self {
            signals: WeakMap::new(),
            unsent: Mutex::default(),
            has_unsent: Notify::new(),
            peers: Mutex::default(),
            is_connected: AtomicBool::new(true),
        });
        let connection = bells.connect(server).await?;
        Ok((bells.clone(), Task::spawn(bells.stay_in_touch(server.clone(), connection))))
    }

    async fn connect(self: &Arc<Self>, server: &Server) -> Result<Connection> {
        let (bells, own) = (self.clone(), Arc::new(OnceLock::new()));
        let known = own.clone();
        let hear = move |notification: Notification| {
            if known.get().is_some_and(|own| *own != notification.process_id()) {
                bells.hear(&notification);
            }
        };
        let connection = server.connect_hearing(hear).await?;
        let (client, channel) = (&connection.client, &server.address.schema);
        let listen = async {
            let id: i32 = client.query_one("SELECT pg_backend_pid()", &[]).await?.try_get(0)?;
            own.get_or_init(|| id);
            client
                .batch_execute(&format!("SET synchronous_commit = off; LISTEN \"{channel}\"; NOTIFY \"{channel}\""))
                .await
        };
        listen.await.map_err(|error| server.explain(&error))?;
        Ok(connection)
    }

    async fn stay_in_touch(self: Arc<Self>, server: Arc<Server>, mut connection: Connection) {
        loop {
            while self.tell(&mut connection, &server.address.schema).await {
                self.forget_silent_peers();
                sleep(REST).await;
                let _ = timeout(PULSE, self.has_unsent.notified()).await;
            }
            // Listeners poll meanwhile, and are woken to learn that they have to.
            self.set_connected(false);
            connection = loop {
                match self.connect(&server).await {
                    Ok(connection) => break connection,
                    Err(_) => sleep(RECONNECT_PAUSE).await,
                }
            };
            self.set_connected(true);
        }
    }

    /// Says whether the connection still works. What is lost if not, the others make up for when they miss this node.
    async fn tell(&self, connection: &mut Connection, channel: &str) -> bool {
        let keys: Vec<_> = mem::take(&mut *locked(&self.unsent)).iter().map(|key| format!("{key:x}")).collect();
        let notify =
            |keys: &[String]| ("SELECT pg_notify($1, $2)", params![Word(channel.into()), Word(keys.join(" "))]);
        let requests =
            if keys.is_empty() { vec![notify(&[])] } else { keys.chunks(KEYS_AT_ONCE).map(notify).collect() };
        connection.exchange(&requests).await.is_ok()
    }

    fn hear(&self, notification: &Notification) {
        locked(&self.peers).insert(notification.process_id(), Instant::now());
        notification.payload().split(' ').flat_map(|key| u64::from_str_radix(key, 16)).for_each(|key| self.wake(key));
    }

    fn forget_silent_peers(&self) {
        if locked(&self.peers).extract_if(|_, heard| heard.elapsed() > SILENCE).count() > 0 {
            self.wake_all();
        }
    }

    fn set_connected(&self, is: bool) {
        self.is_connected.store(is, Ordering::Relaxed);
        self.wake_all();
    }

    fn wake(&self, key: u64) {
        if let Some(signal) = self.signals.get(&key) {
            signal.send_replace(());
        }
    }

    fn wake_all(&self) {
        self.signals.values().iter().for_each(|signal| signal.send_replace(()));
    }
}

impl Bell {
    pub(super) fn new(node: &Arc<Node>, space: &str, name: &str) -> Self {
        Self { node: node.clone(), key: hash(&format!("{name} {space}")) }
    }

    pub(crate) fn ring(&self) {
        self.node.bells.wake(self.key);
        locked(&self.node.bells.unsent).insert(self.key);
        self.node.bells.has_unsent.notify_one();
    }

    pub(crate) fn listen(self) -> Listener {
        let sender = self.node.bells.signals.get_or_make(self.key, watch::Sender::default);
        Listener { node: self.node, signal: sender.subscribe(), _sender: sender }
    }
}

impl Listener {
    pub(crate) fn arm(&mut self) -> bool {
        self.signal.mark_unchanged();
        self.node.bells.is_connected.load(Ordering::Relaxed)
    }

    pub(crate) async fn rung(&mut self) {
        // It fails only once no sender is left, and `self` has one.
        let _ = self.signal.changed().await;
    }
}
