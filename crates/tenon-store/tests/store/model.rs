//! Holds the store to a model that knows nothing of its encoding: sorted lists, filtered the obvious way.

use std::collections::BTreeMap;

use proptest::collection::vec;
use proptest::option;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};
use tenon_store::{Key, Millis, Query, Scan, Snapshot, Transaction};
use tokio::runtime::Runtime;

use crate::backends::{on_postgres, on_sqlite};
use crate::support::{attention, key, space, state, timer};

/// The derived order is the specified one.
#[derive(Clone, Debug, PartialEq, PartialOrd)]
enum Shape {
    Number(f64),
    Text(Vec<char>),
    Tuple(Vec<Shape>),
}

#[derive(Clone, Debug)]
struct Row {
    collection: &'static str,
    key: Shape,
    index: Option<Shape>,
    value: Vec<u8>,
}

#[derive(Clone, Debug)]
struct Question {
    collection: &'static str,
    index: Option<Shape>,
    prefix: Option<Shape>,
    after: Option<Shape>,
    limit: Option<usize>,
    reverse: bool,
}

#[derive(Clone, Debug)]
enum Step {
    Put(Row),
    Delete(&'static str, Shape),
    Ask(Question),
    SetTimer(&'static str, Millis),
    CancelTimer(&'static str),
    TakeTimer(Millis),
    SetAttention(&'static str, &'static str, Option<Millis>),
    ClearAttention(&'static str, &'static str),
    /// A migration that leaves this collection out.
    Rewrite(&'static str),
}

#[derive(Clone, Default)]
struct Model {
    rows: Vec<Row>,
    timers: BTreeMap<&'static str, Millis>,
    attention: BTreeMap<(&'static str, &'static str), Option<Millis>>,
}

const NAMES: &[&str] = &["a", "a\0b"];
const NOW: Millis = 5;

#[test]
fn the_store_does_what_the_model_does_on_sqlite() {
    on_sqlite(module_path!(), play_many);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn the_store_does_what_the_model_does_on_postgres() {
    on_postgres(module_path!(), play_many);
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn keys_compare_as_what_they_stand_for(shapes in vec(prop_oneof![shape(), wild_shape()], 40)) {
        for (a, b) in shapes.iter().flat_map(|a| shapes.iter().map(move |b| (a, b))) {
            prop_assert_eq!(a.key().partial_cmp(&b.key()), a.partial_cmp(b), "{:?} and {:?}", a, b);
        }
        for shape in &shapes {
            prop_assert_eq!(key(shape.key().to_string().parse::<Value>().unwrap()), shape.key());
        }
    }
}

fn config() -> Config {
    Config { cases: 64, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

fn play_many(runtime: &Runtime) {
    let transaction = (vec(step(), 0..60), prop::bool::weighted(0.75));
    proptest!(config(), |(transactions in vec(transaction, 1..8))| runtime.block_on(play(transactions)));
}

async fn play(transactions: Vec<(Vec<Step>, bool)>) {
    let state = state(&space());
    let mut committed = Model::default();
    for (steps, commits) in transactions {
        let (before, mut earlier) = (committed.clone(), state.read().await.unwrap());
        let (mut model, mut transaction) = (committed.clone(), state.write().await.unwrap());
        for step in steps {
            model.take(step, &mut transaction).await;
        }
        model.assert_same(&mut transaction).await;
        if commits {
            transaction.commit().await.unwrap();
            committed = model;
        }
        before.assert_same(&mut earlier).await;
        committed.assert_same(&mut state.read().await.unwrap()).await;
    }

    // Whatever was counted in is counted out again.
    let mut transaction = state.write().await.unwrap();
    for row in &committed.rows {
        assert!(transaction.delete(row.collection, &row.key.key()).await.unwrap());
    }
    while transaction.take_due_timer(Millis::MAX).await.unwrap().is_some() {}
    for (session, id) in committed.attention.keys() {
        transaction.clear_attention(session, id, NOW).await.unwrap();
    }
    assert_eq!(transaction.bytes(), 0);
}

impl Model {
    async fn take(&mut self, step: Step, store: &mut Transaction) {
        match step {
            Step::Put(row) => {
                let index = row.index.as_ref().map(Shape::key);
                store.put(row.collection, &row.key.key(), index.as_ref(), &row.value).await.unwrap();
                self.remove(row.collection, &row.key);
                self.rows.push(row);
                self.rows.sort_by(|a, b| a.key.partial_cmp(&b.key).unwrap());
            }
            Step::Delete(collection, shape) => {
                let removed = self.remove(collection, &shape);
                assert_eq!(store.get(collection, &shape.key()).await.unwrap(), removed);
                assert_eq!(store.delete(collection, &shape.key()).await.unwrap(), removed.is_some());
            }
            Step::Ask(question) => self.ask(&question, store).await,
            Step::SetTimer(name, at) => {
                store.set_timer(&timer(name, at)).await.unwrap();
                self.timers.insert(name, at);
            }
            Step::CancelTimer(name) => {
                assert_eq!(store.cancel_timer(name).await.unwrap(), self.timers.remove(name).is_some());
            }
            Step::TakeTimer(now) => {
                let due = self.timers.iter().map(|(&name, &at)| (at, name)).min().filter(|&(at, _)| at <= now);
                assert_eq!(store.take_due_timer(now).await.unwrap(), due.map(|(at, name)| timer(name, at)));
                self.timers.retain(|&name, &mut at| Some((at, name)) != due);
            }
            Step::SetAttention(session, id, expiry) => {
                store.set_attention(&attention(session, id, expiry), NOW).await.unwrap();
                self.attention.insert((session, id), expiry);
            }
            Step::ClearAttention(session, id) => {
                let was_live = self.attention.remove(&(session, id)).is_some_and(is_live);
                assert_eq!(store.clear_attention(session, id, NOW).await.unwrap(), was_live);
            }
            Step::Rewrite(dropped) => {
                self.rows.retain(|row| row.collection != dropped);
                for row in &self.rows {
                    let index = row.index.as_ref().map(Shape::key);
                    store.stage(row.collection, &row.key.key(), index.as_ref(), &row.value).await.unwrap();
                }
                store.swap().await.unwrap();
            }
        }
    }

    fn remove(&mut self, collection: &str, key: &Shape) -> Option<Vec<u8>> {
        let found = self.rows.iter().position(|row| row.collection == collection && row.key == *key)?;
        Some(self.rows.remove(found).value)
    }

    async fn ask(&self, question: &Question, store: &mut Snapshot) {
        let Question { collection, index, prefix, after, limit, reverse } = question;
        let mut rows: Vec<&Row> = self.rows.iter().filter(|row| row.collection == *collection).collect();
        rows.retain(|row| index.is_none() || row.index == *index);
        rows.retain(|row| prefix.as_ref().is_none_or(|prefix| row.key.starts_with(prefix)));
        let [index, prefix, after_key] = [index, prefix, after].map(|shape| shape.as_ref().map(Shape::key));
        assert_eq!(store.count(collection, index.as_ref(), prefix.as_ref()).await.unwrap(), rows.len() as u64);

        if *reverse {
            rows.reverse();
        }
        rows.retain(|row| {
            after.as_ref().is_none_or(|after| if *reverse { row.key < *after } else { row.key > *after })
        });
        let page: Vec<_> = rows.iter().take(limit.unwrap_or(100)).map(|row| row.value.clone()).collect();
        let query = Query { index, prefix, after: after_key, limit: *limit, reverse: *reverse };
        assert_eq!(store.page(collection, &query).await.unwrap(), page, "{query:?}");
    }

    async fn assert_same(&self, store: &mut Snapshot) {
        let mut expected = BTreeMap::<String, Vec<_>>::new();
        for row in &self.rows {
            expected.entry(row.collection.into()).or_default().push(row.value.clone());
        }
        let mut stored = BTreeMap::<String, Vec<_>>::new();
        for collection in store.collections().await.unwrap() {
            let (rows, mut scan) = (stored.entry(collection.clone()).or_default(), Scan::new(7, usize::MAX));
            while let batch = store.scan_rows(&collection, &mut scan).await.unwrap()
                && !batch.is_empty()
            {
                rows.extend(batch);
            }
        }
        assert_eq!(stored, expected);
        assert_eq!(store.next_due().await.unwrap(), self.timers.values().min().copied());

        for session in [None, Some(NAMES[0])] {
            let items = self.attention.iter().map(|(&(session, id), &expiry)| attention(session, id, expiry));
            let live = items.filter(|item| is_live(item.expires_at) && session.is_none_or(|name| item.session == name));
            assert_eq!(store.attention(session, NOW).await.unwrap(), live.collect::<Vec<_>>());
        }
    }
}

impl Shape {
    fn key(&self) -> Key {
        key(self.json())
    }

    fn json(&self) -> Value {
        match self {
            Self::Number(number) => json!(number),
            Self::Text(text) => json!(String::from_iter(text)),
            Self::Tuple(parts) => parts.iter().map(Self::json).collect(),
        }
    }

    fn starts_with(&self, prefix: &Self) -> bool {
        match (self, prefix) {
            (Self::Text(text), Self::Text(prefix)) => text.starts_with(prefix),
            (Self::Tuple(parts), Self::Tuple(prefix)) => parts.starts_with(prefix),
            _ => false,
        }
    }
}

fn is_live(expiry: Option<Millis>) -> bool {
    expiry.is_none_or(|expiry| expiry > NOW)
}

fn step() -> impl Strategy<Value = Step> {
    let (name, time) = (|| select(NAMES), || -2..10 as Millis);
    let index = || {
        let text = |text: &str| Shape::Text(text.chars().collect());
        option::of(select(vec![Shape::Number(0.0), text("a"), text("a\0"), Shape::Tuple(vec![text("a")])]))
    };
    let row = (name(), shape(), index(), any::<[u8; 4]>(), 0..5_usize)
        .prop_map(|(collection, key, index, value, times)| Row { collection, key, index, value: value.repeat(times) });
    let prefix = option::of(prop_oneof![text(), tuple(2)]);
    let parts = (name(), index(), prefix, option::of(shape()), option::of(0..6_usize), any::<bool>());
    let question = parts.prop_map(|(collection, index, prefix, after, limit, reverse)| {
        Step::Ask(Question { collection, index, prefix, after, limit, reverse })
    });
    prop_oneof![
        30 => row.prop_map(Step::Put),
        6 => (name(), shape()).prop_map(|(collection, key)| Step::Delete(collection, key)),
        30 => question,
        3 => (name(), time()).prop_map(|(name, at)| Step::SetTimer(name, at)),
        1 => name().prop_map(Step::CancelTimer),
        2 => time().prop_map(Step::TakeTimer),
        3 => (name(), name(), option::of(time()))
            .prop_map(|(session, id, expiry)| Step::SetAttention(session, id, expiry)),
        2 => (name(), name()).prop_map(|(session, id)| Step::ClearAttention(session, id)),
        1 => select(vec![NAMES[0], "none", "other"]).prop_map(Step::Rewrite),
    ]
}

/// Drawn from few values, so that keys often meet and share prefixes.
fn shape() -> impl Strategy<Value = Shape> {
    prop_oneof![1 => number(), 2 => text(), 3 => tuple(3)]
}

fn number() -> impl Strategy<Value = Shape> {
    select(vec![f64::MIN, -1.5, -0.0, 0.0, 5e-324, 2.0, 10.0, f64::MAX]).prop_map(Shape::Number)
}

/// In UTF-16 the last two would sort before U+FFFF.
fn text() -> impl Strategy<Value = Shape> {
    let character = prop_oneof![2 => select(vec!['\0', 'a']), 1 => select(vec!['\u{1}', '\u{ffff}', '😀', char::MAX])];
    vec(character, 0..3).prop_map(Shape::Text)
}

fn tuple(most_parts: usize) -> impl Strategy<Value = Shape> {
    vec(prop_oneof![1 => number(), 3 => text()], 0..=most_parts).prop_map(Shape::Tuple)
}

fn wild_shape() -> impl Strategy<Value = Shape> {
    use prop::num::f64::{NEGATIVE, NORMAL, POSITIVE, SUBNORMAL};
    let number = (POSITIVE | NEGATIVE | NORMAL | SUBNORMAL).prop_map(Shape::Number);
    let part = prop_oneof![number, vec(any::<char>(), 0..6).prop_map(Shape::Text)];
    prop_oneof![part.clone(), vec(part, 0..4).prop_map(Shape::Tuple)]
}
