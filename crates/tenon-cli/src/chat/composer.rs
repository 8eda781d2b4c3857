//! The editor for prompts, with its history and its completion.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use ratatui::text::Span;
use serde_json::Value;
use tenon_model::InputShape;

use super::catalogue::{Catalogue, Kind};
use super::text::look::{self, ACCENT, BOLD, PLAIN, muted};
use super::text::{Sheet, columns};
use super::widgets::Editor;

#[derive(Default)]
pub(super) struct Composer {
    pub(super) editor: Editor,
    /// Latest first.
    history: Vec<String>,
    /// The entry that is shown, and what was being typed before that.
    recalled: Option<(usize, String)>,
    offers: Vec<Offer>,
    selected: usize,
}

/// A way to end the word at the cursor.
struct Offer {
    /// Where the word starts.
    start: usize,
    text: String,
    note: String,
    /// Of a command or a skill. Enter takes such an offer too, unless it has been typed out.
    is_name: bool,
}

pub(super) const HISTORY: usize = 200;
const MOST_OFFERS: usize = 8;

impl Composer {
    pub(super) fn new(mut history: Vec<String>) -> Self {
        history.dedup();
        Self { history, ..Self::default() }
    }

    /// Empties the editor into the history.
    pub(super) fn accept(&mut self) {
        if self.history.first().is_none_or(|last| last != self.editor.text()) {
            self.history.insert(0, self.editor.text().to_owned());
            self.history.truncate(HISTORY);
        }
        self.editor.set("");
        self.recalled = None;
        self.offers.clear();
    }

    /// Puts a line that was refused back, unless the next has been begun. The history has it in any case.
    pub(super) fn give_back(&mut self, line: &str) {
        if self.editor.text().is_empty() {
            self.editor.set(line);
        }
    }

    pub(super) fn has_offers(&self) -> bool {
        !self.offers.is_empty()
    }

    /// Says whether there were offers to take away.
    pub(super) fn dismiss(&mut self) -> bool {
        !std::mem::take(&mut self.offers).is_empty()
    }

    /// Says whether the key submits the text.
    pub(super) fn key(&mut self, key: KeyEvent, catalogue: &Catalogue) -> bool {
        let (count, before) = (self.offers.len(), self.editor.before_cursor());
        let offer = self.offers.get(self.selected);
        let is_unfinished = offer.is_some_and(|it| it.is_name && before.get(it.start..) != Some(it.text.trim_end()));
        match key.code {
            KeyCode::Enter if !key.modifiers.is_empty() => self.editor.insert("\n"),
            KeyCode::Char('j') if key.modifiers == KeyModifiers::CONTROL => self.editor.insert("\n"),
            KeyCode::Enter if before.ends_with('\\') => self.editor.replace_from(before.len() - 1, "\n"),
            KeyCode::Enter if !is_unfinished => return true,
            KeyCode::Enter | KeyCode::Tab => {
                offer.into_iter().for_each(|it| self.editor.replace_from(it.start, &it.text))
            }
            KeyCode::Up | KeyCode::Down => {
                let by = if key.code == KeyCode::Up { -1 } else { 1 };
                if count > 0 {
                    self.selected = (self.selected + count).saturating_add_signed(by) % count;
                } else if !self.editor.step(by) {
                    self.recall(-by);
                }
                return false;
            }
            _ => self.editor.key(key),
        }
        (self.offers, self.selected) = (offers(catalogue, self.editor.before_cursor()), 0);
        false
    }

    pub(super) fn lay_out(&mut self, width: usize, height: usize, has_focus: bool) -> Sheet {
        let (mut sheet, mut list) = (Sheet::new(width), Sheet::new(width));
        self.editor.write(&mut sheet, Span::styled("› ", ACCENT.patch(BOLD)), has_focus);
        let widest = self.offers.iter().map(|offer| columns(offer.text.trim_end())).max().unwrap_or(0).min(width / 2);
        for (place, Offer { text, note, .. }) in self.offers.iter().enumerate() {
            let is_selected = place == self.selected;
            let label = Span::styled(
                format!("{:widest$}  ", text.trim_end()),
                if is_selected { ACCENT.patch(BOLD) } else { PLAIN },
            );
            list.line(&["  ".into(), look::pointer(is_selected), label, muted(note)]);
        }
        list.focus = self.selected..self.selected + 1;
        let list = list.window(MOST_OFFERS.min(height.saturating_sub(1)));
        let mut sheet = sheet.window(height - list.height());
        sheet.append(list);
        sheet
    }

    /// Goes that many entries further back.
    fn recall(&mut self, by: isize) {
        let place = self.recalled.as_ref().map_or(-1, |(place, _)| *place as isize) + by;
        match usize::try_from(place).map(|place| (place, self.history.get(place))) {
            Ok((place, Some(entry))) => {
                self.recalled.get_or_insert_with(|| (0, self.editor.text().to_owned())).0 = place;
                self.editor.set(entry);
            }
            Ok((_, None)) => {}
            Err(_) => self.recalled.take().into_iter().for_each(|(_, draft)| self.editor.set(&draft)),
        }
    }
}

fn offers(catalogue: &Catalogue, before: &str) -> Vec<Offer> {
    let start = before.trim_end_matches(|c: char| !c.is_whitespace()).len();
    let word = &before[start..];
    let name =
        |sign: char, name: &str, note: String| Offer { start, text: format!("{sign}{name} "), note, is_name: true };
    let mut names: Vec<Offer> = match word.chars().next() {
        Some('/') if start == 0 => {
            let from = |owner: Option<_>| owner.map(|id| format!("{id}: ")).unwrap_or_default();
            // The list shows only its first few, and the chat's own are the same everywhere.
            let (own, theirs): (Vec<_>, Vec<_>) = catalogue.commands.iter().partition(|it| it.owner().is_none());
            theirs.into_iter().chain(own).map(|it| name('/', &it.name, from(it.owner()) + &it.about)).collect()
        }
        Some('$') => catalogue.skills.iter().map(|(skill, about)| name('$', skill, about.clone())).collect(),
        _ => {
            let command = before.strip_prefix('/').and_then(|line| line.split_once(' '));
            return match command.and_then(|(name, _)| catalogue.find(name).ok()).map(|entry| &entry.kind) {
                Some(Kind::Command(_, schema)) => input_offers(schema, before, start),
                _ => Vec::new(),
            };
        }
    };
    // In a prompt `$HOME` is seldom the start of a skill's name, so only a command is found by a part of its own.
    let typed = word[1..].to_lowercase();
    names.retain(|it| {
        if word.starts_with('/') { it.text.to_lowercase().contains(&typed) } else { it.text.starts_with(word) }
    });
    names.sort_by_key(|it| (it.text.trim_end() != word, !it.text.starts_with(word)));
    names
}

/// The keys that are not given yet, or the values that the key at the cursor lists.
fn input_offers(schema: &Value, before: &str, start: usize) -> Vec<Offer> {
    let (given, word) = before.split_at(start);
    if given.split_whitespace().nth(1).is_some_and(|first| !first.contains('=')) || given.matches('"').count() % 2 == 1
    {
        return Vec::new();
    }
    let offer = |text: String, note: &str| Offer { start, text, note: note.to_owned(), is_name: false };
    let mut offers: Vec<Offer> = match word.split_once('=') {
        Some((key, _)) => {
            InputShape::new(schema).field(key).choices().iter().map(|it| offer(format!("{key}={it} "), "")).collect()
        }
        None => {
            let properties = schema["properties"].as_object().into_iter().flatten();
            let lacking = properties.filter(|(key, _)| !given.contains(&format!(" {key}=")));
            lacking.map(|(key, it)| offer(format!("{key}="), it["description"].as_str().unwrap_or_default())).collect()
        }
    };
    offers.retain(|offer| offer.text.starts_with(word));
    offers
}
