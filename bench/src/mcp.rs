//! An echo tool under `tenon mcp`, beside the same tool on the official MCP TypeScript SDK.

use std::process::Command;
use std::time::{Duration, Instant};

use serde_json::json;

use crate::client::Client;
use crate::report::{Row, Target, warm_median};
use crate::{Options, Result, Subject, expect, memory};

const ECHO: &str = include_str!("../extensions/echo.ts");
/// Calls go to each server in turns of this many, so that a slow moment of the machine hits both.
const TURN: usize = 100;

pub(crate) fn measure(options: &Options) -> Result<Vec<Row>> {
    let subject = Subject::new(options)?;
    let [mut tenon, mut peer, mut uncached] = [(); 3].map(|()| Starts::default());
    for _ in 0..options.size(30, 3) {
        tenon.sample(&subject, tenon_server(&subject)?)?;
        peer.sample(&subject, peer_server())?;
        let fresh = Subject::new(options)?;
        uncached.sample(&fresh, tenon_server(&fresh)?)?;
    }

    let mut clients =
        [Client::connect(&subject, &mut tenon_server(&subject)?)?, Client::connect(&subject, &mut peer_server())?];
    let mut calls = [Vec::new(), Vec::new()];
    for _ in 0..options.size(100, 3) {
        for (client, times) in clients.iter_mut().zip(&mut calls) {
            for _ in 0..TURN {
                times.push(client.echo()?);
            }
        }
    }
    let [(size, kind), (peer_size, peer_kind)] = [memory::held(clients[0].pid())?, memory::held(clients[1].pid())?];
    let held = match kind == peer_kind {
        true => format!("Memory ({kind}) after those calls, beside the MCP SDK"),
        false => format!("Memory ({kind}) after those calls, beside the MCP SDK ({peer_kind})"),
    };
    clients.into_iter().try_for_each(Client::close)?;

    let row = |measure: &str, tenon: &[Duration], peer: &[Duration], target| {
        Row::time(format!("{measure}, beside the MCP SDK"), warm_median(tenon), warm_median(peer), target)
    };
    Ok(vec![
        row("Start to `tools/list`", &tenon.listed, &peer.listed, Target::Faster(25.0)),
        row("Start to first result", &tenon.answered, &peer.answered, Target::Faster(15.0)),
        row("Start to first result with an empty cache", &uncached.answered, &peer.answered, Target::None),
        row("A warm call", &calls[0], &calls[1], Target::Within(1.5)),
        Row::memory(held, size, peer_size, Target::Within(1.0 / 3.0)),
    ])
}

/// Times since just before the server's process was made.
#[derive(Default)]
struct Starts {
    listed: Vec<Duration>,
    answered: Vec<Duration>,
}

impl Starts {
    fn sample(&mut self, subject: &Subject, mut server: Command) -> Result<()> {
        let start = Instant::now();
        let mut client = Client::connect(subject, &mut server)?;
        expect("the list of tools", client.tool_names()?, json!(["echo"]))?;
        self.listed.push(start.elapsed());
        client.echo()?;
        self.answered.push(start.elapsed());
        client.close()
    }
}

/// The extension is written once: a file that has just changed is not what a usual start finds.
pub(crate) fn tenon_server(subject: &Subject) -> Result<Command> {
    let folder = subject.path("echo");
    if !folder.exists() {
        subject.extension("echo", ECHO)?;
    }
    Ok(subject.command(&["mcp"], &[folder]))
}

pub(crate) fn peer_server() -> Command {
    let mut command = node();
    command.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/peer/echo-server.js"));
    command
}

/// Node at its quickest: with `NODE_EXTRA_CA_CERTS` set, say, it takes several times as long to start.
pub(crate) fn node() -> Command {
    let mut command = Command::new("node");
    for (name, _) in std::env::vars_os().filter(|(name, _)| name.as_encoded_bytes().starts_with(b"NODE_")) {
        command.env_remove(name);
    }
    command
}
