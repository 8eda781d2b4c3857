//! Puts a question to the person at the terminal. With no terminal, a question is a refusal.

use std::io::IsTerminal;

use rustix::termios::{QueueSelector, tcflush};
use tenon_model::{Code, Diagnostic};
use tenon_package::Listing;

use crate::output;

/// Shows the screen, and returns only if they said yes. `subject` is what needs approval.
pub(crate) fn ask(subject: &str, screen: &str, question: &str) -> Result<(), Diagnostic> {
    if !std::io::stdin().is_terminal() {
        let message = format!("{subject} needs approval, and there is no terminal to ask at");
        return Err(Diagnostic::error(Code::NotApproved, message)
            .detail(screen)
            .help("pass --yes, or run it once at a terminal in this folder and approve it there"));
    }
    match confirm(&format!("{screen}\n{question}")) {
        true => Ok(()),
        false => Err(Diagnostic::error(Code::NotApproved, format!("{subject} was not approved, so nothing was done"))),
    }
}

/// Has them choose from a catalogue, by number or by name.
pub(crate) fn pick(listings: &[Listing]) -> Option<usize> {
    if !std::io::stdin().is_terminal() || listings.is_empty() {
        return None;
    }
    let rows: String = (1..).zip(listings).map(|(number, it)| format!("{number:4}  {}\n", it.summary())).collect();
    drop_typed_ahead();
    output::tell(&format!("This is a catalogue of plugins:\n{rows}Which one? "));
    let mut answer = String::new();
    std::io::stdin().read_line(&mut answer).ok()?;
    let by_name = listings.iter().position(|it| it.name.eq_ignore_ascii_case(answer.trim()));
    by_name.or_else(|| answer.trim().parse::<usize>().ok()?.checked_sub(1))
}

pub(crate) fn confirm(question: &str) -> bool {
    drop_typed_ahead();
    output::tell(&format!("{question} [y/N] "));
    let mut answer = String::new();
    std::io::stdin().read_line(&mut answer).is_ok() && is_yes(&answer)
}

/// What was typed before a question is no answer to it.
pub(crate) fn drop_typed_ahead() {
    let _ = tcflush(std::io::stdin(), QueueSelector::IFlush);
}

pub(crate) fn is_yes(answer: &str) -> bool {
    matches!(answer.trim().to_lowercase().as_str(), "y" | "yes")
}
