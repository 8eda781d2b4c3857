//! `tenon chat` on a pseudo-terminal: whether a long session slows a frame down, and what waiting costs.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::path::Path;
use std::process::Child;
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::{Mode, OFlags};
use rustix::pty::{self, OpenptFlags};
use rustix::termios::{Winsize, tcsetwinsize};
use serde_json::{Value, json};

use crate::report::{Row, Target, count};
use crate::{Options, Result, Subject, expect, memory};

const TALKER: &str = include_str!("../extensions/talker.ts");
const SHORT: usize = 100;
/// Less than the time between two looks at the store, so that a key which changes nothing is an error.
const PATIENCE: Timespec = Timespec { tv_sec: 20, tv_nsec: 0 };
const END_OF_FRAME: &[u8] = b"\x1b[?2026l";
const PAGE_UP: &str = "\x1b[5~";
const PAGE_DOWN: &str = "\x1b[6~";

pub(crate) fn measure(options: &Options) -> Result<Vec<Row>> {
    let (subject, long) = (Subject::new(options)?, options.size(10_000, 1000));
    let talker = subject.extension("talker", TALKER)?;
    let mut chats = [Chat::open(&subject, &talker, long)?, Chat::open(&subject, &talker, SHORT)?];
    // Idle threads and workers end within a minute, and would take their CPU time out of the count.
    std::thread::sleep(Duration::from_secs(options.size(65, 0) as u64));
    let mut rows = Vec::new();
    for (what, keys) in [("a key", ["x", "\x7f"]), ("a page's scroll", [PAGE_UP, PAGE_DOWN])] {
        let (turns, before) = (options.size(500, 20), [chats[0].cpu_time()?, chats[1].cpu_time()?]);
        for _ in 0..turns {
            for chat in &mut chats {
                keys.into_iter().try_for_each(|key| chat.press(key))?;
            }
        }
        let cost =
            |place: usize| chats[place].cpu_time().map(|now| (now - before[place]) / (turns * keys.len()) as f64);
        let measure = format!("A frame after {what} with {} messages, beside {SHORT}", count(long));
        rows.push(Row::time(measure, cost(0)?, cost(1)?, Target::Within(2.0)));
    }
    let (pause, before) = (Duration::from_secs(options.size(35, 1) as u64), chats[0].cpu_time()?);
    std::thread::sleep(pause);
    let used = (chats[0].cpu_time()? - before).max(0.0);
    rows.push(Row::time(
        "The CPU time of an idle chat, beside the time that passed",
        used,
        pause.as_secs_f64(),
        Target::Within(0.01),
    ));
    Ok(rows)
}

struct Chat {
    child: Child,
    terminal: File,
}

impl Chat {
    /// Fills a session with that many messages, and resumes it.
    fn open(subject: &Subject, talker: &Path, messages: usize) -> Result<Self> {
        let (session, script) = (messages.to_string(), subject.path("script.json"));
        let calls = (1..messages / 2).map(|step| json!({ "call": "look", "input": { "step": step } }));
        fs::write(&script, calls.chain([json!("Finished.")]).collect::<Value>().to_string())?;
        let mut run = subject.command(&["run", "Follow the script.", "--session", &session], &[talker]);
        subject.start(run.arg("--script").arg(&script).env("TENON_CONTEXT_TOKENS", "1000000000"))?.drain()?;

        let ours = pty::openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC)?;
        pty::grantpt(&ours).and_then(|()| pty::unlockpt(&ours))?;
        tcsetwinsize(&ours, Winsize { ws_row: 40, ws_col: 120, ws_xpixel: 0, ws_ypixel: 0 })?;
        let flags = OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC;
        let theirs = rustix::fs::open(pty::ptsname(&ours, [])?, flags, Mode::empty())?;
        let mut command = subject.command(&["chat", "--session", &session], &[talker]);
        command.env("TERM", "xterm").env_remove("TENON_MODEL");
        command.stdin(theirs.try_clone()?).stdout(theirs.try_clone()?).stderr(theirs);
        let take_terminal = || {
            rustix::process::setsid()?;
            Ok(rustix::process::ioctl_tiocsctty(rustix::stdio::stdin())?)
        };
        // SAFETY: between fork and exec it makes two system calls, and neither allocates nor locks.
        unsafe { std::os::unix::process::CommandExt::pre_exec(&mut command, take_terminal) };
        let mut chat = Self { child: command.spawn()?, terminal: ours.into() };

        let mut shown = String::new();
        while !shown.contains("presented") {
            shown += &chat.frame()?;
        }
        expect("whether the last call is shown", shown.contains(&format!("step={}", messages / 2 - 1)), true)?;
        Ok(chat)
    }

    /// Waits for the frame that the key brings about.
    fn press(&mut self, key: &str) -> Result<()> {
        self.terminal.write_all(key.as_bytes())?;
        let is_its = |frame: &str| match key {
            "x" => frame.contains('x'),
            PAGE_UP | PAGE_DOWN => frame.len() > 200,
            _ => frame.contains(' '),
        };
        // A look at the store ends in a frame too, which changes nothing.
        while !is_its(&self.frame()?) {}
        Ok(())
    }

    /// In seconds, of every thread of it and of its descendants, as the scheduler counts it.
    fn cpu_time(&self) -> Result<f64> {
        let mut nanoseconds = 0;
        for process in memory::tree(self.child.id()) {
            for thread in fs::read_dir(format!("/proc/{process}/task"))? {
                // A thread that has just ended counts for nothing.
                let figures = fs::read_to_string(thread?.path().join("schedstat")).unwrap_or_else(|_| "0".to_owned());
                nanoseconds += figures.split(' ').next().unwrap_or_default().parse::<u64>()?;
            }
        }
        if nanoseconds == 0 { Err("this kernel keeps no schedstat".into()) } else { Ok(nanoseconds as f64 / 1e9) }
    }

    fn frame(&mut self) -> Result<String> {
        let (mut frame, mut buffer) = (Vec::new(), [0; 1 << 14]);
        while !frame.ends_with(END_OF_FRAME) {
            let is_there = poll(&mut [PollFd::new(&self.terminal, PollFlags::IN)], Some(&PATIENCE))? > 0;
            match is_there.then(|| self.terminal.read(&mut buffer)) {
                Some(Ok(count @ 1..)) => frame.extend(&buffer[..count]),
                _ => return Err(format!("no frame came: {:?}", String::from_utf8_lossy(&frame)).into()),
            }
        }
        Ok(String::from_utf8(frame)?)
    }
}

impl Drop for Chat {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
