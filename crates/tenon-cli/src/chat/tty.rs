//! Takes the terminal over, and gives it back however the process ends.

use std::io::{self, BufWriter, Stdout, Write};
use std::mem::ManuallyDrop;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use crossterm::event::{self, Event, KeyboardEnhancementFlags};
use crossterm::style::Print;
use crossterm::{cursor, execute, queue, terminal};
use ratatui::backend::CrosstermBackend;
use ratatui::{Frame, Terminal};
use rustix::process::{Signal, kill_current_process_group};
use tokio::sync::mpsc;

pub(crate) struct Tty {
    /// Dropping it would print, and so panic, once the terminal has gone.
    terminal: ManuallyDrop<Terminal<CrosstermBackend<BufWriter<Stdout>>>>,
    takes_mouse: bool,
}

static IS_TAKEN: AtomicBool = AtomicBool::new(false);

/// Buttons and the wheel alone. crossterm's own command also asks for every movement, each of which would wake the process.
const MOUSE_ON: &str = "\x1b[?1000h\x1b[?1006h";
const MOUSE_OFF: &str = "\x1b[?1006l\x1b[?1000l";

impl Tty {
    pub(crate) fn take(takes_mouse: bool) -> io::Result<Self> {
        let print_panic = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            restore();
            print_panic(panic);
            // A task's panic would leave the others to draw on a terminal that is no longer theirs.
            std::process::exit(101);
        }));
        let backend = CrosstermBackend::new(BufWriter::with_capacity(1 << 16, io::stdout()));
        let tty = Self { terminal: ManuallyDrop::new(Terminal::new(backend)?), takes_mouse };
        tty.enter().map(|()| tty)
    }

    /// Keys, pastes and changes of size. They are read on a thread, which a terminal that has gone cannot hold the host up on.
    pub(crate) fn events(&self) -> io::Result<mpsc::UnboundedReceiver<Event>> {
        // From here on a change of size is heard.
        event::poll(Duration::ZERO)?;
        let (sender, events) = mpsc::unbounded_channel();
        std::thread::spawn(move || while event::read().is_ok_and(|event| sender.send(event).is_ok()) {});
        Ok(events)
    }

    /// The terminal shows the frame once it is whole.
    pub(crate) fn draw(&mut self, draw: impl FnOnce(&mut Frame<'_>)) -> io::Result<()> {
        queue!(self.terminal.backend_mut(), terminal::BeginSynchronizedUpdate)?;
        self.terminal.draw(draw)?;
        execute!(self.terminal.backend_mut(), terminal::EndSynchronizedUpdate)
    }

    /// The next frame is drawn in full.
    pub(crate) fn forget(&mut self) -> io::Result<()> {
        let area = self.terminal.size()?.into();
        self.terminal.resize(area)
    }

    /// Stops the job as Ctrl-Z does, and returns when it is continued.
    pub(crate) fn suspend(&mut self) -> io::Result<()> {
        restore();
        kill_current_process_group(Signal::TSTP)?;
        self.enter().and_then(|()| self.forget())
    }

    fn enter(&self) -> io::Result<()> {
        terminal::enable_raw_mode()?;
        IS_TAKEN.store(true, Ordering::SeqCst);
        // A terminal that knows this tells Shift-Enter from Enter, and the others ignore it.
        let keys = event::PushKeyboardEnhancementFlags(KeyboardEnhancementFlags::DISAMBIGUATE_ESCAPE_CODES);
        let mouse = Print(if self.takes_mouse { MOUSE_ON } else { "" });
        let clear = terminal::Clear(terminal::ClearType::All);
        execute!(io::stdout(), terminal::EnterAlternateScreen, clear, event::EnableBracketedPaste, keys, mouse)
    }
}

impl Drop for Tty {
    fn drop(&mut self) {
        restore();
    }
}

/// Where the terminal has gone, there is nothing to restore and nobody to tell.
fn restore() {
    if IS_TAKEN.swap(false, Ordering::SeqCst) {
        let mut stdout = io::stdout();
        let _ = queue!(stdout, terminal::EndSynchronizedUpdate, Print(MOUSE_OFF), event::PopKeyboardEnhancementFlags);
        let _ = queue!(stdout, event::DisableBracketedPaste, terminal::LeaveAlternateScreen, cursor::Show);
        let _ = stdout.flush();
        let _ = terminal::disable_raw_mode();
    }
}
