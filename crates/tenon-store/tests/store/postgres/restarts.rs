//! Losing the server, or a connection to it.

use std::process::Command;

use tenon_model::Code;

use super::{SHORT_LEASE, node, operator, soon, space_at};
use crate::backends::{LONG_LEASE, fresh_url, from_script, unique_name};
use crate::support::*;

on_postgres!(alone: a_crash_of_the_server_loses_only_what_was_not_committed);
on_postgres!(beside_others:
    a_node_that_is_shut_out_says_so_and_knows_its_tenure_lost,
    a_commit_says_whether_its_fate_is_known,
    watchers_wake_when_a_node_falls_silent,
);

async fn a_crash_of_the_server_loses_only_what_was_not_committed() {
    let url = fresh_url();
    let space = space_at(&url, LONG_LEASE).await;
    let (state, mut tenure) = (state(&space), started(&space, "s").await);
    put(&state, "a", "before").await;
    let (mut store, mut changes) = (state.write().await.unwrap(), state.changes());
    store.put("notes", &key("a"), None, b"uncommitted").await.unwrap();
    // Leaves an idle connection, which the node will not have seen close.
    get(&state, "a").await;

    assert!(Command::new(from_script("TENON_TEST_DATABASE_RESTART")).status().unwrap().success());
    assert_eq!(get(&state, "a").await.unwrap(), "before");
    let problem = refusal(store.get("notes", &key("a")).await, Code::Io);
    assert!(problem.message.starts_with("lost the connection to PostgreSQL at 127.0.0.1:"), "{problem}");
    assert_eq!(store.commit().await, Err(problem));
    soon(changes.changed()).await;
    tenure.settle(&[], completed()).await.unwrap();

    let elsewhere = space_at(&url, LONG_LEASE).await;
    for _ in 0..3 {
        put(&crate::support::state(&elsewhere), "a", "after").await;
        soon(changes.changed()).await;
    }
}

async fn a_node_that_is_shut_out_says_so_and_knows_its_tenure_lost() {
    let (url, user) = (fresh_url(), unique_name());
    let operator = operator(&url).await;
    operator.batch_execute(&format!("CREATE ROLE {user} SUPERUSER LOGIN PASSWORD 'secret'")).await.unwrap();
    let space = space_at(&format!("postgres://{user}:secret@{}", url.split_once('@').unwrap().1), SHORT_LEASE).await;
    let mut tenure = started(&space, "s").await;

    operator.batch_execute(&format!("ALTER ROLE {user} NOLOGIN")).await.unwrap();
    let sql = format!("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE usename = '{user}'");
    let cut = async {
        loop {
            operator.batch_execute(&sql).await.unwrap();
            tokio::time::sleep(SHORT_LEASE / 10).await;
        }
    };
    tokio::select! { () = soon(tenure.lost()) => {}, () = cut => {} }
    let problem = refusal(space.settled_head().await, Code::Io);
    assert!(problem.message.starts_with("cannot connect to PostgreSQL at 127.0.0.1:"), "{problem}");

    operator.batch_execute(&format!("ALTER ROLE {user} LOGIN")).await.unwrap();
    refusal(tenure.settle(&[], completed()).await, Code::Conflict);
    soon(space.enter("s")).await.unwrap().settle(&[], completed()).await.unwrap();
}

async fn a_commit_says_whether_its_fate_is_known() {
    let url = fresh_url();
    let (state, operator) = (state(&space_at(&url, LONG_LEASE).await), operator(&url).await);
    let trap = |action| {
        format!("CREATE OR REPLACE FUNCTION trap() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN {action}; END';")
    };
    let at_commit =
        "CREATE CONSTRAINT TRIGGER trap AFTER INSERT ON rows INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION trap()";
    operator.batch_execute(&(trap("NULL") + at_commit)).await.unwrap();
    for (action, is_known) in [("RAISE ''no''", true), ("PERFORM pg_terminate_backend(pg_backend_pid())", false)] {
        operator.batch_execute(&trap(action)).await.unwrap();
        let mut store = state.write().await.unwrap();
        store.put("notes", &key("a"), None, b"1").await.unwrap();
        let problem = refusal(store.commit().await, Code::Io);
        assert_eq!(problem.message.ends_with("the change may or may not have been stored"), !is_known, "{problem}");
    }
    operator.batch_execute("DROP TRIGGER trap ON rows").await.unwrap();
    put(&state, "a", "2").await;
}

/// It may have died between a commit and telling of it.
async fn watchers_wake_when_a_node_falls_silent() {
    let url = fresh_url();
    let mut changes = space_at(&url, LONG_LEASE).await.run_changes();
    drop(node(&url).await);
    soon(changes.changed()).await;
}
