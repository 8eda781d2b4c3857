//! The spaces of names in a roster: tools, and all else that is called by one. A clash is refused.

use std::collections::HashMap;
use std::sync::Arc;

use tenon_model::{Code, Diagnostic, ExtensionId, Grant, HookName, Problems, Tool, did_you_mean};

use crate::member::{Member, Signature};
use crate::{Host, NativeTool};

pub(crate) struct Tools {
    natives: Vec<(Arc<dyn NativeTool>, Signature)>,
    /// Every name and alias. An extension's tool hides a native one.
    spellings: HashMap<String, Place>,
}

#[derive(Clone, Copy)]
enum Place {
    Member(usize, usize),
    Native(usize),
}

/// A tool, and what stands behind it.
#[derive(Clone, Copy)]
pub(crate) struct Found<'a> {
    pub(crate) tool: &'a Tool,
    pub(crate) signature: &'a Signature,
    pub(crate) owner: Owner<'a>,
}

#[derive(Clone, Copy)]
pub(crate) enum Owner<'a> {
    Member(&'a Member),
    Native(&'a dyn NativeTool),
}

impl Tools {
    pub(crate) fn new(members: &[Member], natives: &[Arc<dyn NativeTool>]) -> Self {
        let of_natives = natives.iter().enumerate().map(|(index, native)| (native.tool(), Place::Native(index)));
        let of_members = members
            .iter()
            .flat_map(|member| member.offered_tools().map(|(index, tool)| (tool, Place::Member(member.place, index))));
        let spellings = of_natives
            .chain(of_members)
            .flat_map(|(tool, place)| tool.spellings().map(move |it| (it.to_owned(), place)));
        let signed = |native: &Arc<dyn NativeTool>| {
            (native.clone(), Signature::new(&native.tool().input, &native.tool().output))
        };
        Self { spellings: spellings.collect(), natives: natives.iter().map(signed).collect() }
    }
}

impl Host {
    /// The extensions' tools, in roster order.
    pub fn tools(&self) -> impl Iterator<Item = &Tool> {
        self.0.members.iter().flat_map(Member::offered_tools).map(|(_, tool)| tool)
    }

    /// The native tools, whether or not an extension's tool hides them.
    pub fn native_tools(&self) -> impl Iterator<Item = &Tool> {
        self.0.tools.natives.iter().map(|(native, _)| native.tool())
    }

    /// The tool with this name or alias.
    pub fn tool(&self, name: &str) -> Result<&Tool, Diagnostic> {
        self.find_tool(name).map(|found| found.tool)
    }

    /// As [`Self::tool`], among the extensions' tools alone.
    pub fn extension_tool(&self, name: &str) -> Result<&Tool, Diagnostic> {
        let found = self.find_tool(name).ok().filter(|found| matches!(found.owner, Owner::Member(_)));
        found.map(|found| found.tool).ok_or_else(|| unknown_tool(name, self.tools()))
    }

    /// Whether an extension stands in for the agent's own file tools.
    pub fn has_file_tools(&self) -> bool {
        self.0.members.iter().any(|member| member.grants.allows(&Grant::Files) && member.grants.allows(&Grant::Tools))
    }

    pub(crate) fn find_tool(&self, name: &str) -> Result<Found<'_>, Diagnostic> {
        Ok(match *self.0.tools.spellings.get(name).ok_or_else(|| unknown_tool(name, self.tools()))? {
            Place::Member(member, index) => {
                let member = &self.0.members[member];
                let tool = &member.extension.contract().tools[index];
                Found { tool, signature: &member.tools[index], owner: Owner::Member(member) }
            }
            Place::Native(index) => {
                let (native, signature) = &self.0.tools.natives[index];
                Found { tool: native.tool(), signature, owner: Owner::Native(&**native) }
            }
        })
    }
}

impl<'a> Owner<'a> {
    pub(crate) fn id(self) -> Option<&'a ExtensionId> {
        if let Self::Member(member) = self { Some(member.extension.id()) } else { None }
    }
}

/// The refusal of a name that is none of these tools'.
pub fn unknown_tool<'a>(name: &str, tools: impl Iterator<Item = &'a Tool>) -> Diagnostic {
    const MOST_NAMED: usize = 20;
    let names: Vec<&str> = tools.map(|tool| tool.name.as_str()).collect();
    let help = match did_you_mean(name, names.iter().copied()) {
        Some(near) => format!("did you mean {near}?"),
        None if names.is_empty() => "no tool is on offer: load an extension that has one, with --with DIR".to_owned(),
        None if names.len() > MOST_NAMED => format!("among the tools are {}", names[..MOST_NAMED].join(", ")),
        None => format!("the tools are {}", names.join(", ")),
    };
    Diagnostic::error(Code::UnknownTool, format!("no tool is named {name:?}")).help(help)
}

pub(crate) fn clashes(members: &[Member]) -> Problems {
    let (mut ids, mut taken, mut problems) = (HashMap::new(), HashMap::new(), Problems::default());
    let mut clash =
        |message: String| problems.push(Diagnostic::error(Code::NameClash, message).help("load only one of them"));
    for member in members {
        let (id, folder) = (member.extension.id(), member.extension.package().folder.path());
        if let Some(other) = ids.insert(id, folder) {
            clash(format!("{} and {} are both {id}", other.display(), folder.display()));
            continue;
        }
        for (what, name) in claims(member) {
            if let Some(other) = taken.insert((what, name), id) {
                let named = if name.is_empty() { String::new() } else { format!(" named {name:?}") };
                clash(format!("{other} and {id} both have {what}{named}"));
            }
        }
    }
    problems
}

/// What only one extension can have, each with its name if it has one.
fn claims(member: &Member) -> Vec<(&'static str, &str)> {
    let holds = |grant| member.grants.allows(&grant);
    let mut claims: Vec<_> =
        member.offered_tools().flat_map(|(_, tool)| tool.spellings()).map(|it| ("a tool", it)).collect();
    if let Some(guidance) = member.guidance() {
        claims.extend(guidance.skills.iter().map(|it| ("a skill", it.name.as_str())));
        claims.extend(guidance.specialists.iter().map(|it| ("a specialist", it.name.as_str())));
        claims.extend(guidance.templates.iter().map(|it| ("a prompt template", it.name.as_str())));
    }
    let providers = member.extension.contract().providers.iter().filter(|_| holds(Grant::Provider));
    claims.extend(providers.map(|it| ("a provider", it.name.as_str())));
    claims.extend(holds(Grant::Files).then_some(("tools that stand in for the file tools", "")));
    claims.extend(holds(Grant::Hook(HookName::Compaction)).then_some(("the compaction hook", "")));
    claims
}
