//! Edits an agent's JSON settings in place, so that comments, order and layout stay as they are.

use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstInputValue, CstNode, CstObject, CstObjectProp, CstRootNode};
use serde_json::Value;
use tenon_model::dialect::SERVER;
use tenon_model::{Code, Diagnostic};

use super::settings::{is_same_server, misshapen, other_server};

const HOOKS: &str = "hooks";

pub(super) struct Json {
    root: CstRootNode,
    top: CstObject,
}

impl Json {
    pub(super) fn parse(text: &str) -> Result<Self, Diagnostic> {
        let options = ParseOptions {
            allow_comments: true,
            allow_trailing_commas: true,
            allow_loose_object_property_names: false,
            allow_missing_commas: false,
            allow_single_quoted_strings: false,
            allow_hexadecimal_numbers: false,
            allow_unary_plus_numbers: false,
            allow_bare_decimal_point_numbers: false,
            allow_non_finite_numbers: false,
            allow_extended_string_escapes: false,
        };
        let root = CstRootNode::parse(text, &options).map_err(|error| Diagnostic {
            line: error.line_display().try_into().ok(),
            ..Diagnostic::error(Code::AgentSettings, format!("the settings are not valid JSON: {}", error.kind()))
        })?;
        let top = root.object_value_or_create().ok_or_else(|| misshapen("the whole", "an object"))?;
        Ok(Self { root, top })
    }

    pub(super) fn text(&self) -> String {
        self.root.to_string()
    }

    pub(super) fn value(&self) -> Value {
        self.top.to_serde_value().unwrap_or_default()
    }

    /// What the user has added to the entry or changed in it stays.
    pub(super) fn add_server(&self, key: &str, wanted: &Value) -> Result<(), Diagnostic> {
        let entry = object(&object(&self.top, key)?, SERVER)?;
        for (name, value) in wanted.as_object().into_iter().flatten() {
            if property(&entry, name)?.is_none() {
                entry.append(name, input(value));
            }
        }
        if is_same_server(&self.value()[key][SERVER], wanted) { Ok(()) } else { Err(other_server(key)) }
    }

    pub(super) fn remove_server(&self, key: &str, ours: &Value) {
        if let Some(servers) = self.top.object_value(key)
            && let Some(entry) = servers.get(SERVER).filter(|_| is_same_server(&self.value()[key][SERVER], ours))
        {
            entry.remove();
            remove_if(&self.top, key, servers.properties().is_empty());
        }
    }

    /// Leaves exactly these among the hooks that run `command`. One that is already right keeps its place.
    pub(super) fn set_hooks(&self, command: &str, wanted: &[(&str, Value)]) -> Result<(), Diagnostic> {
        let mut missing: Vec<_> = wanted.iter().collect();
        let events = self.top.object_value(HOOKS).map(|hooks| hooks.properties()).unwrap_or_default();
        let mut was_emptied = false;
        for event in events {
            let (Some(name), Some(groups)) = (event.decoded_name(), event.array_value()) else { continue };
            for group in groups.elements().iter().filter_map(CstNode::as_object) {
                let Some(handlers) = group.array_value(HOOKS) else { continue };
                for handler in handlers.elements() {
                    let value = handler.to_serde_value().unwrap_or_default();
                    let is_right =
                        |it: &&(&str, Value)| it.0 == name && it.1 == value && group.get("matcher").is_none();
                    if let Some(place) = missing.iter().position(is_right) {
                        missing.remove(place);
                    } else if value["command"].as_str().is_some_and(|line| line.starts_with(command)) {
                        handler.remove();
                        if handlers.elements().is_empty() {
                            group.clone().remove();
                        }
                        if groups.elements().is_empty() {
                            event.clone().remove();
                            was_emptied = true;
                        }
                    }
                }
            }
        }
        for (name, handler) in missing {
            let hooks = object(&self.top, HOOKS)?;
            property(&hooks, name)?;
            let groups = hooks.array_value_or_create(name).ok_or_else(|| misshapen(&format!("`{name}`"), "a list"))?;
            groups.append(input(&serde_json::json!({ HOOKS: [handler] })));
        }
        let is_empty = self.top.object_value(HOOKS).is_some_and(|hooks| hooks.properties().is_empty());
        remove_if(&self.top, HOOKS, was_emptied && is_empty);
        Ok(())
    }
}

fn object(parent: &CstObject, name: &str) -> Result<CstObject, Diagnostic> {
    property(parent, name)?;
    parent.object_value_or_create(name).ok_or_else(|| misshapen(&format!("`{name}`"), "an object"))
}

/// Of two with one name, agents differ on which counts.
fn property(parent: &CstObject, name: &str) -> Result<Option<CstObjectProp>, Diagnostic> {
    let mut named = parent.properties().into_iter().filter(|it| it.decoded_name().as_deref() == Some(name));
    match (named.next(), named.next()) {
        (_, Some(_)) => Err(Diagnostic::error(Code::AgentSettings, format!("the settings have `{name}` twice"))),
        (first, None) => Ok(first),
    }
}

/// A comment inside is the user's, and keeps its place.
fn remove_if(parent: &CstObject, name: &str, is_empty: bool) {
    let has_comment =
        |it: &CstObjectProp| it.value().is_some_and(|value| value.children().iter().any(CstNode::is_comment));
    parent.get(name).filter(|it| is_empty && !has_comment(it)).into_iter().for_each(CstObjectProp::remove);
}

fn input(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(flag) => CstInputValue::Bool(*flag),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => CstInputValue::String(text.clone()),
        Value::Array(items) => CstInputValue::Array(items.iter().map(input).collect()),
        Value::Object(fields) => {
            CstInputValue::Object(fields.iter().map(|(key, it)| (key.clone(), input(it))).collect())
        }
    }
}
