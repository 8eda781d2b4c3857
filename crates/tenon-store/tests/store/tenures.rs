//! Sessions that several processes want, and holders that die or give up.

use std::collections::HashSet;
use std::io::{BufRead, BufReader, Read, stdin};
use std::process::{Child, Command};

use tempfile::tempdir;
use tenon_model::Outcome;
use tenon_model::limits::MIB;
use tenon_store::{Admission, Space};
use tokio::task::JoinSet;

use crate::support::*;

on_both!(
    processes_that_race_for_the_same_runs_settle_each_once_and_without_gaps,
    a_cursor_misses_none_of_the_runs_that_settle_at_once,
);

const READY: &str = "ready to be killed";

async fn processes_that_race_for_the_same_runs_settle_each_once_and_without_gaps() {
    const SESSIONS: [&str; 3] = ["a", "b", "c"];
    const REQUESTS: u64 = 12;
    let site = Site::new();
    if child_address().is_some() {
        // The end of input is the signal to start.
        stdin().read_to_end(&mut Vec::new()).unwrap();
        let space = site.open().await;
        for (request, session) in (0..REQUESTS).flat_map(|request| SESSIONS.map(|session| (request, session))) {
            assert_ne!(space.admit(&prompt(session, request)).await.unwrap(), Admission::Dropped);
            let mut tenure = space.enter(session).await.unwrap();
            assert_eq!(tenure.abandoned().await, Ok(None));
            while let Some(run) = tenure.start_next().await.unwrap() {
                tenure.record(&messages([&run.prompt]), Some("call")).await.unwrap();
                tenure.settle(&messages([&run.id]), completed()).await.unwrap();
            }
        }
        return site.flush().await;
    }
    let mut children: Vec<_> = (0..6).map(|_| site.spawn_child()).collect();
    children.iter_mut().for_each(|child| child.stdin = None);
    children.into_iter().for_each(assert_passes);

    let space = site.open().await;
    let (numbers, runs): (Vec<_>, Vec<_>) = space.settled_after(0, usize::MAX).await.unwrap().into_iter().unzip();
    assert_eq!(numbers, Vec::from_iter(1..=3 * REQUESTS));
    assert_eq!(runs.iter().map(|run| &run.id).collect::<HashSet<_>>().len(), runs.len());
    assert!(runs.iter().all(|run| run.tool_calls == 1));
    for session in SESSIONS {
        let own = runs.iter().filter(|run| run.session == session);
        let expected = (0..REQUESTS).zip(own).flat_map(|(request, run)| messages([&format!("do {request}"), &run.id]));
        assert_eq!(space.context(session).await.unwrap(), Vec::from_iter(expected));
    }
}

async fn a_cursor_misses_none_of_the_runs_that_settle_at_once() {
    let site = Site::new();
    let spaces = [site.open().await, site.open().await];
    let work = |(session, space): (u32, Space)| async move {
        let mut tenure = space.enter(&session.to_string()).await.unwrap();
        for request in 0..10 {
            admit(&space, &session.to_string(), request).await;
            tenure.start_next().await.unwrap();
            tenure.settle(&[], completed()).await.unwrap();
        }
    };
    let mut workers = JoinSet::from_iter((0..8).zip(spaces.iter().cycle().cloned()).map(work));
    let mut cursor = 0;
    while cursor < 80 {
        for (number, _) in spaces[0].settled_after(cursor, 100).await.unwrap() {
            cursor += 1;
            assert_eq!(number, cursor);
        }
        workers.try_join_next().transpose().unwrap();
        tokio::task::yield_now().await;
    }
}

#[tokio::test]
async fn a_killed_holder_leaves_its_run_and_intent_and_no_lock_in_its_programs() {
    if let Some(folder) = child_folder() {
        let mut tenure = started(&Space::open(folder), "s").await;
        tenure.record(&messages(["calling"]), Some("call")).await.unwrap();
        // The program shares this process's input, so it outlives this process until the test closes that.
        Command::new("sh").args(["-c", &format!("echo; echo {READY}; read line")]).status().unwrap();
        return;
    }
    let folder = tempdir().unwrap();
    let test = "tenures::a_killed_holder_leaves_its_run_and_intent_and_no_lock_in_its_programs";
    let mut holder = spawn_child(test, folder.path());
    let _input = holder.stdin.take();
    wait_until_ready(&mut holder);

    let space = Space::open(folder.path());
    assert_eq!(space.unsettled_sessions().await.unwrap(), ["s"]);
    assert!(space.try_enter("s").await.unwrap().is_none());
    holder.kill().unwrap();
    holder.wait().unwrap();

    let mut tenure = space.try_enter("s").await.unwrap().unwrap();
    let (run, intent) = tenure.abandoned().await.unwrap().unwrap();
    assert_eq!((run.tool_calls, intent.as_deref()), (1, Some("call")));
    assert_eq!(space.context("s").await.unwrap(), messages(["calling"]));
    let settled = tenure.settle(&[], ending(Outcome::Unknown)).await.unwrap();
    assert_eq!(space.settled_after(0, 9).await.unwrap(), [(1, settled.settled().unwrap())]);
    assert_eq!(space.unsettled_sessions().await, Ok(Vec::new()));
}

#[tokio::test]
async fn a_wait_that_was_given_up_leaves_no_lock_behind() {
    let folder = tempdir().unwrap();
    let (here, elsewhere) = (Space::open(folder.path()), Space::open(folder.path()));
    let holder = here.enter("s").await.unwrap();
    let neighbour = here.enter("t").await.unwrap();
    assert!(elsewhere.try_enter("s").await.unwrap().is_none());
    assert!(must_wait(elsewhere.enter("s")) && must_wait(elsewhere.enter("s")));

    drop(holder);
    drop(elsewhere.enter("s").await.unwrap());
    assert!(here.try_enter("s").await.unwrap().is_some());
    assert!(elsewhere.try_enter("t").await.unwrap().is_none());
    drop(neighbour);
    assert!(elsewhere.try_enter("t").await.unwrap().is_some());
}

#[test]
fn a_commit_that_was_dropped_lands_before_the_next_holder_enters() {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().max_blocking_threads(1).build().unwrap();
    runtime.block_on(async {
        let (space, large) = (space(), [vec![b'1'; MIB]]);
        let mut tenure = started(&space, "s").await;
        // With the one blocking thread taken, a large commit cannot finish early.
        let (release, released) = std::sync::mpsc::channel::<()>();
        tokio::task::spawn_blocking(move || released.recv());
        assert!(must_wait(tenure.settle(&large, completed())));
        drop((tenure, release));

        let _next = space.enter("s").await.unwrap();
        assert_eq!(space.settled_head().await, Ok(1));
        assert!(space.context("s").await.unwrap() == large);
    });
}

#[tokio::test]
async fn sessions_of_any_name_share_one_file_of_locks() {
    let folder = tempdir().unwrap();
    let (space, mut held) = (Space::open(folder.path()), Vec::new());
    for session in ["", ".", "../s", "a/b", "s\0", "s", "S", &"long".repeat(256)] {
        held.push(space.try_enter(session).await.unwrap().unwrap());
        assert_eq!(space.has_session(session).await, Ok(true));
    }
    assert_eq!(names(folder.path().join("locks")), ["sessions", "space.queue", "space.writer"]);
}

fn wait_until_ready(child: &mut Child) {
    let mut lines = BufReader::new(child.stdout.as_mut().unwrap()).lines();
    assert!(lines.any(|line| line.unwrap() == READY));
}
