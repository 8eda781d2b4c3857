//! Text that is being typed, with a cursor that moves by what a person takes for one character.

use std::ops::Range;

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use ratatui::text::Span;
use tenon_model::text::for_terminal;
use unicode_segmentation::UnicodeSegmentation;

use crate::chat::text::{Break, Sheet, columns, fitting};

#[derive(Default)]
pub(crate) struct Editor {
    text: String,
    /// In bytes.
    cursor: usize,
    /// What was last cut.
    killed: String,
    /// How wide its rows were when it was last drawn.
    room: usize,
}

/// Only this much on either side of the cursor is laid out, so a long paste does not slow typing.
const REACH: usize = 4096;

impl Editor {
    pub(crate) fn text(&self) -> &str {
        &self.text
    }

    pub(crate) fn before_cursor(&self) -> &str {
        &self.text[..self.cursor]
    }

    pub(crate) fn set(&mut self, text: &str) {
        (self.text, self.cursor) = (String::new(), 0);
        self.insert(text);
    }

    /// Terminals paste a line break as a carriage return.
    pub(crate) fn insert(&mut self, text: &str) {
        let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n");
        let text = for_terminal(&text);
        self.text.insert_str(self.cursor, &text);
        self.cursor += text.len();
    }

    /// Puts `text` in the place of what is between `start` and the cursor.
    pub(crate) fn replace_from(&mut self, start: usize, text: &str) {
        self.remove(start..self.cursor);
        self.insert(text);
    }

    /// Cuts all of it, so that Ctrl-Y brings it back.
    pub(crate) fn clear(&mut self) {
        self.kill(0..self.text.len());
    }

    pub(crate) fn key(&mut self, KeyEvent { code, modifiers, .. }: KeyEvent) {
        let (ctrl, alt) = (modifiers.contains(KeyModifiers::CONTROL), modifiers.contains(KeyModifiers::ALT));
        let (before, after) = self.text.split_at(self.cursor);
        let previous = self.cursor - before.graphemes(true).next_back().map_or(0, str::len);
        let next = self.cursor + after.graphemes(true).next().map_or(0, str::len);
        let line_start = before.rfind('\n').map_or(0, |at| at + 1);
        let line_end = self.cursor + after.find('\n').unwrap_or(after.len());
        let between_words = |c: char| !c.is_alphanumeric();
        let word_start = before.trim_end_matches(between_words).trim_end_matches(char::is_alphanumeric).len();
        let word_end =
            self.text.len() - after.trim_start_matches(between_words).trim_start_matches(char::is_alphanumeric).len();
        let after_space = before.trim_end().trim_end_matches(|c: char| !c.is_whitespace()).len();
        match (code, ctrl, alt) {
            (KeyCode::Left, false, false) => self.cursor = previous,
            (KeyCode::Right, false, false) => self.cursor = next,
            (KeyCode::Left, ..) | (KeyCode::Char('b'), false, true) => self.cursor = word_start,
            (KeyCode::Right, ..) | (KeyCode::Char('f'), false, true) => self.cursor = word_end,
            (KeyCode::Home, ..) | (KeyCode::Char('a'), true, false) => self.cursor = line_start,
            (KeyCode::End, ..) | (KeyCode::Char('e'), true, false) => self.cursor = line_end,
            (KeyCode::Backspace, false, false) | (KeyCode::Char('h'), true, false) => {
                self.remove(previous..self.cursor)
            }
            (KeyCode::Delete, ..) | (KeyCode::Char('d'), true, false) => self.remove(self.cursor..next),
            (KeyCode::Backspace, ..) => self.kill(word_start..self.cursor),
            (KeyCode::Char('d'), false, true) => self.kill(self.cursor..word_end),
            (KeyCode::Char('w'), true, false) => self.kill(after_space..self.cursor),
            (KeyCode::Char('u'), true, false) => self.kill(line_start.min(previous)..self.cursor),
            (KeyCode::Char('k'), true, false) => self.kill(self.cursor..line_end.max(next)),
            (KeyCode::Char('y'), true, false) => self.insert(&self.killed.clone()),
            (KeyCode::Char(typed), false, false) => self.insert(typed.encode_utf8(&mut [0; 4])),
            _ => {}
        }
    }

    /// Moves the cursor up or down a row, and says whether there was one.
    pub(crate) fn step(&mut self, by: isize) -> bool {
        let (rows, current) = self.rows();
        let Some(row) = current.checked_add_signed(by).and_then(|place| rows.get(place)) else { return false };
        let column = columns(&self.text[rows[current].start..self.cursor]);
        // The end of a row that wraps is the start of the next.
        let wraps = rows.iter().any(|other| other.start == row.end && other != row);
        let text = &self.text[row.clone()];
        let mut places = text.grapheme_indices(true).map(|(at, _)| at).chain((!wraps).then_some(text.len()));
        self.cursor = row.start + places.rfind(|at| columns(&text[..*at]) <= column).unwrap_or(0);
        true
    }

    pub(crate) fn write(&mut self, sheet: &mut Sheet, lead: Span<'_>, has_cursor: bool) {
        let indent = columns(&lead.content);
        // One column is for a space that hangs over, and one for the cursor after that.
        self.room = sheet.width.saturating_sub(indent + 2);
        let (rows, current) = self.rows();
        if has_cursor {
            let line = sheet.height() + current;
            sheet.cursor = Some((indent + columns(&self.text[rows[current].start..self.cursor]), line));
            sheet.focus = line..line + 1;
        }
        for row in rows {
            let lead = if row.start == 0 { lead.clone() } else { " ".repeat(indent).into() };
            sheet.line(&[lead, self.text[row].into()]);
        }
    }

    /// The rows near the cursor, and which of them it is on.
    fn rows(&self) -> (Vec<Range<usize>>, usize) {
        let mut start = self.text.floor_char_boundary((self.cursor / REACH).saturating_sub(1) * REACH);
        let mut rows = Vec::new();
        for mut left in self.text[start..self.text.floor_char_boundary(start + 3 * REACH)].split('\n') {
            loop {
                let count = fitting(left.graphemes(true), self.room, Break::Words);
                let bytes: usize = left.graphemes(true).take(count).map(str::len).sum();
                rows.push(start..start + bytes);
                (start, left) = (start + bytes, &left[bytes..]);
                if left.is_empty() {
                    break;
                }
            }
            start += 1;
        }
        let current = rows.iter().rposition(|row| row.start <= self.cursor).unwrap_or(0);
        (rows, current)
    }

    fn kill(&mut self, range: Range<usize>) {
        if !range.is_empty() {
            self.killed = self.text[range.clone()].to_owned();
            self.remove(range);
        }
    }

    fn remove(&mut self, range: Range<usize>) {
        self.cursor = range.start;
        self.text.replace_range(range, "");
    }
}
