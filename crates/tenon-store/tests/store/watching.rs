//! Following commits. Each test has a site of its own, since a node that leaves wakes the watchers of the others.

use std::time::Duration;

use tempfile::tempdir;
use tenon_store::Changes;
use tokio::time::timeout;

use crate::support::*;

on_both!(
    each_commit_by_another_process_is_heard,
    many_commits_wake_a_watcher_once_and_others_not_at_all,
    timers_deferred_commands_sends_and_health_change_what_is_due,
    runs_that_are_admitted_or_settle_elsewhere_are_heard,
    all_that_adds_to_a_history_elsewhere_is_heard,
    what_adds_nothing_to_a_history_does_not_wake_its_watcher,
    steps_repeats_and_dropped_prompts_wake_nobody,
    giving_up_a_wait_does_not_put_off_the_safety_net,
);

/// Whether it wakes before the poll that is its safety net.
async fn hears(changes: &mut Changes) -> bool {
    timeout(Duration::from_secs(20), changes.changed()).await.is_ok()
}

/// For commits through the same handle. The clock is paused, so it moves as soon as nothing else can happen.
async fn hears_at_once(changes: &mut Changes) -> bool {
    tokio::time::pause();
    let heard = hears(changes).await;
    tokio::time::resume();
    heard
}

async fn each_commit_by_another_process_is_heard() {
    let site = Site::new();
    if child_address().is_some() {
        let mut store = state(&site.open().await).write().await.unwrap();
        store.set_timer(&timer(std::process::id(), 1)).await.unwrap();
        return store.commit().await.unwrap();
    }
    let (state, second_watcher) = (state(&site.open().await), state(&site.open().await));
    let mut watchers = [state.changes(), state.due_changes(), second_watcher.changes()];
    for _ in 0..3 {
        assert_passes(site.spawn_child());
        for changes in &mut watchers {
            assert!(hears(changes).await);
        }
    }
}

async fn many_commits_wake_a_watcher_once_and_others_not_at_all() {
    let site = Site::new();
    let space = site.open().await;
    let state = state(&space);
    let (mut changes, mut due) = (state.changes(), state.due_changes());
    put(&state, "a", "1").await;
    put(&state, "a", "2").await;
    assert!(hears_at_once(&mut changes).await);

    state.write().await.unwrap().commit().await.unwrap();
    state.write().await.unwrap().set_timer(&timer("rolled back", 1)).await.unwrap();
    put(&space.state(&"acme.other".parse().unwrap(), u64::MAX), "a", "1").await;
    assert!(!hears_at_once(&mut changes).await);
    assert!(!hears_at_once(&mut due).await);
}

async fn timers_deferred_commands_sends_and_health_change_what_is_due() {
    let site = Site::new();
    let state = state(&site.open().await);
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
        assert!(hears_at_once(&mut due).await, "step {step}");
    }
}

async fn runs_that_are_admitted_or_settle_elsewhere_are_heard() {
    let site = Site::new();
    let (mut changes, elsewhere) = (site.open().await.run_changes(), site.open().await);
    let mut tenure = started(&elsewhere, "s").await;
    assert!(hears(&mut changes).await);
    tenure.settle(&[], completed()).await.unwrap();
    assert!(hears(&mut changes).await);
    let run = admit(&elsewhere, "s", "second").await;
    assert!(hears(&mut changes).await);
    elsewhere.withdraw(&run.id).await.unwrap();
    assert!(hears(&mut changes).await);
}

async fn all_that_adds_to_a_history_elsewhere_is_heard() {
    let site = Site::new();
    let (mut changes, elsewhere) = (site.open().await.session_changes("s"), site.open().await);
    let mut tenure = started(&elsewhere, "s").await;
    assert!(hears(&mut changes).await);
    tenure.record(&messages(["step"]), None).await.unwrap();
    assert!(hears(&mut changes).await);
    tenure.settle(&[], completed()).await.unwrap();
    assert!(hears(&mut changes).await);
    elsewhere.withdraw(&admit(&elsewhere, "s", "second").await.id).await.unwrap();
    assert!(hears(&mut changes).await);
}

async fn what_adds_nothing_to_a_history_does_not_wake_its_watcher() {
    let site = Site::new();
    let space = site.open().await;
    let mut tenure = started(&space, "s").await;
    let mut changes = space.session_changes("s");
    tenure.record(&[], Some("call")).await.unwrap();
    tenure.compact(&messages(["summary"])).await.unwrap();
    started(&space, "t").await;
    assert!(!hears_at_once(&mut changes).await);
}

async fn steps_repeats_and_dropped_prompts_wake_nobody() {
    let site = Site::new();
    let space = site.open().await;
    let mut tenure = started(&space, "s").await;
    let mut changes = space.run_changes();
    tenure.record(&messages(["step"]), None).await.unwrap();
    space.admit(&prompt("s", "first")).await.unwrap();
    space.admit(&if_idle("s", "second")).await.unwrap();
    assert!(!hears_at_once(&mut changes).await);
}

async fn giving_up_a_wait_does_not_put_off_the_safety_net() {
    let site = Site::new();
    let mut changes = state(&site.open().await).changes();
    assert!(!hears_at_once(&mut changes).await);
    assert!(hears_at_once(&mut changes).await);
}

#[tokio::test(start_paused = true)]
async fn a_watcher_that_cannot_listen_polls_often() {
    let folder = tempdir().unwrap();
    std::fs::write(folder.path().join("bells"), "in the way").unwrap();
    let mut changes = state_in(&folder).changes();
    put(&state_in(&folder), "a", "1").await;
    assert!(hears(&mut changes).await);
}
