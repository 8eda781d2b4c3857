//! How a hook ends when it has no answer. Exit code 2 with a reason on stderr is a refusal to every agent.

use std::process::ExitCode;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use tenon_model::{Code, Diagnostic};

use crate::output;

const REFUSAL: u8 = 2;

static REFUSES: AtomicBool = AtomicBool::new(true);

/// Ends the process at the deadline, whatever it is stuck in. A signal needs no thread, so workers can still be forked.
pub(super) fn arm(deadline: Duration) {
    extern "C" fn at_deadline(_: libc::c_int) {
        const REASON: &[u8] =
            b"error[deadline]: Tenon's extensions did not answer in time\n  help: run `tenon doctor`\n";
        // SAFETY: a signal handler may call both, and the text is static.
        unsafe {
            libc::write(libc::STDERR_FILENO, REASON.as_ptr().cast(), REASON.len());
            libc::_exit(exit_code().into());
        }
    }
    // SAFETY: the handler only reads an atomic, writes and exits. Ignoring SIGXFSZ makes a write fail instead.
    unsafe {
        libc::signal(libc::SIGALRM, at_deadline as *const () as libc::sighandler_t);
        libc::signal(libc::SIGXFSZ, libc::SIG_IGN);
        libc::alarm(deadline.as_secs().try_into().unwrap_or(u32::MAX));
    }
}

/// Says whether a failure from here on is a refusal. At a turn's end, one would send the agent back to work for ever.
pub(super) fn refuse(refuses: bool) {
    REFUSES.store(refuses, Ordering::Relaxed);
}

pub(super) fn refuses() -> bool {
    REFUSES.load(Ordering::Relaxed)
}

pub(super) fn give_up(problem: Diagnostic) -> ExitCode {
    output::report(&if refuses() { problem } else { problem.into_warning() });
    exit_code().into()
}

/// Drops the work, and with it every worker, once nobody is left to read the answer.
pub(super) async fn while_awaited(work: impl Future<Output = Result<(), Diagnostic>>) -> Result<(), Diagnostic> {
    let deserted = async {
        loop {
            tokio::time::sleep(Duration::from_millis(100)).await;
            // Asked for nothing, it still tells of a hang-up.
            let mut stdout = [PollFd::from_borrowed_fd(rustix::stdio::stdout(), PollFlags::empty())];
            if poll(&mut stdout, Some(&Timespec::default())) == Ok(1) {
                return Err(Diagnostic::error(Code::Cancelled, "the agent has gone"));
            }
        }
    };
    tokio::select! {
        biased;
        outcome = work => outcome,
        outcome = deserted => outcome,
    }
}

fn exit_code() -> u8 {
    if refuses() { REFUSAL } else { 0 }
}
