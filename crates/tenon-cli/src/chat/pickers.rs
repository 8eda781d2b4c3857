//! Choosing a session, a model or a view.

use std::time::SystemTime;

use ratatui::text::Span;
use tenon_agent::Model;
use tenon_agent::provider::BUILT_IN;
use tenon_model::{Code, Diagnostic, Grant, did_you_mean};

use super::app::App;
use super::conversation::{Conversation, Stored};
use super::text::look::{ACCENT, URGENT, muted};
use super::widgets::{Cell, Choice, Control, Dialog, Intent, Menu};

const LISTED_SESSIONS: usize = 200;

impl App {
    pub(super) fn new_session(&mut self, name: &str) {
        let now = humantime::format_rfc3339_seconds(SystemTime::now()).to_string();
        let stem = if name.is_empty() { now[..10].to_owned() } else { name.to_owned() };
        let (host, is_named) = (self.host.clone(), !name.is_empty());
        let line = format!("/new {name}");
        self.post.spawn(&self.session, async move {
            let unused = async {
                let (mut name, mut number) = (stem.clone(), 1);
                while host.sessions()?.has_session(&name).await? {
                    if is_named {
                        let problem = Diagnostic::error(Code::Conflict, format!("there is a session {name:?} already"));
                        return Err(problem.help(format!("`/sessions {name}` resumes it")));
                    }
                    number += 1;
                    name = format!("{stem}-{number}");
                }
                Ok(name)
            };
            let unused = unused.await;
            move |app: &mut App| match unused {
                Ok(name) => app.open_session(name),
                Err(problem) => {
                    app.composer.give_back(&line);
                    app.show(Cell::Problem(problem));
                }
            }
        });
    }

    pub(super) fn open_session(&mut self, session: String) {
        self.set_dialog(None);
        if self.conversations.contains_key(&session) {
            self.session = session;
            self.board.expect(&[]);
            return self.follow();
        }
        let host = self.host.clone();
        self.post.spawn(&self.session, async move {
            let stored = Stored::read(&host, &session).await;
            move |app: &mut App| match stored {
                Ok(stored) => {
                    app.conversations.entry(session.clone()).or_insert_with(|| Conversation::new(stored));
                    app.open_session(session);
                }
                Err(problem) => app.show(Cell::Problem(problem)),
            }
        });
    }

    pub(super) fn pick_session(&mut self, name: &str) {
        if !name.is_empty() {
            return self.resume_session(name.to_owned());
        }
        let host = self.host.clone();
        self.post.spawn(&self.session, async move {
            let recent = async { host.sessions()?.recent_sessions(LISTED_SESSIONS).await }.await;
            move |app: &mut App| match recent {
                Ok(recent) => app.list_sessions(recent),
                Err(problem) => app.show(Cell::Problem(problem)),
            }
        });
    }

    /// A slip in the name must not start a session.
    fn resume_session(&mut self, name: String) {
        let host = self.host.clone();
        self.post.spawn(&self.session, async move {
            let others = async {
                let space = host.sessions()?;
                if space.has_session(&name).await? {
                    return Ok(None);
                }
                space.recent_sessions(LISTED_SESSIONS).await.map(Some)
            };
            let others = others.await;
            move |app: &mut App| match others {
                Ok(None) => app.open_session(name),
                Ok(Some(others)) => {
                    let near = did_you_mean(&name, others.iter().map(|(id, _)| id.as_str()));
                    let near = near.map(|near| format!(" Did you mean {near}?")).unwrap_or_default();
                    app.hint = Some(format!("There is no session {name}.{near} /new starts one."));
                    app.composer.give_back(&format!("/sessions {name}"));
                }
                Err(problem) => app.show(Cell::Problem(problem)),
            }
        });
    }

    /// Those that need the user come first.
    fn list_sessions(&mut self, mut sessions: Vec<(String, Option<String>)>) {
        let attention = &self.board.attention;
        for item in attention.iter().take(LISTED_SESSIONS) {
            if sessions.iter().all(|(id, _)| *id != item.session) {
                sessions.push((item.session.clone(), None));
            }
        }
        let item_of = |id: &str| attention.iter().find(|item| item.session == id);
        sessions.sort_by_cached_key(|(id, _)| (*id == self.session, item_of(id).is_none()));
        let choice = |(id, opening): (String, Option<String>)| {
            let opening = opening.unwrap_or_default();
            let note = match item_of(&id) {
                Some(item) => Span::styled(format!("! {}: {}", item.extension, item.summary), URGENT),
                None if id == self.session => muted(format!("(this one) {opening}")),
                None if self.conversations.get(&id).is_some_and(Conversation::is_busy) => {
                    Span::styled(format!("(running) {opening}"), ACCENT)
                }
                None => muted(opening),
            };
            Choice { note, ..Choice::new(id.clone(), "", Intent::Session(id)) }
        };
        let typed = |name: &str| Choice::new(name, "start a session of this name", Intent::Session(name.to_owned()));
        let menu = Menu::with_field(sessions.into_iter().map(choice).collect(), Some(typed));
        self.set_dialog(Some(Dialog::new("Sessions", Control::Menu(menu))));
    }

    pub(super) fn pick_model(&mut self, name: &str) {
        fn choice(name: &str, note: &str) -> Choice {
            Choice::new(name, note, Intent::Model(name.to_owned()))
        }
        if !name.is_empty() {
            if !self.choose_model(name) {
                self.composer.give_back(&format!("/model {name}"));
            }
            return;
        }
        let used = self.models.iter().enumerate();
        let mut choices: Vec<Choice> =
            used.map(|(at, it)| choice(it.name(), if at == 0 { "(this one)" } else { "" })).collect();
        for approved in self.host.extensions().filter(|approved| approved.grants.allows(&Grant::Provider)) {
            let providers = approved.extension.contract().providers.iter().filter(|it| !BUILT_IN.contains(&&*it.name));
            let names = providers.flat_map(|it| it.models.iter().map(|model| format!("{}/{model}", it.name)));
            let unused = names.filter(|name| self.models.iter().all(|model| model.name() != name));
            choices.extend(unused.map(|name| choice(&name, &format!("from {}", approved.extension.id()))));
        }
        let providers = BUILT_IN.iter().map(|name| choice(&format!("{name}/"), "then type a model's name"));
        choices.extend(providers.map(|provider| Choice { intent: None, ..provider }));
        let menu = Menu::with_field(choices, Some(|name| choice(name, "use it as typed")));
        self.set_dialog(Some(Dialog::new("Choose a model", Control::Menu(menu))));
    }

    /// Says whether it can be used.
    pub(super) fn choose_model(&mut self, name: &str) -> bool {
        self.set_dialog(None);
        let used = self.models.iter().position(|model| model.name() == name).map(|at| self.models.remove(at));
        match used.map_or_else(|| Model::named(name, &self.host, &self.options.environment), Ok) {
            Ok(model) => {
                self.models.insert(0, model);
                let when = if self.current().job.is_some() { ", once the work under way is done" } else { "" };
                self.show(Cell::Remark(format!("The model is {name}{when}.")));
                self.look_at_runs();
                true
            }
            Err(problem) => {
                self.show(Cell::Problem(problem));
                false
            }
        }
    }

    pub(super) fn pick_view(&mut self, name: &str) {
        let drawing = self.host.extensions().filter(|approved| approved.grants.allows(&Grant::Ui));
        let views =
            drawing.flat_map(|it| it.extension.contract().views.iter().map(|view| (it.extension.id(), &view.name)));
        let views = views.filter(|(_, view)| name.is_empty() || view.eq_ignore_ascii_case(name));
        let mut choices: Vec<Choice> =
            views.map(|(id, view)| Choice::new(view, id.as_str(), Intent::View(id.clone(), view.clone()))).collect();
        match (choices.len(), name) {
            (0, "") => self.hint = Some("No extension here has a view.".to_owned()),
            (0, _) => {
                self.hint = Some(format!("There is no view {name}. /view lists them."));
                self.composer.give_back(&format!("/view {name}"));
            }
            (1, _) => choices.remove(0).intent.into_iter().for_each(|intent| self.act(intent)),
            _ => self.set_dialog(Some(Dialog::new("Views", Control::Menu(Menu::with_field(choices, None))))),
        }
    }
}
