//! Following commits. Where the clock is paused, it moves only when nothing else can happen.

use std::time::Duration;

use tempfile::tempdir;
use tenon_store::{Changes, Space};
use tokio::time::timeout;

use crate::support::*;

/// Whether it wakes before the poll that is its safety net.
async fn hears(changes: &mut Changes) -> bool {
    timeout(Duration::from_secs(20), changes.changed()).await.is_ok()
}

#[tokio::test]
async fn each_commit_by_another_process_is_heard() {
    if let Some(folder) = child_folder() {
        let mut store = state_in(folder).write().await.unwrap();
        store.set_timer(&timer(std::process::id(), 1)).await.unwrap();
        return store.commit().await.unwrap();
    }
    let parent = tempdir().unwrap();
    let folder = parent.path().join("fresh");
    let (state, second_watcher) = (state_in(&folder), state_in(&folder));
    let mut watchers = [state.changes(), state.due_changes(), second_watcher.changes()];
    for _ in 0..3 {
        assert_passes(spawn_child("watching::each_commit_by_another_process_is_heard", &folder));
        for changes in &mut watchers {
            assert!(hears(changes).await);
        }
    }
}

#[tokio::test(start_paused = true)]
async fn many_commits_wake_a_watcher_once_and_others_not_at_all() {
    let space = space();
    let state = state(&space);
    let (mut changes, mut due) = (state.changes(), state.due_changes());
    put(&state, "a", "1").await;
    put(&state, "a", "2").await;
    assert!(hears(&mut changes).await);

    state.write().await.unwrap().commit().await.unwrap();
    state.write().await.unwrap().set_timer(&timer("rolled back", 1)).await.unwrap();
    put(&space.state(&"acme.other".parse().unwrap(), u64::MAX), "a", "1").await;
    assert!(!hears(&mut changes).await);
    assert!(!hears(&mut due).await);
}

#[tokio::test(start_paused = true)]
async fn timers_deferred_commands_sends_and_health_change_what_is_due() {
    let state = state(&space());
    let mut due = state.due_changes();
    for step in 0..8 {
        let mut store = state.write().await.unwrap();
        match step {
            0 => store.set_timer(&timer("tick", 1)).await.unwrap(),
            1 => assert!(store.cancel_timer("tick").await.unwrap()),
            2 => store.defer(&deferred("sync")).await.unwrap(),
            3 => assert!(store.claim_deferred(1, 2).await.unwrap().is_some()),
            4 => store.send(&prompt("s", "r")).await.unwrap(),
            5 => assert!(store.remove_send(&prompt("s", "r")).await.unwrap()),
            6 => store.set_health(&health("it threw")).await.unwrap(),
            _ => assert!(store.clear_health().await.unwrap()),
        }
        store.commit().await.unwrap();
        assert!(hears(&mut due).await, "step {step}");
    }
}

#[tokio::test]
async fn runs_that_are_admitted_or_settle_elsewhere_are_heard() {
    let folder = tempdir().unwrap();
    let (mut changes, elsewhere) = (Space::open(folder.path()).run_changes(), Space::open(folder.path()));
    let mut tenure = started(&elsewhere, "s").await;
    assert!(hears(&mut changes).await);
    tenure.settle(&[], completed()).await.unwrap();
    assert!(hears(&mut changes).await);
    let run = admit(&elsewhere, "s", "second").await;
    assert!(hears(&mut changes).await);
    elsewhere.withdraw(&run.id).await.unwrap();
    assert!(hears(&mut changes).await);
}

#[tokio::test]
async fn all_that_adds_to_a_history_elsewhere_is_heard() {
    let folder = tempdir().unwrap();
    let (mut changes, elsewhere) = (Space::open(folder.path()).session_changes("s"), Space::open(folder.path()));
    let mut tenure = started(&elsewhere, "s").await;
    assert!(hears(&mut changes).await);
    tenure.record(&messages(["step"]), None).await.unwrap();
    assert!(hears(&mut changes).await);
    tenure.settle(&[], completed()).await.unwrap();
    assert!(hears(&mut changes).await);
    elsewhere.withdraw(&admit(&elsewhere, "s", "second").await.id).await.unwrap();
    assert!(hears(&mut changes).await);
}

#[tokio::test(start_paused = true)]
async fn what_adds_nothing_to_a_history_does_not_wake_its_watcher() {
    let space = space();
    let mut tenure = started(&space, "s").await;
    let mut changes = space.session_changes("s");
    tenure.record(&[], Some("call")).await.unwrap();
    tenure.compact(&messages(["summary"])).await.unwrap();
    started(&space, "t").await;
    assert!(!hears(&mut changes).await);
}

#[tokio::test(start_paused = true)]
async fn steps_repeats_and_dropped_prompts_wake_nobody() {
    let space = space();
    let mut tenure = started(&space, "s").await;
    let mut changes = space.run_changes();
    tenure.record(&messages(["step"]), None).await.unwrap();
    space.admit(&prompt("s", "first")).await.unwrap();
    space.admit(&if_idle("s", "second")).await.unwrap();
    assert!(!hears(&mut changes).await);
}

#[tokio::test(start_paused = true)]
async fn giving_up_a_wait_does_not_put_off_the_safety_net() {
    let mut changes = state(&space()).changes();
    assert!(!hears(&mut changes).await);
    assert!(hears(&mut changes).await);
}

#[tokio::test(start_paused = true)]
async fn a_watcher_that_cannot_listen_polls_often() {
    let folder = tempdir().unwrap();
    std::fs::write(folder.path().join("bells"), "in the way").unwrap();
    let mut changes = state_in(&folder).changes();
    put(&state_in(&folder), "a", "1").await;
    assert!(hears(&mut changes).await);
}
