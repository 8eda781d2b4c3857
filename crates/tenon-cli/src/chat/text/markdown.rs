//! Markdown. HTML stays text, and a link shows where it leads.

use std::mem::take;

use pulldown_cmark::{Event, HeadingLevel, LinkType, Options, Parser, Tag, TagEnd};
use ratatui::style::{Modifier, Style};
use ratatui::text::Span;

use super::look::{ACCENT, BOLD, PLAIN, muted};
use super::{Break, Sheet, columns};

struct Writer<'a, 's> {
    sheet: &'s mut Sheet,
    /// For each block that the text is inside of: what goes before its next line, and before those after that.
    margins: Vec<(Span<'a>, Span<'a>)>,
    styles: Vec<Style>,
    /// The next number of each open list that has them.
    lists: Vec<Option<u64>>,
    /// Where each open link leads, unless that is its text.
    links: Vec<Option<Span<'a>>>,
    spans: Vec<Span<'a>>,
    table: Vec<Vec<Vec<Span<'a>>>>,
    needs_gap: bool,
}

/// Blocks that are nested deeper are indented no further.
const MOST_MARGINS: usize = 10;
const BETWEEN_COLUMNS: &str = " │ ";

pub(crate) fn write(sheet: &mut Sheet, lead: Span<'static>, text: &str) {
    let mut writer = Writer {
        sheet,
        margins: vec![(lead.clone(), " ".repeat(columns(&lead.content)).into())],
        styles: Vec::new(),
        lists: Vec::new(),
        links: Vec::new(),
        spans: Vec::new(),
        table: Vec::new(),
        needs_gap: false,
    };
    let options = Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS;
    Parser::new_ext(text.trim_start_matches('\u{feff}'), options).for_each(|event| writer.take(event));
}

impl<'a> Writer<'a, '_> {
    fn take(&mut self, event: Event<'a>) {
        match event {
            Event::Start(tag) => self.start(tag),
            Event::End(tag) => self.end(tag),
            Event::Text(text) | Event::Html(text) | Event::InlineHtml(text) => {
                self.spans.push(Span::styled(text.into_string(), self.style()));
            }
            Event::Code(text) => self.spans.push(Span::styled(text.into_string(), self.style().patch(ACCENT))),
            // Models mean the breaks that they write.
            Event::SoftBreak | Event::HardBreak => self.spans.push("\n".into()),
            Event::TaskListMarker(is_done) => self.spans.push(if is_done { "[x] " } else { "[ ] " }.into()),
            Event::Rule => {
                self.open_block();
                self.spans.push(muted("─".repeat(self.room().min(40))));
                self.close_block(Break::Anywhere);
            }
            _ => {}
        }
    }

    fn start(&mut self, tag: Tag<'a>) {
        match tag {
            Tag::Paragraph | Tag::HtmlBlock | Tag::Table(_) => self.open_block(),
            Tag::Heading { level, .. } => {
                self.open_block();
                let underline = if level <= HeadingLevel::H2 { Modifier::UNDERLINED } else { Modifier::empty() };
                self.emphasise(Modifier::BOLD | underline);
            }
            Tag::BlockQuote(_) => self.indent(muted("│ "), muted("│ ")),
            Tag::CodeBlock(_) => {
                self.indent("  ".into(), "  ".into());
                self.styles.push(ACCENT);
            }
            Tag::List(first) => {
                self.open_block();
                self.lists.push(first);
            }
            Tag::Item => {
                let number = self.lists.last_mut().and_then(Option::as_mut).map(|it| std::mem::replace(it, *it + 1));
                let bullet = number.map_or_else(|| "- ".to_owned(), |number| format!("{number}. "));
                let indent = " ".repeat(bullet.len());
                self.indent(bullet.into(), indent.into());
            }
            Tag::TableHead => {
                self.table.push(Vec::new());
                self.styles.push(BOLD);
            }
            Tag::TableRow => self.table.push(Vec::new()),
            Tag::Emphasis => self.emphasise(Modifier::ITALIC),
            Tag::Strong => self.emphasise(Modifier::BOLD),
            Tag::Strikethrough => self.emphasise(Modifier::CROSSED_OUT),
            Tag::Link { link_type, dest_url, .. } | Tag::Image { link_type, dest_url, .. } => {
                let is_its_text = matches!(link_type, LinkType::Autolink | LinkType::Email);
                self.links.push((!is_its_text).then(|| muted(format!(" ({dest_url})"))));
                self.emphasise(Modifier::UNDERLINED);
            }
            _ => {}
        }
    }

    fn end(&mut self, tag: TagEnd) {
        match tag {
            TagEnd::Paragraph | TagEnd::HtmlBlock => self.close_block(Break::Words),
            TagEnd::Heading(_) => {
                self.styles.pop();
                self.close_block(Break::Words);
            }
            TagEnd::CodeBlock => {
                self.styles.pop();
                self.close_block(Break::Anywhere);
                self.margins.pop();
            }
            TagEnd::BlockQuote(_) | TagEnd::Item => {
                self.flush(Break::Words);
                self.margins.pop();
            }
            TagEnd::List(_) => {
                self.lists.pop();
                self.needs_gap |= self.lists.is_empty();
            }
            TagEnd::TableCell => {
                let cell = take(&mut self.spans);
                if let Some(row) = self.table.last_mut() {
                    row.push(cell);
                }
            }
            TagEnd::Table => self.write_table(),
            TagEnd::TableHead | TagEnd::Emphasis | TagEnd::Strong | TagEnd::Strikethrough => drop(self.styles.pop()),
            TagEnd::Link | TagEnd::Image => {
                self.styles.pop();
                self.spans.extend(self.links.pop().flatten());
            }
            _ => {}
        }
    }

    fn style(&self) -> Style {
        self.styles.last().copied().unwrap_or(PLAIN)
    }

    fn emphasise(&mut self, modifier: Modifier) {
        self.styles.push(self.style().add_modifier(modifier));
    }

    fn indent(&mut self, first: Span<'a>, rest: Span<'a>) {
        self.open_block();
        self.margins.push((first, rest));
    }

    fn hanging(&self) -> Vec<Span<'a>> {
        self.margins.iter().take(MOST_MARGINS).map(|(_, rest)| rest.clone()).collect()
    }

    fn room(&self) -> usize {
        self.sheet.width.saturating_sub(self.hanging().iter().map(|span| columns(&span.content)).sum())
    }

    fn open_block(&mut self) {
        self.flush(Break::Words);
        if take(&mut self.needs_gap) {
            let margin = self.hanging();
            self.sheet.line(&margin);
        }
    }

    fn close_block(&mut self, at: Break) {
        if let Some(last) = self.spans.last_mut() {
            last.content = last.content.trim_end_matches(['\r', '\n']).to_owned().into();
        }
        self.flush(at);
        self.needs_gap = true;
    }

    fn flush(&mut self, at: Break) {
        if self.spans.is_empty() {
            return;
        }
        let (rest, margins) = (self.hanging(), self.margins.iter_mut().take(MOST_MARGINS));
        let first: Vec<_> = margins.map(|(next, rest)| std::mem::replace(next, rest.clone())).collect();
        self.sheet.wrap(&first, &rest, &take(&mut self.spans), at);
    }

    /// The widest columns give way until the table fits, and their cells wrap.
    fn write_table(&mut self) {
        let table = take(&mut self.table);
        let width_of = |spans: &[Span<'_>]| spans.iter().map(|span| columns(&span.content)).sum::<usize>();
        let widest = |column| table.iter().filter_map(|row| row.get(column)).map(|cell: &Vec<_>| width_of(cell)).max();
        let natural: Vec<usize> = (0..table.first().map_or(0, Vec::len)).filter_map(widest).collect();
        let room = self.room().saturating_sub(natural.len().saturating_sub(1) * columns(BETWEEN_COLUMNS));
        let fits = |most: &usize| natural.iter().map(|width| width.min(most)).sum::<usize>() <= room;
        let most = (3..=room).rev().find(fits).unwrap_or(3);
        let widths: Vec<usize> = natural.iter().map(|width| most.min(*width)).collect();
        for (place, row) in table.iter().enumerate() {
            let lay_out = |(cell, width): (&Vec<Span<'_>>, &usize)| {
                let mut sheet = Sheet::new(*width);
                sheet.wrap(&[], &[], cell, Break::Words);
                sheet
            };
            let cells: Vec<Sheet> = row.iter().zip(&widths).map(lay_out).collect();
            for line in 0..cells.iter().map(Sheet::height).max().unwrap_or(0) {
                for cell in &cells {
                    let mut spans = cell.lines().get(line).map(|line| line.spans.clone()).unwrap_or_default();
                    spans.last_mut().into_iter().for_each(|it| it.content = it.content.trim_end().to_owned().into());
                    let padding = " ".repeat(cell.width.saturating_sub(width_of(&spans)));
                    self.spans.extend(spans.into_iter().chain([padding.into(), muted(BETWEEN_COLUMNS)]));
                }
                self.spans.pop();
                self.flush(Break::Anywhere);
            }
            if place == 0 {
                let rules: Vec<String> = widths.iter().map(|width| "─".repeat(*width)).collect();
                self.spans.push(muted(rules.join("─┼─")));
                self.flush(Break::Anywhere);
            }
        }
        self.needs_gap = true;
    }
}
