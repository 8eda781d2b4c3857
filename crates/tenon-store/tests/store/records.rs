//! Deferred commands, receipts, health, sessions and touches.

use tenon_model::Code;
use tenon_store::Scan;
use tenon_store::limits::RECEIPT_LIFETIME;

use crate::support::{deferred, health, receipt, refusal, space, state};

on_both!(
    deferred_commands_are_claimed_in_order_and_again_after_the_lease,
    a_stale_claim_disturbs_neither_a_newer_claim_nor_a_later_command,
    a_receipt_holds_its_request_id_for_thirty_days,
    old_receipts_are_pruned_a_few_at_a_time,
    health_is_one_record,
    a_session_exists_once_it_is_named,
    a_touch_is_seen_by_its_session_and_never_forgotten,
);

async fn deferred_commands_are_claimed_in_order_and_again_after_the_lease() {
    let mut store = state(&space()).write().await.unwrap();
    store.defer(&deferred("first")).await.unwrap();
    store.defer(&deferred("second")).await.unwrap();
    assert!(store.next_due().await.unwrap().unwrap() <= 1);

    let first = store.claim_deferred(1, 10).await.unwrap().unwrap();
    let second = store.claim_deferred(1, 10).await.unwrap().unwrap();
    assert_eq!((&first.deferred, first.attempt, &second.deferred), (&deferred("first"), 1, &deferred("second")));
    assert!(store.finish(&second).await.unwrap());
    assert!(store.renew(&first, 20).await.unwrap());
    assert_eq!(store.next_due().await, Ok(Some(20)));
    assert!(store.claim_deferred(19, 30).await.unwrap().is_none());

    let again = store.claim_deferred(20, 30).await.unwrap().unwrap();
    assert_eq!((&again.deferred, again.attempt), (&first.deferred, 2));
    assert!(store.release(&again, 25).await.unwrap());
    assert!(!store.finish(&again).await.unwrap());
    assert_eq!(store.next_due().await, Ok(Some(25)));
}

async fn a_stale_claim_disturbs_neither_a_newer_claim_nor_a_later_command() {
    let state = state(&space());
    let mut store = state.write().await.unwrap();
    store.defer(&deferred("slow")).await.unwrap();
    let stale = store.claim_deferred(1, 10).await.unwrap().unwrap();
    store.commit().await.unwrap();

    let mut store = state.write().await.unwrap();
    for _ in ["slow", "later"] {
        let newer = store.claim_deferred(10, 20).await.unwrap().unwrap();
        assert!(!store.renew(&stale, 99).await.unwrap());
        assert!(!store.release(&stale, 0).await.unwrap());
        assert!(!store.finish(&stale).await.unwrap());
        assert_eq!(store.next_due().await, Ok(Some(20)));
        assert!(store.finish(&newer).await.unwrap());
        assert_eq!((store.next_due().await, store.bytes()), (Ok(None), 0));
        store.defer(&deferred("later")).await.unwrap();
    }
}

async fn a_receipt_holds_its_request_id_for_thirty_days() {
    let mut store = state(&space()).write().await.unwrap();
    store.record_receipt(&receipt("r", 0)).await.unwrap();
    assert_eq!(store.receipt("other", 0).await, Ok(None));
    assert_eq!(store.receipt("r", RECEIPT_LIFETIME - 1).await, Ok(Some(receipt("r", 0))));
    refusal(store.record_receipt(&receipt("r", RECEIPT_LIFETIME - 1)).await, Code::Conflict);
    assert_eq!(store.receipt("r", RECEIPT_LIFETIME).await, Ok(None));
    store.record_receipt(&receipt("r", RECEIPT_LIFETIME)).await.unwrap();
}

async fn old_receipts_are_pruned_a_few_at_a_time() {
    let mut store = state(&space()).write().await.unwrap();
    for number in 0..20 {
        store.record_receipt(&receipt(number, 0)).await.unwrap();
    }
    let mut stored = Vec::new();
    for name in ["a", "b", "c", "d"] {
        store.record_receipt(&receipt(name, RECEIPT_LIFETIME)).await.unwrap();
        stored.push(store.scan_receipts(&mut Scan::default()).await.unwrap().len());
    }
    assert_eq!(stored, [13, 6, 3, 4]);
}

async fn health_is_one_record() {
    let mut store = state(&space()).write().await.unwrap();
    store.set_health(&health("first")).await.unwrap();
    store.set_health(&health("second")).await.unwrap();
    assert_eq!(store.health().await, Ok(Some(health("second"))));
    assert_eq!((store.clear_health().await, store.clear_health().await), (Ok(true), Ok(false)));
    assert_eq!(store.health().await, Ok(None));
}

async fn a_session_exists_once_it_is_named() {
    let space = space();
    assert_eq!(space.has_session("s").await, Ok(false));
    space.name_session("s").await.unwrap();
    space.name_session("s").await.unwrap();
    assert_eq!((space.has_session("s").await, space.has_session("s\0").await), (Ok(true), Ok(false)));
}

async fn a_touch_is_seen_by_its_session_and_never_forgotten() {
    let state = state(&space());
    let touch = async |sessions: Vec<String>| {
        let mut transaction = state.write().await.unwrap();
        sessions.iter().for_each(|session| transaction.touch(session));
        transaction.commit().await.unwrap();
        state.read().await.unwrap()
    };
    let start = state.read().await.unwrap().mark();
    let after = touch(vec!["a".into()]).await;
    assert!(after.touched_since("a", start) && !after.touched_since("b", start));

    let busy = touch(vec!["b".into(); 500]).await;
    assert!(busy.touched_since("b", after.mark()) && !busy.touched_since("a", after.mark()));

    let crowded = touch((0..500).map(|number| number.to_string()).collect()).await;
    assert!(crowded.touched_since("a", start) && !crowded.touched_since("a", crowded.mark()));
}
