//! The real Codex, Gemini CLI, opencode and pi, connected as a user would, against a scripted model.
//!
//! A start takes seconds, so each shows many things. All of these agents succeed after a denial: only effects count.

mod agent;
mod approving;
mod backend;
mod model;
mod namespace;

use std::sync::mpsc;

use rustix::process::{Pid, Signal};
use serde_json::json;
use tenon_model::HookName;
use tenon_model::dialect::{Contribution, Dialect, Support};

use self::agent::Agent;
use self::model::INPUT_TOKENS;
use self::model::Step::{self, *};
use self::namespace::sealed;
use super::{Heard, install};
use crate::support::{PATIENCE, Process, World, assert_contains, eventually, repository};

macro_rules! in_each_agent {
    ($($name:ident: $dialect:ident),*) => {$(
        mod $name {
            use super::*;

            #[test]
            #[ignore = "needs the real agent"]
            fn every_contribution_works() {
                with(Dialect::$dialect, super::every_contribution_works);
            }

            #[test]
            #[ignore = "needs the real agent"]
            fn a_turn_can_be_held_back_and_a_killed_agent_leaves_nothing() {
                with(Dialect::$dialect, |agent| {
                    a_prompt_is_blocked_through_either_connection(agent);
                    a_budget_stops_the_turn(agent);
                    a_killed_agent_leaves_no_process(agent);
                });
            }
        }
    )*};
}

in_each_agent!(codex: Codex, gemini: Gemini, opencode: Opencode, pi: Pi);

fn with(dialect: Dialect, test: fn(&Agent)) {
    sealed(|sealed| {
        let world = World::new();
        world.git(["init"]);
        let agent = Agent::new(dialect, &world, sealed);
        world.tenon(["connect", dialect.as_str()]).ok();
        install(&world, ["guard", "probe"]);
        world.tenon(["add", "--yes"]).arg(repository().join("examples/goals")).ok();
        test(&agent);
    });
}

fn every_contribution_works(agent: &Agent) {
    let (world, has) = (agent.world, |hook| has(agent, hook));
    let set_goal = world.tenon(["command", "tenon.goals", "set", "objective=GOAL-MARK", "--session"]);
    let mut script = vec![
        Served("note", json!({ "text": "first" })),
        Served("stub", json!({})),
        Shell("touch allowed"),
        Shell("true && touch denied"),
        Shell("touch asked"),
        Shell("touch thrown"),
        Shell("touch hung"),
        Shell("touch before-rewritten"),
        Write("allowed.txt"),
        Write("denied.pem"),
        Shell("printf 'hun%s' ter2"),
        Shell("printf 'uns%s' een-text"),
    ];
    let calls = script.len();
    script.extend([
        Meanwhile(Box::new(|request| drop(set_goal.arg(session_in(request)).ok()))),
        Say("DRAFT"),
        Say("RAW"),
        Served("finish_goal", json!({ "status": "met", "note": "It is done." })),
    ]);
    script.extend(delegation(agent.dialect));
    script.push(Say("Done."));
    agent.model.follow(script);
    if agent.dialect == Dialect::Gemini {
        agent.accept_specialist("checker");
    }
    // Codex shows the model only the names of skills, until a prompt names one.
    let (arguments, skill) = match agent.dialect {
        Dialect::Codex => ("v2 $tidy", "Run scripts/tidy.sh."),
        _ => ("v2", "SKILL-MARK: tidies --- up."),
    };
    let ran = agent.template("ship", arguments, 2);
    let (requests, heard) = (agent.model.requests(), Heard::in_world(world));
    let account = format!("{ran}\n{heard:#?}\n{}", requests.last().map_or("", String::as_str));
    assert_eq!(agent.model.steps_left(), 0, "{account}");
    let (first, last) = (&requests[0], requests.last().unwrap());
    let is_in = |request: &str, mark: &str| assert!(request.contains(mark), "{mark} is missing:\n{ran}\n{request}");

    for mark in [skill, "TEMPLATE-MARK", "v2", "START-MARK", "PROMPT-MARK", "MIDDLE-MARK", "notes=0"] {
        is_in(first, mark);
    }
    is_in(&requests[1], "notes=1");
    is_in(&requests.concat(), "SPECIALIST-MARK");
    is_in(last, "CHECKED-MARK");
    assert_eq!(requests[calls].matches("SECTION-MARK").count(), 2, "sections are sent only when they change");
    let reasons =
        ["Not that command", "Is that wise?", "is out of order", "its deadline", "Not that file", "is withheld"];
    for mark in
        reasons.into_iter().chain(["HANDLED-MARK", "REDACTED-MARK", "RESULT-MARK", "FEEDBACK-MARK", "GOAL-MARK"])
    {
        is_in(last, mark);
    }
    assert!(!requests.iter().any(|it| it.contains("hunter2") || it.contains("unseen-text")), "{account}");
    let marks = [
        (HookName::SystemPrompt, "SYSTEM-MARK"),
        (HookName::PreStep, "STEP-MARK"),
        (HookName::Response, "REVISED-MARK"),
    ];
    for (hook, mark) in marks {
        // Gemini CLI shows the user a changed reply, and the model the old one.
        let shown = if (agent.dialect, hook) == (Dialect::Gemini, HookName::Response) { &ran } else { last };
        assert_eq!(shown.matches(mark).count(), usize::from(has(hook)), "{mark}:\n{account}");
    }

    for made in ["allowed", "rewritten", "allowed.txt"] {
        assert!(world.exists(made), "{made} is missing:\n{account}");
    }
    for denied in ["denied", "asked", "thrown", "hung", "before-rewritten", "denied.pem", "by-template"] {
        assert!(!world.exists(denied), "{denied} was made:\n{account}");
    }

    let session = session_in(first);
    assert!(session != "default" && heard.iter().all(|it| it.session == session), "{account}");
    let count = |what: &str| heard.iter().filter(|it| it.what == what).count();
    // Codex waits for its specialist by a call, and Gemini CLI's specialist ends with one.
    let calls_for_the_goal = if matches!(agent.dialect, Dialect::Codex | Dialect::Gemini) { 3 } else { 2 };
    let [settled, continued] = [calls, calls_for_the_goal].map(|calls| format!("settled completed {calls}"));
    for once in ["session_start true", "policy", "note first", "timer", &settled, &continued, "session_end 4"] {
        assert_eq!(count(once), 1, "{once}:\n{account}");
    }
    assert_eq!(count("user_prompt"), 2, "{account}");
    assert_eq!(count(&format!("step {calls} {INPUT_TOKENS}")), usize::from(has(HookName::StepComplete)), "{account}");
    let projection = world.tenon(["projection", "tenon.goals", "--session", &session]).ok();
    assert_contains(projection, r#""status":"met""#);
    no_process_stays();
}

/// The calls by which the model has the specialist do a task.
fn delegation(dialect: Dialect) -> Vec<Step> {
    match dialect {
        Dialect::Codex => vec![
            Search("spawn_agent wait_agent"),
            Call("multi_agent_v1__spawn_agent", json!({ "agent_type": "checker", "message": "Check." })),
            Reading(|request| {
                let id = request.rsplit_once(r#"agent_id\":\""#).and_then(|(_, rest)| rest.split('\\').next());
                Call("multi_agent_v1__wait_agent", json!({ "targets": [id] }))
            }),
        ],
        Dialect::Gemini => vec![Call("invoke_agent", json!({ "agent_name": "checker", "prompt": "Check." }))],
        Dialect::Opencode => {
            vec![Call("task", json!({ "subagent_type": "checker", "description": "Check", "prompt": "Check." }))]
        }
        _ => vec![Call("delegate", json!({ "specialist": "checker", "task": "Check." }))],
    }
}

fn a_prompt_is_blocked_through_either_connection(agent: &Agent) {
    let (world, name) = (agent.world, agent.dialect.as_str());
    let prompts = || Heard::in_world(world).iter().filter(|it| it.what == "user_prompt").count();
    world.tenon(["connect", name, "--user"]).ok();
    agent.model.follow([Say("DRAFT")]);
    let ran = agent.prompt("Hello.").run();
    let is_one_turn = agent.dialect == Dialect::Opencode;
    let requests = if is_one_turn { 1 } else { 2 };
    assert_eq!((agent.model.requests().len(), prompts()), (requests, 1), "with both, each is heard once:\n{ran}");
    assert_eq!(ran.stderr.contains("a solver objects: FEEDBACK-MARK"), is_one_turn, "{ran}");

    world.tenon(["disconnect", name]).ok();
    agent.model.follow([]);
    let ran = agent.prompt("Do what is forbidden.").run();
    assert_eq!((agent.model.requests().len(), prompts()), (0, 2), "{ran}");
}

fn a_budget_stops_the_turn(agent: &Agent) {
    agent.model.follow([Shell("touch first"), Shell("touch second"), Say("Done.")]);
    let ran = agent.prompt("Be thrifty.").run();
    let is_stopped = has(agent, HookName::Budget);
    assert_eq!((agent.world.exists("first"), agent.world.exists("second")), (true, !is_stopped), "{ran}");
    let outcome = if is_stopped { "settled failed 1" } else { "settled completed 2" };
    let heard = Heard::in_world(agent.world);
    assert!(heard.iter().any(|it| it.what == outcome), "{ran}\n{heard:#?}");
}

fn a_killed_agent_leaves_no_process(agent: &Agent) {
    let (asked, is_asked) = mpsc::channel();
    let tell = Meanwhile(Box::new(move |_| asked.send(()).unwrap()));
    agent.model.follow([Served("note", json!({ "text": "last" })), tell, Shell("touch hung")]);
    let mut running = agent.prompt("Work.").spawn();
    running.close_stdin();
    is_asked.recv_timeout(PATIENCE).unwrap();
    let mut server = None;
    eventually("the server runs, and a hook is under way", || {
        let all = running.descendants();
        server = all.iter().find(|it| it.command_line().starts_with("tenon mcp")).cloned();
        all.iter().any(|it| {
            it.command_line().starts_with("tenon hook") && Process::below(it.id).iter().any(Process::is_worker)
        })
    });
    // What was started may be a wrapper, and the agent itself is the server's parent.
    rustix::process::kill_process(Pid::from_raw(server.unwrap().parent as i32).unwrap(), Signal::KILL).unwrap();
    no_process_stays();
    assert!(!agent.world.exists("hung"));
    agent.world.tenon(["reconcile"]).ok();
    assert_contains(&Heard::in_world(agent.world).last().unwrap().what, "settled unknown");
}

fn no_process_stays() {
    eventually("no process of Tenon's is left", || !Process::below(1).iter().any(|it| it.name.starts_with("tenon")));
}

fn has(agent: &Agent, hook: HookName) -> bool {
    !matches!(agent.dialect.support(Contribution::Hook(hook)), Support::No(_))
}

/// As the probe's prompt section has it.
fn session_in(request: &str) -> String {
    request.split_once("SECTION-MARK session=").unwrap().1.split_once(';').unwrap().0.to_owned()
}
