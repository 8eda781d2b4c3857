//! What can be typed or pressed: commands, skills and shortcuts. The chat's own come first, and keep their names.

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
    pub(super) fn of(host: &Host) -> Self {
        let mut catalogue = Self { commands: Vec::new(), skills: Vec::new(), shortcuts: Vec::new() };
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
            let help = match did_you_mean(name, self.commands.iter().map(|entry| entry.name.as_str())) {
                Some(near) => format!("Did you mean /{near}?"),
                None => "/help lists them, and a space before it makes it a prompt.".to_owned(),
            };
            Diagnostic::error(Code::UnknownCommand, format!("There is no command /{name}. {help}"))
        })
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
