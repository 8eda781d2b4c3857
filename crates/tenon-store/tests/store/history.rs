//! A session's history, and the lists of sessions and open runs.

use tenon_model::limits::MIB;
use tenon_store::Happening::{self, Message, Settled, Started};
use tenon_store::{OpenRun, Prompt, Run, Space};

use crate::support::*;

on_both!(
    recent_sessions_and_prompts_come_latest_first,
    a_history_has_starts_messages_and_ends_in_order_and_nothing_of_a_compaction,
    a_page_of_history_ends_with_the_item_that_fills_it,
    sessions_are_listed_in_the_order_of_their_bytes,
    open_runs_are_listed_oldest_first_until_they_settle,
);

/// Reads one item at a time, each after the number of the last.
async fn follow(space: &Space, session: &str) -> Vec<Happening> {
    let (mut all, mut after) = (Vec::new(), 0);
    while let [(number, happening)] = &space.history(session, after, 1).await.unwrap()[..] {
        assert!(*number > after);
        after = *number;
        all.push(happening.clone());
    }
    all
}

async fn a_history_has_starts_messages_and_ends_in_order_and_nothing_of_a_compaction() {
    let space = space();
    let (first, second) = (admit(&space, "s", 1).await, admit(&space, "s", 2).await);
    let (mut tenure, mut other) = (space.enter("s").await.unwrap(), started(&space, "other").await);
    assert_eq!(follow(&space, "s").await, []);
    tenure.start_next().await.unwrap();
    tenure.record(&messages(["asked", ""]), Some("call")).await.unwrap();
    other.record(&messages(["elsewhere"]), None).await.unwrap();
    space.withdraw(&second.id).await.unwrap();
    tenure.compact(&messages(["summary"])).await.unwrap();
    let settled = tenure.settle(&messages(["answered"]), completed()).await.unwrap();
    let lent = admit(&space, "s", 3).await;
    tenure.lend(Some(&lent.id), "another agent").await.unwrap();
    tenure.append(&messages(["told"])).await.unwrap();

    let withdrawn = space.run(&second.id).await.unwrap().unwrap();
    let [asked, empty, answered, told] = messages(["asked", "", "answered", "told"]).map(Message);
    let expected = [Started(first), asked, empty, Settled(withdrawn), answered, Settled(settled), Started(lent), told];
    assert_eq!(follow(&space, "s").await, expected);
    let page = space.history("s", 0, usize::MAX).await.unwrap();
    assert_eq!(Vec::from_iter(page.into_iter().map(|(_, happening)| happening)), expected);
    for (session, after, limit) in [("unnamed", 0, 9), ("s", u64::MAX, 9), ("s", 0, 0)] {
        assert_eq!(space.history(session, after, limit).await, Ok(Vec::new()));
    }
}

async fn a_page_of_history_ends_with_the_item_that_fills_it() {
    let space = space();
    started(&space, "s").await.record(&vec![vec![b'1'; MIB * 2 / 3]; 3], None).await.unwrap();
    let page = space.history("s", 0, 9).await.unwrap();
    assert_eq!(page.len(), 3);
    assert_eq!(space.history("s", page[2].0, 9).await.unwrap().len(), 1);
}

async fn sessions_are_listed_in_the_order_of_their_bytes() {
    let (space, ids) = (space(), ["", "B", "a", "a\0", "a\0b", "é"]);
    assert_eq!(space.sessions(None, 9).await, Ok(Vec::new()));
    for id in ids.iter().rev() {
        space.name_session(id).await.unwrap();
    }
    assert_eq!(space.sessions(None, usize::MAX).await.unwrap(), ids);
    assert_eq!(space.sessions(Some(""), 2).await.unwrap(), ids[1..3]);
    assert_eq!(space.sessions(Some("a"), 9).await.unwrap(), ids[3..]);
}

async fn open_runs_are_listed_oldest_first_until_they_settle() {
    let space = space();
    let open = |Run { id, session, request_id, .. }, active| OpenRun { id, session, request_id, active };
    let (first, second) = (open(admit(&space, "t", 1).await, false), open(admit(&space, "s", 2).await, true));
    let third = open(admit(&space, "s", 3).await, false);
    let mut tenure = space.enter("s").await.unwrap();
    tenure.start_next().await.unwrap();
    assert_eq!(space.open_runs().await.unwrap(), [first.clone(), second, third.clone()]);
    tenure.settle(&[], completed()).await.unwrap();
    assert_eq!(space.open_runs().await.unwrap(), [first, third]);
    assert!(must_wait(tenure.lost()));
}

async fn recent_sessions_and_prompts_come_latest_first() {
    let space = space();
    space.admit(&Prompt { text: "€".repeat(300), ..prompt("s", "typed-1") }).await.unwrap();
    admit(&space, "t", "typed-2").await;
    admit(&space, "s", "sent-3").await;
    space.name_session("unused").await.unwrap();
    let listed =
        [("s".into(), Some("€".repeat(200))), ("t".into(), Some("do typed-2".into())), ("unused".into(), None)];
    assert_eq!(space.recent_sessions(9).await.unwrap(), listed);
    assert_eq!(space.recent_sessions(1).await.unwrap(), listed[..1]);
    assert_eq!(space.recent_prompts("typed-", 9).await.unwrap(), ["do typed-2".to_owned(), "€".repeat(300)]);
    assert_eq!(space.recent_prompts("", 1).await.unwrap(), ["do sent-3"]);
}
