//! A state as a whole: its ledger, its lock, its backups, and deleting it.

use std::sync::Arc;

use tenon_model::ExtensionId;
use tokio::sync::Mutex;

use super::bells::Bell;
use super::lock::{Checked, Lock};
use super::pool::Share;
use super::values::{Columns, Read, Word};
use super::{Link, SpaceRows};
use crate::backup::{Kept, Plan};
use crate::changes::Topic;
use crate::ledger::{Ledger, Touches};
use crate::{Backup, Result};

pub(crate) struct StateRows {
    space: Arc<SpaceRows>,
    extension: ExtensionId,
    queue: Arc<Mutex<()>>,
}

#[derive(Default)]
struct Found {
    number: i64,
    shelf: i64,
    ledger: Ledger,
}

macro_rules! find_state {
    () => {
        "SELECT (SELECT format FROM tenon_format), number, shelf, version, row_bytes, record_bytes, timers, attention,
             deferred, sends, claims, backup, cursor, touches
         FROM states WHERE space = $1 AND extension = $2"
    };
}

const CREATE: &str = "INSERT INTO states (space, extension) SELECT $1, $2
                      WHERE NOT EXISTS (SELECT FROM states WHERE space = $1 AND extension = $2) ON CONFLICT DO NOTHING";
static LOCK: Lock<Checked<Found>> = lock!(Share::Transactions, CREATE, find_state!(), read_state);

impl SpaceRows {
    pub(crate) fn state(self: &Arc<Self>, extension: &ExtensionId) -> StateRows {
        let queue = self.queues.get_or_make(extension.clone(), Mutex::default);
        StateRows { space: self.clone(), extension: extension.clone(), queue }
    }
}

impl StateRows {
    pub(crate) async fn read(&self) -> Result<(Link, Ledger)> {
        let mut link = Link::open(&self.space, Share::Snapshots).await?;
        link.begin("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY");
        let found = link.one(find_state!(), params![self.space.name, self.extension.as_str()], read_state).await?;
        let Some((format, found)) = found else { return Ok(Found::default().on(link)) };
        link.server().check_format(format).map(|()| found.on(link))
    }

    pub(crate) async fn write(&self) -> Result<(Link, Ledger)> {
        let turn = Arc::new(self.queue.clone().lock_owned().await);
        let (link, found) = self.space.lock(&LOCK, self.extension.as_str(), Some(turn)).await?;
        Ok(found.on(link))
    }

    pub(crate) async fn purge(&self) -> Result<()> {
        let (mut link, _) = self.write().await?;
        link.write("SELECT drop_state(id) FROM backups WHERE state = $1", params![link.state])?;
        link.write("SELECT drop_state($1)", params![link.state])?;
        link.commit(|| ()).await
    }

    /// On a second connection, which sees what is committed. The writer's lock keeps that from changing.
    pub(crate) async fn back_up(&self, writer: &mut Link, label: &str, committed: u64) -> Result<(u64, Backup)> {
        let state = writer.state;
        writer.beside(self.copy(state, label, committed)).await
    }

    pub(crate) fn bell(&self, topic: Topic) -> Bell {
        self.space.bell(&format!("{}.{}", self.extension, topic as u8))
    }

    async fn copy(&self, state: i64, label: &str, committed: u64) -> Result<(u64, Backup)> {
        let mut link = Link::open(&self.space, Share::Snapshots).await?;
        link.begin("BEGIN ISOLATION LEVEL REPEATABLE READ");
        let older =
            link.all("SELECT number, label, id FROM backups WHERE state = $1", params![state], read_kept).await?;
        let Plan { number, label, obsolete } = Plan::new(older, label, committed);
        link.write("SELECT drop_state(id) FROM unnest($1::bigint[]) AS id", params![obsolete])?;
        let id: u64 =
            link.insert("INSERT INTO states DEFAULT VALUES RETURNING number", params![], Columns::take).await?;
        link.write("SELECT copy_state($1, $2)", params![state, id])?;
        let sql = "INSERT INTO backups (id, state, number, label, space, extension) VALUES ($1, $2, $3, $4, $5, $6)";
        link.write(sql, params![id, state, number, Word(label), self.space.name, Word(self.extension.to_string())])?;
        let schema = link.server().address.schema.clone();
        link.commit(|| ()).await.map(|()| (number, Backup::InDatabase { schema, id }))
    }
}

impl Found {
    fn on(self, mut link: Link) -> (Link, Ledger) {
        (link.state, link.shelf) = (self.number, self.shelf);
        (link, self.ledger)
    }
}

impl Link {
    pub(crate) fn set_ledger(&mut self, ledger: &Ledger) -> Result<()> {
        let sql = "UPDATE states SET version = $2, row_bytes = $3, record_bytes = $4, timers = $5, attention = $6,
                   deferred = $7, sends = $8, claims = $9, backup = $10, cursor = $11, touches = $12 WHERE number = $1";
        let Ledger { version, row_bytes, record_bytes, timers, attention, deferred, sends, .. } = ledger;
        let mut params = params![self.state, version, row_bytes, record_bytes, timers, attention, deferred, sends];
        params.extend(params![ledger.claims, ledger.backup, ledger.cursor, ledger.touches.encode()]);
        self.write(sql, params)
    }
}

fn read_state(row: &mut Columns) -> Read<Checked<Found>> {
    let (format, number, shelf) = (row.take()?, row.take()?, row.take()?);
    let ledger = Ledger {
        version: row.take()?,
        row_bytes: row.take()?,
        record_bytes: row.take()?,
        timers: row.take()?,
        attention: row.take()?,
        deferred: row.take()?,
        sends: row.take()?,
        claims: row.take()?,
        backup: row.take()?,
        cursor: row.take()?,
        touches: Touches::decode(&row.take::<Vec<u8>>()?),
    };
    Ok((format, Found { number, shelf, ledger }))
}

fn read_kept(row: &mut Columns) -> Read<Kept<i64>> {
    Ok(Kept { number: row.take()?, label: row.take::<Word>()?.0, place: row.take()? })
}
