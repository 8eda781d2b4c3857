//! No process outlives its run or its host, not even a daemon that forked twice into a session of its own.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use tenon_sandbox::{Confinement, Launcher, Program};

use crate::fixture::{World, block_on, eventually, has_ended, this_binary, until};
use crate::{fallback, workers};

crate::tests![a_daemon_ends_with_its_program, dropping_the_run_ends_the_tree, nothing_outlives_a_killed_host];

const KINDS: [&str; 3] = ["trusted", "confined", "without-namespaces"];

/// Runs `test` on a thread that is set up for the kind of run.
fn as_kind(kind: &str, test: impl FnOnce() + Send) {
    if kind == "without-namespaces" { fallback::without_namespaces(test) } else { test() }
}

fn daemon(world: &World, kind: &str, then: &str) -> Program {
    world.probe(&["daemon", "@/work/lock", then], (kind != "trusted").then(|| confinement(world, kind)))
}

fn confinement(world: &World, kind: &str) -> Confinement {
    let protected = if kind == "protected" { world.paths(&["work/tenon.toml"]) } else { Vec::new() };
    Confinement { protected, ..world.grant(&[], &["work"]) }
}

/// A whole host with a worker and a daemon, which prints the ids of the worker and the launcher once both run.
pub(crate) fn host(root: &str, kind: &str) {
    as_kind(kind, || {
        let world = World::at(root, Launcher::fork_now(workers::worker_main));
        block_on(async {
            let worker = world.launcher.worker(1 << 20).await.unwrap();
            let announce = async {
                until(|| world.is_held("work/lock")).await;
                println!("{} {}", worker.process.id(), workers::parent(worker.process.id()));
            };
            _ = tokio::join!(world.launcher.run(daemon(&world, kind, "stay")), announce);
        });
    });
}

/// Kills a [`host`] once it is under way and `meanwhile` has looked, and waits until all that it started is gone.
pub(crate) fn kill_host(world: &World, kind: &str, meanwhile: impl FnOnce()) {
    let mut command = Command::new(this_binary());
    let mut host = command.args(["--probe", "host"]).arg(&world.root).arg(kind).stdout(Stdio::piped()).spawn().unwrap();
    let line = BufReader::new(host.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    let processes: Vec<u32> = line.split(' ').map(|id| id.parse().unwrap()).collect();
    assert!(
        world.is_held("work/lock") && world.list("scratch").len() == 1 && !processes.iter().any(|id| has_ended(*id))
    );
    meanwhile();
    host.kill().unwrap();
    host.wait().unwrap();
    eventually("the worker and the launcher end", || processes.iter().all(|id| has_ended(*id)));
    eventually("the run is tidied up", || world.list("scratch").is_empty());
    assert!(!world.is_held("work/lock"), "{kind}");
}

fn a_daemon_ends_with_its_program() {
    for kind in KINDS {
        as_kind(kind, || {
            let world = World::new();
            assert_eq!(world.stdout(daemon(&world, kind, "leave")), "ok");
            assert!(!world.is_held("work/lock"), "{kind}");
        });
    }
}

fn dropping_the_run_ends_the_tree() {
    for kind in KINDS {
        as_kind(kind, || {
            let world = World::new();
            block_on(async {
                tokio::select! {
                    ended = world.launcher.run(daemon(&world, kind, "stay")) => panic!("{kind}: {ended:?}"),
                    () = until(|| world.is_held("work/lock")) => {}
                }
            });
            eventually("the run is tidied up", || world.list("scratch").is_empty());
            assert!(!world.is_held("work/lock"), "{kind}");
        });
    }
}

fn nothing_outlives_a_killed_host() {
    for kind in KINDS {
        kill_host(&World::new(), kind, || ());
    }
}
