//! Spaces and extensions that share tables and connections, and nothing else.

use futures_util::future::join_all;
use tenon_model::Code;
use tenon_store::{Space, State};

use super::{node, soon};
use crate::backends::fresh_url;
use crate::format::write_sample;
use crate::support::*;

on_postgres!(beside_others:
    a_space_sees_nothing_of_another,
    a_full_pool_does_not_stop_a_transaction_that_reads_its_space,
    those_who_wait_for_a_lock_leave_the_pool_to_others,
    one_space_cannot_take_every_connection,
    a_step_that_is_dropped_rolls_its_transaction_back,
);

fn numbered(space: &Space, number: u32) -> State {
    space.state(&format!("acme.n{number}").parse().unwrap(), u64::MAX)
}

async fn a_space_sees_nothing_of_another() {
    let node = node(&fresh_url()).await;
    let theirs = node.space("a");
    write_sample(theirs.clone()).await;
    let queued = theirs.open_runs().await.unwrap().pop().unwrap();
    for name in ["", "A", "a\0", "a ", "'; --"] {
        let space = node.space(name);
        assert_eq!((space.run(&queued.id).await, space.withdraw(&queued.id).await), (Ok(None), Ok(false)));
        assert_eq!((space.has_session("main").await, space.last_run("main").await), (Ok(false), Ok(None)));
        assert_eq!((space.sessions(None, 9).await, space.open_runs().await), (Ok(vec![]), Ok(vec![])));
        assert_eq!((space.history("main", 0, 9).await, space.context("main").await), (Ok(vec![]), Ok(vec![])));
        assert_eq!((space.settled_head().await, space.settled_after(0, 9).await), (Ok(0), Ok(vec![])));
        let mut snapshot = state(&space).read().await.unwrap();
        assert_eq!((snapshot.collections().await, snapshot.next_due().await), (Ok(vec![]), Ok(None)));

        let mut tenure = started(&space, "main").await;
        tenure.settle(&[], completed()).await.unwrap();
        assert_eq!((tenure.lend(Some(&queued.id), "agent").await, space.settled_head().await), (Ok(None), Ok(1)));
        state(&space).purge().await.unwrap();
    }
    assert_eq!(state(&theirs).read().await.unwrap().version(), Some(3));
    refusal(node.space(&"long".repeat(1000)).settled_head().await, Code::Limit);
}

async fn a_full_pool_does_not_stop_a_transaction_that_reads_its_space() {
    let space = node(&format!("{}&pool_size=3", fresh_url())).await.space("main");
    let work = async |number: u32| {
        let state = numbered(&space, number % 4);
        let mut store = state.write().await.unwrap();
        store.set_cursor(space.settled_head().await.unwrap());
        state.read().await.unwrap();
        admit(&space, "s", number).await;
        store.backup("v1").await.unwrap();
        store.commit().await.unwrap();
    };
    soon(join_all((0..12).map(work))).await;
}

async fn those_who_wait_for_a_lock_leave_the_pool_to_others() {
    let url = fresh_url();
    let (here, elsewhere) = (node(&format!("{url}&pool_size=3")).await.space("main"), node(&url).await.space("main"));
    let holder = numbered(&elsewhere, 0).write().await.unwrap();
    let wait = |_| {
        tokio::spawn({
            let state = numbered(&here, 0);
            async move { put(&state, "a", "1").await }
        })
    };
    let waiters = Vec::from_iter((0..20).map(wait));
    tokio::task::yield_now().await;
    for number in 1..3 {
        soon(put(&numbered(&here, number), "a", "1")).await;
    }
    assert!(!waiters.iter().any(|waiter| waiter.is_finished()));
    drop(holder);
    soon(join_all(waiters)).await.into_iter().for_each(Result::unwrap);
}

async fn one_space_cannot_take_every_connection() {
    let node = node(&format!("{}&pool_size=6", fresh_url())).await;
    let greedy = node.space("greedy");
    let _holder = numbered(&greedy, 0).write().await.unwrap();
    let second = numbered(&greedy, 1);
    let mut waiting = std::pin::pin!(second.write());
    assert!(must_wait(&mut waiting));
    soon(put(&state(&node.space("modest")), "a", "1")).await;
}

async fn a_step_that_is_dropped_rolls_its_transaction_back() {
    let state = state(&node(&fresh_url()).await.space("main"));
    put(&state, "a", "1").await;
    let mut store = state.write().await.unwrap();
    store.delete("notes", &key("absent")).await.unwrap();
    assert!(must_wait(store.delete("notes", &key("a"))));
    refusal(store.get("notes", &key("a")).await, Code::Cancelled);
    refusal(store.commit().await, Code::Cancelled);

    let mut store = soon(state.write()).await.unwrap();
    store.put("notes", &key("b"), None, b"2").await.unwrap();
    assert!(must_wait(store.commit()));
    let mut store = soon(state.write()).await.unwrap();
    assert_eq!(store.count("notes", None, None).await, Ok(2));
}
