//! A process that is under way, on pipes or on a pseudo-terminal. No wait on it is endless, and dropping it kills it.

use std::fs::File;
use std::io::{Read, Write};
use std::os::fd::AsFd;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};

use rustix::fs::{Mode, OFlags};
use rustix::process::{Pid, Signal};
use rustix::pty::{self, OpenptFlags};
use rustix::termios::{self, LocalModes, Winsize};

use super::{PATIENCE, Process, Ran, eventually};

pub(crate) struct Running {
    child: Child,
    stdin: Option<Sender<Vec<u8>>>,
    stdout: Stream,
    stderr: Stream,
    terminal: Option<File>,
    root: PathBuf,
}

struct Stream {
    chunks: Receiver<Vec<u8>>,
    bytes: Vec<u8>,
    /// How much of it has been waited for.
    seen: usize,
}

impl Running {
    pub(super) fn on_pipes(mut command: Command, root: PathBuf) -> Self {
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let stdin = Some(feed(child.stdin.take().unwrap()));
        let (stdout, stderr) = (Stream::of(child.stdout.take().unwrap()), Stream::of(child.stderr.take().unwrap()));
        Self { child, stdin, stdout, stderr, terminal: None, root }
    }

    pub(super) fn at_terminal(mut command: Command, root: PathBuf) -> Self {
        let ours = pty::openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC).unwrap();
        pty::grantpt(&ours).and_then(|()| pty::unlockpt(&ours)).unwrap();
        set_size(&ours, 80, 24);
        let (name, flags) = (pty::ptsname(&ours, []).unwrap(), OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC);
        let theirs = rustix::fs::open(name, flags, Mode::empty()).unwrap();
        command.stdin(theirs.try_clone().unwrap()).stdout(theirs.try_clone().unwrap()).stderr(theirs);
        let take_terminal = || {
            rustix::process::setsid()?;
            Ok(rustix::process::ioctl_tiocsctty(rustix::stdio::stdin())?)
        };
        // SAFETY: between fork and exec it makes two system calls, and neither allocates nor locks.
        let child = unsafe { command.pre_exec(take_terminal) }.spawn().unwrap();
        let ours = File::from(ours);
        let stdin = Some(feed(ours.try_clone().unwrap()));
        let (stdout, stderr) = (Stream::of(ours.try_clone().unwrap()), Stream::of(std::io::empty()));
        Self { child, stdin, stdout, stderr, terminal: Some(ours), root }
    }

    pub(crate) fn send(&mut self, bytes: impl Into<Vec<u8>>) {
        // A process may end without reading its input.
        let _ = self.stdin.as_ref().unwrap().send(bytes.into());
    }

    pub(crate) fn close_stdin(&mut self) {
        self.stdin = None;
    }

    /// Waits for more of stdout, and gives it up to the end of `text`.
    #[track_caller]
    pub(crate) fn expect(&mut self, text: &str) -> String {
        let Some(found) = self.stdout.through(text) else { panic!("{text:?} never came:\n{}", self.so_far(None)) };
        found
    }

    #[track_caller]
    pub(crate) fn expect_stderr(&mut self, text: &str) -> String {
        let Some(found) = self.stderr.through(text) else { panic!("{text:?} never came:\n{}", self.so_far(None)) };
        found
    }

    pub(crate) fn wait_until_echo_is_off(&self) {
        let modes = || termios::tcgetattr(self.terminal.as_ref().unwrap()).unwrap().local_modes;
        eventually("the terminal stops echoing", || !modes().contains(LocalModes::ECHO));
    }

    pub(crate) fn id(&self) -> u32 {
        self.child.id()
    }

    pub(crate) fn resize(&self, columns: u16, rows: u16) {
        set_size(self.terminal.as_ref().unwrap(), columns, rows);
    }

    /// Whether the terminal echoes and gathers lines, as a shell's commands expect it to.
    pub(crate) fn takes_lines(&self) -> bool {
        let modes = termios::tcgetattr(self.terminal.as_ref().unwrap()).unwrap().local_modes;
        modes.contains(LocalModes::ECHO | LocalModes::ICANON)
    }

    /// All of stdout that has been read.
    pub(crate) fn shown(&self) -> &[u8] {
        &self.stdout.bytes
    }

    /// Waits for more of stdout, and says whether it came.
    pub(crate) fn shows_more(&mut self) -> bool {
        self.stdout.chunks.recv_timeout(PATIENCE).map(|chunk| self.stdout.bytes.extend(chunk)).is_ok()
    }

    pub(crate) fn signal(&self, signal: Signal) {
        rustix::process::kill_process(Pid::from_child(&self.child), signal).unwrap();
    }

    /// Its children, theirs, and so on.
    pub(crate) fn descendants(&self) -> Vec<Process> {
        Process::below(self.child.id())
    }

    pub(crate) fn workers(&self) -> Vec<Process> {
        self.descendants().into_iter().filter(Process::is_worker).collect()
    }

    /// Closes stdin, and waits for the end.
    #[track_caller]
    pub(crate) fn finish(mut self) -> Ran {
        self.stdin = None;
        let is_over = self.stdout.reaches_end() && self.stderr.reaches_end();
        assert!(is_over, "it did not end:\n{}", self.so_far(None));
        eventually("it exits", || self.child.try_wait().unwrap().is_some());
        let code = self.child.wait().unwrap().code();
        self.so_far(code)
    }

    fn so_far(&mut self, code: Option<i32>) -> Ran {
        Ran { code, stdout: self.stdout.text(), stderr: self.stderr.text(), root: self.root.clone() }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

impl Stream {
    fn of(mut source: impl Read + Send + 'static) -> Self {
        let (sender, chunks) = mpsc::channel();
        std::thread::spawn(move || {
            let mut buffer = vec![0; 64 * 1024];
            while let Ok(count @ 1..) = source.read(&mut buffer)
                && sender.send(buffer[..count].to_vec()).is_ok()
            {}
        });
        Self { chunks, bytes: Vec::new(), seen: 0 }
    }

    fn through(&mut self, text: &str) -> Option<String> {
        let mut from = self.seen;
        loop {
            if let Some(at) = self.bytes[from..].windows(text.len()).position(|it| it == text.as_bytes()) {
                let start = std::mem::replace(&mut self.seen, from + at + text.len());
                return Some(String::from_utf8_lossy(&self.bytes[start..self.seen]).into_owned());
            }
            from = from.max(self.bytes.len().saturating_sub(text.len()));
            self.bytes.extend(self.chunks.recv_timeout(PATIENCE).ok()?);
        }
    }

    fn reaches_end(&mut self) -> bool {
        loop {
            match self.chunks.recv_timeout(PATIENCE) {
                Ok(chunk) => self.bytes.extend(chunk),
                Err(error) => return error == RecvTimeoutError::Disconnected,
            }
        }
    }

    fn text(&mut self) -> String {
        self.bytes.extend(self.chunks.try_iter().flatten());
        String::from_utf8_lossy(&self.bytes).into_owned()
    }
}

fn set_size(terminal: impl AsFd, columns: u16, rows: u16) {
    termios::tcsetwinsize(terminal, Winsize { ws_row: rows, ws_col: columns, ws_xpixel: 0, ws_ypixel: 0 }).unwrap();
}

/// Writes on a thread, so that a process that does not read cannot hang a test.
fn feed(mut sink: impl Write + Send + 'static) -> Sender<Vec<u8>> {
    let (sender, chunks) = mpsc::channel::<Vec<u8>>();
    std::thread::spawn(move || chunks.iter().try_for_each(|chunk| sink.write_all(&chunk)));
    sender
}
