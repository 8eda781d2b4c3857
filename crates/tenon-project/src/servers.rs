//! The changes that MCP servers have made to their tools, which wait for a person's approval.

use std::collections::BTreeMap;

use serde_json::json;
use tenon_host::Extension;
use tenon_model::review::{Difference, Mark, lines};
use tenon_model::{Diagnostic, ExtensionId};
use tenon_package::{ServerRecord, ServerTool, ServerTools};

use crate::Manager;

#[derive(Clone)]
pub struct ServerChange {
    pub id: ExtensionId,
    pub server: String,
    pub differences: Vec<Difference>,
    record: ServerRecord,
    /// Exactly what the differences show.
    tools: Vec<ServerTool>,
}

impl ServerChange {
    pub(crate) fn approve(self) -> Result<(), Diagnostic> {
        self.record.write(ServerTools { approved: self.tools, seen: None })
    }
}

impl Manager {
    /// It starts no server: a change is noted by whichever process has last called one.
    pub(crate) fn server_changes(&self, extension: &Extension) -> Result<Vec<ServerChange>, Diagnostic> {
        let mut changes = Vec::new();
        for server in &extension.package().manifest.servers {
            let (id, owner) = (extension.id(), &self.project.identity);
            let record = ServerRecord::new(self.runtime.home(), owner, id, server, extension.hash());
            if let Some(ServerTools { approved, seen: Some(tools) }) = record.read()? {
                let differences = differences(&approved, &tools);
                changes.push(ServerChange { id: id.clone(), server: server.name.clone(), differences, record, tools });
            }
        }
        Ok(changes)
    }
}

fn differences(old: &[ServerTool], new: &[ServerTool]) -> Vec<Difference> {
    let text = |it: &ServerTool| {
        (
            it.name.clone(),
            format!("{}\n{}", it.description, lines(&json!({ "readOnly": it.is_read_only, "input": it.input }))),
        )
    };
    let [old, new] = [old, new].map(|tools| BTreeMap::from_iter(tools.iter().map(text)));
    let gone = old
        .keys()
        .filter(|name| !new.contains_key(*name))
        .map(|name| Difference::of_text(Mark::Removed, "tool", name, "", ""));
    let others = new.iter().filter_map(|(name, is)| match old.get(name) {
        Some(was) => (was != is).then(|| Difference::of_text(Mark::Changed, "tool", name, was, is)),
        None => Some(Difference::of_text(Mark::Added, "tool", name, "", is)),
    });
    gone.chain(others).collect()
}
