//! What only PostgreSQL has: connections, leases, restarts, and a schema that many spaces share.

/// Makes a test of each function. `alone` is for those that restart the server.
macro_rules! on_postgres {
    ($runner:ident: $($name:ident),* $(,)?) => {$(
        mod $name {
            #[test]
            #[ignore = "needs PostgreSQL"]
            fn postgres() {
                $crate::postgres::$runner(concat!(module_path!(), "::postgres"), super::$name());
            }
        }
    )*};
}

mod connecting;
mod format;
mod leases;
mod restarts;
mod sharing;

use std::sync::PoisonError;
use std::time::Duration;

use tenon_store::{Postgres, Space};
use tokio_postgres::{Client, NoTls};

use crate::backends::{LONG_LEASE, SERVER, from_script, runtime};

/// Short enough to wait out, and long enough for a busy machine to renew.
const SHORT_LEASE: Duration = Duration::from_secs(2);

fn beside_others(name: &str, test: impl Future<Output = ()>) {
    let _sharing = SERVER.read().unwrap_or_else(PoisonError::into_inner);
    runtime(name).block_on(test);
}

fn alone(name: &str, test: impl Future<Output = ()>) {
    let _alone = SERVER.write().unwrap_or_else(PoisonError::into_inner);
    runtime(name).block_on(test);
}

async fn node(url: &str) -> Postgres {
    Postgres::connect(url, LONG_LEASE).await.unwrap()
}

async fn space_at(url: &str, lease: Duration) -> Space {
    Postgres::connect(url, lease).await.unwrap().space("main")
}

fn schema_of(url: &str) -> &str {
    url.rsplit_once("schema=").unwrap().1
}

/// An operator's own connection, which looks in the URL's schema.
async fn operator(url: &str) -> Client {
    let (client, connection) = tokio_postgres::connect(&from_script("TENON_TEST_DATABASE"), NoTls).await.unwrap();
    tokio::spawn(connection);
    client.batch_execute(&format!("SET search_path = {}", schema_of(url))).await.unwrap();
    client
}

async fn texts(operator: &Client, sql: &str) -> Vec<String> {
    operator.query(sql, &[]).await.unwrap().iter().map(|row| row.get(0)).collect()
}

/// Fails where a test would hang.
async fn soon<T>(future: impl Future<Output = T>) -> T {
    tokio::time::timeout(Duration::from_secs(25), future).await.expect("it never happened")
}
