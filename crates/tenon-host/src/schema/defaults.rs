//! Puts a schema's defaults into a value, wherever a property is missing.

use std::collections::HashSet;

use serde_json::Value;
use tenon_model::Diagnostic;
use tenon_model::limits::{self, MIB};

use super::outline::resolve;

/// One large default for each item of a long list would otherwise fill the host's memory.
const MOST_BYTES: usize = 4 * MIB;

/// Says whether it added any.
pub(super) fn fill(schema: &Value, value: &mut Value) -> Result<bool, Diagnostic> {
    let mut added = 0;
    fill_from(Some(schema), vec![schema], value, &mut added)?;
    Ok(added > 0)
}

/// `root` is what `$ref` points into. It is `None` inside a default, where a recursive schema would never end.
fn fill_from<'a>(
    root: Option<&'a Value>,
    schemas: Vec<&'a Value>,
    value: &mut Value,
    added: &mut usize,
) -> Result<(), Diagnostic> {
    if schemas.is_empty() || !(value.is_object() || value.is_array()) {
        return Ok(());
    }
    let schemas = applying(root, schemas);
    let properties = || schemas.iter().filter_map(|schema| schema["properties"].as_object());
    match value {
        Value::Object(fields) => {
            for (name, field) in fields.iter_mut() {
                let inner =
                    schemas.iter().filter_map(|it| it["properties"].get(name).or(it.get("additionalProperties")));
                fill_from(root, inner.collect(), field, added)?;
            }
            for (name, schema) in properties().flatten() {
                if !fields.contains_key(name)
                    && let Some(default) = applying(root, vec![schema]).into_iter().find_map(|it| it.get("default"))
                {
                    *added += name.len() + default.to_string().len();
                    if *added > MOST_BYTES {
                        return Err(limits::too_large("what defaults add", MOST_BYTES).help("make them smaller"));
                    }
                    fill_from(None, vec![schema], fields.entry(name).or_insert(default.clone()), added)?;
                }
            }
        }
        Value::Array(items) => {
            for (index, item) in items.iter_mut().enumerate() {
                let inner = schemas.iter().filter_map(|it| it["prefixItems"].get(index).or(it.get("items")));
                fill_from(root, inner.collect(), item, added)?;
            }
        }
        _ => {}
    }
    Ok(())
}

/// The schemas, and all that they certainly bring in, each once. Alternatives are left to a schema library.
fn applying<'a>(root: Option<&'a Value>, mut pending: Vec<&'a Value>) -> Vec<&'a Value> {
    if !pending.iter().any(|schema| schema.get("$ref").or(schema.get("allOf")).is_some()) {
        return pending;
    }
    let (mut found, mut seen) = (Vec::new(), HashSet::new());
    while let Some(schema) = pending.pop() {
        if seen.insert(std::ptr::from_ref(schema)) {
            found.push(schema);
            pending.extend(schema["$ref"].as_str().and_then(|target| resolve(root?, target)));
            pending.extend(schema["allOf"].as_array().into_iter().flatten());
        }
    }
    found
}
