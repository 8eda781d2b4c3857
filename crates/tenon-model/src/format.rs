//! The formats that a package can come in, and which of a folder's packages is meant.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::dialect::Dialect;
use crate::{Code, Diagnostic, ExtensionId, MANIFEST_FILE};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Format {
    #[default]
    Tenon,
    ClaudeCode,
    Codex,
    GeminiCli,
    AgentPlugin,
    Autohand,
    AgentSkills,
}

/// How to read a folder. What is left out is found from its files.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Selection {
    pub format: Option<Format>,
    /// The entry of a catalogue.
    pub plugin: Option<String>,
    /// What the project calls it. Only Tenon's own format has an id that overrules this.
    pub id: Option<ExtensionId>,
    /// `name` or `owner/name` of where it came from, for a package that has no name.
    pub origin: Option<String>,
}

impl Format {
    /// Of several in one folder, the first is read.
    pub const ALL: [Self; 7] = [
        Self::Tenon,
        Self::ClaudeCode,
        Self::Codex,
        Self::GeminiCli,
        Self::AgentPlugin,
        Self::Autohand,
        Self::AgentSkills,
    ];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Tenon => "tenon",
            Self::ClaudeCode => "claude-code",
            Self::Codex => "codex",
            Self::GeminiCli => "gemini-cli",
            Self::AgentPlugin => "agent-plugin",
            Self::Autohand => "autohand",
            Self::AgentSkills => "agent-skills",
        }
    }

    /// Completes "it is ...".
    pub fn title(self) -> &'static str {
        match self {
            Self::Tenon => "a Tenon extension",
            Self::ClaudeCode => "a Claude Code plugin",
            Self::Codex => "a Codex plugin",
            Self::GeminiCli => "a Gemini CLI extension",
            Self::AgentPlugin => "an Agent Plugin",
            Self::Autohand => "an Autohand extension",
            Self::AgentSkills => "a package of Agent Skills",
        }
    }

    pub fn manifest(self) -> &'static str {
        match self {
            Self::Tenon => MANIFEST_FILE,
            Self::ClaudeCode => ".claude-plugin/plugin.json",
            Self::Codex => ".codex-plugin/plugin.json",
            Self::GeminiCli => "gemini-extension.json",
            Self::AgentPlugin => "plugin.json",
            Self::Autohand => "autohand.extension.json",
            Self::AgentSkills => "SKILL.md",
        }
    }

    pub fn catalogue(self) -> Option<&'static str> {
        match self {
            Self::ClaudeCode => Some(".claude-plugin/marketplace.json"),
            Self::Codex => Some(".agents/plugins/marketplace.json"),
            _ => None,
        }
    }

    /// The words that its hooks and specialists use.
    pub fn dialect(self) -> Dialect {
        match self {
            Self::Codex => Dialect::Codex,
            Self::GeminiCli => Dialect::Gemini,
            _ => Dialect::Claude,
        }
    }

    pub fn is_foreign(self) -> bool {
        self != Self::Tenon
    }
}

impl FromStr for Format {
    type Err = Diagnostic;

    /// It also takes the agent's short name, and the singular as well as the plural.
    fn from_str(text: &str) -> Result<Self, Diagnostic> {
        let typed = text.trim().to_lowercase().replace(['_', ' '], "-");
        let typed = match typed.trim_end_matches('s') {
            "claude" => "claude-code",
            "gemini" => "gemini-cli",
            "skill" => "agent-skill",
            typed => typed,
        };
        Self::ALL.into_iter().find(|it| it.as_str().trim_end_matches('s') == typed).ok_or_else(|| {
            Diagnostic::error(Code::Format, format!("{text:?} is not a format of packages"))
                .help(format!("the formats are {}", Self::ALL.map(Self::as_str).join(", ")))
        })
    }
}

impl fmt::Display for Format {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.as_str())
    }
}
