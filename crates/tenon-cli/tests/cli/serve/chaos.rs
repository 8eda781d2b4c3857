//! Three nodes under load, while nodes are killed or paused past their lease and PostgreSQL crashes.
//!
//! `TENON_CHAOS_SECONDS` and `TENON_CHAOS_SEED` make it longer, or different. The seed fixes the faults and their order.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::sleep;
use std::time::{Duration, Instant};

use rustix::process::Signal;
use serde_json::{Value, json};

use super::Service;
use super::client::{Client, Node};
use super::database::Database;
use crate::support::{PATIENCE, eventually};

const LEASE: u64 = 2;
const SESSIONS: u64 = 6;

/// What the clients know: where the nodes are, and whether to go on.
struct Load {
    clients: Mutex<[Client; 3]>,
    is_over: AtomicBool,
}

#[test]
#[ignore = "needs PostgreSQL"]
#[expect(clippy::print_stdout, reason = "a long run is reported with --nocapture")]
fn nothing_is_lost_or_done_twice_while_nodes_and_the_database_fail() {
    let setting = |name, usual| std::env::var(name).map_or(usual, |text| text.parse::<u64>().unwrap());
    let (seconds, seed) = (setting("TENON_CHAOS_SECONDS", 25), setting("TENON_CHAOS_SEED", 1));
    let database = Database::start();
    let service = Service::on(Some(&database.url));
    let ledger = service.world.extension("ledger").code("// Replaced.").write();
    ledger.write("src/index.ts", include_str!("fixtures/ledger.ts"));
    service.world.tenon(["add", "../ledger", "--yes"]).ok();
    let start = || {
        Node::start(service.serve(json!([{ "call": "poke" }, "Done."])).args(["--yes", "--lease", &LEASE.to_string()]))
    };
    let client = |node: &Node| node.client(&service.token);
    let mut nodes = [start(), start(), start()];
    let load = Load { clients: nodes.each_ref().map(client).into(), is_over: AtomicBool::new(false) };

    let mut faults = [0; 3];
    let (totals, runs) = std::thread::scope(|scope| {
        let load = &load;
        let adders = [0, 1, 2].map(|adder| scope.spawn(move || load.keep_adding(adder)));
        let prompter = scope.spawn(|| load.keep_prompting());
        let ending = Ending(&load.is_over);
        let begun = Instant::now();
        for round in (0..).take_while(|round| *round < 3 || begun.elapsed().as_secs() < seconds) {
            sleep(Duration::from_millis(500 + random((seed, round, "pause")) % 2000));
            // Each kind comes at least once.
            let fault = if round < 3 { round } else { random((seed, round, "fault")) as usize % 3 };
            let victim = random((seed, round, "victim")) as usize % 3;
            faults[fault] += 1;
            match fault {
                0 => {
                    nodes[victim].process.signal(Signal::KILL);
                    nodes[victim] = start();
                    load.clients.lock().unwrap()[victim] = client(&nodes[victim]);
                }
                1 => {
                    nodes[victim].process.signal(Signal::STOP);
                    sleep(Duration::from_secs(LEASE * 2));
                    nodes[victim].process.signal(Signal::CONT);
                }
                _ => database.restart(),
            }
        }
        drop(ending);
        (adders.into_iter().flat_map(|it| it.join().unwrap()).collect::<BTreeMap<_, _>>(), prompter.join().unwrap())
    });

    let client = nodes[0].client(&service.token);
    eventually("the node has its database again", || client.get("sessions").status == 200);
    let outcomes: Vec<Value> = runs.iter().map(|run| client.settled(run)["outcome"].take()).collect();
    let mut expected = BTreeMap::from([("total".to_owned(), totals.len() as u64)]);
    expected.extend(totals.keys().flat_map(|id| [format!("command {id}"), format!("timer {id}")]).map(|it| (it, 1)));
    expected.extend(runs.iter().map(|run| (format!("settled {run}"), 1)));
    eventually("all later work is done", || {
        expected.keys().all({
            let tallies = tallies(&service);
            move |what| tallies.contains_key(what)
        })
    });
    let (calls, others): (BTreeMap<_, _>, _) =
        tallies(&service).into_iter().partition(|(it, _)| it.starts_with("call "));
    assert_eq!(others, expected);
    assert!(!calls.is_empty() && calls.values().all(|times| *times == 1), "{calls:?}");
    let mut answers: Vec<u64> = totals.values().copied().collect();
    answers.sort_unstable();
    assert!(answers.into_iter().eq(1..=totals.len() as u64), "each command saw a total of its own");
    check_histories(&client, &runs);

    let cut_short = outcomes.iter().filter(|outcome| **outcome != "completed").count();
    let [kills, pauses, restarts] = faults;
    println!("{kills} kills, {pauses} pauses and {restarts} restarts of PostgreSQL");
    println!(
        "{} commands and timers, {} runs ({cut_short} cut short), {} tool calls",
        totals.len(),
        runs.len(),
        calls.len()
    );
}

/// Each run settles once and in order, and each call has exactly one result.
fn check_histories(client: &Client, runs: &[String]) {
    for session in 0..SESSIONS as usize {
        let mut events = client.events(&format!("s{session}"), None);
        for run in runs.iter().skip(session).step_by(SESSIONS as usize) {
            let story = events.until(|event| event["type"] == "settled");
            assert_eq!(story.last().unwrap()["run"]["id"], *run);
            let ids = |pointer: &str| story.iter().filter_map(|event| event.pointer(pointer)).collect::<Vec<_>>();
            assert_eq!(ids("/message/toolCalls/0/id"), ids("/message/callId"), "{story:?}");
        }
        assert!(events.until(|event| event["type"] == "questions").iter().all(|event| event.get("id").is_none()));
    }
}

impl Load {
    /// Gives the total that each command answered with, by its id.
    fn keep_adding(&self, adder: u64) -> Vec<(String, u64)> {
        let add = |number| {
            let id = format!("{adder}-{number}");
            let answer = self
                .insist("sessions/s0/commands/test.ledger/enter", json!({ "input": { "id": id }, "requestId": id }));
            sleep(Duration::from_millis(50));
            (id, answer["value"].as_u64().unwrap())
        };
        (0..).take_while(|_| !self.is_over.load(Ordering::Relaxed)).map(add).collect()
    }

    fn keep_prompting(&self) -> Vec<String> {
        let prompt = |number: u64| {
            let body = json!({ "text": "Poke.", "requestId": number.to_string() });
            let run = self.insist(&format!("sessions/s{}/prompts", number % SESSIONS), body);
            sleep(Duration::from_millis(100));
            run["id"].as_str().unwrap().to_owned()
        };
        (0..).take_while(|_| !self.is_over.load(Ordering::Relaxed)).map(prompt).collect()
    }

    /// Repeats a request, at any node, until one acknowledges it.
    fn insist(&self, path: &str, body: Value) -> Value {
        let begun = Instant::now();
        for attempt in 0.. {
            let client = self.clients.lock().unwrap()[random((body.to_string(), attempt)) as usize % 3].clone();
            // Short at first, to get past a paused node, and then long enough for a busy machine.
            let client = Client { patience: Duration::from_secs(1) + begun.elapsed() / 4, ..client };
            match client.try_send(&format!("POST /v1/{path}"), body.to_string().as_bytes()) {
                Ok(answer) if answer.status < 300 => return answer.ok(),
                // A paused node's transaction is past its deadline when it wakes.
                Ok(answer) => {
                    assert!([424, 429, 503].contains(&answer.status) && begun.elapsed() < PATIENCE, "{answer:?}")
                }
                Err(error) => assert!(begun.elapsed() < PATIENCE, "{error}"),
            }
            sleep(Duration::from_millis(20));
        }
        unreachable!()
    }
}

/// Ends the load, also if the test fails.
struct Ending<'a>(&'a AtomicBool);

impl Drop for Ending<'_> {
    fn drop(&mut self) {
        self.0.store(true, Ordering::Relaxed);
    }
}

fn tallies(service: &Service) -> BTreeMap<String, u64> {
    let export = service.tenon(["state", "export", "test.ledger", "--tenant", "acme"]).ok();
    let rows = export.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    let tally = |line: Value| {
        let row = line.pointer("/row/value")?;
        Some((row["what"].as_str()?.to_owned(), row["times"].as_u64()?))
    };
    rows.filter_map(tally).collect()
}

fn random(seed: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    seed.hash(&mut hasher);
    hasher.finish()
}
