//! A frame. From the bottom up: the status line, the editor or a dialog, the panel, what is going on, the transcript.
//! On a wide screen the panel is beside the transcript.

use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::style::Color;
use ratatui::text::Span;
use tenon_model::Tone;
use tenon_model::protocol::Progress;

use super::app::{App, TICK};
use super::conversation::Job;
use super::text::look::{self, ACCENT, BAD, BOLD, MUTED, URGENT, muted};
use super::text::{Sheet, columns};
use crate::output::count;

/// From this width on, the panel is at the side.
const WIDE: usize = 110;
const SPINNER: [&str; 8] = ["⠋ ", "⠙ ", "⠸ ", "⢰ ", "⣠ ", "⣄ ", "⡆ ", "⠇ "];
const PANEL_KEYS: &str = "↑↓ row · ←→ action · Enter runs it · Esc leaves";
const MOST_LISTED: usize = 3;

impl App {
    pub(super) fn draw(&mut self, frame: &mut Frame<'_>) {
        let area = frame.area();
        let (width, height) = (usize::from(area.width), usize::from(area.height));
        let has_side = width >= WIDE && !self.board.panel.is_empty();
        let was_scrolled = self.current().transcript.is_scrolled();
        let bottom = self.bottom(width, height, has_side);
        let top = Rect { height: area.height - bottom.height() as u16, ..area };
        bottom.paint(Rect { y: top.bottom(), height: bottom.height() as u16, ..area }, frame.buffer_mut());
        if let Some((column, line)) = bottom.cursor.filter(|(column, _)| *column < width) {
            frame.set_cursor_position((column as u16, top.bottom() + line as u16));
        }

        let side = if has_side { (area.width / 3).min(48) } else { 0 };
        let mut transcript = Sheet::new((area.width - side).saturating_sub(has_side.into()).into());
        if self.current().transcript.is_empty() {
            self.welcome(&mut transcript);
        } else {
            self.current().transcript.write(&mut transcript, top.height.into());
        }
        // Only laying the transcript out shows that its end is in sight, which the status line has to say.
        if was_scrolled != self.current().transcript.is_scrolled() {
            frame.buffer_mut().reset();
            return self.draw(frame);
        }
        transcript.paint(Rect { width: transcript.width as u16, ..top }, frame.buffer_mut());
        if has_side {
            self.draw_side(Rect { x: area.width - side, width: side, ..top }, frame);
        }
        if !self.has_colour {
            frame.buffer_mut().content.iter_mut().for_each(|cell| (cell.fg, cell.bg) = (Color::Reset, Color::Reset));
        }
    }

    fn bottom(&mut self, width: usize, height: usize, has_side: bool) -> Sheet {
        let (mut status, mut sheet) = (Sheet::new(width), Sheet::new(width));
        self.hint.iter().for_each(|hint| status.text(look::mark(Some(Tone::Attention)), &[Span::styled(hint, URGENT)]));
        status = status.window(MOST_LISTED);
        status.rule("", MUTED);
        let is_covered = self.front_dialog().is_some();
        self.status(&mut status, is_covered);
        sheet.gap();
        let room = height.saturating_sub(status.height() + 1);
        let elsewhere = self.questions.shown().and_then(|it| it.session.clone()).filter(|it| *it != self.session);
        elsewhere
            .iter()
            .for_each(|it| sheet.line(&[Span::styled(format!("! This is from the session {it}."), URGENT)]));
        let mut draft = Sheet::new(width);
        if self.questions.answers().is_some() && !self.composer.editor.text().is_empty() {
            draft.rule("", MUTED);
            draft.append(self.composer.lay_out(width, (room / 8).max(1), true));
        }
        if let Some(dialog) = self.front_dialog() {
            sheet.append(dialog.lay_out(width, room.saturating_sub(elsewhere.iter().count() + draft.height())));
            sheet.append(draft);
        } else {
            let editor = self.composer.lay_out(width, (room / 2).max(1), !self.board.has_focus);
            sheet.append(self.goings_on(width).window(room / 3));
            if !has_side && !self.board.panel.is_empty() {
                let left = room.saturating_sub(sheet.height() + editor.height() + 1);
                self.strip(&mut sheet, left.min(if self.board.has_focus { height / 2 } else { height / 8 }));
            }
            sheet.rule(if has_side && self.board.has_focus { PANEL_KEYS } else { "" }, MUTED);
            sheet.append(editor);
        }
        sheet.append(status);
        // On a screen with hardly any rows, what is being typed comes first.
        let kept = sheet.cursor.map_or(1, |(_, line)| line);
        sheet.focus = kept..kept + 1;
        sheet.window(height)
    }

    fn goings_on(&mut self, width: usize) -> Sheet {
        let (mut sheet, conversation) = (Sheet::new(width), &self.conversations[&self.session]);
        let waits_to_ask = self.questions.due().is_some();
        conversation.jobs().take(MOST_LISTED).for_each(|job| write_job(&mut sheet, job, waits_to_ask));
        for queued in conversation.queue.iter().take(MOST_LISTED) {
            sheet.line(&[muted("↳ Next: "), queued.text.as_str().into()]);
        }
        if let more @ 1.. = conversation.queue.len().saturating_sub(MOST_LISTED) {
            sheet.line(&[muted(format!("↳ and {more} more"))]);
        }
        if conversation.has_backlog {
            let way = if self.models.is_empty() { "/model gives it a model." } else { "Enter runs it." };
            sheet.line(&[Span::styled(format!("! A queued prompt waits. {way}"), URGENT)]);
        }
        let mut has_key = true;
        for (from, waiting) in self.board.waiting() {
            let action = waiting.cancel.as_ref().filter(|_| std::mem::take(&mut has_key));
            let action = action.map(|button| format!("  Ctrl-X: {}", button.label)).unwrap_or_default();
            let mut summary = Sheet::new(width.saturating_sub(columns(&action).min(width / 2)));
            summary.line(&[
                Span::styled("… ", ACCENT),
                muted(format!("{from} waits: ")),
                waiting.summary.as_str().into(),
            ]);
            sheet.line(&[&summary.lines()[0].spans[..], &[muted(action)]].concat());
        }
        for item in self.board.attention.iter().filter(|item| item.session == self.session).take(MOST_LISTED) {
            let summary = Span::styled(&item.summary, URGENT);
            sheet.line(&[look::mark(Some(Tone::Attention)), muted(format!("{}: ", item.extension)), summary]);
        }
        sheet
    }

    /// The panel, where there is no room for it at the side.
    fn strip(&self, sheet: &mut Sheet, height: usize) {
        let (panel, has_focus) = (&self.board.panel, self.board.has_focus);
        match has_focus {
            true => sheet.rule(PANEL_KEYS, ACCENT),
            false => sheet.rule(&format!("Panel · {} · Tab goes there", count(panel.len(), "row")), MUTED),
        }
        sheet.append(panel.lay_out(sheet.width, height, has_focus, false));
    }

    fn draw_side(&self, area: Rect, frame: &mut Frame<'_>) {
        let (panel, has_focus) = (&self.board.panel, self.board.has_focus);
        for row in area.rows() {
            frame.buffer_mut().set_string(row.x, row.y, "│", if has_focus { ACCENT } else { MUTED });
        }
        let area = Rect { x: area.x + 2, width: area.width - 2, ..area };
        let mut sheet = Sheet::new(area.width.into());
        sheet.line(&[
            muted("Panel · "),
            muted(count(panel.len(), "row")),
            muted(if has_focus { "" } else { " · Tab goes there" }),
        ]);
        sheet.append(panel.lay_out(sheet.width, usize::from(area.height).saturating_sub(1), has_focus, true));
        sheet.paint(area, frame.buffer_mut());
    }

    /// Its parts go on as few lines as they can, and on no more than two. `is_covered` says that a dialog hides the queue.
    fn status(&self, sheet: &mut Sheet, is_covered: bool) {
        let model = self.models.first().map_or("no model", |model| model.name());
        let mut parts = vec![Span::styled(self.session.as_str(), BOLD), muted(model)];
        let queued = self.conversations[&self.session].queue.len();
        if is_covered && queued > 0 {
            parts.push(Span::styled(format!("↳ {} queued", count(queued, "prompt")), ACCENT));
        }
        let mut needy: Vec<&str> = self.board.attention.iter().map(|item| item.session.as_str()).collect();
        needy.retain(|session| *session != self.session);
        needy.sort_unstable();
        needy.dedup();
        match needy[..] {
            [] => {}
            [session] => parts.push(Span::styled(format!("! {session} needs you"), URGENT)),
            _ => parts.push(Span::styled(format!("! {} sessions need you", needy.len()), URGENT)),
        }
        if let running @ 1.. = self.conversations.iter().filter(|(id, it)| **id != self.session && it.is_busy()).count()
        {
            parts.push(Span::styled(format!("▸ {} at work", count(running, "other session")), ACCENT));
        }
        parts.extend(self.catalogue.broken.keys().map(|id| Span::styled(format!("✗ {id} broken"), BAD)));
        parts.extend(self.board.chips());
        if self.conversations[&self.session].transcript.is_scrolled() {
            parts.insert(2, Span::styled("↓ more below", ACCENT));
        }
        let (mut line, mut used, mut is_first) = (Vec::new(), 0, true);
        for part in parts {
            used += columns(&part.content);
            if used > sheet.width && !line.is_empty() && std::mem::take(&mut is_first) {
                line.pop();
                sheet.line(&std::mem::take(&mut line));
                used = columns(&part.content);
            }
            line.extend([part, "  ".into()]);
            used += 2;
        }
        line.pop();
        sheet.line(&line);
    }

    fn welcome(&self, sheet: &mut Sheet) {
        let (workspace, extensions) = (self.host.workspace().display(), self.host.extensions().count());
        sheet.gap();
        sheet.text(
            "  ".into(),
            &[Span::styled("Tenon", BOLD), muted(format!(" in {workspace}, with {}", count(extensions, "extension")))],
        );
        sheet.gap();
        sheet.text("  ".into(), &[muted("Type a prompt, / for a command or $ for a skill. F1 lists the keys.")]);
    }
}

fn write_job(sheet: &mut Sheet, job: &Job, waits_to_ask: bool) {
    const BAR: usize = 10;
    let elapsed = job.began.elapsed();
    let spinner = SPINNER[(elapsed.as_millis() / TICK.as_millis()) as usize % SPINNER.len()];
    let doing = if job.cancel.is_cancelled() { "Cancelling" } else { &job.doing };
    let mut spans = vec![Span::styled(spinner, ACCENT), doing.into()];
    if let Some(Progress { done, total, message }) = &job.progress {
        if let Some(total) = total.filter(|total| *total > 0.0) {
            let filled = ((done / total * BAR as f64) as usize).min(BAR);
            spans.extend([Span::styled(format!(" {}", "█".repeat(filled)), ACCENT), muted("░".repeat(BAR - filled))]);
        }
        let total = total.map(|total| format!("/{total}")).unwrap_or_default();
        spans.push(format!(" {done}{total} {}", message.as_deref().unwrap_or_default()).trim_end().to_owned().into());
    }
    let tail = if waits_to_ask { "it has a question for when you pause" } else { "Esc cancels" };
    spans.push(muted(format!(" · {} s · {tail}", elapsed.as_secs())));
    sheet.line(&spans);
}
