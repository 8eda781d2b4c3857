//! Where each agent looks for what, in a project and in the user's home folder.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use tenon_model::dialect::Dialect;

/// One agent in one scope.
#[derive(Clone, Debug)]
pub struct Connection {
    pub dialect: Dialect,
    pub is_user_scope: bool,
    /// Holds the agent's settings, skills and the like.
    pub(super) folder: PathBuf,
    /// The file that lists MCP servers.
    pub(super) servers: PathBuf,
}

impl Connection {
    pub fn in_project(dialect: Dialect, root: &Path) -> Self {
        Self::new(dialect, false, root.join(format!(".{dialect}")), root)
    }

    /// `environment` may move an agent's folder, as it does for the agent.
    pub fn for_user(dialect: Dialect, home: &Path, environment: &BTreeMap<String, String>) -> Self {
        let variable = |name: &str| environment.get(name).filter(|it| !it.is_empty()).map(PathBuf::from);
        let folder = match dialect {
            Dialect::Claude => variable("CLAUDE_CONFIG_DIR").unwrap_or_else(|| home.join(".claude")),
            Dialect::Codex => variable("CODEX_HOME").unwrap_or_else(|| home.join(".codex")),
            Dialect::Gemini => variable("GEMINI_CLI_HOME").unwrap_or_else(|| home.to_owned()).join(".gemini"),
            Dialect::Opencode => variable("XDG_CONFIG_HOME").unwrap_or_else(|| home.join(".config")).join("opencode"),
            Dialect::Pi => variable("PI_CODING_AGENT_DIR").unwrap_or_else(|| home.join(".pi/agent")),
        };
        let beside = match dialect {
            Dialect::Claude => variable("CLAUDE_CONFIG_DIR").unwrap_or_else(|| home.to_owned()),
            _ => folder.clone(),
        };
        Self::new(dialect, true, folder, &beside)
    }

    fn new(dialect: Dialect, is_user_scope: bool, folder: PathBuf, beside: &Path) -> Self {
        let servers = match dialect {
            Dialect::Claude => beside.join(if is_user_scope { ".claude.json" } else { ".mcp.json" }),
            Dialect::Codex => folder.join("config.toml"),
            Dialect::Gemini => folder.join("settings.json"),
            Dialect::Opencode => Some(beside.join("opencode.jsonc"))
                .filter(|it| it.exists())
                .unwrap_or_else(|| beside.join("opencode.json")),
            Dialect::Pi => folder.join("mcp.json"),
        };
        Self { dialect, is_user_scope, folder, servers }
    }

    /// The file that has the agent run `tenon hook`: its settings, or else a shim.
    pub(super) fn hooks(&self) -> PathBuf {
        self.folder.join(match self.dialect {
            Dialect::Claude | Dialect::Gemini => "settings.json",
            Dialect::Codex => "hooks.json",
            Dialect::Opencode => "plugins/tenon.ts",
            Dialect::Pi => "extensions/tenon.ts",
        })
    }

    pub(super) fn skills(&self) -> PathBuf {
        self.folder.join("skills")
    }

    /// Codex has none, and gets them as skills.
    pub(super) fn templates(&self) -> PathBuf {
        self.folder.join(if self.dialect == Dialect::Pi { "prompts" } else { "commands" })
    }

    pub(super) fn specialists(&self) -> PathBuf {
        self.folder.join(if self.dialect == Dialect::Pi { "specialists" } else { "agents" })
    }

    /// The command line that makes this connection.
    pub fn command(&self) -> String {
        format!("tenon connect {}{}", self.dialect, if self.is_user_scope { " --user" } else { "" })
    }

    /// What only the user can do, before the agent runs Tenon's hooks.
    pub fn next_step(&self) -> Option<&'static str> {
        Some(match (self.dialect, self.is_user_scope) {
            (Dialect::Codex, true) => {
                "Trust the hooks under /hooks in Codex. Until then it skips them, and so every guard."
            }
            (Dialect::Codex, false) => {
                "Trust this folder in Codex, and then the hooks under /hooks. Until then it skips them, and so every guard."
            }
            (Dialect::Claude, false) => "Start Claude Code in this folder, trust it, and allow the MCP server tenon.",
            (Dialect::Gemini, false) => {
                "Start Gemini CLI in this folder, and trust it. Until then it skips every guard."
            }
            (Dialect::Pi, false) => "Start pi in this folder, and trust it. Until then it skips every guard.",
            _ => return None,
        })
    }
}
