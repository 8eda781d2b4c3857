//! Styles and marks. Colours are the terminal's own sixteen, and none of them says what no mark says too.

use ratatui::style::{Color, Modifier, Style};
use ratatui::text::Span;
use tenon_model::{Severity, Tone};

pub(crate) const PLAIN: Style = Style::new();
pub(crate) const MUTED: Style = PLAIN.add_modifier(Modifier::DIM);
pub(crate) const BOLD: Style = PLAIN.add_modifier(Modifier::BOLD);
pub(crate) const SELECTED: Style = PLAIN.add_modifier(Modifier::REVERSED);
pub(crate) const ACCENT: Style = PLAIN.fg(Color::Cyan);
pub(crate) const GOOD: Style = PLAIN.fg(Color::Green);
pub(crate) const URGENT: Style = PLAIN.fg(Color::Yellow);
pub(crate) const BAD: Style = PLAIN.fg(Color::Red);

pub(crate) fn style(tone: Option<Tone>) -> Style {
    match tone {
        None => PLAIN,
        Some(Tone::Muted) => MUTED,
        Some(Tone::Running) => ACCENT,
        Some(Tone::Attention) => URGENT,
        Some(Tone::Error) => BAD,
        Some(Tone::Done) => GOOD,
    }
}

/// Two columns wide.
pub(crate) fn mark(tone: Option<Tone>) -> Span<'static> {
    let mark = match tone {
        None => "• ",
        Some(Tone::Muted) => "· ",
        Some(Tone::Running) => "▸ ",
        Some(Tone::Attention) => "! ",
        Some(Tone::Error) => "✗ ",
        Some(Tone::Done) => "✓ ",
    };
    Span::styled(mark, style(tone))
}

pub(crate) fn tone_of(severity: Severity) -> Option<Tone> {
    match severity {
        Severity::Error => Some(Tone::Error),
        Severity::Warning => Some(Tone::Attention),
        Severity::Note => None,
    }
}

/// What stands before an item of a list.
pub(crate) fn pointer(is_selected: bool) -> Span<'static> {
    Span::styled(if is_selected { "› " } else { "  " }, ACCENT)
}

pub(crate) fn muted<'a>(text: impl Into<std::borrow::Cow<'a, str>>) -> Span<'a> {
    Span::styled(text, MUTED)
}
