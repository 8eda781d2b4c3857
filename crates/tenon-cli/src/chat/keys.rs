//! Where each key, paste and click goes. The chat's own keys are looked for before any shortcut.

use crossterm::event::{Event, KeyCode, KeyEvent, KeyEventKind, KeyModifiers, MouseButton, MouseEvent, MouseEventKind};
use tenon_model::limits::{self, MIB};

use super::app::App;
use super::widgets::{Control, Dialog, Intent};

/// What only the terminal can do.
pub(super) enum Request {
    Suspend,
    Repaint,
}

const QUIT_HINT: &str = "Press Ctrl-C again to quit.";
const WHEEL_LINES: isize = 3;

impl App {
    pub(super) fn input(&mut self, event: Event) -> Option<Request> {
        match event {
            Event::Key(key) if key.kind != KeyEventKind::Release => {
                self.questions.note_key();
                return self.key(key);
            }
            Event::Paste(text) => {
                self.questions.note_key();
                self.paste(&text);
            }
            Event::Mouse(mouse) => self.mouse(mouse),
            // A terminal may have moved its text about, even if it has ended up at the size that it had.
            Event::Resize(..) => return Some(Request::Repaint),
            _ => {}
        }
        None
    }

    /// The one that has the keyboard.
    pub(super) fn front_dialog(&mut self) -> Option<&mut Dialog> {
        self.questions.shown().map(|question| &mut question.dialog).or(self.dialog.as_mut())
    }

    fn key(&mut self, key: KeyEvent) -> Option<Request> {
        let (name, hint) = (name_of(key), self.hint.take());
        match (name.as_str(), key.code) {
            ("ctrl+z", _) => return Some(Request::Suspend),
            ("ctrl+l", _) => return Some(Request::Repaint),
            ("ctrl+o", _) => self.current().transcript.toggle_all(),
            ("ctrl+c", _) => self.interrupt(hint.as_deref() == Some(QUIT_HINT)),
            (_, KeyCode::Esc) => drop(self.escape()),
            (_, KeyCode::PageUp) => self.scroll_pages(-1),
            (_, KeyCode::PageDown) => self.scroll_pages(1),
            _ if self.questions.answers().is_some() => self.key_at_question(key),
            _ if self.front_dialog().is_some() => {
                let intent = self.front_dialog().and_then(|dialog| dialog.key(key));
                intent.into_iter().for_each(|intent| self.act(intent));
            }
            ("f1", _) => self.show_help(),
            ("ctrl+x", _) => self.board.cancel_action().into_iter().for_each(|action| self.invoke(action)),
            ("ctrl+d", _) if self.composer.editor.text().is_empty() => self.is_done = true,
            (_, KeyCode::Home) if key.modifiers == KeyModifiers::CONTROL => self.current().transcript.scroll_to_start(),
            (_, KeyCode::End) if key.modifiers == KeyModifiers::CONTROL => self.current().transcript.scroll_to_end(),
            _ => match self.catalogue.shortcuts.iter().find(|(keys, _)| *keys == name) {
                Some((_, invocation)) => self.invoke(invocation.clone()),
                None => self.edit(key),
            },
        }
        None
    }

    /// Typing goes on into the editor, and selects an answer only while that is all of the text. So no part of a
    /// sentence answers, be it the first letter or the last, and neither does the Tab that was to complete a word.
    fn key_at_question(&mut self, key: KeyEvent) {
        if !matches!(key.code, KeyCode::Up | KeyCode::Down | KeyCode::Enter) {
            self.composer.dismiss();
            self.composer.editor.key(key);
            // The start of the sentence may be in a field that the question has covered.
            let covers_field =
                self.dialog.as_ref().is_some_and(|it| matches!(it.control, Control::Menu(_) | Control::Form(_)));
            return self.questions.spell(if covers_field { "" } else { self.composer.editor.text() });
        }
        let Some(question) = self.questions.shown() else { return };
        match question.dialog.key(key) {
            Some(intent) => {
                if question.is_spelled {
                    self.composer.editor.set("");
                }
                self.act(intent);
            }
            None if key.code == KeyCode::Enter && !self.composer.editor.text().is_empty() => {
                self.hint = Some("Answer with ↑↓ and Enter first. What you typed is kept.".to_owned());
            }
            None => {}
        }
    }

    fn edit(&mut self, key: KeyEvent) {
        match key.code {
            KeyCode::Tab | KeyCode::BackTab if !self.composer.has_offers() => {
                self.board.has_focus = !self.board.has_focus && !self.board.panel.is_empty();
            }
            code if self.board.has_focus && !matches!(code, KeyCode::Char(_) | KeyCode::Backspace) => {
                self.board.panel.key(code).into_iter().for_each(|intent| self.act(intent));
            }
            _ => {
                self.board.has_focus = false;
                if self.composer.key(key, &self.catalogue) {
                    self.enter();
                }
            }
        }
    }

    /// Backs out of the innermost thing, and says whether there was one.
    fn escape(&mut self) -> bool {
        if let Some(question) = self.questions.shown() {
            let (is_approval, session) = (question.tool.is_some(), question.session.clone());
            self.questions.answer(is_approval.then_some(Intent::Deny));
            if is_approval {
                self.conversation(session.as_deref()).cancel();
            }
        } else if self.dialog.is_some() {
            self.set_dialog(None);
        } else if !std::mem::take(&mut self.board.has_focus) && !self.composer.dismiss() {
            let conversation = self.current();
            let is_at_work = conversation.jobs().any(|job| !job.cancel.is_cancelled());
            conversation.cancel();
            conversation.transcript.scroll_to_end();
            return is_at_work;
        }
        true
    }

    fn interrupt(&mut self, is_second: bool) {
        self.composer.dismiss();
        match self.escape() {
            true => {}
            false if !self.composer.editor.text().is_empty() => self.composer.editor.clear(),
            false if is_second => self.is_done = true,
            false => self.hint = Some(QUIT_HINT.to_owned()),
        }
    }

    fn scroll_pages(&mut self, pages: isize) {
        match self.front_dialog().filter(|dialog| dialog.scrolls()) {
            Some(dialog) => dialog.scroll_pages(pages),
            None => self.current().transcript.scroll_pages(pages),
        }
    }

    fn paste(&mut self, text: &str) {
        if text.len() + self.composer.editor.text().len() > MIB {
            self.hint = Some(limits::too_large("The paste is left out: with it the text", MIB).message);
        } else if self.questions.answers().is_some() {
            self.composer.dismiss();
            self.composer.editor.insert(text);
            self.questions.spell("");
        } else if let Some(dialog) = self.front_dialog() {
            dialog.paste(text);
        } else {
            (self.hint, self.board.has_focus) = (None, false);
            self.composer.dismiss();
            self.composer.editor.insert(text);
        }
    }

    fn mouse(&mut self, MouseEvent { kind, column, row, .. }: MouseEvent) {
        let lines = match kind {
            MouseEventKind::ScrollUp => -WHEEL_LINES,
            MouseEventKind::ScrollDown => WHEEL_LINES,
            MouseEventKind::Down(MouseButton::Left) => {
                return self.current().transcript.toggle_at(column.into(), row.into());
            }
            _ => return,
        };
        match self.front_dialog().filter(|dialog| dialog.scrolls()) {
            Some(dialog) => dialog.scroll(lines),
            None => self.current().transcript.scroll(lines),
        }
    }
}

/// As a shortcut is spelled. It is empty for a key that cannot be one.
fn name_of(KeyEvent { code, mut modifiers, .. }: KeyEvent) -> String {
    let key = match code {
        KeyCode::Char(c) => {
            modifiers.set(KeyModifiers::SHIFT, modifiers.contains(KeyModifiers::SHIFT) || c.is_ascii_uppercase());
            c.to_ascii_lowercase().to_string()
        }
        KeyCode::F(number) => format!("f{number}"),
        _ => return String::new(),
    };
    let all = [(KeyModifiers::CONTROL, "ctrl+"), (KeyModifiers::ALT, "alt+"), (KeyModifiers::SHIFT, "shift+")];
    all.into_iter().filter(|(held, _)| modifiers.contains(*held)).map(|(_, name)| name).collect::<String>() + &key
}
