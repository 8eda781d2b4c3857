//! What extensions present of the session that is shown, and what waits for the user in any.

use ratatui::text::Span;
use tenon_host::AttentionItem;
use tenon_model::{Diagnostic, ExtensionId, Presentation, Row, Tone, Waiting};

use super::text::look;
use super::text::start_of;
use super::widgets::{Invocation, Rows};

#[derive(Default)]
pub(super) struct Board {
    /// In roster order.
    presented: Vec<(ExtensionId, Result<Presentation, Diagnostic>)>,
    pub(super) panel: Rows,
    /// Whether keys go to the panel.
    pub(super) has_focus: bool,
    pub(super) attention: Vec<AttentionItem>,
}

const LONGEST_CHIP: usize = 120;

impl Board {
    /// These extensions will present. Until they do, each keeps what it had.
    pub(super) fn expect(&mut self, extensions: &[ExtensionId]) {
        let last = |id: &ExtensionId| self.presented.iter().find(|(from, _)| from == id).map(|(_, last)| last.clone());
        let kept = extensions.iter().map(|id| (id.clone(), last(id).unwrap_or_else(|| Ok(Presentation::default()))));
        self.presented = kept.collect();
        self.fill_panel();
    }

    pub(super) fn present(&mut self, extension: &ExtensionId, presentation: Result<Presentation, Diagnostic>) {
        if let Some((_, last)) = self.presented.iter_mut().find(|(from, _)| from == extension) {
            *last = presentation;
        }
        self.fill_panel();
    }

    pub(super) fn problem_of(&self, extension: &ExtensionId) -> Option<&Diagnostic> {
        self.presented.iter().find(|(from, _)| from == extension)?.1.as_ref().err()
    }

    pub(super) fn chips(&self) -> Vec<Span<'static>> {
        let chip = |text: &str, tone| {
            Span::styled(format!("{}{}", look::mark(tone).content, start_of(text, LONGEST_CHIP)), look::style(tone))
        };
        let of_one = |(from, presented): &(ExtensionId, Result<Presentation, Diagnostic>)| match presented {
            Ok(presentation) => presentation.chips.iter().flatten().map(|it| chip(&it.text, it.tone)).collect(),
            Err(_) => vec![chip(from.as_str(), Some(Tone::Error))],
        };
        self.presented.iter().flat_map(of_one).collect()
    }

    pub(super) fn waiting(&self) -> impl Iterator<Item = (&ExtensionId, &Waiting)> {
        self.presented.iter().filter_map(|(from, presented)| Some((from, presented.as_ref().ok()?.waiting.as_ref()?)))
    }

    /// What Ctrl-X runs.
    pub(super) fn cancel_action(&self) -> Option<Invocation> {
        self.waiting().find_map(|(from, waiting)| Some(Invocation::of(from, waiting.cancel.as_ref()?)))
    }

    /// The timeline's cells are in it too if they have actions, since those can be reached nowhere else.
    fn fill_panel(&mut self) {
        let of_one = |(from, presented): &(ExtensionId, Result<Presentation, Diagnostic>)| {
            let rows = match presented {
                Ok(Presentation { rows, timeline, .. }) => {
                    let cells = timeline.iter().flatten().filter(|cell| cell.actions.iter().flatten().next().is_some());
                    rows.iter().flatten().chain(cells).cloned().collect()
                }
                Err(problem) => {
                    let (title, detail) = (format!("{from} cannot be shown"), Some(problem.message.clone()));
                    vec![Row { id: String::new(), title, detail, tone: Some(Tone::Error), actions: None }]
                }
            };
            rows.into_iter().map(|row| (from.clone(), row)).collect::<Vec<_>>()
        };
        self.panel.replace(self.presented.iter().flat_map(of_one).collect());
        self.has_focus &= !self.panel.is_empty();
    }
}
