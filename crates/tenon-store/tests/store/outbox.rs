//! An extension's sends, and its place in the log of settled runs.

use tenon_store::{Prompt, Scan};

use crate::support::*;

on_both!(
    sends_and_the_cursor_commit_or_roll_back_together,
    the_outbox_holds_each_request_once_and_in_order,
    clearing_records_empties_the_outbox_and_leaves_the_cursor,
);

async fn sends_and_the_cursor_commit_or_roll_back_together() {
    let state = state(&space());
    for commit in [false, true] {
        let mut store = state.write().await.unwrap();
        store.send(&prompt("s", "r")).await.unwrap();
        store.set_cursor(0);
        if commit {
            store.commit().await.unwrap();
        } else {
            drop(store);
        }
        let mut snapshot = state.read().await.unwrap();
        assert_eq!((snapshot.cursor(), snapshot.has_sends()), (commit.then_some(0), commit));
        assert_eq!(snapshot.sends(9).await.unwrap(), commit.then(|| prompt("s", "r")).as_slice());
        assert_eq!(snapshot.next_due().await, Ok(None));
    }
}

async fn the_outbox_holds_each_request_once_and_in_order() {
    let mut store = state(&space()).write().await.unwrap();
    let sent = [prompt("t", "b"), if_idle("s", "b"), prompt("s", "a")];
    for prompt in &sent {
        store.send(prompt).await.unwrap();
        store.send(&Prompt { text: "other".into(), ..prompt.clone() }).await.unwrap();
    }
    assert_eq!(store.sends(usize::MAX).await.unwrap(), sent);
    assert_eq!(store.sends(2).await.unwrap(), sent[..2]);
    let mut scan = Scan::new(2, usize::MAX);
    for batch in [&sent[..2], &sent[2..], &[]] {
        assert_eq!(store.scan_sends(&mut scan).await.unwrap(), batch);
    }

    assert_eq!((store.remove_send(&sent[0]).await, store.remove_send(&sent[0]).await), (Ok(true), Ok(false)));
    store.send(&sent[0]).await.unwrap();
    for prompt in [&sent[1], &sent[2], &sent[0]] {
        assert_eq!(store.sends(1).await.unwrap().first(), Some(prompt));
        assert_eq!((store.has_sends(), store.remove_send(prompt).await), (true, Ok(true)));
    }
    assert_eq!((store.has_sends(), store.bytes()), (false, 0));
}

async fn clearing_records_empties_the_outbox_and_leaves_the_cursor() {
    let state = state(&space());
    let mut store = state.write().await.unwrap();
    store.set_cursor(u64::MAX);
    store.send(&prompt("s", "r")).await.unwrap();
    store.clear_records().await.unwrap();
    store.commit().await.unwrap();
    let mut snapshot = state.read().await.unwrap();
    assert_eq!((snapshot.cursor(), snapshot.has_sends(), snapshot.bytes()), (Some(u64::MAX), false, 0));
    assert_eq!(snapshot.sends(9).await, Ok(Vec::new()));
}
