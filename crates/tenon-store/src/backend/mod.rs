//! All that the rules ask of a database, passed on to the one in use.

/// Evaluates the same expression on whichever backend's value this is.
macro_rules! either {
    ($value:expr, $inner:ident => $body:expr) => {
        match $value {
            Self::Sqlite($inner) => $body,
            Self::Postgres($inner) => $body,
        }
    };
}

mod link;

use std::sync::Arc;

use tenon_model::ExtensionId;

pub(crate) use self::link::{Link, Loaded, NewRow, OldRow, PromptNumber, SessionNumber, cancelled, clamp};
use crate::changes::Topic;
use crate::ledger::Ledger;
use crate::{Backup, Result, postgres, sqlite};

pub(crate) enum SpaceStore {
    Sqlite(Box<sqlite::SpaceFiles>),
    Postgres(Arc<postgres::SpaceRows>),
}

#[derive(Clone)]
pub(crate) enum StateStore {
    Sqlite(Arc<sqlite::StateFile>),
    Postgres(Arc<postgres::StateRows>),
}

/// What keeps others out of a session, until it is dropped.
pub(crate) enum Hold {
    Sqlite { _lock: sqlite::Hold },
    Postgres(postgres::Lease),
}

pub(crate) enum Listener {
    Sqlite(sqlite::Listener),
    Postgres(postgres::Listener),
}

impl SpaceStore {
    pub(crate) fn state(&self, extension: &ExtensionId) -> StateStore {
        match self {
            Self::Sqlite(space) => StateStore::Sqlite(space.state(extension)),
            Self::Postgres(space) => StateStore::Postgres(Arc::new(space.state(extension))),
        }
    }

    /// For one question about sessions.
    pub(crate) async fn read(&self) -> Result<Link> {
        either!(self, space => space.read().await.map(Link::from))
    }

    /// Names the session, and waits until nobody else is changing it.
    pub(crate) async fn write(&self, session: &str) -> Result<(Link, SessionNumber)> {
        either!(self, space => space.write_session(session).await.map(|(link, number)| (link.into(), number)))
    }

    /// As [`write`](Self::write), but refuses a holder who has lost the session.
    pub(crate) async fn write_held(&self, session: &str, hold: &Hold) -> Result<Link> {
        match hold {
            Hold::Sqlite { .. } => Ok(self.write(session).await?.0),
            Hold::Postgres(lease) => lease.write().await.map(Link::from),
        }
    }

    /// Waits for no writer if the session is there already.
    pub(crate) async fn add_session(&self, id: &str) -> Result<SessionNumber> {
        if let Some(number) = self.read().await?.session(id).await? {
            return Ok(number);
        }
        let (link, number) = self.write(id).await?;
        link.commit(|| ()).await.map(|()| number)
    }

    pub(crate) async fn hold(&self, id: &str, number: SessionNumber) -> Result<Hold> {
        match self {
            Self::Sqlite(space) => space.session_locks.hold(number).await.map(|_lock| Hold::Sqlite { _lock }),
            Self::Postgres(space) => space.lease(id, number).await.map(Hold::Postgres),
        }
    }

    pub(crate) async fn try_hold(&self, id: &str, number: SessionNumber) -> Result<Option<Hold>> {
        Ok(match self {
            Self::Sqlite(space) => space.session_locks.try_hold(number).await?.map(|_lock| Hold::Sqlite { _lock }),
            Self::Postgres(space) => space.try_lease(id, number).await?.map(Hold::Postgres),
        })
    }

    /// A bell's name has no dot in it, which sets it apart from those of extensions.
    pub(crate) fn ring(&self, bell: &str) {
        either!(self, space => space.bell(bell).ring());
    }

    pub(crate) fn listen(&self, bell: &str) -> Listener {
        match self {
            Self::Sqlite(space) => Listener::Sqlite(space.bell(bell).listen()),
            Self::Postgres(space) => Listener::Postgres(space.bell(bell).listen()),
        }
    }
}

impl StateStore {
    pub(crate) async fn read(&self) -> Result<(Link, Ledger)> {
        either!(self, state => state.read().await.map(|(link, ledger)| (link.into(), ledger)))
    }

    pub(crate) async fn write(&self) -> Result<(Link, Ledger)> {
        either!(self, state => state.write().await.map(|(link, ledger)| (link.into(), ledger)))
    }

    pub(crate) fn may_exist(&self) -> bool {
        match self {
            Self::Sqlite(state) => state.exists(),
            Self::Postgres(_) => true,
        }
    }

    pub(crate) async fn purge(&self) -> Result<()> {
        either!(self, state => state.purge().await)
    }

    /// `committed` is the number of the latest backup whose transaction committed. Gives the new one's number too.
    pub(crate) async fn back_up(&self, writer: &mut Link, label: &str, committed: u64) -> Result<(u64, Backup)> {
        match (self, writer) {
            (Self::Sqlite(state), Link::Sqlite(writer)) => state.back_up(writer, label, committed).await,
            (Self::Postgres(state), Link::Postgres(writer)) => state.back_up(writer, label, committed).await,
            _ => unreachable!("a transaction has the link that its state gave it"),
        }
    }

    pub(crate) fn ring(&self, topic: Topic) {
        either!(self, state => state.bell(topic).ring());
    }

    pub(crate) fn listen(&self, topic: Topic) -> Listener {
        match self {
            Self::Sqlite(state) => Listener::Sqlite(state.bell(topic).listen()),
            Self::Postgres(state) => Listener::Postgres(state.bell(topic).listen()),
        }
    }
}

impl Hold {
    pub(crate) fn lost(&self) -> impl Future<Output = ()> + Send + use<> {
        let lapse = match self {
            Self::Sqlite { .. } => None,
            Self::Postgres(lease) => Some(lease.lapse()),
        };
        async move {
            match lapse {
                Some(lapse) => lapse.await,
                None => std::future::pending().await,
            }
        }
    }
}

impl Listener {
    /// Forgets earlier rings, and says whether the next will be heard from any process.
    pub(crate) fn arm(&mut self) -> bool {
        either!(self, listener => listener.arm())
    }

    pub(crate) async fn rung(&mut self) {
        either!(self, listener => listener.rung().await);
    }
}
