//! Many tasks and processes on one store.

use std::io::Read;

use tempfile::tempdir;
use tenon_model::Code;
use tenon_store::State;
use tokio::task::JoinSet;

use crate::support::*;

on_both!(
    sixty_processes_create_one_store_and_each_counts_once,
    tasks_on_one_thread_take_turns,
    a_writer_holds_up_other_writers_of_its_own_state_alone,
    a_transaction_can_be_handed_to_another_task,
);

/// Adds one to the counter, and keeps a row for the number that it saw.
async fn count_one(state: State) {
    let mut store = state.write().await.unwrap();
    let seen = store.get("counters", &key(0)).await.unwrap().map_or(0, |row| row[0]);
    tokio::task::yield_now().await;
    store.put("counters", &key(0), None, &[seen + 1]).await.unwrap();
    store.put("seen", &key(seen), None, b"1").await.unwrap();
    store.commit().await.unwrap();
}

async fn assert_counted(state: &State, times: u8) {
    let mut snapshot = state.read().await.unwrap();
    assert_eq!(snapshot.get("counters", &key(0)).await, Ok(Some(vec![times])));
    assert_eq!(snapshot.count("seen", None, None).await, Ok(times.into()));
}

async fn sixty_processes_create_one_store_and_each_counts_once() {
    let site = Site::new();
    if child_address().is_some() {
        // The end of input is the signal to start.
        std::io::stdin().read_to_end(&mut Vec::new()).unwrap();
        let space = site.open().await;
        state(&space).read().await.unwrap();
        count_one(state(&space)).await;
        return space.name_session(&std::process::id().to_string()).await.unwrap();
    }
    let mut children: Vec<_> = (0..60).map(|_| site.spawn_child()).collect();
    children.iter_mut().for_each(|child| child.stdin = None);

    let space = site.open().await;
    for child in children {
        let session = child.id().to_string();
        assert_passes(child);
        assert_eq!(space.has_session(&session).await, Ok(true));
    }
    assert_counted(&state(&space), 60).await;
}

async fn tasks_on_one_thread_take_turns() {
    let site = Site::new();
    let handles = [state(&site.open().await), state(&site.open().await)];
    JoinSet::from_iter(handles.iter().cycle().take(40).cloned().map(count_one)).join_all().await;
    assert_counted(&handles[0], 40).await;
}

async fn a_writer_holds_up_other_writers_of_its_own_state_alone() {
    let site = Site::new();
    let (space, elsewhere) = (site.open().await, state(&site.open().await));
    let mut holder = state(&space).write().await.unwrap();
    holder.put("notes", &key("a"), None, b"uncommitted").await.unwrap();

    assert_eq!((get(&state(&space), "a").await, get(&elsewhere, "a").await), (None, None));
    put(&space.state(&"acme.other".parse().unwrap(), u64::MAX), "a", "1").await;
    space.name_session("s").await.unwrap();
    assert!(must_wait(state(&space).write()) && must_wait(elsewhere.write()));

    // The waits that were given up leave no lock behind.
    drop(holder);
    put(&state(&space), "b", "1").await;
    put(&elsewhere, "c", "1").await;
    assert_eq!(get(&elsewhere, "a").await, None);
}

#[tokio::test]
async fn a_lock_held_by_another_program_is_waited_for() {
    let folder = tempdir().unwrap();
    let state = state_in(&folder);
    put(&state, "a", "1").await;
    let shell = rusqlite::Connection::open(folder.path().join(STATE_FILE)).unwrap();
    shell.execute_batch("BEGIN IMMEDIATE").unwrap();
    let mut write = std::pin::pin!(put(&state, "a", "2"));
    assert!(must_wait(&mut write));
    drop(shell);
    write.await;
    assert_eq!(get(&state, "a").await.unwrap(), "2");
}

#[test]
fn a_long_step_that_is_dropped_rolls_its_transaction_back() {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().max_blocking_threads(1).build().unwrap();
    runtime.block_on(async {
        let state = state(&space());
        put(&state, "a", "1").await;
        let mut store = state.write().await.unwrap();
        // With the one blocking thread taken, the swap cannot finish early.
        let (release, released) = std::sync::mpsc::channel::<()>();
        tokio::task::spawn_blocking(move || released.recv());
        assert!(must_wait(store.swap()));
        drop(release);

        refusal(store.get("notes", &key("a")).await, Code::Cancelled);
        refusal(store.commit().await, Code::Cancelled);
        put(&state, "b", "2").await;
        assert_eq!(get(&state, "a").await.unwrap(), "1");
    });
}

async fn a_transaction_can_be_handed_to_another_task() {
    let space = space();
    let (mut store, mut changes) = (state(&space).write().await.unwrap(), state(&space).changes());
    let watcher = tokio::spawn(async move {
        changes.changed().await;
        state(&space).read().await?.count("notes", None, None).await
    });
    let writer = tokio::spawn(async move {
        store.backup("import").await?;
        store.clear_records().await?;
        store.stage("notes", &key("a"), None, b"1").await?;
        store.swap().await?;
        store.commit().await
    });
    assert_eq!((writer.await.unwrap(), watcher.await.unwrap()), (Ok(()), Ok(1)));
}
