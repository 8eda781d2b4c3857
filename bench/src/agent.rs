//! The agent's loop on a scripted model: what hooks add to a step, and whether a long session slows it down.

use std::io::{BufRead, BufReader};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::client::Client;
use crate::report::{Row, Target, count, median, warm_median};
use crate::{Options, Result, Subject, expect, mcp};

const HOOK: &str = include_str!("../extensions/hook.ts");
const HOOKED_EXTENSIONS: usize = 10;
/// A hook is handed the conversation, so its cost is stated for a session of this length.
const HOOKED_STEPS: usize = 40;
const LAST_WORD: &str = "Done.";

pub(crate) fn measure(options: &Options) -> Result<Vec<Row>> {
    let subject = Subject::new(options)?;
    let mut client = Client::connect(&subject, &mut mcp::tenon_server(&subject)?)?;
    let mut agent = Agent { subject: &subject, sessions: 0 };
    let hook =
        |number: usize| subject.extension(&format!("hook-{number}"), &HOOK.replace("NUMBER", &number.to_string()));
    let hooks = (0..HOOKED_EXTENSIONS).map(hook).collect::<Result<Vec<_>>>()?;

    let (mut plain, mut hooked, mut calls) = (Vec::new(), Vec::new(), Vec::new());
    for _ in 0..options.size(10, 1) {
        // The first steps of each run start its workers.
        plain.extend(agent.run(HOOKED_STEPS, &[])?.split_off(HOOKED_STEPS / 10));
        hooked.extend(agent.run(HOOKED_STEPS, &hooks)?.split_off(HOOKED_STEPS / 10));
        for _ in 0..options.size(500, 50) {
            calls.push(client.echo()?);
        }
    }
    client.close()?;

    let early = options.size(100, 20);
    let (late, reach) = (early * 10, early / 5);
    let (mut around_early, mut around_late) = (Vec::new(), Vec::new());
    for _ in 0..options.size(5, 1) {
        let steps = agent.run(late + reach, &[])?;
        around_early.extend(&steps[early - reach..early + reach]);
        around_late.extend(&steps[late - reach..]);
    }

    Ok(vec![
        Row::time(
            "What ten `pre_step` hooks add to a step, beside ten warm calls",
            median(&hooked) - median(&plain),
            warm_median(&calls) * HOOKED_EXTENSIONS as f64,
            Target::Within(3.0),
        ),
        Row::time(
            format!("Step {} of a session, beside step {early}", count(late)),
            median(&around_late),
            median(&around_early),
            Target::Within(2.0),
        ),
    ])
}

struct Agent<'a> {
    subject: &'a Subject,
    sessions: usize,
}

impl Agent<'_> {
    /// Runs a new session whose steps each call `echo`, and gives the time from each model request to the next.
    fn run(&mut self, steps: usize, hooks: &[PathBuf]) -> Result<Vec<Duration>> {
        let text = |step: usize| format!("step number {step}");
        let echoes = (0..steps).map(|step| json!({ "call": "echo", "input": { "text": text(step) } }));
        // After the timed steps, each hook says how many steps it saw.
        let questions = (0..hooks.len()).map(|number| json!({ "call": format!("steps_seen_{number}"), "input": {} }));
        let events = self.events(echoes.chain(questions).chain([json!(LAST_WORD)]).collect(), hooks)?;
        let of_type = |name: &'static str| events.iter().filter(move |(_, event)| event["type"] == name);

        let expected = (0..steps).map(text).chain((1..=hooks.len()).map(|asked| (steps + asked).to_string()));
        expect("the number of tool results", of_type("tool_result").count(), steps + hooks.len())?;
        for ((_, result), text) in of_type("tool_result").zip(expected) {
            expect("a tool's result", &result["text"], &json!(text))?;
        }
        let (_, last) = events.last().ok_or("the run printed nothing")?;
        expect("the run's end", json!([last["outcome"], last["text"]]), json!(["completed", LAST_WORD]))?;

        let requests: Vec<Instant> = of_type("model_request").map(|(arrival, _)| *arrival).collect();
        expect("the number of model requests", requests.len(), steps + hooks.len() + 1)?;
        Ok(requests.windows(2).take(steps).map(|pair| pair[1] - pair[0]).collect())
    }

    /// Lines are parsed once the run is over, so that reading keeps up with it.
    fn events(&mut self, script: Value, hooks: &[PathBuf]) -> Result<Vec<(Instant, Value)>> {
        let path = self.subject.path("script.json");
        std::fs::write(&path, script.to_string())?;
        self.sessions += 1;
        let words = ["run", "Follow the script.", "--json", "--session", &self.sessions.to_string()];
        let mut command = self.subject.command(&words, &[&[self.subject.path("echo")], hooks].concat());
        // Compaction would keep the session short.
        command.arg("--script").arg(path).env("TENON_CONTEXT_TOKENS", "1000000000");
        let mut process = self.subject.start(&mut command)?;
        drop(process.child.stdin.take());
        let output = BufReader::new(process.child.stdout.take().ok_or("stdout is no pipe")?);
        let lines = output.lines().map(|line| Ok((Instant::now(), line?))).collect::<Result<Vec<_>>>()?;
        let last = lines.last().map_or("", |(_, line)| line);
        process.finish().map_err(|problem| format!("{problem}{last}"))?;
        lines.into_iter().map(|(arrival, line)| Ok((arrival, serde_json::from_str(&line)?))).collect()
    }
}
