//! What a version adds: its tools and commands with their schemas, and its other contributions.

use maud::{Markup, html};
use serde_json::Value;
use tenon_model::review::{PartKind, Surface};
use tenon_model::text::revealed;

pub(super) fn contributions(Surface { contract, outline, .. }: &Surface) -> Markup {
    let has_its_own_place =
        |kind| matches!(kind, PartKind::Tool | PartKind::Command | PartKind::Config | PartKind::State);
    let others: Vec<_> = outline.parts.iter().filter(|part| !has_its_own_place(part.kind)).collect();
    html! {
        @for (key, heading) in [("tools", "Tools"), ("commands", "Commands")] {
            @if let Some(all) = contract[key].as_array().filter(|all| !all.is_empty()) {
                section id=(key) { h2 { (heading) } @for one in all { (callable(one)) } }
            }
        }
        @if !others.is_empty() {
            section #contributions {
                h2 { "It also adds" }
                @for part in others {
                    article.card {
                        h3 { span.badge { (part.kind) } " " (revealed(&part.name)) }
                        @if !part.summary.is_empty() { p { (revealed(&part.summary)) } }
                        @if !part.text.is_empty() { details { summary { "Its text" } pre { (revealed(&part.text)) } } }
                    }
                }
            }
        }
        @if !contract["config"].is_null() {
            section #configuration {
                h2 { "Configuration" }
                .card { (fields(&contract["config"])) (whole("Schema", &contract["config"])) }
            }
        }
    }
}

fn callable(it: &Value) -> Markup {
    let aliases: Vec<String> = it["aliases"].as_array().into_iter().flatten().map(text).collect();
    html! {
        article.card {
            h3 {
                code { (text(&it["name"])) }
                @match it["effect"].as_str() {
                    Some("read") => { " " span.badge { "only reads" } }
                    Some(_) => { " " span.badge.caution { "can change things" } }
                    None => {}
                }
            }
            p { (text(&it["description"])) }
            @if !aliases.is_empty() { p.quiet { "Also answers to " code { (aliases.join(", ")) } } }
            (fields(&it["input"]))
            (whole("Input schema", &it["input"]))
            (whole("Output schema", &it["output"]))
        }
    }
}

fn fields(schema: &Value) -> Markup {
    let is_required = |name: &str| schema["required"].as_array().is_some_and(|names| names.iter().any(|it| it == name));
    html! {
        @if let Some(properties) = schema["properties"].as_object().filter(|all| !all.is_empty()) {
            dl.rows {
                @for (name, field) in properties {
                    div {
                        dt { code { (revealed(name)) } }
                        dd {
                            span.quiet {
                                (kind(field))
                                @match field.get("default") {
                                    Some(default) => { "; by default " (revealed(&default.to_string())) }
                                    None => { @if !is_required(name) { "; optional" } }
                                }
                            }
                            br; (text(&field["description"]))
                        }
                    }
                }
            }
        }
    }
}

fn kind(schema: &Value) -> String {
    let either = |all: &[Value], show: fn(&Value) -> String| all.iter().map(show).collect::<Vec<_>>().join(" or ");
    match (&schema["enum"], &schema["type"], &schema["anyOf"]) {
        (Value::Array(values), ..) => either(values, |value| revealed(&value.to_string())),
        (_, Value::Array(types), _) => either(types, text),
        (_, only, _) if only == "array" && schema["items"].is_object() => format!("list of {}", kind(&schema["items"])),
        (_, only @ Value::String(_), _) => text(only),
        (.., Value::Array(alternatives)) => either(alternatives, kind),
        _ => "see the schema".to_owned(),
    }
}

fn whole(label: &str, schema: &Value) -> Markup {
    html! { @if !schema.is_null() { details { summary { (label) } pre { (revealed(&format!("{schema:#}"))) } } } }
}

fn text(value: &Value) -> String {
    revealed(value.as_str().unwrap_or_default())
}
