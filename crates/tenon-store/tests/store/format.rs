//! Files of every released format open whole. Newer and damaged ones are refused by name, and left as they are.

use std::fs;
use std::path::Path;

use rusqlite::Connection;
use serde_json::{Value, json};
use tempfile::{TempDir, tempdir};
use tenon_model::{Code, Outcome};
use tenon_store::{Admission, Attention, Deferred, Happening, Mark, Query, Space, State, Timer};

use crate::support::*;

/// A copy of the space that format 1 wrote. The fixture itself is never written again.
fn format_1() -> TempDir {
    let (fixture, copy) = (Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/format-1"), tempdir().unwrap());
    fs::create_dir(copy.path().join("state")).unwrap();
    for file in ["space.db", STATE_FILE] {
        fs::write(copy.path().join(file), fs::read(fixture.join(file)).unwrap()).unwrap();
    }
    copy
}

fn sample_keys() -> [Value; 5] {
    [json!(-1.5), json!(2), json!("a\0b"), json!("😀"), json!(["a\0", 1])]
}

/// Puts something in every table, as the latest fixture has it.
pub(crate) async fn write_sample(space: Space) {
    let mut tenure = started(&space, "main").await;
    tenure.record(&messages(["old"]), Some("finished")).await.unwrap();
    tenure.compact(&messages(["summary"])).await.unwrap();
    tenure.settle(&messages(["answer"]), completed()).await.unwrap();
    admit(&space, "main", "active").await;
    admit(&space, "main", "queued").await;
    space.admit(&if_idle("main", "dropped")).await.unwrap();
    tenure.start_next().await.unwrap();
    tenure.record(&[], Some("call")).await.unwrap();

    let mut store = state(&space).write().await.unwrap();
    store.set_version(3);
    store.set_cursor(1);
    store.touch("main");
    for name in sample_keys() {
        store.put("notes", &key(name.clone()), Some(&key("main")), name.to_string().as_bytes()).await.unwrap();
    }
    store.put("tags", &key("rust"), None, b"{}").await.unwrap();
    store.set_timer(&Timer { payload: Some(b"[1]".into()), ..timer("tick", 30) }).await.unwrap();
    let item = Attention { kind: Some("review".into()), ..attention("main", "item", Some(60)) };
    store.set_attention(&item, 0).await.unwrap();
    let command = Deferred { input: Some(b"{}".into()), session: Some("main".into()), ..deferred("sync") };
    store.defer(&command).await.unwrap();
    store.claim_deferred(10, 20).await.unwrap();
    store.send(&if_idle("main", "sent")).await.unwrap();
    store.record_receipt(&receipt("request", 40)).await.unwrap();
    store.set_health(&health("it threw")).await.unwrap();
    store.commit().await.unwrap();
}

#[tokio::test]
async fn the_sessions_of_format_1_open_whole() {
    assert_sample_sessions(&Space::open(format_1().path())).await;
}

pub(crate) async fn assert_sample_sessions(space: &Space) {
    assert_eq!((space.has_session("main").await, space.has_session("other").await), (Ok(true), Ok(false)));
    assert_eq!(space.context("main").await.unwrap(), messages(["summary", "answer"]));
    let first = space.last_run("main").await.unwrap().unwrap();
    assert_eq!((&*first.prompt, first.tool_calls, &first.ending), ("do first", 1, &Some(completed())));
    assert_eq!(space.settled_after(0, 9).await.unwrap(), [(1, first.settled().unwrap())]);
    let history = space.history("main", 0, 9).await.unwrap();
    assert_eq!((history.len(), &history[3].1), (5, &Happening::Settled(first)));
    assert_eq!(space.admit(&prompt("main", "dropped")).await, Ok(Admission::Dropped));

    let mut tenure = space.enter("main").await.unwrap();
    let (run, intent) = tenure.abandoned().await.unwrap().unwrap();
    assert_eq!((&*run.request_id, intent.as_deref()), ("active", Some("call")));
    tenure.settle(&[], ending(Outcome::Unknown)).await.unwrap();
    assert_eq!(space.settled_head().await, Ok(2));
    assert_eq!(tenure.start_next().await.unwrap().unwrap().request_id, "queued");
}

#[tokio::test]
async fn a_state_of_format_1_opens_whole() {
    assert_sample_state(&state_in(format_1().path())).await;
}

pub(crate) async fn assert_sample_state(state: &State) {
    let mut store = state.write().await.unwrap();
    assert_eq!((store.version(), store.cursor(), store.has_sends()), (Some(3), Some(1), true));
    assert!(store.touched_since("main", Mark::default()) && !store.touched_since("other", Mark::default()));
    assert_eq!(store.collections().await.unwrap(), ["notes", "tags"]);
    assert_eq!(store.health().await, Ok(Some(health("it threw"))));
    assert_eq!(store.receipt("request", 50).await, Ok(Some(receipt("request", 40))));

    let keys = sample_keys();
    let rows = keys.each_ref().map(|name| name.to_string().into_bytes());
    assert_eq!(store.page("notes", &Query { index: Some(key("main")), ..Query::default() }).await.unwrap(), rows);
    for name in keys {
        assert_eq!(store.delete("notes", &key(name)).await, Ok(true));
    }
    assert_eq!(store.delete("tags", &key("rust")).await, Ok(true));

    let item = Attention { kind: Some("review".into()), ..attention("main", "item", Some(60)) };
    assert_eq!(store.attention(None, 50).await.unwrap(), [item]);
    assert_eq!(store.clear_attention("main", "item", 50).await, Ok(true));
    assert_eq!(store.take_due_timer(50).await, Ok(Some(Timer { payload: Some(b"[1]".into()), ..timer("tick", 30) })));
    let claim = store.claim_deferred(50, 70).await.unwrap().unwrap();
    let command = Deferred { input: Some(b"{}".into()), session: Some("main".into()), ..deferred("sync") };
    assert_eq!((&claim.deferred, claim.attempt), (&command, 2));
    assert_eq!(store.finish(&claim).await, Ok(true));
    assert_eq!(store.sends(9).await.unwrap(), [if_idle("main", "sent")]);
    assert_eq!(store.remove_send(&prompt("main", "sent")).await, Ok(true));

    assert_eq!(store.bytes(), 0);
    store.commit().await.unwrap();
}

#[tokio::test]
async fn new_files_have_the_schema_of_the_latest_fixture() {
    let (fixture, fresh) = (format_1(), tempdir().unwrap());
    write_sample(Space::open(fresh.path())).await;
    for file in ["space.db", STATE_FILE] {
        let schema = |folder: &TempDir| -> String {
            let sql = "SELECT group_concat(sql, ';' ORDER BY name) FROM sqlite_schema";
            Connection::open(folder.path().join(file)).unwrap().query_row(sql, [], |row| row.get(0)).unwrap()
        };
        if schema(&fresh) != schema(&fixture) {
            panic!("the schema of {file} has changed: a fixture for the new format is in {}", fresh.keep().display());
        }
    }
}

#[tokio::test]
async fn a_newer_format_is_refused_by_name_even_by_a_process_that_has_the_file_open() {
    let folder = format_1();
    let running = state_in(&folder);
    put(&running, "a", "1").await;
    for file in ["space.db", STATE_FILE] {
        Connection::open(folder.path().join(file)).unwrap().pragma_update(None, "user_version", 2).unwrap();
    }
    let file = folder.path().join(STATE_FILE);
    let message = format!("{} has format 2, and this Tenon reads up to format 1", file.display());
    for state in [running, state_in(&folder)] {
        assert_eq!(refusal(state.write().await.map(drop), Code::StoredFormat).message, message);
        assert_eq!(refusal(state.read().await.map(drop), Code::StoredFormat).message, message);
    }
    let problem = refusal(Space::open(folder.path()).name_session("main").await, Code::StoredFormat);
    assert!(problem.message.contains("space.db has format 2"), "{problem}");
}

#[tokio::test]
async fn a_damaged_file_is_named_and_left_as_it_is() {
    let folder = format_1();
    let file = folder.path().join(STATE_FILE);
    let whole = fs::read(&file).unwrap();
    let overwritten = [&whole[..4096], &vec![0xAB; whole.len() - 4096]].concat();
    let another_kind = fs::read(folder.path().join("space.db")).unwrap();
    for damaged in [&b""[..], &[b'?'; 5000], &whole[..whole.len() / 2], &overwritten, &another_kind] {
        fs::write(&file, damaged).unwrap();
        let state = state_in(&folder);
        for outcome in [state.read().await.map(drop), state.write().await.map(drop)] {
            let problem = refusal(outcome, Code::StoredFormat);
            assert!(problem.message.starts_with(&format!("{} is damaged", file.display())), "{problem}");
        }
        assert!(fs::read(&file).unwrap() == damaged);
    }
    fs::write(&file, whole).unwrap();
    assert_eq!(state_in(&folder).read().await.unwrap().version(), Some(3));
}
