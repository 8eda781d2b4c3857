//! Edits Codex's `config.toml` in place.

use serde_json::{Value, json};
use tenon_model::dialect::SERVER;
use tenon_model::{Code, Diagnostic};
use toml_edit::{DocumentMut, Item, Table, TableLike};

use super::settings::{is_same_server, misshapen, other_server};

/// The text with Tenon's entry under `key`, or else without it.
pub(super) fn with_server(text: &str, key: &str, ours: &Value, is_wanted: bool) -> Result<String, Diagnostic> {
    let mut document: DocumentMut = text.parse().map_err(|error: toml_edit::TomlError| {
        let before = error.span().and_then(|span| text.get(..span.start));
        Diagnostic {
            line: before.and_then(|before| (before.matches('\n').count() + 1).try_into().ok()),
            ..Diagnostic::error(
                Code::AgentSettings,
                format!("the settings are not valid TOML: {}", error.message().trim()),
            )
        }
    })?;
    let as_parsed = document.to_string();
    if is_wanted {
        add(&mut document, key, ours)?;
    } else if let Some(servers) = document.get_mut(key).and_then(Item::as_table_like_mut)
        && servers.get(SERVER).and_then(Item::as_table_like).is_some_and(|entry| is_same(entry, ours))
    {
        // The comments above a table count as its own, yet they may be the user's last lines.
        let above = servers.remove(SERVER).and_then(|it| Some(it.as_table()?.decor().prefix()?.as_str()?.to_owned()));
        if let Some(comments) = above.filter(|it| it.contains('#')) {
            let trailing = format!("{}\n{}", comments.trim_end(), document.trailing().as_str().unwrap_or_default());
            document.set_trailing(trailing);
        }
    }
    // toml_edit writes every line ending as a bare line feed.
    Ok(match document.to_string() {
        edited if edited == as_parsed => text.to_owned(),
        edited if text.contains("\r\n") => edited.replace("\r\n", "\n").replace('\n', "\r\n"),
        edited => edited,
    })
}

fn add(document: &mut DocumentMut, key: &str, wanted: &Value) -> Result<(), Diagnostic> {
    // Comments at the end of the file would otherwise come to stand below the new table.
    let (mut table, trailing) = (Table::new(), document.trailing().as_str().unwrap_or_default().to_owned());
    let is_last = document.get(key).is_none() && trailing.contains('#');
    if is_last {
        table.decor_mut().set_prefix(format!("{}\n\n", trailing.trim_end()));
        document.set_trailing("");
    }
    let mut implicit = Table::new();
    implicit.set_implicit(true);
    let servers = document.entry(key).or_insert(implicit.into());
    let new = if servers.is_inline_table() { Item::Value(table.into_inline_table().into()) } else { table.into() };
    let servers = servers.as_table_like_mut().ok_or_else(|| misshapen(&format!("`{key}`"), "a table"))?;
    let entry = servers.entry(SERVER).or_insert(new).as_table_like_mut().ok_or_else(|| other_server(key))?;
    for (name, value) in wanted.as_object().into_iter().flatten() {
        entry.entry(name).or_insert(Item::Value(match value {
            Value::Array(words) => words.iter().filter_map(Value::as_str).collect(),
            Value::Number(number) => number.as_i64().unwrap_or_default().into(),
            text => text.as_str().unwrap_or_default().into(),
        }));
    }
    if is_same(entry, wanted) { Ok(()) } else { Err(other_server(key)) }
}

fn is_same(entry: &dyn TableLike, ours: &Value) -> bool {
    let words =
        entry.get("args").and_then(Item::as_array).map(|all| all.iter().map(|it| it.as_str()).collect::<Vec<_>>());
    is_same_server(&json!({ "command": entry.get("command").and_then(Item::as_str), "args": words }), ours)
}
