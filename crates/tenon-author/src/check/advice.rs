//! Warnings: what loads and runs, and is likely to fail a model, a provider or a user later.

use serde_json::Value;
use tenon_host::Extension;
use tenon_model::{Code, Diagnostic, Grant, MANIFEST_FILE, Tool};

pub(super) fn warnings(extension: &Extension) -> Vec<Diagnostic> {
    let manifest = &extension.package().manifest;
    let about = std::iter::once(&manifest.description).chain(&manifest.non_goals);
    let mut warnings: Vec<Diagnostic> =
        about.filter_map(|text| invisible("the manifest", text)).map(|it| it.in_file(MANIFEST_FILE)).collect();
    for tool in &extension.contract().tools {
        let texts = [tool.description.as_str()].into_iter().chain(strings(&tool.input));
        let hidden = texts.chain(tool.output.iter().flat_map(strings)).find_map(|text| invisible(&tool.name, text));
        let found = undescribed(tool).into_iter().chain(unportable(tool)).chain(hidden);
        warnings.extend(found.map(|warning| warning.at(&tool.defined_at)));
    }
    warnings.extend(unrequested(extension));
    warnings
}

fn properties(tool: &Tool) -> impl Iterator<Item = (&String, &Value)> {
    tool.input["properties"].as_object().into_iter().flatten()
}

fn undescribed(tool: &Tool) -> Vec<Diagnostic> {
    let warn =
        |what: String, help| Diagnostic::warning(Code::Description, format!("{what} has no description")).help(help);
    let lacks = |schema: &Value| schema["description"].as_str().is_none_or(|text| text.trim().is_empty());
    let inputs = properties(tool).filter(|(_, schema)| lacks(schema)).map(|(name, _)| {
        warn(format!("the input `{name}` of {}", tool.name), "a model fills it in from its description alone: add one")
    });
    let own =
        tool.description.trim().is_empty().then(|| warn(tool.name.clone(), "say what it does, and when to use it"));
    own.into_iter().chain(inputs).collect()
}

fn unportable(tool: &Tool) -> Vec<Diagnostic> {
    const LONGEST_PROPERTY: usize = 64;
    let warn = |why: String, help| {
        Diagnostic::warning(Code::SchemaPortability, format!("the input of {} {why}", tool.name)).help(help)
    };
    let at_root =
        ["anyOf", "oneOf", "allOf"].into_iter().filter(|keyword| tool.input.get(keyword).is_some()).map(|keyword| {
            warn(format!("has {keyword} at its root, which Anthropic refuses"), "move the alternatives into a property")
        });
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "_.-".contains(c);
    let names = properties(tool).filter(|(name, _)| name.len() > LONGEST_PROPERTY || !name.chars().all(is_plain)).map(
        |(name, _)| {
            warn(
                format!("has the property {name:?}, which Anthropic refuses"),
                "use up to 64 letters, digits, _, . and -",
            )
        },
    );
    let lists = properties(tool).filter(|(_, schema)| schema["type"] == "array" && schema.get("items").is_none()).map(
        |(name, _)| {
            warn(
                format!("has the array `{name}` without `items`, which OpenAI and Gemini refuse"),
                "say what its items are",
            )
        },
    );
    at_root.chain(names).chain(lists).collect()
}

pub(super) fn invisible(owner: &str, text: &str) -> Option<Diagnostic> {
    let hidden = tenon_model::text::first_invisible(text)?;
    let message =
        format!("the text of {owner} holds U+{:04X}, which a model reads and a person cannot see", hidden as u32);
    Some(Diagnostic::warning(Code::InvisibleText, message).help("take it out"))
}

/// Every key and string in a schema.
fn strings(schema: &Value) -> Vec<&str> {
    match schema {
        Value::String(text) => vec![text],
        Value::Array(items) => items.iter().flat_map(strings).collect(),
        Value::Object(fields) => {
            fields.iter().flat_map(|(key, it)| strings(it).into_iter().chain([key.as_str()])).collect()
        }
        _ => Vec::new(),
    }
}

fn unrequested(extension: &Extension) -> Vec<Diagnostic> {
    let requested = extension.requested();
    let has = |capability: &str| {
        requested.held().any(|grant| match grant {
            Grant::Write(_) => matches!(capability, "read" | "write"),
            Grant::Secret(_) => capability == "secrets",
            _ => capability == grant.kind(),
        })
    };
    let lacking = extension.capability_uses().iter().filter(|used| !has(&used.capability));
    let warnings = lacking.map(|used| {
        let message = format!("{} needs `{}`, which the manifest does not ask for", used.call, used.capability);
        let help = format!("add `{}` under [capabilities], or the call will throw NotGranted", used.capability);
        Diagnostic::warning(Code::CapabilityNotRequested, message).at(&used.at).help(help)
    });
    warnings.collect()
}
