//! A tool's input schema, in a form that providers accept.
//!
//! The result may allow more than the original, which is still what the host checks a call against.

use serde_json::{Map, Value, json};

use super::service::Dialect;

pub(super) fn adapt(original: &Value, dialect: Dialect) -> Value {
    let mut root = original.as_object().cloned().unwrap_or_default();
    let mut budget = MOST_BRANCHES;
    let Shape { mut properties, required } = Shape::of(original, original, &mut budget);
    // Anthropic and OpenAI want a plain object at the root.
    for keyword in ["$schema", "$ref", "allOf", "anyOf", "oneOf", "not", "enum", "const", "required"] {
        root.shift_remove(keyword);
    }
    if matches!(dialect, Dialect::Anthropic | Dialect::Converse) {
        move_odd_names(&mut properties, &mut root);
    }
    root.insert("type".to_owned(), "object".into());
    root.insert("properties".to_owned(), properties.into());
    if !required.is_empty() {
        root.insert("required".to_owned(), required.into());
    }
    let mut root = Value::Object(root);
    simplify(&mut root);
    root
}

/// References may form a cycle.
const MOST_BRANCHES: usize = 256;

/// The one object that covers all of a schema's branches.
#[derive(Default)]
struct Shape {
    properties: Map<String, Value>,
    required: Vec<Value>,
}

impl Shape {
    fn of(schema: &Value, root: &Value, budget: &mut usize) -> Self {
        let Some(rest) = budget.checked_sub(1) else { return Self::default() };
        *budget = rest;
        let list = |keyword: &str| schema[keyword].as_array().into_iter().flatten();
        let properties = schema["properties"].as_object().cloned().unwrap_or_default();
        let mut shape = Self { properties, required: list("required").cloned().collect() };
        let target = schema["$ref"].as_str().and_then(|reference| root.pointer(reference.strip_prefix('#')?));
        for part in target.into_iter().chain(list("allOf")) {
            shape = shape.and(Self::of(part, root, budget));
        }
        let branches = list("anyOf").chain(list("oneOf")).map(|branch| Self::of(branch, root, budget));
        shape.and(branches.reduce(Self::or).unwrap_or_default())
    }

    fn and(mut self, other: Self) -> Self {
        for (name, schema) in other.properties {
            self.properties.entry(name).or_insert(schema);
        }
        for name in other.required {
            if !self.required.contains(&name) {
                self.required.push(name);
            }
        }
        self
    }

    fn or(mut self, other: Self) -> Self {
        for (name, schema) in other.properties {
            match self.properties.get_mut(&name) {
                Some(known) => widen(known, schema),
                None => drop(self.properties.insert(name, schema)),
            }
        }
        self.required.retain(|name| other.required.contains(name));
        self
    }
}

fn widen(known: &mut Value, other: Value) {
    if *known == other {
        return;
    }
    let bare_union = known.as_object_mut().filter(|known| known.len() == 1).and_then(|known| known.get_mut("anyOf"));
    match bare_union {
        Some(Value::Array(branches)) if branches.contains(&other) => {}
        Some(Value::Array(branches)) => branches.push(other),
        _ => *known = json!({ "anyOf": [known.take(), other] }),
    }
}

/// Claude refuses a property such as `$filter` or `ids[]`. A pattern that matches only that name says the same.
fn move_odd_names(properties: &mut Map<String, Value>, root: &mut Map<String, Value>) {
    properties.retain(|name, schema| {
        let is_plain = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_.-".contains(&byte));
        if is_plain && (1..=64).contains(&name.len()) {
            return true;
        }
        let escaped = name.chars().flat_map(|c| r"\^$.|?*+()[]{}".contains(c).then_some('\\').into_iter().chain([c]));
        if let Value::Object(patterns) = root.entry("patternProperties").or_insert_with(|| json!({})) {
            patterns.insert(format!("^{}$", escaped.collect::<String>()), schema.take());
        }
        false
    });
}

/// Rewrites keywords at every depth, and leaves data alone: a property may be called `const`.
fn simplify(schema: &mut Value) {
    let schema = match schema {
        Value::Array(schemas) => return schemas.iter_mut().for_each(simplify),
        Value::Object(schema) => schema,
        _ => return,
    };
    // Gemini knows `enum` and `anyOf`, and not their stricter twins.
    if let Some(only) = schema.shift_remove("const") {
        schema.insert("enum".to_owned(), json!([only]));
    }
    if !schema.contains_key("anyOf")
        && let Some(branches) = schema.shift_remove("oneOf")
    {
        schema.insert("anyOf".to_owned(), branches);
    }
    // OpenAI refuses an array without `items`, which is how a tuple is written.
    let is_array = |kind: &Value| kind == "array" || kind.as_array().is_some_and(|it| it.contains(&json!("array")));
    if schema.get("type").is_some_and(is_array) {
        schema.entry("items").or_insert_with(|| json!({}));
    }
    for (keyword, value) in schema {
        match (keyword.as_str(), value) {
            ("properties" | "patternProperties" | "$defs" | "definitions", Value::Object(named)) => {
                named.values_mut().for_each(simplify);
            }
            ("items" | "prefixItems" | "additionalProperties" | "propertyNames", inner) => simplify(inner),
            ("allOf" | "anyOf" | "oneOf", branches) => simplify(branches),
            _ => {}
        }
    }
}
