//! The commands, keys and flags of `tenon chat` and `tenon run`, which no extension can take.

pub const COMMANDS: [&str; 8] = ["exit", "extensions", "help", "model", "new", "quit", "sessions", "view"];

/// A terminal sends ctrl with h, i, j or m as it does Backspace, Tab and Enter.
pub const KEYS: [&str; 24] = [
    "alt+b",
    "alt+d",
    "alt+f",
    "ctrl+a",
    "ctrl+alt+h",
    "ctrl+alt+i",
    "ctrl+alt+j",
    "ctrl+alt+m",
    "ctrl+c",
    "ctrl+d",
    "ctrl+e",
    "ctrl+h",
    "ctrl+i",
    "ctrl+j",
    "ctrl+k",
    "ctrl+l",
    "ctrl+m",
    "ctrl+o",
    "ctrl+u",
    "ctrl+w",
    "ctrl+x",
    "ctrl+y",
    "ctrl+z",
    "f1",
];

pub const FLAGS: [&str; 14] = [
    "config",
    "deny",
    "help",
    "json",
    "max-steps",
    "model",
    "no-mouse",
    "request-id",
    "script",
    "session",
    "trust",
    "version",
    "with",
    "yes",
];
