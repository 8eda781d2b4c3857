//! Other agents' packages, their hooks, and MCP servers.

mod autohand;
mod catalogues;
mod exporting;
mod flaws;
mod formats;
mod hooks;
mod real;
mod remote;
mod servers;

use serde_json::{Value, json};

use crate::support::World;

const SERVER: &str = include_str!("fixtures/server.sh");

impl World {
    /// Writes files into `../FOLDER`. A string is a file's text, and any other value is JSON.
    fn package(&self, folder: &str, files: Value) {
        for (path, contents) in files.as_object().unwrap() {
            let text = contents.as_str().map_or_else(|| format!("{contents:#}"), str::to_owned);
            self.write(format!("../{folder}/{path}"), text);
        }
    }

    /// These fields of the only extension.
    #[track_caller]
    fn has<const N: usize>(&self, fields: [&str; N]) -> Value {
        let mut listed = self.tenon(["list"]).json()["extensions"].take();
        assert_eq!(listed.as_array().unwrap().len(), 1, "{listed}");
        fields.map(|field| listed[0][field].take()).into_iter().collect()
    }
}

fn skill(name: &str) -> String {
    format!("---\nname: {name}\ndescription: Does {name}.\n---\n\nHow to do {name}.\n")
}

/// The contents of a `hooks.json` with one command.
fn hook(event: &str, matcher: &str, command: &str) -> Value {
    json!({ "hooks": { event: [{ "matcher": matcher, "hooks": [{ "type": "command", "command": command }] }] } })
}
