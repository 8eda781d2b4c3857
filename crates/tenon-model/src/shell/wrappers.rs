//! Programs that run other commands, and where in their arguments those commands are.

use std::slice;

use super::split::{KEYWORDS, is_assignment};

pub(super) enum Inner<'a> {
    Command(&'a [String]),
    /// Words that are joined, and read as a line again.
    Script(&'a [String]),
}

const SHELLS: &[&str] = &["sh", "ash", "bash", "dash", "fish", "ksh", "mksh", "zsh"];

/// Programs whose first operand is a command.
const WRAPPERS: &[&str] = &[
    "builtin",
    "bunx",
    "busybox",
    "caffeinate",
    "command",
    "coproc",
    "doas",
    "env",
    "exec",
    "ionice",
    "ltrace",
    "nice",
    "nohup",
    "npx",
    "parallel",
    "pkexec",
    "setsid",
    "stdbuf",
    "strace",
    "sudo",
    "time",
    "trap",
    "unbuffer",
    "unshare",
    "uvx",
    "watch",
    "xargs",
];

/// Programs whose second operand is a command. The first is a duration, a lock, a host or the like.
const WRAPPERS_WITH_OPERAND: &[&str] = &["chroot", "chrt", "flock", "runuser", "ssh", "su", "taskset", "timeout"];

/// Those of git's options before a subcommand whose value is the next word.
const GIT_OPTIONS_WITH_VALUE: &[&str] = &["-C", "-c", "--config-env", "--git-dir", "--namespace", "--work-tree"];

/// What the program `name` may run, given these arguments.
pub(super) fn inner<'a>(name: &str, arguments: &'a [String]) -> Vec<Inner<'a>> {
    match (name, arguments) {
        ("command", [option, ..]) if option == "-v" || option == "-V" => Vec::new(),
        ("eval", [dashes, script @ ..]) if dashes == "--" => vec![Inner::Script(script)],
        ("eval", script) => vec![Inner::Script(script)],
        ("find", _) => arguments.split(|word| word == ";" || word == "+").filter_map(run_by_find).collect(),
        _ if SHELLS.contains(&name) => {
            let after_option = arguments.iter().skip_while(|word| !has_short_option(word, 'c')).skip(1);
            after_option.map(|word| Inner::Script(slice::from_ref(word))).collect()
        }
        _ if WRAPPERS.contains(&name) => wrapped(arguments, 0),
        _ if WRAPPERS_WITH_OPERAND.contains(&name) => wrapped(arguments, 1),
        _ => Vec::new(),
    }
}

/// Drops what stands before the subcommand in `git -C folder push`, which is how agents often write it.
pub(super) fn from_subcommand<'a>(name: &str, arguments: &'a [String]) -> Option<&'a [String]> {
    let mut rest = arguments;
    while let Some(option) = rest.first().filter(|word| name == "git" && word.starts_with('-')) {
        rest = rest.get(if GIT_OPTIONS_WITH_VALUE.contains(&option.as_str()) { 2.. } else { 1.. })?;
    }
    (rest.len() < arguments.len()).then_some(rest)
}

/// Whether the command is a shell whose script comes from a pipe, a here-document or `<(...)`.
pub(super) fn runs_its_input(words: &[String]) -> bool {
    let [program, arguments @ ..] = words else { return false };
    let names_script = |word: &String| word.contains(['.', '/']) && word != "/dev/stdin";
    let has_option = |letter| arguments.iter().any(|word| has_short_option(word, letter));
    (SHELLS.contains(&program.as_str()) || program == "source" || program == ".")
        && (has_option('s') || !(has_option('c') || arguments.iter().any(names_script)))
}

/// Roughly what `echo` or `printf` writes.
pub(super) fn printed(words: &[String]) -> Option<String> {
    let (_, arguments) = words.split_first().filter(|(program, _)| *program == "echo" || *program == "printf")?;
    let text = &arguments[arguments.iter().take_while(|word| word.starts_with('-')).count()..];
    Some(text.join(" ").replace("\\n", "\n"))
}

/// No table says which options take a value, as it would be wrong for some version of some wrapper. A word after an
/// option is taken both as its value and as the start of the command.
fn wrapped(arguments: &[String], mut operands: usize) -> Vec<Inner<'_>> {
    let mut found = Vec::new();
    let mut may_be_value = false;
    for (index, word) in arguments.iter().enumerate() {
        if word.starts_with('-') {
            may_be_value = word != "--" && !word.contains('=');
            continue;
        }
        // As in `watch "git push"` and `env -S "A=1 git push"`.
        if word.contains([' ', '\n', ';', '&', '|']) {
            found.push(Inner::Script(slice::from_ref(word)));
        }
        let is_prefix = is_assignment(word) || KEYWORDS.contains(&word.as_str());
        if !is_prefix {
            found.push(Inner::Command(&arguments[index..]));
        }
        if !(std::mem::take(&mut may_be_value) || is_prefix) {
            let Some(left) = operands.checked_sub(1) else { break };
            operands = left;
        }
    }
    found
}

fn run_by_find(words: &[String]) -> Option<Inner<'_>> {
    let option = words.iter().position(|word| matches!(word.as_str(), "-exec" | "-execdir" | "-ok" | "-okdir"))?;
    Some(Inner::Command(&words[option + 1..]))
}

fn has_short_option(word: &str, letter: char) -> bool {
    word.strip_prefix('-').is_some_and(|letters| !letters.starts_with('-') && letters.contains(letter))
}
