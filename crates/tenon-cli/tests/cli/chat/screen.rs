//! A chat as its user sees it.

use std::num::NonZeroU16;
use std::time::Instant;

use crate::support::{PATIENCE, Ran, Running, Tenon};

pub(super) struct Screen {
    pub(super) running: Running,
    pub(super) emulator: vt100::Parser,
    /// How many bytes the emulator has been given.
    fed: usize,
}

const END_OF_FRAME: &[u8] = b"\x1b[?2026l";

impl Screen {
    /// At 80 by 24.
    #[track_caller]
    pub(super) fn open(tenon: Tenon) -> Self {
        let mut screen = Self::of(tenon.at_terminal());
        screen.shows("────");
        screen
    }

    pub(super) fn of(running: Running) -> Self {
        Self { running, emulator: vt100::Parser::new(size(24), size(80), 0), fed: 0 }
    }

    pub(super) fn press(&mut self, keys: &str) -> &mut Self {
        self.running.send(keys);
        self
    }

    pub(super) fn enter(&mut self, line: &str) -> &mut Self {
        self.press(line).press("\r")
    }

    pub(super) fn paste(&mut self, text: &str) -> &mut Self {
        self.press(&format!("\x1b[200~{text}\x1b[201~"))
    }

    pub(super) fn resize(&mut self, columns: u16, rows: u16) -> &mut Self {
        self.emulator.set_size(size(rows), size(columns));
        self.running.resize(columns, rows);
        self
    }

    /// Waits for a whole frame at that size. The emulator cannot be as small as a terminal can, and keeps its own.
    #[track_caller]
    pub(super) fn survives_size(&mut self, columns: u16, rows: u16) {
        let start = self.running.shown().len();
        self.running.resize(columns, rows);
        let is_redrawn = |sent: &[u8]| sent.ends_with(END_OF_FRAME) && sent.windows(4).any(|it| it == b"\x1b[2J");
        while !is_redrawn(&self.running.shown()[start..]) {
            assert!(
                self.running.shows_more(),
                "it ended:\n{}",
                String::from_utf8_lossy(&self.running.shown()[start..])
            );
        }
    }

    #[track_caller]
    pub(super) fn shows(&mut self, text: &str) -> &mut Self {
        self.until(&format!("shows {text:?}"), |screen| screen.contains(text))
    }

    #[track_caller]
    pub(super) fn hides(&mut self, text: &str) -> &mut Self {
        self.until(&format!("is without {text:?}"), |screen| !screen.contains(text))
    }

    /// Waits until `text` is shown and no work is under way.
    #[track_caller]
    pub(super) fn rests_on(&mut self, text: &str) -> &mut Self {
        self.until(&format!("rests on {text:?}"), |screen| screen.contains(text) && !screen.contains(" s · "))
    }

    /// Only whole frames are looked at.
    #[track_caller]
    pub(super) fn until(&mut self, what: &str, holds: impl Fn(&str) -> bool) -> &mut Self {
        let start = Instant::now();
        loop {
            let unseen = &self.running.shown()[self.fed..];
            if let Some(at) = unseen.windows(END_OF_FRAME.len()).rposition(|it| it == END_OF_FRAME) {
                self.emulator.process(&unseen[..at + END_OF_FRAME.len()]);
                self.fed += at + END_OF_FRAME.len();
            }
            if holds(&self.text()) {
                return self;
            }
            let goes_on = start.elapsed() < PATIENCE && self.running.shows_more();
            let rest = String::from_utf8_lossy(&self.running.shown()[self.fed..]).into_owned();
            assert!(goes_on, "the screen never {what}:\n{}\n{rest:?}", self.text());
        }
    }

    pub(super) fn text(&self) -> String {
        self.emulator.screen().rows(0, u16::MAX).map(|row| format!("{}\n", row.trim_end())).collect()
    }

    /// The cell where `text` starts, on a row that has only narrow characters before it.
    #[track_caller]
    pub(super) fn place_of(&self, text: &str) -> (u16, u16) {
        let shown = self.text();
        let found =
            shown.lines().zip(0..).find_map(|(line, row)| Some((row, line[..line.find(text)?].chars().count() as u16)));
        found.unwrap_or_else(|| panic!("{text:?} is not in:\n{shown}"))
    }

    #[track_caller]
    pub(super) fn quit(mut self) -> Ran {
        self.enter("/quit");
        self.ends()
    }

    /// Asserts that the terminal is as it was at first.
    #[track_caller]
    pub(super) fn ends(mut self) -> Ran {
        let start = Instant::now();
        while start.elapsed() < PATIENCE && self.running.shows_more() {}
        self.emulator.process(&self.running.shown()[self.fed..]);
        let screen = self.emulator.screen();
        assert!(!screen.alternate_screen() && !screen.hide_cursor() && !screen.bracketed_paste(), "{}", self.text());
        assert_eq!(screen.mouse_protocol_mode(), vt100::MouseProtocolMode::None);
        assert!(self.running.takes_lines());
        let stdout = self.text();
        let mut ran = self.running.finish();
        ran.stdout = stdout;
        ran
    }
}

fn size(count: u16) -> NonZeroU16 {
    NonZeroU16::new(count).unwrap()
}
