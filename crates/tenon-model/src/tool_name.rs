//! The name gate: a tool's name has to be one that every provider accepts.

use heck::{ToSnakeCase, ToUpperCamelCase};

use crate::{Code, Diagnostic};

const LONGEST: usize = 64;
/// Agents put a prefix such as `mcp__tenon__` before the name, and the whole must still fit.
const LONGEST_WITH_PREFIX: usize = 52;

/// An error for a name that some provider refuses, and a warning for one that leaves no room for a prefix.
pub fn judge(name: &str) -> Option<Diagnostic> {
    let Some(reason) = refusal(name) else {
        return (name.len() > LONGEST_WITH_PREFIX).then(|| {
            let message =
                format!("{name:?} has {} characters, and agents cut it once they add their prefix", name.len());
            Diagnostic::warning(Code::ToolName, message).help(format!("keep it to {LONGEST_WITH_PREFIX}"))
        });
    };
    let (snake, pascal) = rewrites(name);
    let keep = if name.is_empty() { String::new() } else { format!(", and keep {name:?} under `aliases`") };
    let problem = Diagnostic::error(Code::ToolName, format!("{name:?} cannot name a tool: {reason}"));
    Some(problem.help(format!("call it {snake} or {pascal}{keep}")))
}

/// The nearest safe names, in snake_case and in PascalCase.
pub fn rewrites(name: &str) -> (String, String) {
    let mut snake = name.replace(|c: char| !c.is_ascii_alphanumeric(), " ").to_snake_case();
    if !snake.starts_with(|c: char| c.is_ascii_alphabetic()) {
        snake.insert_str(0, "tool_");
    }
    snake.truncate(LONGEST);
    let snake = snake.trim_end_matches('_');
    (snake.to_owned(), snake.to_upper_camel_case())
}

fn refusal(name: &str) -> Option<String> {
    let reason = match name.chars().find(|c| !c.is_ascii_alphanumeric() && *c != '_') {
        Some('.') => "most providers refuse the dot".to_owned(),
        Some('-') => "some providers and agents refuse the hyphen".to_owned(),
        Some(' ') => "providers refuse the space".to_owned(),
        Some(other) => format!("providers refuse {other:?}"),
        None if name.is_empty() => "it is empty".to_owned(),
        None if !name.starts_with(|c: char| c.is_ascii_alphabetic()) => "it must start with a letter".to_owned(),
        None if name.len() > LONGEST => format!("it has {} characters, and providers take {LONGEST}", name.len()),
        None => return None,
    };
    Some(reason)
}
