//! Scanning, staging and swapping.

use tenon_model::Code;
use tenon_store::{Query, Scan};

use crate::support::{attention, deferred, get, key, put, receipt, refusal, space, state, timer};

on_both!(
    a_migration_is_seen_whole_or_not_at_all,
    a_key_that_is_staged_twice_is_named_and_keeps_its_first_row,
    staged_rows_cannot_be_committed_without_a_swap,
    a_batch_ends_at_its_count_or_its_bytes_but_is_never_empty_early,
    records_are_scanned_in_batches_and_cleared_together,
);

async fn a_migration_is_seen_whole_or_not_at_all() {
    let state = state(&space());
    put(&state, "a", "old").await;
    for commits in [false, true] {
        let mut before = state.read().await.unwrap();
        let mut store = state.write().await.unwrap();
        store.stage("notes", &key("b"), Some(&key("tag")), b"new").await.unwrap();
        assert_eq!(store.scan_rows("notes", &mut Scan::default()).await.unwrap(), [b"old"]);
        store.swap().await.unwrap();
        store.set_version(2);
        if commits {
            store.commit().await.unwrap();
        }
        assert_eq!(before.page("notes", &Query::default()).await.unwrap(), [b"old"]);

        let mut after = state.read().await.unwrap();
        assert_eq!(after.version(), commits.then_some(2));
        assert_eq!(after.touched_since("any", before.mark()), commits);
        assert_eq!(after.count("notes", Some(&key("tag")), None).await, Ok(commits.into()));
        assert_eq!(get(&state, "a").await.is_none(), commits);
    }
}

async fn a_key_that_is_staged_twice_is_named_and_keeps_its_first_row() {
    let mut store = state(&space()).write().await.unwrap();
    let twice = key(serde_json::json!(["a", 1]));
    store.stage("notes", &twice, None, b"first").await.unwrap();
    store.stage("other", &twice, None, b"first").await.unwrap();
    let problem = refusal(store.stage("notes", &twice, None, b"second").await, Code::Conflict);
    assert_eq!(problem.message, r#"two rows of the collection "notes" have the key ["a",1]"#);
    store.swap().await.unwrap();
    assert_eq!(store.get("notes", &twice).await.unwrap().unwrap(), b"first");
}

async fn staged_rows_cannot_be_committed_without_a_swap() {
    let state = state(&space());
    let mut store = state.write().await.unwrap();
    store.stage("notes", &key("a"), None, b"new").await.unwrap();
    refusal(store.commit().await, Code::Invalid);

    let mut store = state.write().await.unwrap();
    store.stage("notes", &key("a"), None, b"new").await.unwrap();
    store.swap().await.unwrap();
    store.commit().await.unwrap();
    assert_eq!(get(&state, "a").await.unwrap(), "new");
}

async fn a_batch_ends_at_its_count_or_its_bytes_but_is_never_empty_early() {
    let mut store = state(&space()).write().await.unwrap();
    for number in 0..5 {
        store.put("notes", &key(number), None, &[b'1'; 100]).await.unwrap();
    }
    for (mut scan, sizes) in [
        (Scan::new(2, usize::MAX), [2, 2, 1, 0, 0]),
        (Scan::new(100, 250), [3, 2, 0, 0, 0]),
        (Scan::new(0, 0), [1, 1, 1, 1, 1]),
    ] {
        for size in sizes {
            assert_eq!(store.scan_rows("notes", &mut scan).await.unwrap().len(), size);
        }
    }
}

async fn records_are_scanned_in_batches_and_cleared_together() {
    let mut store = state(&space()).write().await.unwrap();
    for name in ["a", "b"] {
        store.set_timer(&timer(name, 1)).await.unwrap();
        store.set_attention(&attention("s", name, None), 0).await.unwrap();
        store.defer(&deferred(name)).await.unwrap();
        store.record_receipt(&receipt(name, 1)).await.unwrap();
    }
    for batches in [&[Some("a"), Some("b"), None][..], &[None]] {
        let mut scans = [Scan::new(1, usize::MAX), Scan::new(9, 1), Scan::new(1, usize::MAX), Scan::new(9, 1)];
        for &name in batches {
            let [timers, items, commands, receipts] = &mut scans;
            assert_eq!(store.scan_timers(timers).await.unwrap(), name.map(|name| timer(name, 1)).as_slice());
            assert_eq!(store.scan_attention(items).await.unwrap(), name.map(|id| attention("s", id, None)).as_slice());
            assert_eq!(store.scan_deferred(commands).await.unwrap(), name.map(deferred).as_slice());
            assert_eq!(store.scan_receipts(receipts).await.unwrap(), name.map(|id| receipt(id, 1)).as_slice());
        }
        store.clear_records().await.unwrap();
        assert_eq!(store.bytes(), 0);
    }
}
