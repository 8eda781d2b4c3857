//! Reads what follows a command's name: `key=value` words, a JSON object, or the one value that it needs.

use serde_json::Value;
use tenon_model::{Code, Diagnostic};

use super::text::call;
use super::widgets::Form;
use crate::input;

/// `warn` hears of a key that the schema lets through and does not name.
pub(super) fn read(text: &str, schema: &Value, warn: &dyn Fn(&Diagnostic)) -> Result<Value, Diagnostic> {
    let is_key = |key: &str| !key.is_empty() && key.chars().all(|c| c.is_alphanumeric() || "_-.".contains(c));
    let first =
        Form::required(schema).next().or_else(|| Some(schema["properties"].as_object()?.keys().next()?.as_str()));
    let words = match first {
        _ if text.starts_with('{') => return input::json(text),
        _ if text.is_empty() || text.split_once('=').is_some_and(|(key, _)| is_key(key)) => split(text)?,
        Some(key) => {
            let quoted = split(text).ok().filter(|words| words.len() == 1).and_then(|mut words| words.pop());
            vec![format!("{key}={}", quoted.as_deref().unwrap_or(text))]
        }
        None => split(text)?,
    };
    input::from_words_telling(words.iter().map(String::as_str), schema, warn)
}

/// An input as it could be typed.
pub(super) fn written(input: &Value) -> String {
    let word = |(key, value): (&String, &Value)| match call::plain(value) {
        text if text.is_empty() || text.contains(char::is_whitespace) => format!(" {key}={}", Value::from(text)),
        text => format!(" {key}={text}"),
    };
    input.as_object().into_iter().flatten().map(word).collect()
}

pub(super) fn shell_word(text: &str) -> String {
    let is_plain = text.chars().all(|c| c.is_alphanumeric() || "_-./:".contains(c));
    if is_plain { text.to_owned() } else { format!("'{}'", text.replace('\'', "'\\''")) }
}

/// A quote counts only where a word or a value starts, so that `title=Ada's` needs none.
fn split(text: &str) -> Result<Vec<String>, Diagnostic> {
    let (mut words, mut characters) = (Vec::new(), text.chars().peekable());
    while characters.peek().is_some() {
        let mut word = String::new();
        while let Some(c) = characters.next().filter(|c| !c.is_whitespace()) {
            let is_start = word.is_empty() || word.find('=') == Some(word.len() - 1);
            let closing = match c {
                '"' | '\'' if is_start => c,
                '“' if is_start => '”',
                _ => {
                    word.push(c);
                    continue;
                }
            };
            loop {
                match characters.next() {
                    Some(c) if c == closing => break,
                    Some('\\') => word.push(characters.next_if(|c| [closing, '\\'].contains(c)).unwrap_or('\\')),
                    Some(c) => word.push(c),
                    None => {
                        return Err(Diagnostic::error(Code::Usage, "a quote is not closed")
                            .help(format!("end it with {closing}")));
                    }
                }
            }
        }
        words.extend(Some(word).filter(|word| !word.is_empty()));
    }
    Ok(words)
}
