//! Paths inside a workspace or a package, and those that no grant may write.

use std::fmt;
use std::path::Path;

/// What decides which code runs later, with the user's own rights: git's hooks, Tenon's files, other agents' settings.
pub const PROTECTED_NAMES: &[&str] = &[
    ".git",
    "tenon.toml",
    "tenon.lock",
    ".agents",
    ".claude",
    ".codex",
    ".cursor",
    ".gemini",
    ".mcp.json",
    ".opencode",
    ".pi",
    "opencode.json",
    "opencode.jsonc",
];

/// A path below some folder, in one spelling: no empty part, no `..`, and `.` only for the folder itself.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct RelativePath(String);

impl RelativePath {
    /// `None` if the path is absolute, or climbs out.
    pub fn new(text: &str) -> Option<Self> {
        if text.starts_with('/') || text.contains('\0') {
            return None;
        }
        let mut parts = Vec::new();
        for part in text.split('/') {
            match part {
                "" | "." => {}
                ".." => drop(parts.pop()?),
                _ => parts.push(part),
            }
        }
        Some(if parts.is_empty() { Self::root() } else { Self(parts.join("/")) })
    }

    pub fn root() -> Self {
        Self(".".to_owned())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn parts(&self) -> impl DoubleEndedIterator<Item = &str> {
        self.0.split('/').filter(|part| *part != ".")
    }

    /// Whether `other` is this path, or lies below it.
    pub fn contains(&self, other: &Self) -> bool {
        let mut theirs = other.parts();
        self.parts().all(|part| theirs.next() == Some(part))
    }

    /// Letter case is ignored, since some file systems ignore it too.
    pub fn is_protected(&self) -> bool {
        self.parts().any(|part| PROTECTED_NAMES.iter().any(|name| name.eq_ignore_ascii_case(part)))
    }
}

impl AsRef<Path> for RelativePath {
    fn as_ref(&self) -> &Path {
        Path::new(&self.0)
    }
}

impl fmt::Display for RelativePath {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}
