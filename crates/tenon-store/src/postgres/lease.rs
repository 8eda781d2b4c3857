//! Holding a session against every other task and node, for as long as this one keeps saying so.
//!
//! A lease ends at a time on the database's clock. Whoever takes it next changes the session's epoch, which each write
//! checks under the session's lock: so an earlier holder can store nothing, whatever it believes. Each node also keeps
//! a deadline by its own clock, which falls no later, to learn of a loss when the database is out of reach.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tenon_model::{Code, Diagnostic};
use tokio::runtime::Handle;
use tokio::sync::{oneshot, watch};
use tokio::time::{Instant, sleep, timeout, timeout_at};

use super::connection::{Connection, Server};
use super::sessions::Epoch;
use super::values::Columns;
use super::{Link, SpaceRows, Task};
use crate::backend::{SessionNumber, clamp};
use crate::{Result, locked};

/// The leases that this node holds.
#[derive(Default)]
pub(super) struct Leases {
    deadlines: Mutex<HashMap<Epoch, watch::Sender<Instant>>>,
    /// The sessions whose leases were dropped, until the database has been told.
    releasing: watch::Sender<Vec<SessionNumber>>,
}

/// It is given back on drop.
pub(crate) struct Lease {
    space: Arc<SpaceRows>,
    session: String,
    number: SessionNumber,
    epoch: Epoch,
    deadline: watch::Receiver<Instant>,
}

/// Nobody tells of a lease that has run out.
const LONGEST_PAUSE: Duration = Duration::from_secs(1);

const TAKE: &str = "
    WITH taken AS (
        UPDATE sessions SET epoch = nextval('numbers')
        WHERE number = $1 AND NOT EXISTS (SELECT FROM leases WHERE session = $1 AND expires > clock_timestamp())
        RETURNING epoch
    )
    INSERT INTO leases (session, epoch, expires)
    SELECT $1, epoch, clock_timestamp() + $2::bigint * interval '1 millisecond' FROM taken
    ON CONFLICT (session) DO UPDATE SET epoch = excluded.epoch, expires = excluded.expires
    RETURNING epoch";

/// A lease that is locked is being taken over, and waiting for it would put the others at risk.
const RENEW: &str = "
    UPDATE leases SET expires = clock_timestamp() + $2::bigint * interval '1 millisecond'
    WHERE epoch = ANY (ARRAY (
        SELECT epoch FROM leases WHERE epoch = ANY ($1) AND expires > clock_timestamp() FOR UPDATE SKIP LOCKED
    ))
    RETURNING epoch";

impl SpaceRows {
    pub(crate) async fn lease(self: &Arc<Self>, session: &str, number: SessionNumber) -> Result<Lease> {
        let mut released = self.bell(&bell(number)).listen();
        loop {
            released.arm();
            if let Some(lease) = self.try_lease(session, number).await? {
                return Ok(lease);
            }
            let _ = timeout(LONGEST_PAUSE.min(self.node.server.lease / 4), released.rung()).await;
        }
    }

    pub(crate) async fn try_lease(self: &Arc<Self>, session: &str, number: SessionNumber) -> Result<Option<Lease>> {
        let (leases, length) = (&self.node.leases, self.node.server.lease);
        leases.until_releasing(|sessions| !sessions.contains(&number)).await;
        // Asked without the session's lock, which its holder may have.
        let held = "SELECT FROM leases WHERE session = $1 AND expires > clock_timestamp()";
        if self.read().await?.exists(held, params![number]).await? {
            return Ok(None);
        }
        let (mut link, _) = self.lock_session(session).await?;
        let (sender, deadline) = watch::channel(Instant::now() + length);
        let taken = link.returning(TAKE, params![number, clamp(length.as_millis())], Columns::take).await?;
        let Some(&epoch) = taken.first() else { return Ok(None) };

        // The commit carries the lease, so that one which nobody waits for any more is given back after it.
        let lease = Lease { space: self.clone(), session: session.to_owned(), number, epoch, deadline };
        let (deliver, delivered) = oneshot::channel();
        link.commit(move || {
            locked(&lease.space.node.leases.deadlines).insert(epoch, sender);
            let _ = deliver.send(lease);
        })
        .await?;
        Ok(delivered.await.ok())
    }
}

impl Lease {
    pub(crate) async fn write(&self) -> Result<Link> {
        if self.is_current() {
            let (link, (_, epoch)) = self.space.lock_session(&self.session).await?;
            if epoch == self.epoch {
                return Ok(link);
            }
            self.space.node.leases.set_deadline(self.epoch, Instant::now());
        }
        let message = format!("the lease on the session {:?} has run out, so this was not stored", self.session);
        Err(Diagnostic::error(Code::Conflict, message)
            .help("this node stalled or could not reach the database: whoever enters the session next settles its run"))
    }

    /// Never resolves for a lease that was given back first.
    pub(crate) fn lapse(&self) -> impl Future<Output = ()> + Send + use<> {
        let mut deadline = self.deadline.clone();
        async move {
            loop {
                let at = *deadline.borrow_and_update();
                match timeout_at(at, deadline.changed()).await {
                    Ok(Ok(())) => {}
                    Ok(Err(_)) => std::future::pending().await,
                    Err(_) => return,
                }
            }
        }
    }

    fn is_current(&self) -> bool {
        *self.deadline.borrow() > Instant::now()
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        let (space, number, epoch) = (self.space.clone(), self.number, self.epoch);
        locked(&space.node.leases.deadlines).remove(&epoch);
        // Whatever fails from here on, the lease runs out by itself.
        let Ok(runtime) = Handle::try_current() else { return };
        space.node.leases.releasing.send_modify(|sessions| sessions.push(number));
        runtime.spawn(async move {
            let sql = "DELETE FROM leases WHERE epoch = $1 AND expires > clock_timestamp()";
            let release = async { space.read().await?.exists(sql, params![epoch]).await };
            let _ = timeout(space.node.server.lease, release).await;
            space.node.leases.releasing.send_modify(|sessions| sessions.retain(|session| *session != number));
            space.bell(&bell(number)).ring();
        });
    }
}

impl Leases {
    pub(super) fn start(server: &Arc<Server>) -> (Arc<Self>, Task) {
        let leases = Arc::<Self>::default();
        (leases.clone(), Task::spawn(leases.keep_renewing(server.clone())))
    }

    pub(super) async fn all_released(&self) {
        self.until_releasing(Vec::is_empty).await;
    }

    async fn until_releasing(&self, is_enough: impl Fn(&Vec<SessionNumber>) -> bool) {
        // It fails only once no sender is left, and `self` has one.
        let _ = self.releasing.subscribe().wait_for(is_enough).await;
    }

    /// On a connection of its own, so that a busy pool costs no lease.
    async fn keep_renewing(self: Arc<Self>, server: Arc<Server>) {
        let (mut connection, mut pause) = (None, server.lease / 4);
        loop {
            sleep(pause).await;
            let renewed = timeout(server.lease, self.renew(&server, &mut connection)).await;
            pause = if renewed == Ok(Some(())) { server.lease / 4 } else { LONGEST_PAUSE.min(server.lease / 20) };
        }
    }

    /// Leaves a connection in `kept` only if all went well.
    async fn renew(&self, server: &Server, kept: &mut Option<Connection>) -> Option<()> {
        let epochs = self.current();
        if epochs.is_empty() {
            return Some(());
        }
        let mut connection = match kept.take() {
            Some(connection) => connection,
            None => server.connect().await.ok()?,
        };
        let (asked, request) = (Instant::now(), (RENEW, params![epochs, clamp(server.lease.as_millis())]));
        let rows = connection.exchange(&[request]).await.ok()?.pop()?;
        let renewed: HashSet<Epoch> = rows.iter().flat_map(|row| row.try_get(0)).collect();
        for epoch in epochs {
            self.set_deadline(epoch, if renewed.contains(&epoch) { asked + server.lease } else { asked });
        }
        *kept = Some(connection);
        Some(())
    }

    fn current(&self) -> Vec<Epoch> {
        let (deadlines, now) = (locked(&self.deadlines), Instant::now());
        deadlines.iter().filter(|(_, deadline)| *deadline.borrow() > now).map(|(epoch, _)| *epoch).collect()
    }

    /// A deadline that has passed stays so, since the holder may have been told.
    fn set_deadline(&self, epoch: Epoch, at: Instant) {
        if let Some(deadline) = locked(&self.deadlines).get(&epoch).filter(|it| *it.borrow() > Instant::now()) {
            deadline.send_replace(at);
        }
    }
}

fn bell(session: SessionNumber) -> String {
    format!("released-{session}")
}
