//! Creating and upgrading the tables, which any number of nodes may try at once.

use tokio_postgres::{Client, Error};

use super::connection::Server;
use crate::Result;
use crate::changes::hash;

/// Each takes the tables from one format to the next. A change is a new step and a new fixture.
const STEPS: [&str; 1] = [include_str!("format-1.sql")];

/// Kept in the table `tenon_format`.
pub(super) const FORMAT: i64 = STEPS.len() as i64;

pub(super) async fn set_up(server: &Server) -> Result<()> {
    let connection = server.connect().await?;
    connection.set_in_transaction(true);
    let format = upgrade(&connection.client, &server.address.schema).await;
    server.check_format(format.map_err(|error| server.explain(&error))?)
}

/// Gives the format that the tables then have.
async fn upgrade(client: &Client, schema: &str) -> Result<Option<i64>, Error> {
    let lock = hash(&format!("tenon {schema}")) >> 1;
    client.batch_execute(&format!("BEGIN; SELECT pg_advisory_xact_lock({lock})")).await?;
    let sql = "SELECT EXISTS (SELECT FROM pg_namespace WHERE nspname = $1),
                      EXISTS (SELECT FROM pg_tables WHERE schemaname = $1 AND tablename = 'tenon_format')";
    let found = client.query_one(sql, &[&schema]).await?;
    // `IF NOT EXISTS` would need the right to create it even if it is there.
    if !found.try_get::<_, bool>(0)? {
        client.batch_execute(&format!("CREATE SCHEMA \"{schema}\"")).await?;
    }
    let mut format: Option<i64> = Some(0);
    if found.try_get(1)? {
        format = client.query_one("SELECT max(format) FROM tenon_format", &[]).await?.try_get(0)?;
    }
    if let Some(from @ 0..FORMAT) = format {
        let steps = STEPS[from as usize..].concat();
        client.batch_execute(&format!("{steps} UPDATE tenon_format SET format = {FORMAT}")).await?;
        format = Some(FORMAT);
    }
    client.batch_execute("COMMIT").await.map(|()| format)
}
