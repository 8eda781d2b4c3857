//! Nodes that stall: what they lose, how soon, and that a node which runs loses nothing.

use std::io::{BufRead, BufReader, Read, Write, stdin, stdout};
use std::process::Child;

use rustix::process::{Pid, Signal, getpid, kill_process};
use tenon_model::{Code, Outcome};
use tenon_store::Query;
use tenon_store::limits::ROW_BYTES;
use tokio::time::{sleep, timeout};

use super::{SHORT_LEASE, node, operator, soon, space_at};
use crate::backends::{LONG_LEASE, fresh_url, spawn_self};
use crate::support::*;

on_postgres!(beside_others:
    a_node_that_runs_keeps_its_tenure_transaction_and_snapshot_past_the_lease,
    a_dropped_tenure_is_free_at_once,
    a_paused_holder_loses_its_session_and_stores_nothing_more,
    a_holder_that_has_not_noticed_its_loss_stores_nothing_either,
    a_paused_writer_loses_its_lock_and_its_changes,
    a_writer_that_is_paused_amid_a_large_answer_loses_its_lock,
);

const PAUSING: &str = "about to pause";

/// A child that has paused itself. A test that fails does not leave it so.
struct Paused(Option<Child>);

impl Paused {
    fn start(url: &str) -> Self {
        let mut child = spawn_self(url);
        let mut lines = BufReader::new(child.stdout.as_mut().unwrap()).lines();
        assert!(lines.any(|line| line.unwrap() == PAUSING));
        Self(Some(child))
    }

    fn assert_passes_once_resumed(mut self) {
        let child = self.0.take().unwrap();
        kill_process(Pid::from_child(&child), Signal::CONT).unwrap();
        assert_passes(child);
    }
}

impl Drop for Paused {
    fn drop(&mut self) {
        if let Some(child) = &mut self.0 {
            let _ = child.kill().and_then(|()| child.wait());
        }
    }
}

fn pause() {
    // The test harness captures `println!`, and not this.
    stdout().write_all(format!("\n{PAUSING}\n").as_bytes()).unwrap();
    kill_process(getpid(), Signal::STOP).unwrap();
    // The signal may reach this thread a moment later. The input ends once the parent has resumed it.
    stdin().read_to_end(&mut Vec::new()).unwrap();
}

async fn a_node_that_runs_keeps_its_tenure_transaction_and_snapshot_past_the_lease() {
    let url = fresh_url();
    let (here, elsewhere) = (space_at(&url, SHORT_LEASE).await, space_at(&url, SHORT_LEASE).await);
    let mut tenure = started(&here, "s").await;
    let (mut snapshot, mut store) = (state(&here).read().await.unwrap(), state(&here).write().await.unwrap());
    store.put("notes", &key("a"), None, b"slow").await.unwrap();
    let next = tokio::spawn({
        let state = state(&elsewhere);
        async move { state.write().await?.get("notes", &key("a")).await }
    });
    assert!(timeout(SHORT_LEASE * 2, tenure.lost()).await.is_err());

    assert!(elsewhere.try_enter("s").await.unwrap().is_none());
    tenure.settle(&[], completed()).await.unwrap();
    store.commit().await.unwrap();
    assert_eq!(snapshot.get("notes", &key("a")).await, Ok(None));
    assert_eq!(next.await.unwrap(), Ok(Some(b"slow".into())));
}

async fn a_dropped_tenure_is_free_at_once() {
    let url = fresh_url();
    let (here, elsewhere) = (node(&url).await, space_at(&url, LONG_LEASE).await);
    let (tenure, _neighbour) = (started(&here.space("main"), "s").await, started(&here.space("main"), "t").await);
    assert!(elsewhere.try_enter("s").await.unwrap().is_none());
    drop(tenure);
    here.flush().await;
    assert!(elsewhere.try_enter("s").await.unwrap().is_some() && elsewhere.try_enter("t").await.unwrap().is_none());

    // Entering is given up at each point where it waits.
    for turns in 0..40 {
        let entering = tokio::spawn({
            let space = here.space("main");
            async move { space.enter("u").await.map(drop) }
        });
        sleep(std::time::Duration::from_micros(turns * 250)).await;
        entering.abort();
        soon(elsewhere.enter("u")).await.unwrap();
    }
}

async fn a_paused_holder_loses_its_session_and_stores_nothing_more() {
    if let Some(url) = child_address() {
        let mut tenure = started(&space_at(&url, SHORT_LEASE).await, "s").await;
        tenure.record(&messages(["calling"]), Some("call")).await.unwrap();
        pause();
        soon(tenure.lost()).await;
        let problem = refusal(tenure.record(&messages(["late"]), None).await, Code::Conflict);
        return assert!(problem.message.contains("lease"), "{problem}");
    }
    let url = fresh_url();
    let (space, holder) = (space_at(&url, LONG_LEASE).await, Paused::start(&url));
    let mut tenure = soon(space.enter("s")).await.unwrap();
    assert_eq!(tenure.abandoned().await.unwrap().unwrap().1.unwrap(), "call");
    holder.assert_passes_once_resumed();

    assert!(space.try_enter("s").await.unwrap().is_none());
    tenure.settle(&[], ending(Outcome::Unknown)).await.unwrap();
    assert_eq!(space.context("s").await.unwrap(), messages(["calling"]));
}

async fn a_holder_that_has_not_noticed_its_loss_stores_nothing_either() {
    let url = fresh_url();
    let space = space_at(&url, LONG_LEASE).await;
    let mut stale = started(&space, "s").await;
    operator(&url).await.batch_execute("UPDATE leases SET expires = now()").await.unwrap();
    let mut tenure = space.try_enter("s").await.unwrap().unwrap();
    assert!(must_wait(stale.lost()));

    refusal(stale.settle(&messages(["stale"]), completed()).await, Code::Conflict);
    soon(stale.lost()).await;
    drop(stale);
    assert!(space.try_enter("s").await.unwrap().is_none());
    tenure.settle(&messages(["fresh"]), completed()).await.unwrap();
    assert_eq!(space.context("s").await.unwrap(), messages(["fresh"]));
}

async fn a_paused_writer_loses_its_lock_and_its_changes() {
    if let Some(url) = child_address() {
        let state = state(&space_at(&url, SHORT_LEASE).await);
        let mut store = state.write().await.unwrap();
        store.put("notes", &key("a"), None, b"stale").await.unwrap();
        store.get("notes", &key("a")).await.unwrap();
        pause();
        refusal(store.commit().await, Code::Io);
        return put(&state, "b", "resumed").await;
    }
    let url = fresh_url();
    let (state, writer) = (state(&space_at(&url, LONG_LEASE).await), Paused::start(&url));
    soon(put(&state, "a", "fresh")).await;
    writer.assert_passes_once_resumed();
    assert_eq!([get(&state, "a").await.unwrap(), get(&state, "b").await.unwrap()], ["fresh", "resumed"]);
}

/// The server is then busy sending, and so does not count the transaction as idle.
async fn a_writer_that_is_paused_amid_a_large_answer_loses_its_lock() {
    if let Some(url) = child_address() {
        let mut store = state(&space_at(&url, SHORT_LEASE).await).write().await.unwrap();
        let (query, row) = (Query::default(), vec![b'1'; ROW_BYTES]);
        for number in 0..30 {
            store.put("notes", &key(number), None, &row).await.unwrap();
        }
        store.page("empty", &query).await.unwrap();
        let mut page = std::pin::pin!(store.page("notes", &query));
        assert!(must_wait(&mut page));
        tokio::task::yield_now().await;
        pause();
        return drop(refusal(page.await.map(drop), Code::Io));
    }
    let url = fresh_url();
    let (state, writer) = (state(&space_at(&url, LONG_LEASE).await), Paused::start(&url));
    soon(put(&state, "a", "fresh")).await;
    writer.assert_passes_once_resumed();
}
