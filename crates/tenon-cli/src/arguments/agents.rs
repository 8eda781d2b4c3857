//! The commands that are about other agents.

use clap::{Args, ValueEnum};
use tenon_model::dialect::Dialect;

#[derive(Args)]
pub(crate) struct Connect {
    /// The agent
    #[arg(value_enum, ignore_case = true)]
    pub(crate) agent: Agent,
    /// Use your own settings of the agent, which hold in every folder, and not the project's
    #[arg(long)]
    pub(crate) user: bool,
    /// Show the change, and do not make it
    #[arg(long)]
    pub(crate) dry_run: bool,
}

#[derive(Args)]
pub(crate) struct Hook {
    /// The agent whose event is on stdin
    #[arg(value_enum, ignore_case = true)]
    pub(crate) agent: Agent,
    /// Deny after this long. Keep it below the agent's own time-out [default: 80]
    #[arg(long, value_name = "SECONDS", value_parser = clap::value_parser!(u64).range(1..))]
    pub(crate) deadline: Option<u64>,
    /// Say that this line is in your own settings, so that an event is answered once if the project's have one too
    #[arg(long)]
    pub(crate) user: bool,
}

impl Hook {
    /// Reads `tenon hook AGENT`, which runs before every tool call, without building the parser for all other commands.
    pub(crate) fn plain() -> Option<Self> {
        let words: Vec<_> = std::env::args_os().skip(1).collect();
        let [command, agent] = words.as_slice() else { return None };
        let agent = Agent::from_str(agent.to_str().filter(|_| command == "hook")?, false).ok()?;
        Some(Self { agent, deadline: None, user: false })
    }
}

#[derive(Clone, Copy, ValueEnum)]
pub(crate) enum Agent {
    Claude,
    Codex,
    Gemini,
    Opencode,
    Pi,
}

impl From<Agent> for Dialect {
    fn from(agent: Agent) -> Self {
        match agent {
            Agent::Claude => Self::Claude,
            Agent::Codex => Self::Codex,
            Agent::Gemini => Self::Gemini,
            Agent::Opencode => Self::Opencode,
            Agent::Pi => Self::Pi,
        }
    }
}
