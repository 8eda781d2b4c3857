use std::fs::File;
use std::time::Duration;

use serde_json::json;
use tenon_model::Code;

use super::Scratch;

async fn eventually(mut is_so: impl FnMut() -> bool) {
    let waiting = async {
        while !is_so() {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    };
    tokio::time::timeout(Duration::from_secs(20), waiting).await.unwrap();
}

#[tokio::test]
async fn a_command_runs_in_the_workspace_and_its_streams_keep_their_order() {
    let scratch = Scratch::new(&[("a", "1\n")]);
    let command = "cat a; echo 2 >&2; cat; [[ -f a ]] && echo 3";
    assert_eq!(scratch.text("shell", json!({ "command": command })).await, "1\n2\n3\n");
}

#[tokio::test]
async fn a_failure_and_an_overrun_carry_the_output() {
    let scratch = Scratch::new(&[]);
    let failed = scratch.call("shell", json!({ "command": "echo why >&2; exit 3" })).await.unwrap_err();
    assert_eq!(failed.to_string(), "error[program-failed]: the command ended with exit code 3\n    why");
    let late = scratch.call("shell", json!({ "command": "echo so far; sleep 60", "timeout_seconds": 2 })).await;
    assert_eq!(late.map_err(|it| (it.code, it.detail)), Err((Code::Deadline, Some("so far\n".into()))));
    assert_eq!(scratch.refusal("shell", json!({ "command": "a\0b" })).await, Code::ProgramFailed);
}

#[tokio::test]
async fn a_long_output_keeps_its_head_and_its_tail() {
    let text = Scratch::new(&[]).text("shell", json!({ "command": "seq 1000000" })).await;
    assert!(text.starts_with("1\n2\n") && text.ends_with("\n999999\n1000000\n"));
    assert!(text.len() < 34_000 && text.contains("\n[Cut: "));
}

#[tokio::test]
async fn the_whole_tree_ends_with_the_call() {
    // The lock is held for as long as the process that was left behind lives.
    let leave_behind = "exec 9> lock; flock 9; setsid sleep 60 & touch started";
    let is_free = |scratch: &Scratch| File::open(scratch.path("lock")).unwrap().try_lock().is_ok();
    let finished = Scratch::new(&[]);
    finished.text("shell", json!({ "command": leave_behind })).await;
    eventually(|| is_free(&finished)).await;

    let dropped = Scratch::new(&[]);
    tokio::select! {
        result = dropped.call("shell", json!({ "command": format!("{leave_behind}; wait") })) => panic!("{result:?}"),
        () = eventually(|| dropped.path("started").exists() && !is_free(&dropped)) => {}
    }
    eventually(|| is_free(&dropped)).await;
}
