//! What takes the editor's place for a while: a title, a text that scrolls, and something to operate below that.

use crossterm::event::{KeyCode, KeyEvent};
use ratatui::style::Style;
use ratatui::text::Span;

use super::{Form, Intent, Menu, Rows};
use crate::chat::text::Sheet;
use crate::chat::text::look::{ACCENT, BOLD, muted};

pub(crate) struct Dialog {
    pub(crate) title: String,
    pub(crate) style: Style,
    pub(crate) control: Control,
    /// Says which keys work.
    pub(crate) keys: &'static str,
    body: Box<dyn Fn(&mut Sheet)>,
    laid_out: Option<Sheet>,
    scroll: usize,
    /// How many lines of the body were last in sight.
    page: usize,
}

pub(crate) enum Control {
    None,
    Menu(Menu),
    Rows(Rows),
    Form(Box<Form>),
}

/// A longer list scrolls, and leaves the conversation in sight.
const TALLEST_MENU: usize = 12;

impl Dialog {
    pub(crate) fn new(title: impl Into<String>, control: Control) -> Self {
        let keys = match control {
            Control::None => "Esc closes",
            Control::Menu(_) => "↑↓ select · Enter chooses · Esc closes",
            Control::Rows(_) => "↑↓ row · ←→ action · Enter runs it · Esc closes",
            Control::Form(_) => "Tab next field · Enter runs it · Esc closes · * required",
        };
        Self {
            title: title.into(),
            style: ACCENT,
            control,
            keys,
            body: Box::new(|_| {}),
            laid_out: None,
            scroll: 0,
            page: 1,
        }
    }

    pub(crate) fn with_body(mut self, body: impl Fn(&mut Sheet) + 'static) -> Self {
        self.set_body(body);
        self
    }

    pub(crate) fn set_body(&mut self, body: impl Fn(&mut Sheet) + 'static) {
        (self.body, self.laid_out) = (Box::new(body), None);
    }

    /// Whether its body is too long to be in sight.
    pub(crate) fn scrolls(&self) -> bool {
        self.laid_out.as_ref().is_none_or(|body| body.height() > self.page)
    }

    pub(crate) fn scroll(&mut self, lines: isize) {
        self.scroll = self.scroll.saturating_add_signed(lines);
    }

    pub(crate) fn scroll_pages(&mut self, pages: isize) {
        self.scroll(pages * self.page as isize);
    }

    pub(crate) fn paste(&mut self, text: &str) {
        match &mut self.control {
            Control::Menu(menu) => menu.paste(text),
            Control::Form(form) => form.paste(text),
            Control::None | Control::Rows(_) => {}
        }
    }

    pub(crate) fn key(&mut self, key: KeyEvent) -> Option<Intent> {
        match (key.code, &mut self.control) {
            (_, Control::Menu(menu)) => return menu.key(key),
            (_, Control::Form(form)) => return form.key(key),
            (code, Control::Rows(rows)) if !rows.is_empty() => return rows.key(code),
            (KeyCode::Up, _) => self.scroll(-1),
            (KeyCode::Down, _) => self.scroll(1),
            _ => {}
        }
        None
    }

    pub(crate) fn lay_out(&mut self, width: usize, height: usize) -> Sheet {
        self.laid_out.take_if(|body| body.width != width);
        let body = self.laid_out.get_or_insert_with(|| {
            let mut body = Sheet::new(width);
            (self.body)(&mut body);
            body
        });
        // The title, the keys, and the line between the body and the control.
        let room = height.saturating_sub(3);
        let most = room.saturating_sub(body.height()).max(room / 2);
        let control = match &mut self.control {
            Control::None => Sheet::new(width),
            Control::Menu(menu) => menu.lay_out(width, most.min(TALLEST_MENU)),
            Control::Rows(rows) => rows.lay_out(width, most, true, false),
            Control::Form(form) => form.lay_out(width, most),
        };
        self.page = room.saturating_sub(control.height()).min(body.height());
        self.scroll = self.scroll.min(body.height() - self.page);

        let mut sheet = Sheet::new(width);
        sheet.rule(&self.title, self.style);
        sheet.copy(&body.lines()[self.scroll..][..self.page]);
        if self.page < body.height() {
            let (first, last, all) = (self.scroll + 1, self.scroll + self.page, body.height());
            let place = format!("  Lines {first} to {last} of {all}. PgUp and PgDn show the others.");
            sheet.line(&[Span::styled(place, self.style.patch(BOLD))]);
        } else if self.page > 0 && control.height() > 0 {
            sheet.gap();
        }
        sheet.append(control);
        let keys = match &self.control {
            Control::Rows(rows) if rows.is_empty() => "Esc closes",
            Control::Form(form) if form.is_lacking() => {
                "Tab next field · Enter next required field · Esc closes · * required"
            }
            _ => self.keys,
        };
        sheet.line(&["  ".into(), muted(keys)]);
        sheet
    }
}
