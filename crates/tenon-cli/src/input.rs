//! Reads input as users give it: JSON, `-` for JSON on stdin, or `key=value` words.

use std::io::Read;

use serde_json::{Map, Value};
use tenon_model::limits::{self, MESSAGE_BYTES};
use tenon_model::{Code, Diagnostic};

/// The schema says whether `42` in a word is a number or a string.
pub(crate) fn read(words: &[String], schema: &Value) -> Result<Value, Diagnostic> {
    match words {
        [dash] if dash == "-" => json(&stdin(MESSAGE_BYTES)?),
        [text] if text.trim_start().starts_with(['{', '[', '"']) || serde_json::from_str::<Value>(text).is_ok() => {
            json(text)
        }
        _ => from_words(words.iter().map(String::as_str), schema),
    }
}

/// A key with dots reaches into objects, and a key that is given again adds to a list.
pub(crate) fn from_words<'a>(words: impl Iterator<Item = &'a str>, schema: &Value) -> Result<Value, Diagnostic> {
    let mut object = Map::new();
    for word in words {
        let (key, text) = word.split_once('=').filter(|(key, _)| !key.is_empty()).ok_or_else(|| {
            Diagnostic::error(Code::Usage, format!("{word:?} is not of the form key=value")).help(
                "quote a value that has spaces, as in text=\"two words\"; or give all the input as one JSON object",
            )
        })?;
        if !insert(&mut object, schema, key, text) {
            return Err(Diagnostic::error(Code::Usage, format!("{key} is given twice")).help("give it once"));
        }
    }
    Ok(object.into())
}

/// All of stdin, as text without a byte order mark.
pub(crate) fn stdin(limit: usize) -> Result<String, Diagnostic> {
    let mut bytes = Vec::new();
    let read = std::io::stdin().take(limit as u64 + 1).read_to_end(&mut bytes);
    if read.map_err(|error| Diagnostic::io("read", "stdin".as_ref(), &error))? > limit {
        return Err(limits::too_large("stdin", limit).help("send less"));
    }
    let text = String::from_utf8(bytes)
        .map_err(|_| Diagnostic::error(Code::InvalidInput, "stdin is not UTF-8 text").help("save it as UTF-8"))?;
    Ok(text.trim_start_matches('\u{feff}').to_owned())
}

fn json(text: &str) -> Result<Value, Diagnostic> {
    serde_json::from_str(text).map_err(|error| {
        Diagnostic::error(Code::InvalidInput, format!("the input cannot be read as JSON: {error}"))
            .help("write it as '{\"key\": \"value\"}', or as key=value words")
    })
}

/// Says whether the place was free.
fn insert(object: &mut Map<String, Value>, schema: &Value, key: &str, text: &str) -> bool {
    let properties = &schema["properties"];
    if let Some((outer, inner)) = key.split_once('.')
        && properties.get(key).is_none()
        && takes(&properties[outer], "object")
    {
        let nested = object.entry(outer).or_insert_with(|| Map::new().into()).as_object_mut();
        return nested.is_some_and(|nested| insert(nested, &properties[outer], inner, text));
    }
    let schema = properties.get(key).unwrap_or(&schema["additionalProperties"]);
    if schema["type"] != "array" {
        return object.insert(key.to_owned(), scalar(schema, text)).is_none();
    }
    let items = serde_json::from_str(text).unwrap_or_else(|_| vec![scalar(&schema["items"], text)]);
    object
        .entry(key)
        .or_insert_with(|| Value::Array(Vec::new()))
        .as_array_mut()
        .map(|list| list.extend(items))
        .is_some()
}

/// Text that does not parse stays text, so that the schema's own message explains what is wrong with it.
fn scalar(schema: &Value, text: &str) -> Value {
    let is_choice =
        schema["enum"].as_array().is_some_and(|choices| choices.contains(&text.into())) || schema["const"] == text;
    match text.to_ascii_lowercase().parse::<bool>() {
        _ if is_choice || takes(schema, "string") => text.into(),
        Ok(flag) if takes(schema, "boolean") => flag.into(),
        _ => serde_json::from_str(text).unwrap_or_else(|_| text.into()),
    }
}

fn takes(schema: &Value, kind: &str) -> bool {
    let mut alternatives = ["anyOf", "oneOf"].into_iter().filter_map(|keyword| schema[keyword].as_array()).flatten();
    schema["type"] == kind
        || schema["type"].as_array().is_some_and(|kinds| kinds.contains(&kind.into()))
        || alternatives.any(|alternative| takes(alternative, kind))
}
