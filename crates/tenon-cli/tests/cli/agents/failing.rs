//! Agents run the tool when a hook fails, so each failure has to become a refusal that they understand.

use std::process::{Command, Stdio};

use rustix::process::{Pid, Signal};
use serde_json::{Value, json};
use tenon_bridge::hook::{DEADLINE, Hearing, TIME_OUT, without_panic};
use tenon_host::Home;
use tenon_model::dialect::{Dialect, Event, Moment, Place};
use tenon_model::limits::MESSAGE_BYTES;

use super::{answer, bash, denial, event, hook, install, path_with_tenon};
use crate::support::{Process, World, assert_contains, eventually};

fn unreadable_events(world: &World) -> [Vec<u8>; 6] {
    let whole = event(world, "PreToolUse", bash("ls"));
    let huge = event(world, "PreToolUse", bash(&" ".repeat(MESSAGE_BYTES)));
    let (nameless, gemini_s) = (event(world, "PreToolUse", json!({})), event(world, "BeforeTool", bash("ls")));
    ["", &whole[..whole.len() - 9], &huge, "[]", &nameless, &gemini_s].map(Vec::from)
}

#[test]
fn an_event_that_cannot_be_read_is_refused_only_where_a_guard_is_installed() {
    let world = World::new();
    let run = |bytes| world.tenon(["hook", "codex"]).stdin(bytes).run();
    for ran in unreadable_events(&world).map(run) {
        assert_eq!((ran.code, ran.stdout.as_str()), (Some(0), ""), "{ran}");
        assert_contains(&ran.stderr, "warning[");
    }
    install(&world, ["guard"]);
    let refusals = unreadable_events(&world).map(|bytes| run(bytes).to_string()).concat();
    insta::with_settings!({ filters => vec![(r"column \d+", "column N")] }, { insta::assert_snapshot!(refusals) });
    for agent in Dialect::ALL {
        assert_eq!(world.tenon(["hook", agent.as_str()]).run().code, Some(2));
    }
    let odd_but_whole =
        format!("\u{feff}{}\r\n", event(&world, "PreToolUse", bash("echo HALF")).replace("HALF", "\\ud83d"));
    assert_eq!(run(odd_but_whole.into()).ok(), "");
    assert_contains(run(event(&world, " pretooluse ", bash("touch denied")).into()).ok(), "Not that command.");
    assert_eq!(run(event(&world, "", bash("ls")).into()).code, Some(2));
}

#[test]
fn a_roster_that_cannot_be_read_denies_and_can_be_disconnected_from() {
    let world = World::new();
    install(&world, ["guard"]);
    world.tenon(["connect", "claude"]).ok();
    assert_eq!(answer(hook(&world, "claude", "PreToolUse", bash("ls"))), Value::Null);
    let rosters = world.tenon_home.join("projects").read_dir().unwrap().flatten().map(|entry| entry.path());
    rosters.filter(|path| path.extension().is_some_and(|it| it == "json")).for_each(|path| world.write(path, "{"));

    assert_contains(denial(&answer(hook(&world, "claude", "PreToolUse", bash("ls")))), "is damaged");
    assert_eq!(answer(hook(&world, "gemini", "BeforeTool", bash("ls")))["decision"], "deny");
    assert_contains(answer(hook(&world, "pi", "PreToolUse", bash("ls")))["deny"].as_str().unwrap(), "is damaged");
    // Here a refusal would send the agent back to work, again and again.
    assert_eq!(answer(hook(&world, "claude", "Stop", json!({})))["decision"], Value::Null);
    assert_contains(world.tenon(["disconnect", "claude"]).ok(), "Disconnected");
}

#[test]
fn a_clone_s_guard_denies_until_a_person_has_approved_it() {
    let world = World::new();
    install(&world, ["guard"]);
    let elsewhere = world.root.join("another-home");
    let call = || answer(hook(&world, "claude", "PreToolUse", bash("ls")).env("TENON_HOME", &elsewhere));
    assert_contains(denial(&call()), "a person must run `tenon sync`");
    world.tenon(["sync", "--yes", "--trust", "test.guard"]).env("TENON_HOME", &elsewhere).ok();
    assert_eq!(call(), Value::Null);
}

#[test]
fn a_guard_is_opened_only_for_a_call_that_it_matches() {
    let world = World::new();
    let code = "extension.on('policy', { kinds: ['write'] }, () => ({ deny: 'No writes.' }));";
    world.tenon(["add", &world.extension("writes").code(code).write().folder, "--yes"]).ok();
    let patch = bash("apply_patch <<'EOF'\n*** Begin Patch\n*** Add File: a\n*** End Patch\nEOF");
    assert_contains(denial(&answer(hook(&world, "codex", "PreToolUse", patch))), "No writes.");

    // Opening it would compile it again.
    let builds = world.tenon_home.join("cache/builds");
    std::fs::remove_dir_all(&builds).unwrap();
    assert_eq!((answer(hook(&world, "claude", "PreToolUse", bash("ls"))), builds.exists()), (Value::Null, false));
    let write = json!({ "tool_name": "Write", "tool_input": { "file_path": "a" } });
    assert_contains(denial(&answer(hook(&world, "claude", "PreToolUse", write))), "No writes.");
    assert!(builds.exists());
}

#[test]
fn a_panic_denies() {
    let world = World::new();
    let event = Event::read(Dialect::Codex, event(&world, "PreToolUse", bash("ls")).as_bytes()).unwrap().unwrap();
    let place = Place { folder: world.workspace.clone(), user_home: None };
    let hearing = Hearing::new(event, place, false, &Home::open_in(&world.tenon_home).unwrap());
    let executor = tokio::runtime::Builder::new_current_thread().build().unwrap();
    let problem = executor.block_on(without_panic::<()>(async { panic!("a bug") })).unwrap_err();
    let answer = hearing.event.answer(hearing.refusal(&problem), Vec::new()).unwrap();
    assert_contains(denial(&answer), "Tenon itself has failed");
    assert_eq!(executor.block_on(without_panic(async { Ok(7) })), Ok(7));
}

#[test]
fn the_deadline_denies_a_call_and_lets_a_turn_end() {
    assert!(DEADLINE < TIME_OUT);
    let world = World::new();
    let code = "for (const hook of ['policy', 'solver']) extension.on(hook, () => { for (;;); });";
    world.tenon(["add", &world.extension("stuck").code(code).write().folder, "--yes"]).ok();
    for (name, fields, code) in [("PreToolUse", bash("ls"), 2), ("Stop", json!({}), 0)] {
        let ran = hook(&world, "claude", name, fields).args(["--deadline", "2"]).run();
        assert_eq!((ran.code, ran.stdout.as_str()), (Some(code), ""), "{ran}");
        assert_contains(&ran.stderr, "error[deadline]");
    }
    let mut never_told = world.tenon(["hook", "gemini", "--deadline", "1"]).spawn();
    never_told.expect_stderr("error[deadline]");
    assert_eq!(never_told.finish().code, Some(2));
}

#[test]
fn the_line_that_connect_writes_refuses_when_tenon_is_missing_or_killed() {
    let world = World::new();
    install(&world, ["guard"]);
    world.tenon(["connect", "gemini"]).ok();
    let settings: Value = serde_json::from_str(&world.read(".gemini/settings.json")).unwrap();
    let line = |moment| {
        let line = &settings["hooks"][Dialect::Gemini.name_of(moment).unwrap()][0]["hooks"][0]["command"];
        world.tenon(["-c", line.as_str().unwrap()]).binary("/bin/sh")
    };
    let call =
        event(&world, "BeforeTool", json!({ "tool_name": "run_shell_command", "tool_input": { "command": "ls" } }));
    assert_eq!(line(Moment::BeforeTool).env("PATH", path_with_tenon()).stdin(call).ok(), "{}\n");
    assert_eq!(line(Moment::BeforeTool).run().code, Some(2));
    assert_eq!(line(Moment::Stop).run().code, Some(127));

    let running = line(Moment::BeforeTool).env("PATH", path_with_tenon()).spawn();
    eventually("the hook runs", || running.descendants().iter().any(|it| it.name == "tenon"));
    rustix::process::kill_process(Pid::from_raw(running.descendants()[0].id as i32).unwrap(), Signal::KILL).unwrap();
    let ran = running.finish();
    assert_eq!(ran.code, Some(2));
    assert_contains(&ran.stderr, "tenon hook gave no answer");
}

#[test]
fn a_hook_whose_agent_has_gone_ends_with_its_workers() {
    let world = World::new();
    let stuck = world.extension("stuck").code("extension.on('solver', () => { for (;;); });").write();
    world.tenon(["add", &stuck.folder, "--yes"]).ok();
    world.write("event.json", event(&world, "Stop", json!({})));
    let mut command = Command::new(env!("CARGO_BIN_EXE_tenon"));
    command.args(["hook", "claude"]).env_clear().env("TENON_HOME", &world.tenon_home).current_dir(&world.workspace);
    let stdin = std::fs::File::open(world.path("event.json")).unwrap();
    let mut hook = command.stdin(stdin).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    eventually("the solver runs", || Process::below(hook.id()).iter().any(Process::is_worker));
    let below = Process::below(hook.id());
    drop(hook.stdout.take());
    assert_contains(String::from_utf8(hook.wait_with_output().unwrap().stderr).unwrap(), "the agent has gone");
    eventually("its workers end", || !below.iter().any(Process::is_alive));
}
