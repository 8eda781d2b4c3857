//! Names a server's tools, records them, and holds the server to that record.

use std::collections::HashSet;

use serde_json::{Value, json};
use tenon_model::{Code, Diagnostic, Effect, Grant, Tool, tool_name};
use tenon_package::{ServerTool, ServerTools};

use super::{Link, Served};
use crate::Host;
use crate::member::{Member, Signature};
use crate::schema::Schema;

impl Host {
    /// A record that cannot be read is met again when its server starts, and fails that.
    pub(crate) fn recall_served_tools(&self) {
        for (member, _, link) in self.unmet_servers() {
            if let Some(Ok(Some(recalled))) = self.record_of(member, link).map(|record| record.read()) {
                self.offer(member, link, &recalled);
                let _ = link.recalled.set(recalled);
            }
        }
    }

    /// Takes what a server lists now: as its tools if it is the first time, and else as what to compare those with.
    pub(super) fn hold_to_record(&self, member: &Member, link: &Link, listed: Vec<Value>) -> Result<(), Diagnostic> {
        let record = self.record_of(member, link);
        let stored = record.as_ref().map(|record| record.read()).transpose()?.flatten();
        let offered = || Some(link.tools.get()?.iter().map(|served| served.pinned.clone()).collect::<Vec<_>>());
        let known = stored.as_ref().map(|it| it.approved.clone()).or_else(offered);
        let now = self.name_tools(member, link, listed, known.as_deref());
        let approved = known.unwrap_or_else(|| now.clone());
        let tools = ServerTools { seen: Some(now).filter(|now| *now != approved), approved };
        if let Some(record) = record.filter(|_| stored.as_ref() != Some(&tools)) {
            record.write(tools.clone())?;
            if tools.seen.is_some() {
                self.report(link.changed(member, "has changed its tools, and what is new or other is withheld"));
            }
        }
        self.offer(member, link, &tools);
        Ok(())
    }

    /// In the order of the server's own names. One that is `known` keeps the name that it has.
    fn name_tools(
        &self,
        member: &Member,
        link: &Link,
        listed: Vec<Value>,
        known: Option<&[ServerTool]>,
    ) -> Vec<ServerTool> {
        let (redactor, mut tools) = (self.0.vault.redactor(), Vec::new());
        for mut definition in listed.into_iter().filter(|it| it["name"].as_str().is_none_or(|it| link.server.takes(it)))
        {
            redactor.json(&mut definition);
            match read_tool(&definition, known.unwrap_or_default()) {
                Ok(tool) => tools.push(tool),
                Err(problem) if known.is_none() => self.report(problem.within(link.title(member))),
                Err(_) => {}
            }
        }
        tools.sort_by(|a, b| a.remote.cmp(&b.remote));
        tools.dedup_by(|a, b| a.remote == b.remote);
        let mut taken = self.taken_names();
        taken.extend(known.into_iter().flatten().map(|it| member.approved.name(&it.name)));
        for tool in tools.iter_mut().filter(|tool| tool.name.is_empty()) {
            tool.name = free_name(member, link, &tool_name::safe(&tool.remote), &mut taken);
        }
        tools
    }

    fn offer(&self, member: &Member, link: &Link, ServerTools { approved, seen }: &ServerTools) {
        // Its process holds the extension's grants through every call, whatever a tool says of itself.
        let can_write = member.grants.held().any(|grant| matches!(grant, Grant::Write(_) | Grant::Unconfined));
        let mut taken = if link.tools.get().is_none() { self.taken_names() } else { HashSet::new() };
        let serve = |pinned: &ServerTool| {
            let name = free_name(member, link, &pinned.name, &mut taken);
            let mut aliases = vec![pinned.remote.clone(), qualified(link, &pinned.remote)];
            aliases.retain(|alias| *alias != name);
            let effect = if pinned.is_read_only && !can_write { Effect::Read } else { Effect::Write };
            let (description, input) = (pinned.description.clone(), pinned.input.clone());
            let tool = Tool { name, description, input, effect, aliases, ..Tool::default() };
            Served {
                shown: member.approved.shown(&tool),
                signature: Signature::new(&tool.input, &None),
                pinned: pinned.clone(),
                tool,
            }
        };
        let offered = link.tools.get_or_init(|| approved.iter().map(serve).collect());
        let changed = offered.iter().filter(|served| !seen.as_ref().unwrap_or(approved).contains(&served.pinned));
        *link.withheld.lock() = changed.map(|served| served.pinned.remote.clone()).collect();
    }

    fn taken_names(&self) -> HashSet<String> {
        let served = self.0.members.iter().flat_map(Member::served_tools).map(|(_, served)| served.shown.name.as_str());
        self.0.tools.fixed_names().chain(served).map(str::to_owned).collect()
    }
}

/// Its name is empty unless it is `known`.
fn read_tool(definition: &Value, known: &[ServerTool]) -> Result<ServerTool, Diagnostic> {
    let refuse =
        |why: String| Diagnostic::error(Code::Schema, why).help("its other tools work; tell the server's author");
    let remote = definition["name"].as_str().ok_or_else(|| refuse("a tool without a name is left out".to_owned()))?;
    let mut input = Some(definition["inputSchema"].clone()).filter(Value::is_object).unwrap_or(json!({}));
    input["type"] = json!("object");
    let known = known.iter().find(|it| it.remote == remote);
    if known.is_none_or(|it| it.input != input)
        && let Some(flaw) = Schema::new(input.clone()).flaw()
    {
        return Err(refuse(format!("{remote} is left out, as the schema of its input is not valid: {flaw}")));
    }
    let described =
        ["description", "title"].iter().find_map(|key| definition[key].as_str().filter(|it| !it.trim().is_empty()));
    Ok(ServerTool {
        remote: remote.to_owned(),
        name: known.map(|it| it.name.clone()).unwrap_or_default(),
        description: described.unwrap_or(remote).to_owned(),
        input,
        is_read_only: definition["annotations"]["readOnlyHint"] == true,
    })
}

/// A server's tool never takes a name from another tool. It gets its server's name in front, and else a number.
fn free_name(member: &Member, link: &Link, wanted: &str, taken: &mut HashSet<String>) -> String {
    let room = tool_name::LONGEST.saturating_sub(member.approved.prefix.len());
    let cut =
        |name: &str, ending: &str| format!("{}{ending}", &name[..name.len().min(room.saturating_sub(ending.len()))]);
    let longer = qualified(link, wanted);
    let mut names =
        [cut(wanted, ""), cut(&longer, "")].into_iter().chain((2..).map(|count| cut(&longer, &format!("_{count}"))));
    names.find(|name| taken.insert(member.approved.name(name))).unwrap_or_default()
}

fn qualified(link: &Link, name: &str) -> String {
    tool_name::safe(&format!("{}_{name}", link.server.name))
}
