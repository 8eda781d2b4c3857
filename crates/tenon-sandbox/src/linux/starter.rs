//! Finds the program that started this process, and tells later whether it still runs.

use std::fmt;
use std::str::FromStr;

const SHELLS: [&str; 7] = ["sh", "bash", "dash", "ash", "zsh", "fish", "ksh"];

/// The nearest ancestor that is no shell. As text it names that one process, and no later one with its id.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Starter {
    id: u32,
    /// In clock ticks since the machine started.
    started: u64,
}

struct Status {
    process: Starter,
    parent: u32,
    is_shell: bool,
}

impl Starter {
    /// `None` if it cannot be seen from here.
    pub fn find() -> Option<Self> {
        let first = Status::of(std::os::unix::process::parent_id());
        let mut ancestors = std::iter::successors(first, |it| it.is_shell.then(|| Status::of(it.parent))?);
        ancestors.find(|it| !it.is_shell).map(|it| it.process)
    }

    pub fn is_alive(self) -> bool {
        Status::of(self.id).is_some_and(|now| now.process == self)
    }
}

impl Status {
    fn of(id: u32) -> Option<Self> {
        let bytes = std::fs::read(format!("/proc/{id}/stat")).ok()?;
        let text = String::from_utf8_lossy(&bytes);
        let (name, rest) = text.split_once('(')?.1.rsplit_once(") ")?;
        let field = |number: usize| rest.split(' ').nth(number - 3);
        let process = Starter { id, started: field(22)?.parse().ok()? };
        let status = Self { process, parent: field(4)?.parse().ok()?, is_shell: SHELLS.contains(&name) };
        (!matches!(field(3)?, "Z" | "X")).then_some(status)
    }
}

impl fmt::Display for Starter {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}@{}", self.id, self.started)
    }
}

impl FromStr for Starter {
    type Err = std::num::ParseIntError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (id, started) = text.split_once('@').unwrap_or((text, ""));
        Ok(Self { id: id.parse()?, started: started.parse()? })
    }
}
