//! Extensions' flags on `run` and `chat`.
//!
//! Only the extensions say which flags there are and which take a value, and only the command line says which
//! extensions there are. So a line with flags that are not Tenon's own is read twice: without them, and then whole.

use std::collections::BTreeMap;
use std::ffi::OsString;

use clap::builder::BoolishValueParser;
use clap::error::ErrorKind;
use clap::{Arg, CommandFactory, FromArgMatches, Parser};
use tenon_model::{Code, Diagnostic, Flag, FlagValue, built_in, did_you_mean};

use crate::arguments::{Arguments, Command, Running};

/// The first reading.
pub(crate) fn parse_arguments() -> Result<Arguments, clap::Error> {
    let error = match Arguments::try_parse() {
        Err(error) if error.kind() == ErrorKind::UnknownArgument => error,
        parsed => return parsed,
    };
    if taker().is_none() {
        return Err(error);
    }
    // The prompt may have been taken for a flag's value.
    let optional_prompt = |run: clap::Command| run.mut_arg("prompt", |prompt| prompt.required(false).default_value(""));
    let matches = Arguments::command().mut_subcommand("run", optional_prompt).try_get_matches_from(set_aside().0)?;
    Ok(Arguments { has_other_flags: true, ..Arguments::from_arg_matches(&matches)? })
}

/// The second reading, with the flags on offer by their names. Gives the values of those that were set.
pub(crate) fn parse_again(
    mut offered: BTreeMap<String, Flag>,
) -> Result<(Running, BTreeMap<String, FlagValue>), Diagnostic> {
    // A prefix can make one of Tenon's own names, or one that is no flag's.
    offered.retain(|name, _| !built_in::FLAGS.contains(&name.as_str()) && !name.starts_with('-'));
    if let Some(name) = set_aside().1.iter().find(|name| !offered.contains_key(*name)) {
        return Err(unknown(name, &offered));
    }
    let add = |taker: clap::Command| taker.args(offered.iter().map(|(name, flag)| argument(name, flag)));
    let command = Arguments::command().mut_subcommand(taker().unwrap_or("run"), add);
    let matches = command.try_get_matches().map_err(|error| usage(&error))?;
    let arguments = Arguments::from_arg_matches(&matches).map_err(|error| usage(&error))?;
    let (Command::Running(running), Some((_, given))) = (arguments.command, matches.subcommand()) else {
        unreachable!("the first reading found `run` or `chat`");
    };
    let values = offered.into_iter().filter_map(|(name, flag)| {
        let value = match flag.default {
            FlagValue::Switch(_) => FlagValue::Switch(*given.get_one(&id(&name))?),
            FlagValue::Text(_) => FlagValue::Text(given.get_one::<String>(&id(&name))?.clone()),
        };
        Some((name, value))
    });
    Ok((running, values.collect()))
}

pub(crate) fn usage(error: &clap::Error) -> Diagnostic {
    let text = error.to_string();
    let cause = text.split("\n\n").next().unwrap_or_default().trim_start_matches("error: ");
    Diagnostic::error(Code::Usage, cause).help("run `tenon --help`")
}

/// The command that was typed, if it takes extensions' flags.
fn taker() -> Option<&'static str> {
    let typed = std::env::args_os().skip(1).find(|word| !is_flag(word))?;
    ["run", "chat"].into_iter().find(|name| typed == *name)
}

/// The command line without the flags that are not Tenon's and the words that may be their values, and their names.
fn set_aside() -> (Vec<OsString>, Vec<String>) {
    let (mut words, mut kept, mut names) = (std::env::args_os().peekable(), Vec::new(), Vec::new());
    while let Some(word) = words.next_if(|word| word != "--") {
        let flag = word.to_str().and_then(|word| word.strip_prefix("--"));
        match flag.map(|flag| flag.split_once('=').map_or((flag, false), |(name, _)| (name, true))) {
            Some((name, has_value)) if !built_in::FLAGS.contains(&name) => {
                names.push(name.to_owned());
                words.next_if(|next| !has_value && !is_flag(next));
            }
            _ => kept.push(word),
        }
    }
    kept.extend(words);
    (kept, names)
}

fn is_flag(word: &OsString) -> bool {
    word.as_encoded_bytes().starts_with(b"-")
}

fn id(name: &str) -> String {
    format!("--{name}")
}

fn argument(name: &str, flag: &Flag) -> Arg {
    // clap takes names that last for ever.
    let argument = Arg::new(&*id(name).leak()).long(&*name.to_owned().leak());
    match flag.default {
        FlagValue::Text(_) => argument.value_name("TEXT"),
        FlagValue::Switch(_) => argument
            .value_name("BOOL")
            .num_args(0..=1)
            .require_equals(true)
            .default_missing_value("true")
            .value_parser(BoolishValueParser::new()),
    }
}

fn unknown(name: &str, offered: &BTreeMap<String, Flag>) -> Diagnostic {
    let theirs: Vec<&str> = offered.keys().map(String::as_str).collect();
    let help = match did_you_mean(name, theirs.iter().copied().chain(built_in::FLAGS)) {
        Some(near) => format!("did you mean --{near}?"),
        None if theirs.is_empty() => "--help lists Tenon's flags, and no extension here adds one".to_owned(),
        None => format!("--help lists Tenon's flags, and the extensions here add --{}", theirs.join(", --")),
    };
    Diagnostic::error(Code::Usage, format!("there is no flag --{name}")).help(help)
}
