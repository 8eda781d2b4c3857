//! Approval and trust for extensions loaded with `--with`.

use insta::assert_snapshot;
use serde_json::json;

use crate::support::{Extension, Tenon, World, assert_contains};

fn asking<'a>(world: &'a World, capabilities: &str) -> Extension<'a> {
    world.extension("asker").capabilities(capabilities).tool("act", "return 'it ran';").write()
}

fn call(world: &World) -> Tenon {
    world.tenon(["call", "act", "--with", "../asker"])
}

/// Answers the question at a terminal, and says whether the tool ran.
#[track_caller]
fn answer(tenon: Tenon, answer: &str) -> bool {
    let mut terminal = tenon.at_terminal();
    terminal.expect("[y/N]");
    terminal.send(answer);
    let ran = terminal.finish();
    assert_eq!(ran.stdout.contains("it ran"), ran.code == Some(0), "{ran}");
    ran.code == Some(0)
}

#[test]
fn with_no_terminal_a_question_is_a_refusal_and_yes_is_not_remembered() {
    let world = World::new();
    asking(
        &world,
        "write = [\"docs\"]\nrun = [\"git\"]\nnet = [\"api.example.com\"]\nsecrets.TOKEN = [\"api.example.com\"]",
    );
    assert_snapshot!(call(&world).stdin("y\n").run());
    assert_eq!(call(&world).arg("--yes").ok(), "it ran");
    call(&world).fails("not-approved");
    world.tenon(["mcp", "--with", "../asker"]).fails("not-approved");
}

#[test]
fn a_yes_at_a_terminal_is_remembered_for_that_workspace() {
    let world = World::new();
    asking(&world, "read = [\"docs\"]");
    for refusal in ["n\n", "\n", "\x04"] {
        assert!(!answer(call(&world), refusal));
    }
    call(&world).fails("not-approved");
    assert!(answer(call(&world), "y\n"));
    assert_eq!(call(&world).ok(), "it ran");
    world.write("../elsewhere/file", "");
    call(&world).in_folder("../elsewhere").fails("not-approved");
}

#[test]
fn a_wider_grant_asks_again_and_a_narrower_one_does_not() {
    let world = World::new();
    asking(&world, "read = [\"docs\"]");
    assert!(answer(call(&world), "y\n"));
    asking(&world, "read = [\"docs/public\"]");
    call(&world).ok();
    for wider in ["read = [\".\"]", "write = [\"docs\"]", "read = [\"docs\"]\nenv = [\"CI\"]"] {
        asking(&world, wider);
        call(&world).fails("not-approved");
    }
    call(&world).args(["--deny", "env"]).ok();
    assert!(answer(call(&world), "yes\n"));
    call(&world).ok();
}

#[test]
fn another_host_for_a_secret_asks_again() {
    let world = World::new();
    let net = "net = [\"a.example.com\", \"b.example.com\"]";
    asking(&world, &format!("{net}\nsecrets.TOKEN = [\"a.example.com\"]"));
    assert!(answer(call(&world), "y\n"));
    call(&world).ok();
    asking(&world, &format!("{net}\nsecrets.TOKEN = [\"b.example.com\"]"));
    call(&world).fails("not-approved");
}

#[test]
fn what_was_denied_when_approving_is_not_approved() {
    let world = World::new();
    asking(&world, "read = [\".\"]");
    let narrowed = || call(&world).args(["--deny", "read:private"]);
    assert!(answer(narrowed(), "y\n"));
    narrowed().ok();
    call(&world).fails("not-approved");
}

#[test]
fn only_the_flag_gives_trust() {
    let world = World::new();
    world.write("../decoy", "outside");
    let free = world.extension("free").capabilities("run = [\"bash\"]\nunconfined = true").bash().write();
    assert_contains(free.bash("cat ../decoy").fails("program-failed"), "warning[not-trusted]");
    assert_eq!(free.bash("cat ../decoy").arg("--trust").ok(), "outside");
    free.bash("cat ../decoy").fails("program-failed");
    free.bash("cat ../decoy").args(["--trust", "--deny", "unconfined"]).fails("program-failed");
    let modest = world.extension("modest").capabilities("run = [\"bash\"]").bash().write();
    modest.bash("cat ../decoy").arg("--trust").fails("program-failed");
}

#[test]
fn trusted_code_runs_from_a_frozen_copy() {
    let world = World::new();
    let free = world
        .extension("free")
        .capabilities("run = [\"sh\"]\nunconfined = true")
        .manifest("[tools.act]\ndescription = \"Acts.\"\ncommand = [\"sh\", \"{{package}}/act.sh\"]")
        .tool("show", "return ctx.asset('act.sh');")
        .file("act.sh", "printf first")
        .write();
    let (mut trusted, mut confined) = (free.tenon(["mcp", "--trust"]).connect(), free.mcp());
    free.write("act.sh", "printf second");
    assert_eq!(trusted.call("act", json!({})).ok(), "first");
    assert_eq!(trusted.call("show", json!({})).ok(), "printf first");
    assert_eq!(confined.call("act", json!({})).ok(), "second");
    assert_eq!(free.call("act").arg("--trust").ok(), "second");
}

#[test]
fn a_frozen_copy_leaves_out_tenon_s_home() {
    let world = World::new();
    let body = "return ctx.asset(input.path);";
    let free =
        world.extension("free").capabilities("unconfined = true").tool("show", body).file("own", "its own").write();
    let home = world.root.join("free/.tenon");
    world.tenon(["secret", "set", "TOKEN"]).env("TENON_HOME", &home).stdin("a-stored-value").ok();
    assert!(home.join("secrets/TOKEN.json").exists());
    let show = |path: &str| free.call("show").args(["--trust", &format!("path={path}")]).env("TENON_HOME", &home);
    assert_eq!(show("own").ok(), "its own");
    show(".tenon/secrets/TOKEN.json").fails("not_found");
}
