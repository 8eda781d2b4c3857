//! All that is on the screen, and what it takes to act on it.

use std::collections::BTreeMap;
use std::time::Duration;

use tenon_agent::{Model, Options};
use tenon_host::{Host, LiveHost};
use tenon_model::{Diagnostic, ExtensionId};
use tokio::time::Instant;
use tokio_util::sync::DropGuard;

use super::board::Board;
use super::catalogue::Catalogue;
use super::composer::{Composer, HISTORY};
use super::conversation::{Conversation, Stored};
use super::post::Post;
use super::questions::Questions;
use super::runs::REQUEST_PREFIX;
use super::widgets::{Cell, Dialog, Intent};
use crate::arguments::Chat;
use crate::commands::run::{chosen_model, options};

pub(super) struct App {
    pub(super) live: LiveHost,
    /// The one that the catalogue and the board come from.
    pub(super) host: Host,
    pub(super) post: Post,
    pub(super) options: Options,
    /// Those that have been chosen here, the current one first.
    pub(super) models: Vec<Model>,
    /// Each session that has been opened. One goes on working while another is shown.
    pub(super) conversations: BTreeMap<String, Conversation>,
    pub(super) session: String,
    pub(super) catalogue: Catalogue,
    pub(super) composer: Composer,
    pub(super) board: Board,
    pub(super) dialog: Option<Dialog>,
    /// What the dialog shows, if that is an extension's view. Dropping it stops the drawing.
    pub(super) view: Option<(ExtensionId, String, DropGuard)>,
    pub(super) questions: Questions,
    /// Dropping it stops the tasks that follow the host and the session.
    pub(super) following: Option<DropGuard>,
    /// Shown until the next key.
    pub(super) hint: Option<String>,
    pub(super) has_colour: bool,
    pub(super) is_done: bool,
}

/// How often the sign of work moves.
pub(super) const TICK: Duration = Duration::from_millis(125);

impl App {
    pub(super) async fn start(
        chat: &Chat,
        live: LiveHost,
        post: Post,
        environment: BTreeMap<String, String>,
        yes: bool,
    ) -> Result<Self, Diagnostic> {
        let (host, session) = (live.latest(), chat.session.id.clone());
        let model = chosen_model(&chat.model, &host, &environment)?;
        let conversation = Conversation::new(Stored::read(&host, &session).await?);
        let mut app = Self {
            models: Vec::from_iter(model),
            conversations: [(session.clone(), conversation)].into(),
            catalogue: Catalogue::of(&host, None),
            composer: Composer::new(host.sessions()?.recent_prompts(REQUEST_PREFIX, HISTORY).await?),
            board: Board::default(),
            dialog: None,
            view: None,
            questions: Questions::new(yes),
            following: None,
            hint: None,
            has_colour: environment.get("NO_COLOR").is_none_or(String::is_empty),
            is_done: false,
            options: options(chat.max_steps, environment),
            live,
            host,
            post,
            session,
        };
        app.follow();
        Ok(app)
    }

    /// That session's, or with none the one that is shown.
    pub(super) fn conversation(&mut self, session: Option<&str>) -> &mut Conversation {
        self.conversations.entry(session.unwrap_or(&self.session).to_owned()).or_default()
    }

    pub(super) fn current(&mut self) -> &mut Conversation {
        self.conversation(None)
    }

    /// Adds what the user has just brought about, where they see it.
    pub(super) fn show(&mut self, cell: Cell) {
        self.current().transcript.push(cell);
        self.current().transcript.scroll_to_end();
    }

    pub(super) fn set_dialog(&mut self, dialog: Option<Dialog>) {
        (self.dialog, self.view) = (dialog, None);
    }

    pub(super) fn act(&mut self, intent: Intent) {
        match intent {
            Intent::Session(session) => self.open_session(session),
            Intent::Model(name) => drop(self.choose_model(&name)),
            Intent::View(extension, name) => self.open_view(extension, name),
            Intent::Invoke(invocation) => self.invoke(invocation),
            Intent::Submit => self.submit_form(),
            Intent::Allow | Intent::AlwaysAllow | Intent::Deny | Intent::Answer(_) => {
                self.questions.answer(Some(intent))
            }
        }
    }

    /// Takes on the extensions as they now are.
    pub(super) fn adopt_host(&mut self) {
        self.host = self.live.latest();
        let catalogue = Catalogue::of(&self.host, Some(&self.catalogue));
        for id in std::mem::replace(&mut self.catalogue, catalogue).broken.into_keys() {
            if self.host.extensions().any(|approved| *approved.extension.id() == id) {
                self.current().transcript.push(Cell::Remark(format!("{id} works again.")));
            }
        }
        self.follow();
        if let Some((extension, name, _)) = self.view.take() {
            self.follow_view(extension, name);
        }
    }

    /// When the screen changes by itself, if it does.
    pub(super) fn next_tick(&mut self) -> Option<Instant> {
        let is_moving = self.current().is_busy() && self.questions.shown().is_none();
        is_moving.then(|| Instant::now() + TICK).into_iter().chain(self.questions.due()).min()
    }
}
