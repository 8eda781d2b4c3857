//! The conversation on the screen. Only the cells in sight are laid out, so its length costs a frame nothing.

use std::collections::HashMap;

use ratatui::text::Line;
use tenon_model::{ExtensionId, Message, Role, Row};

use super::{Call, Cell};
use crate::chat::text::Sheet;

#[derive(Default)]
pub(crate) struct Transcript {
    entries: Vec<Entry>,
    /// The first line in sight. With none, the end is.
    top: Option<Place>,
    is_unfolded: bool,
    /// Its width and height when it was last drawn.
    size: (usize, usize),
    /// The reply that is still coming.
    streaming: Option<usize>,
    timelines: HashMap<ExtensionId, HashMap<String, usize>>,
}

struct Entry {
    cell: Cell,
    /// It is folded where the others are not, or the other way round.
    is_flipped: bool,
    /// With whether it was unfolded then.
    laid_out: Option<(Sheet, bool)>,
}

/// A cell, and a line of that.
type Place = (usize, usize);

/// A flood of lines from one extension goes on in a new cell after this much.
const LOG_BYTES: usize = 64 * 1024;
/// Of more notices, logs and problems than this with nothing between them, the oldest are dropped.
const ASIDES_IN_A_ROW: usize = 200;

impl Transcript {
    /// Shows a stored conversation, in place of all that it had but the timelines.
    pub(crate) fn load(&mut self, messages: Vec<Message>) {
        let before = std::mem::take(self);
        (self.top, self.is_unfolded, self.size) = (before.top, before.is_unfolded, before.size);
        for Message { role, text, .. } in messages {
            match role {
                Role::User => self.push(stored_prompt(text)),
                Role::Assistant { tool_calls, .. } => {
                    self.end_reply(Some(text));
                    for call in tool_calls {
                        self.push(Cell::Call(Call { id: call.id, name: call.name, input: call.input, result: None }));
                    }
                }
                Role::Tool { call_id, is_error } => self.end_call(&call_id, text, is_error),
            }
        }
        for entry in before.entries {
            if let Cell::Timeline(from, row) = entry.cell {
                self.put_timeline_cell(&from, row);
            }
        }
    }

    pub(crate) fn push(&mut self, cell: Cell) {
        let asides = self.entries.iter().rev().take_while(|entry| entry.cell.is_aside()).count();
        if asides >= ASIDES_IN_A_ROW && cell.is_aside() {
            self.entries.remove(self.entries.len() - asides);
        }
        match (self.entries.last_mut(), cell) {
            (Some(Entry { cell: Cell::Log(ours, log), laid_out, .. }), Cell::Log(theirs, line))
                if *ours == theirs && log.len() < LOG_BYTES =>
            {
                log.extend(["\n", &line]);
                *laid_out = None;
            }
            (_, cell) => self.entries.push(Entry { cell, is_flipped: false, laid_out: None }),
        }
    }

    pub(crate) fn extend(&mut self, cells: impl IntoIterator<Item = Cell>) {
        cells.into_iter().for_each(|cell| self.push(cell));
    }

    pub(crate) fn stream(&mut self, piece: &str) {
        match self.streaming.map(|at| self.change(at)) {
            Some(Cell::Reply(text)) => text.push_str(piece),
            _ => {
                self.streaming = Some(self.entries.len());
                self.push(Cell::Reply(piece.to_owned()));
            }
        }
    }

    /// `whole` takes the place of what was streamed. With none, that stays as it is.
    pub(crate) fn end_reply(&mut self, whole: Option<String>) {
        match (self.streaming.take(), whole) {
            (Some(at), Some(text)) if text.trim().is_empty() => *self.change(at) = Cell::Gone,
            (Some(at), Some(text)) => *self.change(at) = Cell::Reply(text),
            (None, Some(text)) if !text.trim().is_empty() => self.push(Cell::Reply(text)),
            _ => {}
        }
    }

    pub(crate) fn end_call(&mut self, id: &str, text: String, is_error: bool) {
        let is_it = |entry: &Entry| matches!(&entry.cell, Cell::Call(call) if call.id == id && call.result.is_none());
        if let Some(Cell::Call(call)) = self.entries.iter().rposition(is_it).map(|at| self.change(at)) {
            call.result = Some((text, is_error));
        }
    }

    /// A cell stays where it first appeared, for as long as its id is among the rows.
    pub(crate) fn set_timeline(&mut self, from: &ExtensionId, rows: Vec<Row>) {
        let places = self.timelines.entry(from.clone()).or_default();
        let gone: Vec<_> = places.extract_if(|id, _| rows.iter().all(|row| row.id != *id)).collect();
        gone.into_iter().for_each(|(_, at)| *self.change(at) = Cell::Gone);
        rows.into_iter().for_each(|row| self.put_timeline_cell(from, row));
    }

    pub(crate) fn keep_timelines(&mut self, is_kept: impl Fn(&ExtensionId) -> bool) {
        let others: Vec<ExtensionId> = self.timelines.keys().filter(|from| !is_kept(from)).cloned().collect();
        others.iter().for_each(|from| self.set_timeline(from, Vec::new()));
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    pub(crate) fn is_scrolled(&self) -> bool {
        self.top.is_some()
    }

    pub(crate) fn scroll(&mut self, lines: isize) {
        let top = self.first_in_sight();
        self.top = Some(if lines < 0 { self.back(top, lines.unsigned_abs()) } else { self.on(top, lines as usize) });
    }

    pub(crate) fn scroll_pages(&mut self, pages: isize) {
        self.scroll(pages * self.size.1.saturating_sub(2).max(1) as isize);
    }

    pub(crate) fn scroll_to_start(&mut self) {
        self.top = Some((0, 0));
    }

    pub(crate) fn scroll_to_end(&mut self) {
        self.top = None;
    }

    pub(crate) fn toggle_all(&mut self) {
        self.is_unfolded ^= true;
        self.entries.iter_mut().for_each(|entry| entry.is_flipped = false);
        self.top = self.top.map(|(at, _)| (at, 0));
    }

    /// Folds or unfolds the cell on that row of the screen, which stays in sight.
    pub(crate) fn toggle_at(&mut self, column: usize, row: usize) {
        let top = self.first_in_sight();
        let (at, _) = self.on(top, row);
        if column < self.size.0 && row < self.size.1 && at < self.entries.len() {
            let height = self.lines(at).len();
            self.entries[at].is_flipped ^= true;
            if self.lines(at).len() != height {
                self.top = Some(top.min((at, 0)));
            }
        }
    }

    pub(crate) fn write(&mut self, sheet: &mut Sheet, height: usize) {
        self.size = (sheet.width, height);
        let (mut at, mut skipped) = self.first_in_sight();
        while sheet.height() < height && at < self.entries.len() {
            let lines = self.lines(at).get(skipped..).unwrap_or_default();
            sheet.copy(&lines[..lines.len().min(height - sheet.height())]);
            (at, skipped) = (at + 1, 0);
        }
    }

    fn put_timeline_cell(&mut self, from: &ExtensionId, row: Row) {
        let end = self.entries.len();
        let at = *self.timelines.entry(from.clone()).or_default().entry(row.id.clone()).or_insert(end);
        let cell = Cell::Timeline(from.clone(), row);
        if at == end { self.push(cell) } else { *self.change(at) = cell }
    }

    fn change(&mut self, at: usize) -> &mut Cell {
        self.entries[at].laid_out = None;
        &mut self.entries[at].cell
    }

    fn lines(&mut self, at: usize) -> &[Line<'static>] {
        let (width, Entry { cell, is_flipped, laid_out }) = (self.size.0, &mut self.entries[at]);
        let is_open = self.is_unfolded != *is_flipped;
        laid_out.take_if(|(sheet, was_open)| (sheet.width, *was_open) != (width, is_open));
        let lay_out = || {
            let mut sheet = Sheet::new(width);
            cell.write(&mut sheet, is_open);
            (sheet, is_open)
        };
        laid_out.get_or_insert_with(lay_out).0.lines()
    }

    /// Whoever has scrolled to the end follows it again.
    fn first_in_sight(&mut self) -> Place {
        let last = self.back((self.entries.len(), 0), self.size.1);
        self.top = self.top.filter(|top| *top < last);
        self.top.unwrap_or(last)
    }

    fn back(&mut self, (mut at, mut line): Place, mut count: usize) -> Place {
        while count > line && at > 0 {
            (count, at) = (count - line, at - 1);
            line = self.lines(at).len();
        }
        (at, line.saturating_sub(count))
    }

    fn on(&mut self, (mut at, line): Place, count: usize) -> Place {
        let mut line = line + count;
        while at < self.entries.len() && line >= self.lines(at).len() {
            (line, at) = (line - self.lines(at).len(), at + 1);
        }
        (at, line)
    }
}

/// The agent stores its own notes, and the skills that a prompt names, as the user's words.
fn stored_prompt(mut text: String) -> Cell {
    if let Some(summary) = text.strip_prefix("A summary of the conversation so far:") {
        return Cell::Summary(summary.trim_start().to_owned());
    }
    if text.starts_with("[The user cancelled that.") {
        return Cell::Remark("Cancelled.".to_owned());
    }
    text.truncate(text.find("\n\n<skill name=").unwrap_or(text.len()));
    Cell::Prompt(text)
}
