//! What can be typed or pressed: commands, skills and shortcuts. The chat's own come first, and keep their names.

use std::collections::BTreeMap;

use serde_json::Value;
use tenon_host::Host;
use tenon_model::{Code, Diagnostic, ExtensionId, Grant, built_in, did_you_mean};

use super::app::App;
use super::widgets::Invocation;

pub(super) struct Catalogue {
    pub(super) commands: Vec<Entry>,
    /// Each one's name and description.
    pub(super) skills: Vec<(String, String)>,
    pub(super) shortcuts: Vec<(String, Invocation)>,
    /// The extensions that are broken, each with the commands that it had when it last worked here.
    pub(super) broken: BTreeMap<ExtensionId, Vec<Entry>>,
}

#[derive(Clone)]
pub(super) struct Entry {
    /// As it is typed after the slash.
    pub(super) name: String,
    pub(super) about: String,
    pub(super) kind: Kind,
}

#[derive(Clone)]
pub(super) enum Kind {
    BuiltIn(BuiltIn),
    /// With the schema of its input.
    Command(Invocation, Value),
    /// With the name that the agent knows it by.
    Template(ExtensionId, String),
}

/// Takes the rest of the line.
type BuiltIn = fn(&mut App, &str);

const BUILT_IN: [(&str, &str, BuiltIn); built_in::COMMANDS.len()] = [
    ("help", "Lists the keys, the commands and the flags.", |app, _| app.show_help()),
    ("new", "Starts a session. It takes a name.", App::new_session),
    ("sessions", "Switches to another session, by its name or from a list.", App::pick_session),
    ("model", "Changes the model, by PROVIDER/MODEL or from a list.", App::pick_model),
    ("view", "Opens an extension's view, by its name or from a list.", App::pick_view),
    ("extensions", "Shows each extension's status and grants.", |app, _| app.show_extensions()),
    ("quit", "Ends the chat.", |app, _| app.is_done = true),
    ("exit", "Ends the chat.", |app, _| app.is_done = true),
];

impl Catalogue {
    pub(super) fn of(host: &Host, before: Option<&Self>) -> Self {
        let known = before.into_iter().flat_map(|it| it.commands.iter().chain(it.broken.values().flatten()));
        let broken = host.absent_extensions().filter(|(_, it)| matches!(it.code, Code::Broken | Code::HashMismatch));
        let broken =
            broken.map(|(id, _)| (id.clone(), known.clone().filter(|it| it.owner() == Some(id)).cloned().collect()));
        let mut catalogue =
            Self { commands: Vec::new(), skills: Vec::new(), shortcuts: Vec::new(), broken: broken.collect() };
        BUILT_IN.into_iter().for_each(|(name, about, run)| catalogue.add(name, about, Kind::BuiltIn(run)));
        let invocation =
            |id: &ExtensionId, name: &str| Invocation { extension: id.clone(), command: name.to_owned(), input: None };
        for (extension, command, name) in host.commands() {
            let kind = Kind::Command(invocation(extension.id(), &command.name), command.input.clone());
            catalogue.add(&name, &command.description, kind);
        }
        for (extension, guidance) in host.guidance() {
            for template in &guidance.templates {
                let kind = Kind::Template(extension.id().clone(), template.name.clone());
                catalogue.add(&template.name, &template.description, kind);
            }
            catalogue.skills.extend(guidance.skills.iter().map(|it| (it.name.clone(), it.description.clone())));
        }
        for approved in host.extensions().filter(|approved| approved.grants.allows(&Grant::Ui)) {
            let (id, shortcuts) = (approved.extension.id(), &approved.extension.contract().shortcuts);
            catalogue.shortcuts.extend(shortcuts.iter().map(|it| (it.name(), invocation(id, &it.command))));
        }
        catalogue
    }

    /// By its name, or as `ID:NAME`, in whichever letter case.
    pub(super) fn find(&self, name: &str) -> Result<&Entry, Diagnostic> {
        let is_its = |entry: &&Entry| {
            entry.name.eq_ignore_ascii_case(name)
                || entry.owner().is_some_and(|id| name == format!("{id}:{}", entry.name))
        };
        let found = self.commands.iter().find(|entry| entry.name == name).or_else(|| self.commands.iter().find(is_its));
        found.ok_or_else(|| {
            if let Some(id) = self.broken.values().flatten().find(is_its).and_then(Entry::owner) {
                return Diagnostic::error(
                    Code::Broken,
                    format!("/{name} cannot run: {id} is broken. /extensions says why."),
                );
            }
            let near = did_you_mean(name, self.commands.iter().map(|entry| entry.name.as_str()));
            let help = match (near, self.broken.iter().find(|(_, commands)| commands.is_empty())) {
                (Some(near), _) => format!("Did you mean /{near}?"),
                (None, Some((id, _))) => format!("It may be of {id}, which is broken: see /extensions."),
                (None, None) => "/help lists them, and a space before it makes it a prompt.".to_owned(),
            };
            Diagnostic::error(Code::UnknownCommand, format!("There is no command /{name}. {help}"))
        })
    }

    /// Says so if the prompt names a skill that there is not. `$HOME` and `$5` name none.
    pub(super) fn note_on_skills(&self, prompt: &str) -> Option<String> {
        let known = || self.skills.iter().map(|(name, _)| name.as_str());
        let words = prompt.split_whitespace().filter_map(|word| word.strip_prefix('$'));
        let mut names = words.filter_map(|word| word.split(|c: char| !c.is_alphanumeric() && !"_-".contains(c)).next());
        let name = names.find(|name| name.starts_with(char::is_lowercase) && known().all(|skill| skill != *name))?;
        let help = did_you_mean(name, known()).map(|near| format!(" Did you mean ${near}?")).unwrap_or_default();
        Some(format!("There is no skill ${name}, so that was sent as plain text.{help}"))
    }

    /// The name that a command is typed by.
    pub(super) fn name_of<'a>(&'a self, wanted: &'a Invocation) -> &'a str {
        let is_it = |it: &Invocation| (&it.extension, &it.command) == (&wanted.extension, &wanted.command);
        let entry = self.commands.iter().find(|entry| matches!(&entry.kind, Kind::Command(it, _) if is_it(it)));
        entry.map_or(&wanted.command, |entry| &entry.name)
    }

    /// One whose name is taken goes by `ID:NAME`.
    fn add(&mut self, name: &str, about: &str, kind: Kind) {
        let mut entry = Entry { name: name.to_owned(), about: about.to_owned(), kind };
        if let Some(id) = entry.owner().filter(|_| self.commands.iter().any(|other| other.name == name)) {
            entry.name = format!("{id}:{name}");
        }
        self.commands.push(entry);
    }
}

impl Entry {
    pub(super) fn owner(&self) -> Option<&ExtensionId> {
        match &self.kind {
            Kind::BuiltIn(_) => None,
            Kind::Command(Invocation { extension, .. }, _) | Kind::Template(extension, _) => Some(extension),
        }
    }
}
