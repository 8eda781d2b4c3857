//! One connection: opening it, and sending it many statements in one round trip.

use std::collections::HashMap;
use std::future::poll_fn;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use futures_util::future::{join_all, maybe_done};
use futures_util::poll;
use tokio::time::{sleep, timeout};
use tokio_postgres::types::ToSql;
use tokio_postgres::{AsyncMessage, Client, Error, Notification, Row, Statement};

use super::Task;
use super::address::{Address, NETWORK_DEADLINE};
use super::error::CHECK_SERVER;
use super::values::Params;
use crate::Result;

pub(super) struct Server {
    pub address: Address,
    pub lease: Duration,
}

pub(super) struct Connection {
    pub client: Arc<Client>,
    statements: HashMap<&'static str, Statement>,
    in_transaction: Arc<AtomicBool>,
    _pulse: Task,
}

pub(super) type Request = (&'static str, Params);

/// Each statement is written for one index. The planner's statistics mix all spaces, and lag behind an import, so it
/// is left no other choice. The rest undoes defaults that would break a promise.
const SETTINGS: &str = "
    SET plan_cache_mode = force_generic_plan; SET jit = off; SET enable_seqscan = off; SET enable_bitmapscan = off;
    SET enable_sort = off; SET enable_hashjoin = off; SET enable_mergejoin = off;
    SET max_parallel_workers_per_gather = 0; SET default_transaction_isolation = 'read committed';
    SET statement_timeout = 0; SET lock_timeout = 0; SET tcp_keepalives_idle = 60;
    SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'";

impl Server {
    pub(super) async fn connect(&self) -> Result<Connection> {
        self.connect_hearing(|_| ()).await
    }

    /// `hear` is given each notification, and is dropped when the connection ends.
    pub(super) async fn connect_hearing(&self, hear: impl Fn(Notification) + Send + 'static) -> Result<Connection> {
        let Address { config, tls, schema, .. } = &self.address;
        let opening = Box::pin(async {
            let (client, mut stream) = config.connect(tls.clone()).await?;
            tokio::spawn(async move {
                while let Some(Ok(message)) = poll_fn(|context| stream.poll_message(context)).await {
                    if let AsyncMessage::Notification(notification) = message {
                        hear(notification);
                    }
                }
            });
            // The server ends the transaction of a node that has stopped sending, or stopped reading.
            let lease = self.lease.as_millis();
            let limits = format!("SET idle_in_transaction_session_timeout = {lease}; SET tcp_user_timeout = {lease}");
            client.batch_execute(&format!("SET search_path = \"{schema}\"; {limits}; {SETTINGS}")).await?;
            Ok(Arc::new(client))
        });
        // One wait for each host, and one for logging in.
        let each = config.get_connect_timeout().copied().unwrap_or(NETWORK_DEADLINE);
        let Ok(opened) = timeout(each.saturating_mul(config.get_hosts().len() as u32 + 1), opening).await else {
            return Err(self.failed("cannot connect to", "it does not answer").help(CHECK_SERVER));
        };
        let client = opened.map_err(|error| self.not_connected(&error))?;
        let in_transaction = Arc::<AtomicBool>::default();
        let _pulse = Task::spawn(pulse(client.clone(), in_transaction.clone(), self.lease / 4));
        Ok(Connection { client, statements: HashMap::new(), in_transaction, _pulse })
    }
}

impl Connection {
    pub(super) fn is_in_transaction(&self) -> bool {
        self.in_transaction.load(Ordering::Relaxed)
    }

    pub(super) fn set_in_transaction(&self, is: bool) {
        self.in_transaction.store(is, Ordering::Relaxed);
    }

    pub(super) async fn prepare(&mut self, requests: &[Request]) -> Result<(), Error> {
        for (sql, _) in requests {
            if !self.statements.contains_key(sql) {
                self.statements.insert(sql, self.client.prepare(sql).await?);
            }
        }
        Ok(())
    }

    /// Runs the statements in order, and gives the rows of each or the first error.
    pub(super) async fn exchange(&mut self, requests: &[Request]) -> Result<Vec<Vec<Row>>, Error> {
        self.prepare(requests).await?;
        let mut answers = Vec::with_capacity(requests.len());
        for (sql, params) in requests {
            let mut answer = Box::pin(maybe_done(self.query(sql, params)));
            // A statement is sent when it is first polled, so this fixes their order.
            let _ = poll!(&mut answer);
            answers.push(answer);
        }
        join_all(&mut answers).await;
        answers.iter_mut().filter_map(|answer| answer.as_mut().take_output()).collect()
    }

    async fn query(&self, sql: &str, params: &Params) -> Result<Vec<Row>, Error> {
        self.client.query(&self.statements[sql], &borrow(params)).await
    }
}

fn borrow(params: &Params) -> Vec<&(dyn ToSql + Sync)> {
    params.iter().map(|param| &**param as _).collect()
}

/// Shows the server that this process still runs, while a transaction waits for something else.
async fn pulse(client: Arc<Client>, in_transaction: Arc<AtomicBool>, period: Duration) {
    loop {
        sleep(period).await;
        if in_transaction.load(Ordering::Relaxed) && client.batch_execute("").await.is_err() {
            return;
        }
    }
}
