//! A shell line with placeholders. Their values never become part of its text: they go into an argument list, or the
//! shell takes them from variables.

use tenon_model::shell::{lone_command, simple_commands};
use tenon_model::{CommandLine, Diagnostic};

use super::malformed;

pub(super) struct Line<T> {
    /// With one character for each placeholder, which means nothing to a shell.
    marked: String,
    values: Vec<T>,
}

/// Unicode's last plane, which is for private use.
const FIRST_MARK: u32 = 0x10_0000;
const LONGEST: usize = 64 * 1024;
const BUILT_IN: [&str; 32] = [
    ".", ":", "[", "[[", "]]", "break", "case", "cd", "command", "continue", "declare", "echo", "eval", "exec", "exit",
    "export", "false", "for", "function", "local", "printf", "pwd", "read", "return", "set", "shift", "source", "test",
    "trap", "true", "type", "unset",
];

#[derive(Clone, Copy, PartialEq)]
enum Quoting {
    None,
    Single,
    Double,
}

impl<T: PartialEq> Line<T> {
    /// `leading` gives the placeholder that some text starts with, and what follows it.
    pub(super) fn new(text: &str, leading: impl Fn(&str) -> Option<(T, &str)>) -> Result<Self, Diagnostic> {
        if text.len() > LONGEST || text.contains(|c| c == '\0' || c as u32 >= FIRST_MARK) {
            return Err(malformed("the command is too long, or holds a character that no command does"));
        }
        let (mut line, mut rest) = (Self { marked: String::new(), values: Vec::new() }, text.trim());
        while let Some(next) = rest.chars().next() {
            let Some((value, after)) = leading(rest) else {
                line.marked.push(next);
                rest = &rest[next.len_utf8()..];
                continue;
            };
            let place = line.values.iter().position(|it| *it == value).unwrap_or(line.values.len());
            line.values.extend((place == line.values.len()).then_some(value));
            line.marked.extend(char::from_u32(FIRST_MARK + place as u32));
            rest = after;
        }
        Ok(line)
    }

    pub(super) fn values(&self) -> &[T] {
        &self.values
    }

    /// The placeholder that a character of a word stands for.
    pub(super) fn value(&self, mark: char) -> Option<&T> {
        self.values.get(place(mark)?)
    }

    pub(super) fn unmark(&self, word: &str, written: impl Fn(&T) -> String) -> String {
        word.chars().map(|c| self.value(c).map_or_else(|| c.to_string(), &written)).collect()
    }

    /// Its words, still marked, if it is one program's command and needs no shell.
    pub(super) fn words(&self) -> Option<Vec<String>> {
        let expands = self.quoted().any(|(c, quoting)| quoting == Quoting::None && "*?[{~".contains(c));
        lone_command(&self.marked).filter(|words| !expands && !BUILT_IN.contains(&words[0].as_str()))
    }

    /// The first word of each command, still marked.
    pub(super) fn first_words(&self) -> Vec<String> {
        let is_passed_over = |word: &String| ["exec", "command"].contains(&word.as_str()) || word.starts_with('-');
        simple_commands(&self.marked)
            .into_iter()
            .filter_map(|words| words.into_iter().find(|it| !is_passed_over(it)))
            .collect()
    }

    /// The programs on `PATH` that it names.
    pub(super) fn programs(&self) -> Vec<String> {
        let is_name = |word: &String| word.chars().all(|c| c.is_ascii_alphanumeric() || "-_.+".contains(c));
        self.first_words().into_iter().filter(|word| is_name(word) && !BUILT_IN.contains(&word.as_str())).collect()
    }

    /// Whether a value would be run: as a program, as a script, as arithmetic, or in a here-document.
    pub(super) fn runs_a_value(&self) -> bool {
        let has_mark = |text: &str| text.contains(|c| place(c).is_some());
        let is_run = |words: Vec<String>| {
            let written: Vec<String> = words.iter().map(|word| self.unmark(word, |_| "{{value}}".to_owned())).collect();
            let is_evaluated = ["eval", "trap", "let"].contains(&words[0].as_str()) && has_mark(&words.concat());
            has_mark(&words[0]) || is_evaluated || CommandLine::new(&written).input_in_script().is_some()
        };
        let follows = |sign: &str| self.marked.split_once(sign).is_some_and(|(_, after)| has_mark(after));
        follows("((") || follows("<<") || simple_commands(&self.marked).into_iter().any(is_run)
    }

    /// Its text, with each placeholder as the variable that `name` gives, quoted as its place calls for.
    pub(super) fn script(&self, name: impl Fn(usize, &T) -> String) -> String {
        let written = |(c, quoting): (char, Quoting)| match (place(c).map(|at| name(at, &self.values[at])), quoting) {
            (None, _) => c.to_string(),
            (Some(name), Quoting::None) => format!("\"${{{name}}}\""),
            (Some(name), Quoting::Single) => format!("'\"${{{name}}}\"'"),
            (Some(name), Quoting::Double) => format!("${{{name}}}"),
        };
        self.quoted().map(written).collect()
    }

    /// Each character, with the quotes that it is in. A substitution starts afresh.
    fn quoted(&self) -> impl Iterator<Item = (char, Quoting)> {
        let (mut quoting, mut outer, mut last) = (Quoting::None, Vec::new(), ' ');
        self.marked.chars().map(move |c| {
            let (around, is_escaped) = (quoting, last == '\\' && quoting != Quoting::Single);
            quoting = match (quoting, c) {
                _ if is_escaped => quoting,
                (Quoting::None, '\'') => Quoting::Single,
                (Quoting::None, '"') => Quoting::Double,
                (Quoting::Single, '\'') | (Quoting::Double, '"') => Quoting::None,
                (Quoting::None | Quoting::Double, '(') if quoting == Quoting::None || last == '$' => {
                    outer.push(quoting);
                    Quoting::None
                }
                (Quoting::None, ')') => outer.pop().unwrap_or(Quoting::None),
                _ => quoting,
            };
            last = if is_escaped { ' ' } else { c };
            (c, around)
        })
    }
}

fn place(mark: char) -> Option<usize> {
    (mark as u32).checked_sub(FIRST_MARK).map(|place| place as usize)
}
