//! Tells `tenon mcp` which conversation a call belongs to. Most agents say that only to the hook before the call.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};
use serde_json::Value;
use tenon_host::Home;
use tenon_model::Diagnostic;
use tenon_model::dialect::Event;
use tenon_sandbox::Starter;

use super::notes::digest;
use crate::SessionOf;

const FORMAT: u32 = 1;
const FOLDER: &str = "tickets";
/// How long a ticket from an unknown process is believed. The call of one that stays was never made.
const FRESH_FOR: Duration = Duration::from_secs(60);

#[derive(Serialize, Deserialize)]
struct Ticket {
    format: u32,
    session: String,
    /// The agent's process, which has started both the hook and the server.
    agent: Option<String>,
    tool: String,
    input: String,
    issued: SystemTime,
}

pub(super) fn issue(notes: &Path, tool: &str, event: &Event) -> Result<(), Diagnostic> {
    let ticket = Ticket {
        format: FORMAT,
        session: event.session().to_owned(),
        agent: Starter::find().map(|agent| agent.to_string()),
        tool: tool.to_owned(),
        input: fingerprint(event.tool_input()),
        issued: SystemTime::now(),
    };
    let folder = notes.join(FOLDER);
    let write = || {
        let text = serde_json::to_string(&ticket)?;
        fs::create_dir_all(&folder)?;
        fs::write(folder.join(format!("{}.json", &digest(&text)[..32])), text)
    };
    write().map_err(|error| Diagnostic::io("note the call's session in", &folder, &error))
}

/// Gives each call the session of the hook that has announced it, or else the one that the agent has put on it.
pub fn session_of(home: Home) -> SessionOf {
    Arc::new(move |tool, input, stated| redeem(&home, tool, input).or(stated.map(str::to_owned)))
}

fn redeem(home: &Home, tool: &str, input: &Value) -> Option<String> {
    let (agent, input) = (Starter::find().map(|agent| agent.to_string()), fingerprint(input));
    let is_ours = |ticket: &Ticket| agent.is_some() && ticket.agent == agent;
    // An agent may cut the name or add to the input between the two, so within one process the closest will do.
    let rank = |ticket: &Ticket| (is_ours(ticket), ticket.tool == tool, ticket.input == input, ticket.issued);
    let is_fresh = |ticket: &Ticket| ticket.issued.elapsed().is_ok_and(|age| age < FRESH_FOR);
    let fits = |ticket: &Ticket| is_ours(ticket) || (ticket.tool == tool && ticket.input == input && is_fresh(ticket));
    let tickets = fs::read_dir(home.hook_notes().join(FOLDER)).ok()?.flatten().filter_map(|entry| read(entry.path()));
    let (path, ticket) = tickets.filter(|(_, ticket)| fits(ticket)).max_by_key(|(_, ticket)| rank(ticket))?;
    if ticket.tool == tool || ticket.input == input {
        let _ = fs::remove_file(path);
    }
    Some(ticket.session)
}

fn read(path: PathBuf) -> Option<(PathBuf, Ticket)> {
    let ticket: Ticket = serde_json::from_slice(&fs::read(&path).ok()?).ok()?;
    (ticket.format == FORMAT).then_some((path, ticket))
}

fn fingerprint(input: &Value) -> String {
    let mut input = input.clone();
    input.sort_all_objects();
    digest(&input.to_string())
}
