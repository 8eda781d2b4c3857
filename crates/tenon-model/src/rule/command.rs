//! A rule's `command`: a glob over the words of one simple command, with a space between each two.

use super::glob::Glob;
use super::{Fit, Reading};
use crate::shell::{self, Commands};
use crate::{Code, Diagnostic};

const OPERATORS: [char; 5] = ['|', '&', ';', '<', '>'];
const QUOTES: [char; 3] = ['\'', '"', '`'];

#[derive(Clone, Debug)]
pub(crate) struct CommandPattern {
    pub(super) text: String,
    words: Glob,
    /// One such as `curl * | sh` holds syntax that words have lost, so it is also looked for in the line as written.
    written: Option<Glob>,
}

impl CommandPattern {
    pub(crate) fn new(text: &str, reading: Reading) -> Result<Self, Diagnostic> {
        let text = text.split_whitespace().collect::<Vec<_>>().join(" ");
        let has_syntax = text.contains(OPERATORS) || text.contains(QUOTES) || text.contains("$(");
        if has_syntax && reading == Reading::Narrow {
            let message = format!("{text:?} holds shell syntax, and a rule allows only the words of a lone command");
            return Err(Diagnostic::error(Code::Rule, message).help("leave out quotes, operators and substitutions"));
        }
        let words = Glob::new(&text)?;
        let written = has_syntax.then(|| Glob::new(&format!("*{}*", tighten(&text)))).transpose()?;
        Ok(Self { text, words, written })
    }

    /// `ls *` takes a bare `ls` too.
    fn matches(&self, command: &str) -> bool {
        self.words.matches(command) || (self.text.ends_with(" *") && self.words.matches(&format!("{command} ")))
    }

    /// In `$GIT push` the program could be any, and so the one that the pattern names.
    fn could_match(&self, words: &[String]) -> bool {
        let [program, arguments @ ..] = words else { return false };
        let named = self.text.split([' ', '*']).next().unwrap_or_default();
        let is_computed = program.contains('$') && !program.contains('/');
        is_computed && self.matches(&[&[named.to_owned()], arguments].concat().join(" "))
    }
}

pub(super) fn fit(patterns: &[CommandPattern], line: &str, reading: Reading) -> Fit {
    let is_named = |command: String| patterns.iter().any(|pattern| pattern.matches(&command));
    if reading == Reading::Narrow {
        // A space inside a word must not pass for the one between two. Only a wildcard matches its stand-in.
        let join = |words: shell::Words| words.iter().map(|word| word.replace(' ', "\0")).collect::<Vec<_>>().join(" ");
        return shell::lone_command(line).map(join).is_some_and(is_named).into();
    }
    let commands = Commands::of(line);
    let mut written = patterns.iter().filter_map(|pattern| pattern.written.as_ref());
    if commands.found.iter().any(|words| is_named(words.join(" "))) || written.any(|it| it.matches(&tighten(line))) {
        Fit::Yes
    } else if !commands.is_complete {
        Fit::Unsure("the line leaves a quote, a parenthesis or a here-document open, or is too intricate to follow")
    } else if commands.found.iter().any(|words| patterns.iter().any(|pattern| pattern.could_match(words))) {
        Fit::Unsure("the line computes the name of a program, so write the name out")
    } else {
        Fit::No
    }
}

/// Leaves one space between words, and none beside an operator.
fn tighten(text: &str) -> String {
    let mut tight = String::with_capacity(text.len());
    for word in text.split_whitespace() {
        if !(tight.is_empty() || tight.ends_with(OPERATORS) || word.starts_with(OPERATORS)) {
            tight.push(' ');
        }
        tight.push_str(word);
    }
    tight
}
