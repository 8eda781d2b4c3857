//! Lines of one width. All that is drawn is written to a sheet, and this is where control characters become text.

use std::ops::Range;

use ratatui::buffer::{Buffer, CellWidth};
use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use tenon_model::text::for_terminal;
use unicode_segmentation::UnicodeSegmentation;

use super::look::{BOLD, MUTED, muted};

pub(crate) struct Sheet {
    pub(crate) width: usize,
    lines: Vec<Line<'static>>,
    /// The lines that [`Self::window`] keeps in sight.
    pub(crate) focus: Range<usize>,
    /// As a column and a line.
    pub(crate) cursor: Option<(usize, usize)>,
}

#[derive(Clone, Copy)]
pub(crate) enum Break {
    Words,
    /// For text in which every space counts.
    Anywhere,
}

const TAB: &str = "    ";
/// No screen shows more than this on one line.
const LINE_BYTES: usize = 4096;

impl Sheet {
    pub(crate) fn new(width: usize) -> Self {
        Self { width, lines: Vec::new(), focus: 0..0, cursor: None }
    }

    pub(crate) fn height(&self) -> usize {
        self.lines.len()
    }

    pub(crate) fn lines(&self) -> &[Line<'static>] {
        &self.lines
    }

    /// Lines that another sheet has made.
    pub(crate) fn copy(&mut self, lines: &[Line<'static>]) {
        self.lines.extend_from_slice(lines);
    }

    pub(crate) fn append(&mut self, other: Self) {
        self.cursor = other.cursor.map(|(column, line)| (column, line + self.height())).or(self.cursor);
        self.lines.extend(other.lines);
    }

    pub(crate) fn gap(&mut self) {
        self.lines.push(Line::default());
    }

    /// One line, cut short if need be.
    pub(crate) fn line(&mut self, spans: &[Span<'_>]) {
        let flat = |span: &Span<'_>| (clean(start_of(&span.content, LINE_BYTES)).replace('\n', " "), span.style);
        let texts: Vec<_> = spans.iter().map(flat).collect();
        let glyphs = glyphs(&texts);
        let fit = |room| fitting(glyphs.iter().map(|(glyph, _)| *glyph), room, Break::Anywhere);
        if fit(self.width) == glyphs.len() {
            return self.push(&[], &glyphs);
        }
        let kept = &glyphs[..fit(self.width.saturating_sub(1))];
        self.push(&[], &[kept, &[("…", kept.last().map(|(_, style)| *style).unwrap_or_default())]].concat());
    }

    /// Prose, whose later lines hang below the end of `lead`.
    pub(crate) fn text(&mut self, lead: Span<'_>, spans: &[Span<'_>]) {
        let indent = " ".repeat(columns(&lead.content));
        self.wrap(&[lead], &[indent.into()], spans, Break::Words);
    }

    /// Text as it is, with `margin` before every line, so that none can pass for something else.
    pub(crate) fn verbatim(&mut self, margin: Span<'_>, text: Span<'_>) {
        let margin = [margin];
        self.wrap(&margin, &margin, &[text], Break::Anywhere);
    }

    /// `first` goes before the first line, and `rest` before the others.
    pub(crate) fn wrap(&mut self, first: &[Span<'_>], rest: &[Span<'_>], spans: &[Span<'_>], at: Break) {
        let texts: Vec<_> = spans.iter().map(|span| (clean(&span.content), span.style)).collect();
        let mut margin = first;
        for mut left in glyphs(&texts).split(|(glyph, _)| *glyph == "\n") {
            loop {
                let room = self.width.saturating_sub(margin.iter().map(|span| columns(&span.content)).sum());
                let (row, others) = left.split_at(fitting(left.iter().map(|(glyph, _)| *glyph), room, at));
                self.push(margin, row);
                (margin, left) = (rest, others);
                if left.is_empty() {
                    break;
                }
            }
        }
    }

    /// A line across, with a title in it unless that is empty.
    pub(crate) fn rule(&mut self, title: &str, style: Style) {
        if title.is_empty() {
            return self.line(&[Span::styled("─".repeat(self.width), style)]);
        }
        let across = "─".repeat(self.width.saturating_sub(columns(title) + 4));
        let title = Span::styled(format!(" {title} "), if style == MUTED { style } else { style.patch(BOLD) });
        self.line(&[Span::styled("──", style), title, Span::styled(across, style)]);
    }

    /// Keeps the first `most` of the lines from `start` on, and says if there were more.
    pub(crate) fn fold(&mut self, start: usize, most: usize, unseen: bool) {
        if self.height() > start + most + 1 || unseen {
            self.lines.truncate(start + most);
            self.line(&[muted("  … Ctrl-O unfolds the rest")]);
        }
    }

    /// Keeps `height` lines around the focus.
    pub(crate) fn window(mut self, height: usize) -> Self {
        let above = height.saturating_sub(self.focus.len()) / 2;
        let start = self.focus.start.saturating_sub(above).min(self.height().saturating_sub(height));
        self.lines.drain(..start);
        self.lines.truncate(height);
        let cursor = self.cursor.and_then(|(column, line)| Some((column, line.checked_sub(start)?)));
        Self { cursor: cursor.filter(|(_, line)| *line < height), focus: 0..0, ..self }
    }

    pub(crate) fn paint(&self, area: Rect, buffer: &mut Buffer) {
        for (line, row) in self.lines.iter().zip(area.rows()) {
            buffer.set_line(row.x, row.y, line, row.width);
        }
    }

    fn push(&mut self, margin: &[Span<'_>], glyphs: &[(&str, Style)]) {
        let margin = margin.iter().map(|span| Span::styled(clean(&span.content), span.style));
        let runs = glyphs.chunk_by(|one, next| one.1 == next.1);
        let spans = runs.map(|run| Span::styled(run.iter().map(|(glyph, _)| *glyph).collect::<String>(), run[0].1));
        self.lines.push(margin.chain(spans).collect());
    }
}

/// How many of the graphemes go on a line of `room` columns: at least one, and perhaps a space more than there is room for.
pub(crate) fn fitting<'a>(graphemes: impl Iterator<Item = &'a str>, room: usize, at: Break) -> usize {
    let (mut used, mut count, mut last_break) = (0, 0, None);
    for grapheme in graphemes {
        let width = width_of(grapheme);
        used += width;
        if used > room && count > 0 {
            return match at {
                Break::Words if grapheme == " " => count + 1,
                Break::Words => last_break.unwrap_or(count),
                Break::Anywhere => count,
            };
        }
        count += 1;
        // The scripts with wide characters have no spaces to break at.
        if grapheme == " " || width > 1 {
            last_break = Some(count);
        }
    }
    count
}

/// How wide it is once it is on a sheet.
pub(crate) fn columns(text: &str) -> usize {
    for_terminal(text).graphemes(true).map(width_of).sum()
}

pub(crate) fn start_of(text: &str, bytes: usize) -> &str {
    &text[..text.floor_char_boundary(bytes)]
}

fn width_of(grapheme: &str) -> usize {
    match grapheme {
        "\t" => TAB.len(),
        _ if grapheme.contains(char::is_control) => 1,
        _ => grapheme.cell_width().into(),
    }
}

fn clean(text: &str) -> String {
    for_terminal(text).replace('\t', TAB)
}

fn glyphs(texts: &[(String, Style)]) -> Vec<(&str, Style)> {
    texts.iter().flat_map(|(text, style)| text.graphemes(true).map(move |glyph| (glyph, *style))).collect()
}
