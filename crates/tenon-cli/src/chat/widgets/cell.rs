//! One entry of a transcript, and how it looks folded and unfolded.

use ratatui::text::Span;
use serde_json::Value;
use tenon_model::{Diagnostic, ExtensionId, Row, Tone};

use crate::chat::text::look::{self, ACCENT, BAD, BOLD, MUTED, muted};
use crate::chat::text::{Sheet, call, markdown, start_of};

pub(crate) enum Cell {
    Prompt(String),
    /// A prompt that an extension or another process queued.
    Continuation(String),
    Reply(String),
    Call(Call),
    /// A command as it could be typed, and its result.
    Command(String, Value),
    /// Tenon's own words.
    Remark(String),
    Notice(ExtensionId, String, Option<Tone>),
    Log(ExtensionId, String),
    Problem(Diagnostic),
    Timeline(ExtensionId, Row),
    /// What has taken the place of older messages.
    Summary(String),
    /// It was taken back, and keeps its place so that later cells keep theirs.
    Gone,
}

pub(crate) struct Call {
    pub(crate) id: String,
    /// With the specialist's before it, if it is one's.
    pub(crate) name: String,
    pub(crate) input: Value,
    /// Its text, and whether that tells of a failure.
    pub(crate) result: Option<(String, bool)>,
}

const FOLDED_RESULT: usize = 3;
const FOLDED_TEXT: usize = 12;

impl Cell {
    /// Whether an extension can bring about any number of them.
    pub(super) fn is_aside(&self) -> bool {
        matches!(self, Self::Notice(..) | Self::Log(..) | Self::Problem(_))
    }

    pub(crate) fn write(&self, sheet: &mut Sheet, is_open: bool) {
        if matches!(self, Self::Gone) {
            return;
        }
        sheet.gap();
        let shown = |lines| if is_open { None } else { Some(lines) };
        match self {
            Self::Prompt(text) => folded(sheet, text, shown(FOLDED_TEXT), |sheet, text| {
                sheet.text(Span::styled("› ", ACCENT.patch(BOLD)), &[Span::styled(text, BOLD)]);
            }),
            Self::Continuation(text) => folded(sheet, text, shown(FOLDED_TEXT), |sheet, text| {
                sheet.text(Span::styled("↻ ", ACCENT), &[muted("Queued: "), text.into()]);
            }),
            Self::Reply(text) => markdown::write(sheet, "  ".into(), text),
            Self::Call(call) => call.write(sheet, is_open),
            Self::Command(line, result) => {
                sheet.line(&[look::mark(Some(Tone::Done)), line.into()]);
                if !result.is_null() {
                    output(sheet, &call::plain(result), shown(FOLDED_TEXT), false);
                }
            }
            Self::Remark(text) => sheet.text(look::mark(Some(Tone::Muted)), &[muted(text)]),
            Self::Notice(from, text, tone) => {
                sheet.text(look::mark(*tone), &[muted(format!("{from}: ")), Span::styled(text, look::style(*tone))]);
            }
            Self::Log(from, text) => {
                sheet.line(&[look::mark(Some(Tone::Muted)), muted(format!("{from} logs"))]);
                output(sheet, text, shown(FOLDED_RESULT), false);
            }
            Self::Problem(problem) => folded(sheet, &problem.to_string(), shown(FOLDED_TEXT), |sheet, text| {
                let (tone, (head, rest)) =
                    (look::tone_of(problem.severity), text.split_once(':').unwrap_or((text, "")));
                sheet.text(look::mark(tone), &[Span::styled(head, look::style(tone)), ":".into(), rest.into()]);
            }),
            Self::Timeline(from, Row { title, detail, tone, .. }) => {
                let title = Span::styled(start_of(title, 1024), look::style(*tone));
                sheet.text(look::mark(*tone), &[muted(format!("{from}: ")), title]);
                output(sheet, detail.as_deref().unwrap_or_default(), shown(FOLDED_RESULT), false);
            }
            Self::Summary(text) => {
                sheet.line(&[look::mark(Some(Tone::Muted)), muted("The model has only a summary of what came before")]);
                output(sheet, text, shown(FOLDED_RESULT), false);
            }
            Self::Gone => {}
        }
    }
}

impl Call {
    fn write(&self, sheet: &mut Sheet, is_open: bool) {
        let tone = match self.result {
            None => Tone::Running,
            Some((_, true)) => Tone::Error,
            Some((_, false)) => Tone::Done,
        };
        let gist = if is_open { String::new() } else { call::gist(&self.input) };
        sheet.line(&[look::mark(Some(tone)), Span::styled(&self.name, BOLD), " ".into(), gist.into()]);
        if is_open {
            call::write_input(sheet, &self.input);
        } else {
            let start = sheet.height();
            let unseen = call::write_diff(sheet, &self.input, Some(FOLDED_TEXT + 1));
            sheet.fold(start, FOLDED_TEXT, unseen);
        }
        if let Some((text, is_error)) = &self.result {
            output(sheet, text, (!is_open).then_some(FOLDED_RESULT), *is_error);
        }
    }
}

fn output(sheet: &mut Sheet, text: &str, most: Option<usize>, is_error: bool) {
    if !text.trim().is_empty() {
        folded(sheet, text.trim_end(), most, |sheet, text| {
            sheet.verbatim(muted("  │ "), Span::styled(text, if is_error { BAD } else { MUTED }));
        });
    }
}

/// Writes `most` lines of a text, without laying out much more than that.
fn folded(sheet: &mut Sheet, text: &str, most: Option<usize>, write: impl Fn(&mut Sheet, &str)) {
    let Some(most) = most else { return write(sheet, text) };
    let (start, part) = (sheet.height(), start_of(text, (most + 2) * sheet.width * 4));
    write(sheet, part);
    sheet.fold(start, most, part.len() < text.len());
}
