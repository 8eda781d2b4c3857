//! How other agents speak to hooks: their events, their tools, and the answers that they understand.
//!
//! opencode and pi have no command hooks. Tenon's shims speak for them, in Claude Code's words where it has any.

mod answer;
mod event;
mod moment;
mod patch;
mod paths;
mod results;
mod support;
mod tools;

use std::fmt;

use serde::{Deserialize, Serialize};

pub use self::event::{Event, ModelRequest, Unreadable};
pub use self::moment::Moment;
pub use self::paths::Place;
pub use self::support::{Contribution, Support};

/// The name of Tenon's MCP server in every agent's settings.
pub const SERVER: &str = "tenon";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Dialect {
    Claude,
    Codex,
    Gemini,
    Opencode,
    Pi,
}

impl Dialect {
    pub const ALL: [Self; 5] = [Self::Claude, Self::Codex, Self::Gemini, Self::Opencode, Self::Pi];

    /// As it is typed on a command line.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Claude => "claude",
            Self::Codex => "codex",
            Self::Gemini => "gemini",
            Self::Opencode => "opencode",
            Self::Pi => "pi",
        }
    }

    /// As its makers write it.
    pub fn title(self) -> &'static str {
        match self {
            Self::Claude => "Claude Code",
            Self::Codex => "Codex",
            Self::Gemini => "Gemini CLI",
            Self::Opencode => "opencode",
            Self::Pi => "pi",
        }
    }
}

impl fmt::Display for Dialect {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.as_str())
    }
}
