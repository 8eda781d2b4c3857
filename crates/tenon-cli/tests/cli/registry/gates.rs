//! What a package's tests cannot do to the server that runs them, and how gates take turns.

use serde_json::json;

use super::{Shelf, draft, notes};
use crate::support::{Extension, Server, World, assert_contains, eventually};

const SPINNING: &str = "test('spins', () => { for (;;) {} });";

/// `test.script`, whose test runs this script, and passes if that succeeds.
fn scripted<'a>(world: &'a World, script: &str) -> Extension<'a> {
    let call = format!("(await memoryHost()).session().call('bash', {})", json!({ "script": script }));
    let test = format!("test('runs', async () => expect((await {call}).isError).toBe(false));");
    world.extension("script").capabilities("run = [\"bash\"]").bash().tests("smoke", &test).write()
}

#[test]
fn tests_reach_none_of_the_server_s_files_secrets_or_network() {
    let (world, neighbour) = (World::new(), Server::saying("reached"));
    let shelf = Shelf::in_folder(&world);
    let with_secret = |tenon: crate::support::Tenon| tenon.env("DECOY_KEY", "decoy");
    let server = shelf.serve_with(with_secret);
    world.write("../decoy.txt", "decoy");
    let root = world.root.display();
    let scripts = [
        format!("grep -q decoy {root}/decoy.txt"),
        format!("grep -q publisher {root}/registry/tokens/*"),
        format!("echo >> {root}/registry/v1/registry.json"),
        "env | grep -q DECOY_KEY".to_owned(),
        format!("echo > /dev/tcp/127.0.0.1/{}", neighbour.port),
    ];
    let test = format!(
        "test('gets nowhere', async () => {{
            const session = (await memoryHost({{ files: {{ 'own.txt': 'own' }} }})).session();
            expect((await session.call('bash', {{ script: 'cat own.txt' }})).text).toBe('own');
            expect((await session.call('read', {{ path: 'own.txt' }})).text).toBe('own');
            expect((await session.call('shell', {{ command: 'cat own.txt && echo got$((1+1))' }})).text).toContain('got2');
            for (const script of {}) {{
                expect([script, (await session.call('bash', {{ script }})).isError]).toEqual([script, true]);
                expect([script, (await session.call('shell', {{ command: script + ' && echo got$((1+1))' }})).text.includes('got2')])
                    .toEqual([script, false]);
            }}
            expect((await session.call('read', {{ path: '{root}/decoy.txt' }})).isError).toBe(true);
            expect((await session.call('connect')).isError).toBe(true);
        }});",
        json!(scripts)
    );
    let grants = format!(
        "read = [\".\"]\nrun = [\"bash\"]\nenv = [\"DECOY_KEY\"]\nnet = [{:?}]\nunconfined = true",
        neighbour.address()
    );
    let prying = world.extension("prying").capabilities(&grants).bash().tests("smoke", &test);
    let prying = prying.tool("read", "return ctx.files.read(input.path);");
    let prying = prying.tool("connect", &format!("return (await fetch({:?})).text();", neighbour.url("/"))).write();
    assert_contains(server.publish(&prying).ok(), "1 test passed");
    assert!(neighbour.requests().is_empty());
    assert_eq!(prying.call("connect").ok().trim(), "reached");
    for script in scripts {
        with_secret(prying.bash(&script)).arg("--trust").ok();
    }
}

#[test]
fn a_gate_past_its_time_is_ended_with_all_that_it_started() {
    let world = World::new();
    let shelf = Shelf::in_folder(&world);
    let server = shelf.serve_with(|tenon| tenon.args(["--gate-seconds", "2"]));
    let idle = server.process.descendants();
    let refusal = server.publish(&scripted(&world, "sleep 50 & while :; do :; done")).fails("deadline");
    assert_contains(refusal, "checking and testing the package is over the limit of 2 s");
    eventually("nothing of it is left", || server.process.descendants() == idle && shelf.leftovers() == 0);
}

#[test]
fn a_gate_past_its_memory_processes_or_disk_is_ended() {
    let world = World::new();
    let shelf = Shelf::in_folder(&world);
    let server = shelf.serve_with(|tenon| tenon.args(["--gate-mib", "96"]));
    let idle = server.process.descendants();
    let greedy = [
        ("dd if=/dev/zero bs=200M count=1 | sleep 50", "memory", "96 MiB of memory"),
        ("for n in 1 2 3; do head -c 40M /dev/zero > $TMPDIR/$n; done; sleep 50", "limit", "96 MiB of files"),
        ("for n in $(seq 300); do sleep 50 & done; wait", "limit", "256 processes"),
    ];
    for (script, code, limit) in greedy {
        assert_contains(server.publish(&scripted(&world, script)).fails(code), &format!("over the limit of {limit}"));
    }
    let hog = "test('hogs', () => { const all = []; for (;;) all.push(new Uint8Array(1 << 20).fill(1)); });";
    server.publish(&draft(&world, "hog", "").tests("smoke", hog).write()).fails("memory");
    eventually("nothing of them is left", || server.process.descendants() == idle && shelf.leftovers() == 0);
    server.publish(&scripted(&world, "dd if=/dev/zero bs=8M count=1 > $TMPDIR/1; sleep 0.3 & wait")).ok();
}

#[test]
fn gates_queue_up_to_a_bound_while_reads_go_on_and_a_client_that_leaves_gives_up_its_place() {
    let world = World::new();
    let shelf = Shelf::in_folder(&world);
    let mut server = shelf.serve_with(|tenon| tenon.args(["--gates", "1", "--queue", "2"]));
    server.publish(&notes(&world, "1.0.0")).ok();
    server.process.expect_stderr("published");
    let spinning = server.publish(&draft(&world, "spinner", "").tests("smoke", SPINNING).write()).spawn();
    server.process.expect_stderr("sent a package");
    let short_lived = shelf.token("test");
    let [waiting, revoked] = [("second", server.token.clone()), ("third", short_lived.clone())].map(|(name, token)| {
        let publish = server.publish(&draft(&world, name, "").write()).env("TENON_TOKEN", token).spawn();
        server.process.expect_stderr("sent a package");
        publish
    });
    let late = draft(&world, "late", "").write();
    assert_contains(server.publish(&late).fails("limit"), "it proves 1 at a time, with 2 waiting");

    server.tenon(["add", "test.notes", "--yes"]).ok();
    assert_eq!(server.tenon(["search"]).json()["total"], 1);
    assert_eq!(server.get("/packages/test.notes").0, 200);

    shelf.operate("token").args(["test", "--revoke", &short_lived]).ok();
    drop(spinning);
    waiting.finish().ok();
    revoked.finish().fails("token");
    server.publish(&late).ok();
    assert_eq!(server.tenon(["search"]).json()["total"], 3);
}

#[test]
fn a_server_that_is_killed_takes_its_gates_with_it() {
    let world = World::new();
    let shelf = Shelf::in_folder(&world);
    let server = shelf.serve();
    let publish = server.publish(&draft(&world, "spinner", "").tests("smoke", SPINNING).write()).spawn();
    eventually("a test runs", || !server.process.workers().is_empty());
    let started = server.process.descendants();
    drop(server);
    publish.finish().fails("network");
    eventually("all is gone", || started.iter().all(|process| !process.is_alive()) && shelf.leftovers() == 0);
    assert_eq!(shelf.count(""), 0);
}
