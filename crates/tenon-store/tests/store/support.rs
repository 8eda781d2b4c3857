//! What the tests share.

use std::ffi::OsStr;
use std::fmt::Debug;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::task::{Context, Waker};

use serde_json::{Value, json};
use tenon_model::{Code, Diagnostic, Digest, Outcome};
use tenon_store::limits::STATE_BYTES;
use tenon_store::{
    Admission, Attention, Deferred, Ending, Health, Key, Millis, Prompt, Receipt, Run, Space, State, Tenure, Timer,
};

pub(crate) use crate::backends::{Site, space};

pub(crate) const STATE_FILE: &str = "state/acme.notes.db";
const CHILD_ADDRESS: &str = "TENON_STORE_TEST_ADDRESS";

pub(crate) fn state(space: &Space) -> State {
    limited(space, STATE_BYTES)
}

pub(crate) fn limited(space: &Space, max_bytes: u64) -> State {
    space.state(&"acme.notes".parse().unwrap(), max_bytes)
}

/// Shares nothing with another handle to the folder but its files, as if it were another process's.
pub(crate) fn state_in(folder: impl AsRef<Path>) -> State {
    state(&Space::open(folder.as_ref()))
}

pub(crate) fn key(value: impl Into<Value>) -> Key {
    Key::from_json(&value.into()).unwrap()
}

/// Commits one row of the collection `notes`.
pub(crate) async fn put(state: &State, name: &str, row: &str) {
    let mut transaction = state.write().await.unwrap();
    transaction.put("notes", &key(name), None, row.as_bytes()).await.unwrap();
    transaction.commit().await.unwrap();
}

pub(crate) async fn get(state: &State, name: &str) -> Option<String> {
    let row = state.read().await.unwrap().get("notes", &key(name)).await.unwrap();
    row.map(|row| String::from_utf8(row).unwrap())
}

pub(crate) fn timer(key: impl ToString, at: Millis) -> Timer {
    Timer { key: key.to_string(), at, payload: None }
}

pub(crate) fn attention(session: &str, id: impl ToString, expires_at: Option<Millis>) -> Attention {
    Attention { session: session.into(), id: id.to_string(), summary: "look".into(), kind: None, expires_at }
}

pub(crate) fn deferred(command: &str) -> Deferred {
    Deferred { command: command.into(), input: None, session: None }
}

pub(crate) fn receipt(request_id: impl ToString, at: Millis) -> Receipt {
    let result = json!({ "at": at }).to_string().into();
    Receipt { request_id: request_id.to_string(), fingerprint: Digest::of(["input"]), result, at }
}

pub(crate) fn health(problem: &str) -> Health {
    Health { revision: Digest::of(["code"]), failures: 2, retry_at: Some(7), stopped: true, problem: problem.into() }
}

pub(crate) fn prompt(session: &str, request_id: impl ToString) -> Prompt {
    let request_id = request_id.to_string();
    Prompt { session: session.into(), text: format!("do {request_id}"), request_id, only_if_idle: false }
}

pub(crate) fn if_idle(session: &str, request_id: &str) -> Prompt {
    Prompt { only_if_idle: true, ..prompt(session, request_id) }
}

pub(crate) fn ending(outcome: Outcome) -> Ending {
    Ending { outcome, text: "the end".into() }
}

pub(crate) fn completed() -> Ending {
    ending(Outcome::Completed)
}

pub(crate) fn messages<const N: usize>(texts: [&str; N]) -> [Vec<u8>; N] {
    texts.map(Vec::from)
}

/// Admits a request that is new.
pub(crate) async fn admit(space: &Space, session: &str, request_id: impl ToString) -> Run {
    match space.admit(&prompt(session, request_id)).await.unwrap() {
        Admission::New(run) => run,
        other => panic!("{other:?}"),
    }
}

/// A tenure of a new session, with its first run under way.
pub(crate) async fn started(space: &Space, session: &str) -> Tenure {
    admit(space, session, "first").await;
    let mut tenure = space.enter(session).await.unwrap();
    tenure.start_next().await.unwrap().unwrap();
    tenure
}

#[track_caller]
pub(crate) fn refusal<T: Debug>(result: Result<T, Diagnostic>, code: Code) -> Diagnostic {
    let problem = result.unwrap_err();
    assert_eq!(problem.code, code, "{problem}");
    problem
}

/// Polls a future once, and drops it.
pub(crate) fn must_wait(future: impl Future) -> bool {
    std::pin::pin!(future).poll(&mut Context::from_waker(Waker::noop())).is_pending()
}

/// The names in a folder, sorted.
pub(crate) fn names(folder: impl AsRef<Path>) -> Vec<String> {
    let entries = folder.as_ref().read_dir().unwrap();
    let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

/// Runs the test called `test` in another process, where `child_address` gives `address`.
pub(crate) fn spawn_child(test: &str, address: impl AsRef<OsStr>) -> Child {
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.args(["--include-ignored", "--exact", test]).env(CHILD_ADDRESS, address);
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap()
}

pub(crate) fn child_address() -> Option<String> {
    std::env::var(CHILD_ADDRESS).ok()
}

pub(crate) fn child_folder() -> Option<PathBuf> {
    child_address().map(PathBuf::from)
}

pub(crate) fn assert_passes(child: Child) {
    let output = child.wait_with_output().unwrap();
    let report = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.success() && report.contains("1 passed"), "{}: {report}", output.status);
}
