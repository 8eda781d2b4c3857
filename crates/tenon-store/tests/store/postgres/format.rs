//! Making the schema, opening each released format, and backups inside the database.

use futures_util::future::join_all;
use tenon_model::Code;
use tenon_store::{Backup, Postgres};

use super::{node, operator, schema_of, texts};
use crate::backends::{LONG_LEASE, fresh_url};
use crate::format::{assert_sample_sessions, assert_sample_state, write_sample};
use crate::support::*;

on_postgres!(beside_others:
    format_1_opens_whole,
    a_new_schema_is_that_of_the_latest_fixture,
    nodes_that_start_at_once_make_one_schema,
    a_newer_format_is_refused_by_name_even_by_a_node_that_is_running,
    a_schema_with_other_tables_is_left_as_it_is,
    a_backup_holds_what_was_committed_and_can_be_put_back,
    the_newest_backups_are_kept_until_a_purge_and_failed_attempts_count_as_one,
);

/// The URL of a copy of what format 1 wrote. The fixture is `pg_dump --inserts --no-owner`, less its comments.
async fn format_1() -> String {
    let url = fresh_url();
    let fixture = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/format-1/postgres.sql");
    let dump = std::fs::read_to_string(fixture).unwrap().replace("fixture", schema_of(&url));
    operator(&url).await.batch_execute(&dump).await.unwrap();
    url
}

async fn format_1_opens_whole() {
    let space = node(&format_1().await).await.space("main");
    assert_sample_sessions(&space).await;
    assert_sample_state(&state(&space)).await;
}

async fn a_new_schema_is_that_of_the_latest_fixture() {
    let describe = async |url: &str| {
        let sql = "SELECT replace(line, current_schema(), '') FROM (
                       SELECT concat_ws(' ', table_name, ordinal_position, column_name, data_type, is_nullable,
                           column_default) FROM information_schema.columns WHERE table_schema = current_schema()
                       UNION SELECT indexdef FROM pg_indexes WHERE schemaname = current_schema()
                       UNION SELECT proname || prosrc FROM pg_proc WHERE pronamespace = current_schema()::regnamespace
                   ) AS parts (line) ORDER BY 1";
        texts(&operator(url).await, sql).await
    };
    let fresh = fresh_url();
    write_sample(node(&fresh).await.space("main")).await;
    let is_same = describe(&fresh).await == describe(&format_1().await).await;
    assert!(is_same, "the schema has changed: a fixture for the new format is in {}", schema_of(&fresh));
}

async fn nodes_that_start_at_once_make_one_schema() {
    let url = fresh_url();
    let nodes = join_all((0..8).map(|_| node(&url))).await;
    put(&state(&nodes[0].space("main")), "a", "1").await;
    assert_eq!(get(&state(&nodes[7].space("main")), "a").await.unwrap(), "1");
}

async fn a_newer_format_is_refused_by_name_even_by_a_node_that_is_running() {
    let url = format_1().await;
    let running = node(&url).await.space("main");
    operator(&url).await.batch_execute("UPDATE tenon_format SET format = 2").await.unwrap();
    for outcome in [
        Postgres::connect(&url, LONG_LEASE).await.map(drop),
        state(&running).read().await.map(drop),
        state(&running).write().await.map(drop),
        running.admit(&prompt("s", "r")).await.map(drop),
    ] {
        let message = refusal(outcome, Code::StoredFormat).message;
        assert!(message.starts_with(&format!("the schema {} of PostgreSQL at ", schema_of(&url))), "{message}");
        assert!(message.ends_with("has format 2, and this Tenon reads up to format 1"), "{message}");
    }
}

async fn a_schema_with_other_tables_is_left_as_it_is() {
    let url = fresh_url();
    let operator = operator(&url).await;
    operator.batch_execute(&format!("CREATE SCHEMA {}; CREATE TABLE runs ()", schema_of(&url))).await.unwrap();
    let problem = refusal(Postgres::connect(&url, LONG_LEASE).await.map(drop), Code::Io);
    assert!(problem.help.unwrap().contains("a schema of its own"));
    let tables = "SELECT tablename::text FROM pg_tables WHERE schemaname = current_schema()";
    assert_eq!(texts(&operator, tables).await, ["runs"]);
}

async fn a_backup_holds_what_was_committed_and_can_be_put_back() {
    let url = format_1().await;
    let state = state(&node(&url).await.space("main"));
    let mut store = state.write().await.unwrap();
    store.clear_records().await.unwrap();
    store.stage("new", &key("a"), None, b"1").await.unwrap();
    let backup = store.backup("import").await.unwrap();
    store.swap().await.unwrap();
    store.set_version(4);
    store.commit().await.unwrap();

    let Backup::InDatabase { schema, id } = &backup else { panic!("{backup}") };
    assert_eq!(backup.to_string(), format!("backup {id} in the table {schema}.backups"));
    let operator = operator("schema=public").await;
    assert!(operator.batch_execute(&format!("SELECT {schema}.restore_backup(0)")).await.is_err());
    operator.batch_execute(&format!("SELECT {schema}.restore_backup({id})")).await.unwrap();
    assert_sample_state(&state).await;
}

async fn the_newest_backups_are_kept_until_a_purge_and_failed_attempts_count_as_one() {
    let url = format_1().await;
    let (state, operator) = (state(&node(&url).await.space("main")), operator(&url).await);
    let attempt = async |label, commits| {
        let mut store = state.write().await.unwrap();
        store.backup(label).await.unwrap();
        if commits {
            store.commit().await.unwrap();
        }
        texts(&operator, "SELECT number || '-' || label FROM backups ORDER BY number").await
    };
    attempt("import", true).await;
    attempt("import", true).await;
    for commits in [false, false, true] {
        assert_eq!(attempt("v1", commits).await, ["1-import", "2-import", "3-v1"]);
    }
    assert_eq!(attempt("v2", true).await, ["2-import", "3-v1", "4-v2"]);

    let count = async |table| texts(&operator, &format!("SELECT count(*)::text FROM {table}")).await.concat();
    assert_eq!(count("timers").await, "4");
    state.purge().await.unwrap();
    for table in ["states", "backups", "rows", "timers", "attention", "deferred", "sends", "receipts", "health"] {
        assert_eq!(count(table).await, "0", "{table}");
    }
}
