//! Replaces all of an extension's rows in one transaction, a batch at a time: for a migration, and for an import.

use serde_json::Value;
use tenon_model::limits::KIB;
use tenon_model::protocol::{Entry, StoredRows, Target};
use tenon_model::{Code, Diagnostic, Effect};
use tenon_store::{Key, Scan, Transaction};

use super::access::Open;
use super::health::{self, Weight};
use super::requests::{Row, from_bytes, to_bytes};
use crate::call::{Scope, Work};
use crate::member::Member;
use crate::worker::{Worker, decode};
use crate::{Caller, Host};

/// Each batch has a transaction's deadline to itself, so they are small.
pub(super) const BATCH_ROWS: usize = 200;
pub(super) const BATCH_BYTES: usize = 256 * KIB;

pub(super) struct Rewrite<'a> {
    host: &'a Host,
    member: &'a Member,
    /// Its `start` hook has not run, since that may read the state.
    worker: Worker,
    pub(super) transaction: Transaction,
}

impl<'a> Rewrite<'a> {
    pub(super) async fn begin(host: &'a Host, member: &'a Member) -> Result<Self, Diagnostic> {
        let worker = member.extension.start_worker(&host.0.runtime).await?;
        Ok(Self { host, member, worker, transaction: host.0.state(member)?.write().await? })
    }

    /// Takes rows of version `from` through the migrations, and sets the new ones aside.
    pub(super) async fn add(&mut self, from: u32, collection: &str, rows: &[Value]) -> Result<(), Diagnostic> {
        for Row { key, index, json } in self.convert(from, collection, rows).await? {
            self.transaction.stage(collection, &key, index.as_ref(), &json).await?;
        }
        Ok(())
    }

    /// The first row of a failed batch that also fails by itself.
    pub(super) async fn culprit(&mut self, from: u32, collection: &str, rows: &[Value]) -> Option<usize> {
        for (place, row) in rows.chunks(1).enumerate() {
            if !self.worker.is_ready() {
                break;
            }
            if self.convert(from, collection, row).await.is_err() {
                return Some(place);
            }
        }
        None
    }

    pub(super) async fn commit(mut self, version: u32) -> Result<(), Diagnostic> {
        self.transaction.swap().await?;
        self.transaction.set_version(version);
        self.transaction.clear_health().await?;
        self.transaction.commit().await
    }

    async fn convert(&mut self, from: u32, collection: &str, rows: &[Value]) -> Result<Vec<Row>, Diagnostic> {
        let caller = Caller::without_session();
        let scope = Scope::new(self.host, self.member, &caller, Work::call(&self.host.0, Effect::Read, None));
        let target = Target::Migrate { from, collection: collection.to_owned() };
        let (done, _) = scope.run_holding(&mut self.worker, Open::Nothing, target, rows.into()).await?;
        if !self.worker.is_ready() {
            return Err(crate::worker::left_running("the migration"));
        }
        decode::<Vec<Entry>>(done.value)?.into_iter().map(|entry| self.member.row(collection, entry)).collect()
    }

    async fn migrate(mut self, from: u32, to: u32) -> Result<(), Diagnostic> {
        self.transaction.backup(&format!("version-{from}")).await?;
        for collection in self.transaction.collections().await? {
            let mut scan = Scan::new(BATCH_ROWS, BATCH_BYTES);
            while let rows @ [_, ..] = &*self.transaction.scan_rows(&collection, &mut scan).await? {
                let rows: Vec<Value> = rows.iter().map(|row| from_bytes(row)).collect::<Result<_, _>>()?;
                if let Err(problem) = self.add(from, &collection, &rows).await {
                    let row = self.culprit(from, &collection, &rows).await.map(|place| &rows[place]);
                    return Err(explain(problem, &format!("migrations[{to}].{collection}"), row));
                }
            }
        }
        self.commit(to).await
    }
}

impl Host {
    /// Stores rows as an earlier version left them, for a test. They get their real keys when they are migrated.
    #[doc(hidden)]
    pub async fn store_rows(&self, extension: &str, stored: &StoredRows) -> Result<(), Diagnostic> {
        let member = self.member(extension)?;
        let mut rewrite = Rewrite::begin(self, member).await?;
        let is_current = member.state_version() == Some(stored.version);
        for (collection, rows) in &stored.collections {
            for (place, row) in rows.iter().enumerate() {
                if is_current {
                    rewrite.add(stored.version, collection, std::slice::from_ref(row)).await?;
                } else {
                    let key = Key::from_json(&place.into())?;
                    rewrite.transaction.stage(collection, &key, None, &to_bytes(row)).await?;
                }
            }
        }
        rewrite.commit(stored.version).await
    }

    /// Brings the stored rows to the code's version, unless another process has just done so.
    pub(super) async fn migrate(&self, member: &Member) -> Result<(), Diagnostic> {
        let mut rewrite = Rewrite::begin(self, member).await?;
        health::refuse_if_stopped(member, &mut rewrite.transaction).await?;
        let versions = rewrite.transaction.version().zip(member.state_version());
        let Some((from, to)) = versions.filter(|(from, to)| from < to) else { return Ok(()) };
        let Err(problem) = rewrite.migrate(from, to).await else { return Ok(()) };
        // A full disk is no fault of the extension's.
        if matches!(problem.code, Code::Io | Code::StoredFormat) {
            return Err(problem);
        }
        let what = format!(
            "{} could not migrate from version {from} to {to}, and its rows are as they were",
            member.extension.id()
        );
        Err(self
            .record_failure(member, Diagnostic { code: Code::Migration, ..problem.within(what) }, Weight::Fatal)
            .await)
    }
}

/// Says which stored row a migration failed at, and which step has to deal with it.
fn explain(mut problem: Diagnostic, step: &str, row: Option<&Value>) -> Diagnostic {
    const LONGEST: usize = 300;
    if problem.code == Code::InvalidRow {
        problem = problem.help(format!("add or mend {step}, so that it gives rows of the new form"));
    }
    let row =
        row.map(Value::to_string).map(|row| format!("the stored row: {}", &row[..row.floor_char_boundary(LONGEST)]));
    let lines: Vec<String> = problem.detail.take().into_iter().chain(row).collect();
    problem.detail(lines.join("\n"))
}
