//! Admitting, running and settling, and what a session keeps of it.

use tenon_model::{Code, Outcome};
use tenon_store::{Admission, Ending, Prompt, Run};

use crate::support::*;

on_both!(
    a_request_is_admitted_once_in_each_session,
    a_prompt_for_an_idle_session_is_dropped_for_good_by_a_busy_one,
    runs_start_in_order_one_at_a_time_and_settle_once,
    the_next_holder_finds_an_abandoned_run_with_the_intent_that_stood,
    only_a_queued_run_can_be_withdrawn,
    the_log_gives_every_outcome_a_page_at_a_time,
    compaction_replaces_one_context_and_leaves_the_intent,
    tasks_take_turns_with_one_session_and_not_with_another,
);

async fn a_request_is_admitted_once_in_each_session() {
    let space = space();
    let run = admit(&space, "s", "r").await;
    assert_eq!((&*run.session, &*run.request_id, &*run.prompt, run.settled()), ("s", "r", "do r", None));
    assert_eq!(space.has_session("s").await, Ok(true));
    assert_eq!((space.run(&run.id).await, space.run("other").await), (Ok(Some(run.clone())), Ok(None)));

    refusal(space.admit(&Prompt { text: "do r\0".into(), ..prompt("s", "r") }).await, Code::Conflict);
    assert_eq!(space.admit(&prompt("s", "r")).await, Ok(Admission::Repeat(run.clone())));
    assert_eq!(space.admit(&if_idle("s", "r")).await, Ok(Admission::Repeat(run.clone())));
    assert_ne!(admit(&space, "t", "r").await.id, run.id);

    let mut tenure = space.enter("s").await.unwrap();
    assert_eq!(tenure.start_next().await, Ok(Some(run)));
    let settled = tenure.settle(&[], completed()).await.unwrap();
    assert_eq!(space.admit(&prompt("s", "r")).await, Ok(Admission::Repeat(settled)));
    assert_eq!(tenure.start_next().await, Ok(None));
}

async fn a_prompt_for_an_idle_session_is_dropped_for_good_by_a_busy_one() {
    let space = space();
    admit(&space, "s", "first").await;
    assert_eq!(space.admit(&if_idle("s", "while queued")).await, Ok(Admission::Dropped));
    let mut tenure = space.enter("s").await.unwrap();
    tenure.start_next().await.unwrap();
    assert_eq!(space.admit(&if_idle("s", "while active")).await, Ok(Admission::Dropped));
    assert!(matches!(space.admit(&if_idle("other", "r")).await, Ok(Admission::New(_))));

    tenure.settle(&[], completed()).await.unwrap();
    assert_eq!(space.admit(&if_idle("s", "while queued")).await, Ok(Admission::Dropped));
    assert_eq!(space.admit(&prompt("s", "while active")).await, Ok(Admission::Dropped));
    refusal(space.admit(&Prompt { text: "other".into(), ..if_idle("s", "while active") }).await, Code::Conflict);
    assert!(matches!(space.admit(&if_idle("s", "when idle")).await, Ok(Admission::New(_))));
}

async fn runs_start_in_order_one_at_a_time_and_settle_once() {
    let space = space();
    let queued = [admit(&space, "s", "b").await, admit(&space, "s", "a").await];
    let mut tenure = space.enter("s").await.unwrap();
    assert_eq!(space.last_run("s").await, Ok(None));
    for run in queued {
        assert_eq!(space.queued_sessions().await.unwrap(), ["s"]);
        assert_eq!(tenure.start_next().await, Ok(Some(run.clone())));
        refusal(tenure.start_next().await, Code::Conflict);
        tenure.record(&messages(["asked"]), None).await.unwrap();

        let settled = Run { ending: Some(completed()), ..run };
        assert_eq!(tenure.settle(&messages(["answered"]), completed()).await, Ok(settled.clone()));
        refusal(tenure.settle(&messages(["again"]), ending(Outcome::Failed)).await, Code::Conflict);
        refusal(tenure.record(&messages(["late"]), None).await, Code::Conflict);
        assert_eq!(space.last_run("s").await, Ok(Some(settled)));
    }
    assert_eq!((space.queued_sessions().await, space.settled_head().await), (Ok(Vec::new()), Ok(2)));
    assert_eq!(space.context("s").await.unwrap(), messages(["asked", "answered", "asked", "answered"]));
}

async fn the_next_holder_finds_an_abandoned_run_with_the_intent_that_stood() {
    let space = space();
    for intent in [Some("second"), None] {
        let run = admit(&space, "s", format!("{intent:?}")).await;
        let mut tenure = space.enter("s").await.unwrap();
        assert_eq!((tenure.abandoned().await, space.unsettled_sessions().await), (Ok(None), Ok(Vec::new())));
        tenure.start_next().await.unwrap();
        tenure.record(&[], Some("first")).await.unwrap();
        tenure.record(&[], intent).await.unwrap();
        drop(tenure);

        assert_eq!(space.unsettled_sessions().await.unwrap(), ["s"]);
        let mut tenure = space.try_enter("s").await.unwrap().unwrap();
        let run = Run { tool_calls: if intent.is_some() { 2 } else { 1 }, ..run };
        assert_eq!(tenure.abandoned().await, Ok(Some((run.clone(), intent.map(String::from)))));
        assert_eq!(tenure.settle(&[], ending(Outcome::Unknown)).await.unwrap().tool_calls, run.tool_calls);
    }
}

async fn only_a_queued_run_can_be_withdrawn() {
    let space = space();
    let (active, queued) = (admit(&space, "s", 1).await, admit(&space, "s", 2).await);
    let mut tenure = space.enter("s").await.unwrap();
    tenure.start_next().await.unwrap();
    assert_eq!((space.withdraw(&active.id).await, space.withdraw("other").await), (Ok(false), Ok(false)));
    assert_eq!((space.withdraw(&queued.id).await, space.withdraw(&queued.id).await), (Ok(true), Ok(false)));
    let withdrawn = Run { ending: Some(Ending { outcome: Outcome::Cancelled, text: String::new() }), ..queued };
    assert_eq!(space.last_run("s").await, Ok(Some(withdrawn.clone())));

    let finished = tenure.settle(&[], completed()).await.unwrap();
    assert_eq!(tenure.start_next().await, Ok(None));
    let log = [(1, withdrawn.settled().unwrap()), (2, finished.settled().unwrap())];
    assert_eq!(space.settled_after(0, 9).await.unwrap(), log);
    assert_eq!(space.last_run("s").await, Ok(Some(finished)));
}

async fn the_log_gives_every_outcome_a_page_at_a_time() {
    use Outcome::*;
    let (space, mut log) = (space(), Vec::new());
    for (number, outcome) in (1..).zip([Completed, Failed, Cancelled, Interrupted, Unknown]) {
        let mut tenure = started(&space, &format!("session {number}")).await;
        log.push((number, tenure.settle(&[], ending(outcome)).await.unwrap().settled().unwrap()));
        assert_eq!(space.settled_head().await, Ok(number));
    }
    assert_eq!(space.settled_after(0, usize::MAX).await.unwrap(), log);
    assert_eq!(space.settled_after(1, 2).await.unwrap(), log[1..3]);
    for (cursor, limit) in [(0, 0), (5, 9), (u64::MAX, 9)] {
        assert_eq!(space.settled_after(cursor, limit).await, Ok(Vec::new()));
    }
}

async fn compaction_replaces_one_context_and_leaves_the_intent() {
    let space = space();
    let (mut tenure, mut other) = (started(&space, "s").await, started(&space, "other").await);
    tenure.record(&messages(["old"]), Some("call")).await.unwrap();
    other.record(&messages(["", "\0"]), None).await.unwrap();
    tenure.compact(&messages(["summary", "kept"])).await.unwrap();
    assert_eq!(tenure.abandoned().await.unwrap().unwrap().1.unwrap(), "call");
    tenure.settle(&messages(["new"]), completed()).await.unwrap();
    assert_eq!(space.context("s").await.unwrap(), messages(["summary", "kept", "new"]));

    tenure.compact(&[]).await.unwrap();
    assert_eq!((space.context("s").await, space.context("unnamed").await), (Ok(Vec::new()), Ok(Vec::new())));
    assert_eq!(space.context("other").await.unwrap(), messages(["", "\0"]));
}

async fn tasks_take_turns_with_one_session_and_not_with_another() {
    let space = space();
    let holder = started(&space, "s").await;
    assert!(space.try_enter("s").await.unwrap().is_none() && must_wait(space.enter("s")));
    for number in 0..100 {
        assert!(space.try_enter(&number.to_string()).await.unwrap().is_some());
    }
    assert!(space.try_enter("s").await.unwrap().is_none());

    let next = tokio::spawn(async move {
        let mut tenure = space.enter("s").await?;
        tenure.settle(&space.context("s").await?, completed()).await
    });
    tokio::task::yield_now().await;
    assert!(!next.is_finished());
    drop(holder);
    assert_eq!(next.await.unwrap().unwrap().ending, Some(completed()));
}
