//! What a schema says of input that a person types as text: whether `42` is a number or a string.

use std::collections::HashSet;

use serde_json::Value;

/// All the schemas that may describe one value, with their references and alternatives laid out.
pub struct InputShape<'a> {
    root: &'a Value,
    schemas: Vec<&'a Value>,
}

impl<'a> InputShape<'a> {
    pub fn new(schema: &'a Value) -> Self {
        Self::of(schema, [schema])
    }

    /// Whether it has a property of this very name.
    pub fn names(&self, name: &str) -> bool {
        self.schemas.iter().any(|schema| schema["properties"].get(name).is_some())
    }

    pub fn field(&self, name: &str) -> Self {
        let inner = |schema: &&'a Value| schema["properties"].get(name).or(schema.get("additionalProperties"));
        Self::of(self.root, self.schemas.iter().filter_map(inner))
    }

    pub fn item(&self) -> Self {
        Self::of(self.root, self.schemas.iter().filter_map(|schema| schema.get("items")))
    }

    pub fn takes(&self, kind: &str) -> bool {
        self.schemas.iter().any(|schema| schema["type"] == kind || lists(&schema["type"], kind))
    }

    /// Text that does not parse stays text, so that the schema's own message explains what is wrong with it.
    pub fn scalar(&self, text: &str) -> Value {
        let is_choice = self.schemas.iter().any(|schema| schema["const"] == text || lists(&schema["enum"], text));
        match text.to_ascii_lowercase().parse::<bool>() {
            _ if is_choice || self.takes("string") => text.into(),
            Ok(flag) if self.takes("boolean") => flag.into(),
            _ => serde_json::from_str(text).unwrap_or_else(|_| text.into()),
        }
    }

    /// The values that it lists, as they are typed.
    pub fn choices(&self) -> Vec<String> {
        let listed =
            self.schemas.iter().flat_map(|it| it["enum"].as_array().into_iter().flatten().chain(it.get("const")));
        let typed = listed.map(|value| value.as_str().map_or_else(|| value.to_string(), str::to_owned));
        typed.chain(["true", "false"].into_iter().filter(|_| self.takes("boolean")).map(str::to_owned)).collect()
    }

    fn of(root: &'a Value, schemas: impl IntoIterator<Item = &'a Value>) -> Self {
        let (mut pending, mut schemas, mut seen) = (Vec::from_iter(schemas), Vec::new(), HashSet::new());
        while let Some(schema) = pending.pop() {
            if seen.insert(std::ptr::from_ref(schema)) {
                schemas.push(schema);
                pending.extend(schema["$ref"].as_str().and_then(|target| root.pointer(target.strip_prefix('#')?)));
                pending.extend(["allOf", "anyOf", "oneOf"].iter().filter_map(|it| schema[it].as_array()).flatten());
            }
        }
        Self { root, schemas }
    }
}

fn lists(list: &Value, text: &str) -> bool {
    list.as_array().is_some_and(|items| items.iter().any(|item| item == text))
}
