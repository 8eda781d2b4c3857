//! Approvals and `ctx.ask`. They are put one at a time, and never while the user is typing something else.

use std::collections::{HashSet, VecDeque};
use std::time::Duration;

use futures_util::future::{BoxFuture, FutureExt};
use ratatui::text::Span;
use serde_json::Value;
use tenon_host::Approver;
use tenon_model::{ExtensionId, Tone};
use tokio::sync::oneshot;
use tokio::time::Instant;

use super::post::{self, Post};
use super::text::call;
use super::text::look::{URGENT, muted};
use super::widgets::{Cell, Choice, Control, Dialog, Intent, Menu};

pub(super) struct Questions {
    open: VecDeque<Question>,
    /// Whether the first of them is on the screen.
    is_shown: bool,
    last_key: Instant,
    /// `--yes`.
    allows_all: bool,
    allowed: HashSet<Tool>,
}

pub(super) struct Question {
    pub(super) session: Option<String>,
    /// Set for an approval.
    pub(super) tool: Option<Tool>,
    pub(super) dialog: Dialog,
    /// Whether the editor's text was typed to select an answer, and so is no draft.
    pub(super) is_spelled: bool,
    answer: oneshot::Sender<Intent>,
}

/// A tool's extension, if it has one, and its name.
type Tool = (Option<ExtensionId>, String);

enum Subject {
    Call { tool: Tool, input: Value, guard: Option<(ExtensionId, String)> },
    Ask { asker: ExtensionId, text: String, choices: Vec<String> },
}

/// How long the keyboard has to be still before a question takes it over.
const LULL: Duration = Duration::from_millis(500);

impl Questions {
    pub(super) fn new(allows_all: bool) -> Self {
        Self { open: VecDeque::new(), is_shown: false, last_key: Instant::now(), allows_all, allowed: HashSet::new() }
    }

    /// Drops those that nobody waits for any more, and shows the next if its time has come.
    pub(super) fn refresh(&mut self) {
        self.is_shown &= self.open.front().is_some_and(|first| !first.answer.is_closed());
        self.open.retain(|question| !question.answer.is_closed());
        self.is_shown |= self.due().is_some_and(|due| due <= Instant::now());
    }

    /// When the one that waits can be shown.
    pub(super) fn due(&self) -> Option<Instant> {
        (!self.is_shown && !self.open.is_empty()).then(|| self.last_key + LULL)
    }

    pub(super) fn shown(&mut self) -> Option<&mut Question> {
        self.open.front_mut().filter(|_| self.is_shown)
    }

    /// The answers of the one that is shown, if it is answered from a list.
    pub(super) fn answers(&mut self) -> Option<&mut Menu> {
        match &mut self.shown()?.dialog.control {
            Control::Menu(menu) if !menu.has_field() => Some(menu),
            _ => None,
        }
    }

    /// Selects the answer that `text` spells, or else none.
    pub(super) fn spell(&mut self, text: &str) {
        let is_spelled = self.answers().is_some_and(|menu| menu.select_spelled(text));
        self.shown().into_iter().for_each(|question| question.is_spelled = is_spelled);
    }

    pub(super) fn note_key(&mut self) {
        self.last_key = Instant::now();
    }

    /// With no intent, the asker learns that nobody answers.
    pub(super) fn answer(&mut self, intent: Option<Intent>) {
        self.is_shown = false;
        if let Some((Question { tool, answer, .. }, intent)) = self.open.pop_front().zip(intent) {
            self.allowed.extend(tool.filter(|_| matches!(intent, Intent::AlwaysAllow)));
            let _ = answer.send(intent);
        }
    }

    pub(super) fn dismiss_all(&mut self) {
        self.open.clear();
    }

    fn put(&mut self, session: Option<String>, subject: Subject, answer: oneshot::Sender<Intent>) {
        let (tool, dialog) = match subject {
            Subject::Call { tool, guard: None, .. } if self.allows_all || self.allowed.contains(&tool) => {
                return drop(answer.send(Intent::Allow));
            }
            Subject::Call { tool, input, guard } => (Some(tool.clone()), approval(tool, input, guard)),
            Subject::Ask { asker, text, choices } => (None, ask(&asker, text, choices)),
        };
        self.open.push_back(Question { session, tool, dialog, is_spelled: false, answer });
    }
}

fn approval((owner, name): Tool, input: Value, guard: Option<(ExtensionId, String)>) -> Dialog {
    let keyed = |key, label, intent| Choice { key: Some(key), ..Choice::new(label, "", intent) };
    let mut choices = vec![keyed('y', "Yes, this once", Intent::Allow), keyed('n', "No", Intent::Deny)];
    if guard.is_none() {
        choices.push(Choice::new(format!("Yes, and every call of {name} until I quit"), "", Intent::AlwaysAllow));
    }
    let title = match owner {
        Some(owner) => format!("Allow {name}, a tool of {owner}?"),
        None => format!("Allow {name}, a built-in tool?"),
    };
    let mut dialog = Dialog::new(title, Control::Menu(Menu::of_answers(choices))).with_body(move |sheet| {
        if let Some((guard, reason)) = &guard {
            sheet.text(
                Span::styled("! ", URGENT),
                &[Span::styled(format!("{guard} asks: "), URGENT), reason.replace('\n', " ").into()],
            );
        }
        call::write_input(sheet, &input);
        if sheet.height() == 0 {
            sheet.line(&[muted("  It has no input.")]);
        }
    });
    (dialog.style, dialog.keys) = (URGENT, "y, n or ↑↓, then Enter · Esc refuses it and cancels the run");
    dialog
}

fn ask(asker: &ExtensionId, text: String, choices: Vec<String>) -> Dialog {
    fn choice(answer: &str) -> Choice {
        Choice::new(answer, "", Intent::Answer(answer.to_owned()))
    }
    let numbered =
        choices.iter().zip(1..).map(|(it, number)| Choice { key: char::from_digit(number, 10), ..choice(it) });
    let (menu, keys) = match choices.is_empty() {
        true => (Menu::with_field(Vec::new(), Some(choice)), "Enter answers · Esc gives no answer"),
        false => (Menu::of_answers(numbered.collect()), "A number or ↑↓, then Enter · Esc gives no answer"),
    };
    let mut dialog = Dialog::new(format!("{asker} asks"), Control::Menu(menu));
    dialog.set_body(move |sheet| sheet.text("  ".into(), &[text.as_str().into()]));
    dialog.keys = keys;
    dialog
}

impl Post {
    async fn put(&self, subject: Subject) -> Option<Intent> {
        /// Has a question that was given up taken off the screen.
        struct Redraw<'a>(&'a Post);
        impl Drop for Redraw<'_> {
            fn drop(&mut self) {
                self.0.send(|_| {});
            }
        }
        let (_redraw, session, (sender, answer)) = (Redraw(self), post::session(), oneshot::channel());
        self.send(move |app| app.questions.put(session, subject, sender));
        answer.await.ok()
    }
}

impl Approver for Post {
    fn approve<'a>(&'a self, question: tenon_host::Question<'a>) -> BoxFuture<'a, Option<bool>> {
        let tool = (question.owner.cloned(), question.action.name.clone());
        let guard = question.guard.map(|(id, reason)| (id.clone(), reason.to_owned()));
        let answer = self.put(Subject::Call { tool, input: question.action.input.clone(), guard });
        answer.map(|answer| Some(matches!(answer?, Intent::Allow | Intent::AlwaysAllow))).boxed()
    }

    fn ask<'a>(
        &'a self,
        asker: &'a ExtensionId,
        text: &'a str,
        choices: &'a [String],
    ) -> BoxFuture<'a, Option<String>> {
        let answer = self.put(Subject::Ask { asker: asker.clone(), text: text.to_owned(), choices: choices.to_vec() });
        answer.map(|answer| if let Intent::Answer(text) = answer? { Some(text) } else { None }).boxed()
    }

    fn notify(&self, from: &ExtensionId, text: &str, tone: Option<Tone>) {
        self.tell(from, text, |from, text| Cell::Notice(from, text, tone));
    }
}
