//! The files that an agent's user owns, with Tenon's entries put in or taken out.

use std::path::{Path, PathBuf};

use serde_json::Value;
use tenon_model::dialect::{Dialect, SERVER};
use tenon_model::{Code, Diagnostic};

use super::change::read;
use super::guidance::author;
use super::json::Json;
use super::{Connection, toml};

pub(super) const BYTE_ORDER_MARK: &str = "\u{feff}";

impl Connection {
    pub(super) fn settings_files(&self) -> Vec<PathBuf> {
        let mut files = vec![self.servers.clone()];
        files.extend(Some(self.hooks()).filter(|hooks| self.shim().is_none() && *hooks != self.servers));
        files
    }

    /// `text` is what one of [`Self::settings_files`] holds.
    pub(super) fn edited(&self, path: &Path, text: &str, is_connected: bool) -> Result<String, Diagnostic> {
        let (mark, text) = text.strip_prefix(BYTE_ORDER_MARK).map_or(("", text), |rest| (BYTE_ORDER_MARK, rest));
        let (key, server) = self.server();
        let edit = || {
            if self.dialect == Dialect::Codex && path == self.servers {
                return toml::with_server(text, key, &server, is_connected);
            }
            let json = Json::parse(text)?;
            let as_parsed = json.text();
            match (path == self.servers, is_connected) {
                (true, true) => json.add_server(key, &server)?,
                (true, false) => json.remove_server(key, &server),
                (false, _) => {}
            }
            if path == self.hooks() {
                json.set_hooks(&self.hook_command(), &if is_connected { self.handlers() } else { Vec::new() })?;
            }
            Ok(Some(json.text()).filter(|edited| *edited != as_parsed).unwrap_or_else(|| text.to_owned()))
        };
        edit().map(|text| mark.to_owned() + &text).map_err(|problem| in_file(problem, path))
    }

    /// Whether its hooks lead to Tenon. Settings that do not parse may, so they are searched as text.
    pub fn is_made(&self) -> bool {
        let Ok(Some(bytes)) = read(&self.hooks()) else { return false };
        let text = String::from_utf8_lossy(&bytes);
        if self.shim().is_some() {
            author(&self.hooks(), &bytes) == Some(self.dialect)
        } else {
            text.contains(&format!("\"{}", self.hook_command()))
        }
    }
}

/// A file is replaced and not written to, which would pass over both of these in silence.
pub(super) fn check_writable(path: &Path) -> Result<(), Diagnostic> {
    let (why, help) = match (path.metadata(), path.read_link()) {
        (Ok(file), _) if file.permissions().readonly() => {
            ("the settings are read-only".to_owned(), "make the file writable, and run this again")
        }
        (Err(_), Ok(target)) => (
            format!("the settings are a link to {}, which is not there", target.display()),
            "create that file or remove the link, and run this again",
        ),
        _ => return Ok(()),
    };
    Err(in_file(Diagnostic::error(Code::AgentSettings, why).help(help), path))
}

/// Whether it holds no setting and no comment.
pub(super) fn is_blank(text: &str) -> bool {
    text.chars().all(|c| c.is_whitespace() || "{}".contains(c))
}

pub(super) fn in_file(problem: Diagnostic, path: &Path) -> Diagnostic {
    let help = problem.help.clone().unwrap_or_else(|| "mend the file, and run this again".to_owned());
    problem.in_file(path.display().to_string()).help(format!("{help}; nothing was changed"))
}

pub(super) fn is_same_server(entry: &Value, ours: &Value) -> bool {
    entry["command"] == ours["command"] && entry["args"] == ours["args"]
}

pub(super) fn other_server(key: &str) -> Diagnostic {
    Diagnostic::error(Code::AgentSettings, format!("`{key}` already has a server named {SERVER}, with another command"))
        .help("rename or remove that entry, and run this again")
}

pub(super) fn misshapen(what: &str, shape: &str) -> Diagnostic {
    Diagnostic::error(Code::AgentSettings, format!("in the settings, {what} is not {shape}"))
}
