//! What the store leaves on disk, and what it does when the disk fails it.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use rustix::process::{Resource, Rlimit, Signal, getrlimit, setrlimit};
use tempfile::tempdir;
use tenon_model::Code;
use tenon_store::limits::{PROMPT_BYTES, ROW_BYTES};
use tenon_store::{Prompt, Query, Space};
use tokio::signal::unix::{SignalKind, signal};

use crate::support::*;

#[tokio::test]
async fn reading_what_was_never_written_creates_nothing() {
    let folder = tempdir().unwrap();
    let space = Space::open(folder.path().join("space"));
    let mut snapshot = state(&space).read().await.unwrap();
    assert_eq!(snapshot.version(), None);
    assert_eq!(snapshot.page("notes", &Query::default()).await, Ok(Vec::new()));
    assert_eq!((snapshot.count("notes", None, None).await, snapshot.next_due().await), (Ok(0), Ok(None)));
    assert_eq!(space.has_session("s").await, Ok(false));
    assert_eq!((snapshot.cursor(), snapshot.sends(1).await), (None, Ok(Vec::new())));
    assert_eq!((space.settled_head().await, space.settled_after(0, 1).await), (Ok(0), Ok(Vec::new())));
    assert_eq!((space.run("r").await, space.last_run("s").await), (Ok(None), Ok(None)));
    assert_eq!((space.unsettled_sessions().await, space.context("s").await), (Ok(Vec::new()), Ok(Vec::new())));
    assert!(names(&folder).is_empty());
}

#[tokio::test]
async fn every_file_and_folder_is_private() {
    fn assert_private(path: &Path) {
        assert_eq!(path.metadata().unwrap().mode() & 0o777, if path.is_dir() { 0o700 } else { 0o600 }, "{path:?}");
        path.read_dir().into_iter().flatten().for_each(|entry| assert_private(&entry.unwrap().path()));
    }
    let folder = tempdir().unwrap();
    let space = Space::open(folder.path().join("spaces/one"));
    space.enter("s").await.unwrap();
    state(&space).write().await.unwrap().backup("v1").await.unwrap();
    let _changes = state(&space).changes();
    assert_eq!(
        names(folder.path().join("spaces/one")),
        ["backups", "bells", "locks", "space.db", "space.db-shm", "space.db-wal", "state"]
    );
    assert_private(&folder.path().join("spaces"));
}

#[tokio::test]
async fn what_changes_nothing_writes_nothing() {
    let folder = tempdir().unwrap();
    let space = Space::open(folder.path());
    let logs = || ["space.db", STATE_FILE].map(|file| fs::read(folder.path().join(format!("{file}-wal"))).unwrap());
    space.name_session("s").await.unwrap();
    put(&state(&space), "a", "1").await;
    let before = logs();

    Space::open(folder.path()).name_session("s").await.unwrap();
    let mut store = state(&space).write().await.unwrap();
    store.delete("notes", &key("absent")).await.unwrap();
    store.claim_deferred(1, 2).await.unwrap();
    store.clear_health().await.unwrap();
    assert!(!store.has_written());
    store.commit().await.unwrap();
    assert!(logs() == before);

    put(&state(&space), "a", "2").await;
    assert!(logs() != before);
}

#[tokio::test]
async fn the_log_does_not_grow_without_end() {
    let folder = tempdir().unwrap();
    let state = state_in(&folder);
    for letter in 'a'..='t' {
        put(&state, "a", &letter.to_string().repeat(ROW_BYTES)).await;
    }
    assert!(folder.path().join(format!("{STATE_FILE}-wal")).metadata().unwrap().len() < 6 * ROW_BYTES as u64);
}

#[tokio::test]
async fn a_step_writes_a_few_pages_however_long_the_session_and_its_prompt() {
    let folder = tempdir().unwrap();
    let space = Space::open(folder.path());
    space.admit(&Prompt { text: "x".repeat(PROMPT_BYTES), ..prompt("s", "r") }).await.unwrap();
    let mut tenure = space.enter("s").await.unwrap();
    tenure.start_next().await.unwrap();
    tenure.record(&vec![vec![b'1'; 100]; 5000], None).await.unwrap();

    let log = || folder.path().join("space.db-wal").metadata().unwrap().len();
    let before = log();
    tenure.record(&messages(["calling"]), Some("call")).await.unwrap();
    assert!((1..=10 * 4096).contains(&(log() - before)));
}

#[tokio::test]
async fn a_state_that_is_removed_while_in_use_starts_afresh() {
    let folder = tempdir().unwrap();
    let state = state_in(&folder);
    put(&state, "a", "1").await;
    fs::remove_file(folder.path().join(STATE_FILE)).unwrap();
    put(&state, "b", "2").await;
    let other = state_in(&folder);
    assert_eq!((get(&other, "a").await, get(&other, "b").await), (None, Some("2".into())));
}

#[tokio::test]
async fn a_full_disk_is_a_clear_error_that_loses_nothing() {
    if let Some(folder) = child_folder() {
        return fill_the_disk(&folder).await;
    }
    let folder = tempdir().unwrap();
    assert_passes(spawn_child("files::a_full_disk_is_a_clear_error_that_loses_nothing", folder.path()));
    let rows = state_in(&folder).read().await.unwrap().page("notes", &Query::default()).await.unwrap();
    assert_eq!(rows, [&b"before"[..], b"after"]);
}

/// In a process of its own, since the limit on file size holds for every thread.
async fn fill_the_disk(folder: &Path) {
    let _survive = signal(SignalKind::from_raw(Signal::XFSZ.as_raw())).unwrap();
    let room = getrlimit(Resource::Fsize);
    let leave_room = |current| setrlimit(Resource::Fsize, Rlimit { current, ..room }).unwrap();
    let (state, row) = (state_in(folder), vec![b'1'; ROW_BYTES]);

    leave_room(Some(1000));
    refusal(state.write().await.map(drop), Code::Io);
    assert!(names(folder.join("state")).is_empty());

    leave_room(Some(200_000));
    put(&state, "a", "before").await;
    let mut store = state.write().await.unwrap();
    store.put("notes", &key("a"), None, &row).await.unwrap();
    let problem = refusal(store.commit().await, Code::Io);
    assert!(problem.message.contains(STATE_FILE) && problem.message.contains("disk is full"), "{problem}");
    assert!(problem.help.as_ref().unwrap().contains("nothing earlier was lost"), "{problem}");

    // A transaction that outgrows the cache meets the full disk midway, and must not go on when there is room again.
    let mut store = state.write().await.unwrap();
    let mut outcome = Ok(());
    for number in 0..8 {
        outcome = outcome.and(store.put("notes", &key(number), None, &row).await);
    }
    refusal(outcome, Code::Io);
    leave_room(room.current);
    refusal(store.put("notes", &key("half"), None, b"half").await, Code::Io);
    refusal(store.commit().await, Code::Io);

    let mut store = state.write().await.unwrap();
    leave_room(Some(1000));
    refusal(store.backup("v1").await, Code::Io);
    assert!(names(folder.join("backups/acme.notes")).is_empty());

    leave_room(room.current);
    put(&state, "b", "after").await;
}
