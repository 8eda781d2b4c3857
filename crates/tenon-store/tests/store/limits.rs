//! Each limit, at it and just past it.

use serde_json::json;
use tenon_model::Code;
use tenon_model::limits::PAYLOAD_BYTES;
use tenon_store::limits::*;
use tenon_store::{Attention, Deferred, Ending, Key, Prompt, Query, Receipt, Timer};

use crate::support::*;

on_both!(
    the_size_of_each_thing_stored,
    the_size_of_each_part_of_a_prompt,
    the_size_of_what_a_run_records,
    the_rows_of_a_page_but_not_of_a_count,
    the_bytes_of_a_page,
    the_number_of_timers,
    the_number_of_attention_items_that_have_not_expired,
    the_number_of_deferred_commands,
    the_number_of_sends,
    a_full_state_refuses_growth_alone,
    a_state_over_a_lowered_limit_can_change_and_be_rewritten_but_not_grow,
    a_long_problem_is_cut_between_characters,
);

/// `attempt` is given a size.
async fn assert_limit(limit: usize, mut attempt: impl AsyncFnMut(usize) -> Result<(), tenon_model::Diagnostic>) {
    refusal(attempt(limit + 1).await, Code::Limit);
    attempt(limit).await.unwrap();
}

fn text(bytes: usize) -> String {
    "x".repeat(bytes)
}

#[tokio::test]
async fn a_key() {
    assert_limit(KEY_BYTES, async |size| Key::from_json(&json!(text(size))).map(drop)).await;
    assert_limit(KEY_BYTES, async |size| Key::from_json(&json!(vec![""; size])).map(drop)).await;
    assert_limit(KEY_BYTES - 10, async |size| Key::from_json(&json!([1, "\0".repeat(size)])).map(drop)).await;
}

async fn the_size_of_each_thing_stored() {
    let space = space();
    let mut store = state(&space).write().await.unwrap();
    let (one, bytes, item) = (key(1), |size| vec![b'1'; size], || attention("s", "i", None));
    assert_limit(ROW_BYTES, async |size| store.put("notes", &one, None, &bytes(size)).await).await;
    assert_limit(NAME_BYTES, async |size| store.put(&text(size), &one, None, b"1").await).await;
    assert_limit(NAME_BYTES, async |size| store.set_timer(&timer(text(size), 0)).await).await;
    assert_limit(ROW_BYTES, async |size| store.set_timer(&Timer { payload: Some(bytes(size)), ..timer(1, 0) }).await)
        .await;
    assert_limit(NAME_BYTES, async |size| store.set_attention(&attention("s", text(size), None), 0).await).await;
    assert_limit(NAME_BYTES, async |size| store.set_attention(&attention(&text(size), "i", None), 0).await).await;
    assert_limit(NAME_BYTES, async |size| {
        store.set_attention(&Attention { kind: Some(text(size)), ..item() }, 0).await
    })
    .await;
    assert_limit(SUMMARY_BYTES, async |size| {
        store.set_attention(&Attention { summary: text(size), ..item() }, 0).await
    })
    .await;
    assert_limit(NAME_BYTES, async |size| store.defer(&deferred(&text(size))).await).await;
    assert_limit(ROW_BYTES, async |size| store.defer(&Deferred { input: Some(bytes(size)), ..deferred("c") }).await)
        .await;
    assert_limit(NAME_BYTES, async |size| store.record_receipt(&receipt(text(size), 0)).await).await;
    assert_limit(ROW_BYTES, async |size| store.record_receipt(&Receipt { result: bytes(size), ..receipt(1, 0) }).await)
        .await;
    assert_limit(NAME_BYTES, async |size| space.name_session(&text(size)).await).await;
    assert_limit(ROW_BYTES, async |size| store.stage("notes", &one, None, &bytes(size)).await).await;
}

async fn the_size_of_each_part_of_a_prompt() {
    let space = space();
    let mut store = state(&space).write().await.unwrap();
    type WithPart = fn(String) -> Prompt;
    let sized: [(usize, WithPart); 3] = [
        (NAME_BYTES, |session| prompt(&session, 1)),
        (NAME_BYTES, |request_id| prompt("s", request_id)),
        (PROMPT_BYTES, |text| Prompt { text, ..prompt("s", 1) }),
    ];
    for (limit, prompt) in sized {
        assert_limit(limit, async |size| store.send(&prompt(text(size))).await).await;
        assert_limit(limit, async |size| space.admit(&prompt(text(size))).await.map(drop)).await;
    }
    assert_limit(NAME_BYTES, async |size| space.enter(&text(size)).await.map(drop)).await;
}

async fn the_size_of_what_a_run_records() {
    let space = space();
    let (mut tenure, mut other) = (started(&space, "s").await, started(&space, "other").await);
    let pair = |size| [b"small".to_vec(), vec![b'1'; size]];
    assert_limit(MESSAGE_BYTES, async |size| tenure.record(&[], Some(&text(size))).await).await;
    assert_limit(MESSAGE_BYTES, async |size| tenure.record(&pair(size), None).await).await;
    assert_limit(MESSAGE_BYTES, async |size| tenure.settle(&pair(size), completed()).await.map(drop)).await;
    assert_eq!(space.context("s").await.unwrap().len(), 4);
    assert_limit(MESSAGE_BYTES, async |size| tenure.compact(&pair(size)).await).await;
    let ending = |size| Ending { text: text(size), ..completed() };
    assert_limit(MESSAGE_BYTES, async |size| other.settle(&[], ending(size)).await.map(drop)).await;
}

async fn the_rows_of_a_page_but_not_of_a_count() {
    let mut store = state(&space()).write().await.unwrap();
    for number in 0..17_000 {
        store.put("notes", &key(number), Some(&key(number % 2)), b"1").await.unwrap();
    }
    let mut page = async |limit| store.page("notes", &Query { limit, ..Query::default() }).await.map(|rows| rows.len());
    assert_eq!(page(None).await, Ok(DEFAULT_PAGE_ROWS));
    assert_eq!(page(Some(PAGE_ROWS)).await, Ok(PAGE_ROWS));
    refusal(page(Some(PAGE_ROWS + 1)).await, Code::Limit);
    assert_eq!(store.count("notes", None, None).await, Ok(17_000));
    assert_eq!(store.count("notes", Some(&key(1)), None).await, Ok(8_500));
}

async fn the_bytes_of_a_page() {
    let mut store = state(&space()).write().await.unwrap();
    let row = vec![b'1'; ROW_BYTES];
    for number in 0..PAYLOAD_BYTES / ROW_BYTES {
        store.put("notes", &key(number), None, &row).await.unwrap();
    }
    assert_limit(PAYLOAD_BYTES % ROW_BYTES, async |size| {
        store.put("notes", &key("last"), None, &row[..size]).await.unwrap();
        store.page("notes", &Query::default()).await.map(drop)
    })
    .await;
}

async fn the_number_of_timers() {
    let state = state(&space());
    let mut store = state.write().await.unwrap();
    for number in 0..TIMERS {
        store.set_timer(&timer(number, 1)).await.unwrap();
    }
    store.commit().await.unwrap();
    let mut store = state.write().await.unwrap();
    refusal(store.set_timer(&timer("more", 1)).await, Code::Limit);
    store.set_timer(&timer(0, 2)).await.unwrap();
    store.take_due_timer(1).await.unwrap();
    store.set_timer(&timer("more", 1)).await.unwrap();
}

async fn the_number_of_attention_items_that_have_not_expired() {
    let mut store = state(&space()).write().await.unwrap();
    for number in 0..ATTENTION_ITEMS {
        store.set_attention(&attention("s", number, (number == 5).then_some(100)), 0).await.unwrap();
    }
    refusal(store.set_attention(&attention("s", "more", None), 99).await, Code::Limit);
    store.set_attention(&attention("s", 0, None), 99).await.unwrap();
    store.set_attention(&attention("s", "more", None), 100).await.unwrap();
    refusal(store.set_attention(&attention("s", "yet more", None), 100).await, Code::Limit);
}

async fn the_number_of_deferred_commands() {
    let mut store = state(&space()).write().await.unwrap();
    for _ in 0..DEFERRED_COMMANDS {
        store.defer(&deferred("sync")).await.unwrap();
    }
    let claim = store.claim_deferred(1, 2).await.unwrap().unwrap();
    refusal(store.defer(&deferred("sync")).await, Code::Limit);
    store.finish(&claim).await.unwrap();
    store.defer(&deferred("sync")).await.unwrap();
}

async fn the_number_of_sends() {
    let mut store = state(&space()).write().await.unwrap();
    for number in 0..SENDS {
        store.send(&prompt("s", number)).await.unwrap();
    }
    refusal(store.send(&prompt("s", "more")).await, Code::Limit);
    store.send(&prompt("s", 0)).await.unwrap();
    store.remove_send(&prompt("s", 0)).await.unwrap();
    store.send(&prompt("s", "more")).await.unwrap();
}

async fn a_full_state_refuses_growth_alone() {
    let space = space();
    put(&state(&space), "a", &text(2000)).await;
    let full = limited(&space, state(&space).read().await.unwrap().bytes() + 1);

    let mut store = full.write().await.unwrap();
    assert_limit(2001, async |size| store.put("notes", &key("a"), None, text(size).as_bytes()).await).await;
    refusal(store.set_timer(&timer(1, 0)).await, Code::Limit);
    refusal(store.set_attention(&attention("s", "i", None), 0).await, Code::Limit);
    refusal(store.defer(&deferred("sync")).await, Code::Limit);
    refusal(store.send(&prompt("s", "r")).await, Code::Limit);
    store.set_health(&health("full")).await.unwrap();
    store.record_receipt(&receipt(1, 0)).await.unwrap();
    assert!(store.delete("notes", &key("a")).await.unwrap());
    store.set_timer(&timer(1, 0)).await.unwrap();
    store.commit().await.unwrap();
    assert_eq!(get(&full, "a").await, None);
}

async fn a_state_over_a_lowered_limit_can_change_and_be_rewritten_but_not_grow() {
    let space = space();
    put(&state(&space), "a", &text(2000)).await;
    let mut store = limited(&space, 100).write().await.unwrap();
    assert_limit(2000, async |size| store.put("notes", &key("a"), None, text(size).as_bytes()).await).await;
    assert_limit(2000, async |size| store.stage("notes", &key("b"), None, text(size).as_bytes()).await).await;
}

async fn a_long_problem_is_cut_between_characters() {
    let mut store = state(&space()).write().await.unwrap();
    store.set_health(&health(&"€".repeat(PROBLEM_BYTES))).await.unwrap();
    assert_eq!(store.health().await, Ok(Some(health(&"€".repeat(PROBLEM_BYTES / 3)))));
}
