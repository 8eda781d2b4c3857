//! Extensions' rows with their actions, in the panel and in a view.

use crossterm::event::KeyCode;
use ratatui::text::Span;
use tenon_model::{Button, ExtensionId, Row};

use super::{Intent, Invocation};
use crate::chat::text::look::{self, BOLD, MUTED, PLAIN, SELECTED, muted};
use crate::chat::text::{Break, Sheet, start_of};

#[derive(Default)]
pub(crate) struct Rows {
    rows: Vec<(ExtensionId, Row)>,
    selected: usize,
    action: usize,
}

/// Of the selected row's title and detail.
const SHOWN_BYTES: usize = 2048;

impl Invocation {
    pub(crate) fn of(extension: &ExtensionId, button: &Button) -> Self {
        Self { extension: extension.clone(), command: button.command.clone(), input: button.input.clone() }
    }
}

impl Rows {
    pub(crate) fn len(&self) -> usize {
        self.rows.len()
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }

    /// The selection stays with its row and its action, where those stay.
    pub(crate) fn replace(&mut self, rows: Vec<(ExtensionId, Row)>) {
        let was = self.rows.get(self.selected).map(|(from, row)| (from, &row.id));
        let place = rows.iter().position(|(from, row)| Some((from, &row.id)) == was);
        let button = self.buttons().get(self.action).cloned();
        self.selected = place.unwrap_or(self.selected).min(rows.len().saturating_sub(1));
        self.rows = rows;
        self.action = self.buttons().iter().position(|it| Some(it) == button.as_ref()).unwrap_or(0);
    }

    pub(crate) fn key(&mut self, code: KeyCode) -> Option<Intent> {
        let last = self.rows.len().checked_sub(1)?;
        let (selected, action) = match code {
            KeyCode::Up => (self.selected.saturating_sub(1), 0),
            KeyCode::Down => (self.selected + 1, 0),
            KeyCode::Home => (0, 0),
            KeyCode::End => (last, 0),
            KeyCode::Left => (self.selected, self.action.saturating_sub(1)),
            KeyCode::Right => (self.selected, self.action + 1),
            KeyCode::Enter => {
                return Some(Intent::Invoke(Invocation::of(
                    &self.rows[self.selected].0,
                    self.buttons().get(self.action)?,
                )));
            }
            _ => return None,
        };
        self.selected = selected.min(last);
        self.action = action.min(self.buttons().len().saturating_sub(1));
        None
    }

    /// A row takes one line, unless it is selected or the list `is_tall`. Such a list also names each extension.
    pub(crate) fn lay_out(&self, width: usize, height: usize, has_focus: bool, is_tall: bool) -> Sheet {
        let (mut sheet, selected) = (Sheet::new(width), if has_focus { self.selected } else { 0 });
        let near = self.rows.iter().enumerate().skip(selected.saturating_sub(height)).take(2 * height + 1);
        for (place, (from, row)) in near {
            if is_tall && place.checked_sub(1).is_none_or(|before| self.rows[before].0 != *from) {
                sheet.gap();
                sheet.line(&[Span::styled(from.as_str(), BOLD)]);
            }
            let (is_selected, start) = (has_focus && place == selected, sheet.height());
            let buttons = row.actions.iter().flatten().enumerate().flat_map(|(at, button)| {
                let style = if !is_selected {
                    MUTED
                } else if at == self.action {
                    SELECTED
                } else {
                    PLAIN
                };
                [Span::styled(format!("[{}]", start_of(&button.label, 80)), style), " ".into()]
            });
            let buttons: Vec<Span<'_>> = buttons.collect();
            let detail = row.detail.iter().filter(|it| !it.is_empty()).map(|it| muted(start_of(it, SHOWN_BYTES)));
            let parts = [detail.collect(), buttons].into_iter().filter(|part: &Vec<_>| !part.is_empty());
            let (mark, title) = (look::mark(row.tone), start_of(&row.title, SHOWN_BYTES));
            if is_selected {
                let mut whole = Sheet::new(width);
                whole.text(look::pointer(true), &[Span::styled(title, look::style(row.tone).patch(BOLD))]);
                let mut tail = Sheet::new(width);
                for part in parts {
                    whole.append(std::mem::replace(&mut tail, Sheet::new(width)));
                    tail.wrap(&["  ".into()], &["  ".into()], &part, Break::Words);
                }
                // However long its texts are, its actions stay in sight.
                sheet.append(whole.window(height.saturating_sub(tail.height()).max(1)));
                sheet.append(tail);
                sheet.focus = start..sheet.height();
            } else if is_tall {
                sheet.line(&[mark, title.into()]);
                parts.for_each(|part| sheet.line(&[vec!["  ".into()], part].concat()));
            } else {
                let parts = parts.flat_map(|part| [vec!["  ".into()], part].concat());
                sheet.line(&[mark, title.into()].into_iter().chain(parts).collect::<Vec<_>>());
            }
        }
        sheet.window(height)
    }

    fn buttons(&self) -> &[Button] {
        self.rows.get(self.selected).and_then(|(_, row)| row.actions.as_deref()).unwrap_or_default()
    }
}
