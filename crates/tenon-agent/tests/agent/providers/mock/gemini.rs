//! Gemini's generateContent API, as Google AI and Vertex serve it.

use serde_json::{Value, json};

use super::rules::{Turn, Verdict, anywhere, image_type, list, object_schema, require, text, word};
use super::{Said, Vendor};

pub(super) fn read(vendor: &Vendor, body: &Value) -> Verdict<Vec<Turn>> {
    for tool in list(&body["tools"]) {
        require((1..=512).contains(&list(&tool["functionDeclarations"]).len()), "from 1 to 512 functions")?;
        for function in list(&tool["functionDeclarations"]) {
            let schema = &function["parametersJsonSchema"];
            name(&function["name"])?;
            object_schema(schema)?;
            let is_unknown = |schema: &Value| schema["$schema"].is_string() || schema["const"].is_string();
            require(!anywhere(schema, &is_unknown), "unknown keyword")?;
        }
    }
    list(&body["contents"]).iter().map(|content| turn(vendor, content)).collect()
}

fn turn(vendor: &Vendor, content: &Value) -> Verdict<Turn> {
    let mut turn = Turn { is_model: content["role"] == "model", ..Turn::default() };
    let parts = list(&content["parts"]);
    require(!parts.is_empty(), "parts must not be empty")?;
    let pairing = |function: &Value| -> Verdict<String> {
        require(function["id"].is_null() || !vendor.is("vertex"), "unknown field: id")?;
        Ok(format!("{} {}", name(&function["name"])?, function["id"]))
    };
    for part in parts {
        if let Some(call) = part.get("functionCall") {
            require(call["args"].is_object(), "arguments must be an object")?;
            if turn.calls.is_empty() {
                let signature = text(&part["thoughtSignature"]).map_err(|_| "reasoning must be returned")?;
                turn.signature = Some(signature).filter(|it| it != "skip_thought_signature_validator");
            }
            turn.calls.push(pairing(call)?);
        } else if let Some(response) = part.get("functionResponse") {
            require(response["response"].is_object(), "a response must be an object")?;
            turn.results.push(pairing(response)?);
        } else if let Some(mime_type) = part["inline_data"]["mime_type"].as_str() {
            image_type(mime_type).and(require(mime_type != "image/gif", "unsupported image"))?;
        } else {
            turn.text += &text(&part["text"])?;
        }
    }
    require(turn.results.is_empty() || turn.results.len() == parts.len(), "responses must be alone").map(|()| turn)
}

fn name(value: &Value) -> Verdict<String> {
    let name = word(value, 64)?;
    require(name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_'), "invalid name or id").map(|()| name)
}

pub(super) fn frames(vendor: &Vendor, said: &Said) -> Vec<Vec<u8>> {
    let mut parts: Vec<_> = said.words().map(|word| json!({ "text": word })).collect();
    let mut stop = said.stop_reason("STOP", "STOP");
    for (index, arguments) in said.calls.iter().enumerate() {
        // Gemini parses a call itself, and hands over none that is not JSON.
        let Ok(arguments) = serde_json::from_str::<Value>(arguments) else {
            stop = said.stop.unwrap_or("MALFORMED_FUNCTION_CALL");
            break;
        };
        let mut part = json!({ "functionCall": { "name": "weather", "args": arguments } });
        if vendor.is("gemini") {
            part["functionCall"]["id"] = format!("fc{index}").into();
        }
        if index == 0 {
            part["thoughtSignature"] = vendor.signature().into();
        }
        parts.push(part);
    }
    let usage = json!({ "promptTokenCount": 100, "candidatesTokenCount": 3, "thoughtsTokenCount": 4 });
    let end =
        json!({ "candidates": [{ "content": { "role": "model" }, "finishReason": stop }], "usageMetadata": usage });
    let chunks =
        parts.iter().map(|part| json!({ "candidates": [{ "content": { "role": "model", "parts": [part] } }] }));
    let counts_alone = vendor.is("vertex").then(|| json!({ "usageMetadata": { "promptTokenCount": 100 } }));
    counts_alone
        .into_iter()
        .chain(chunks)
        .chain([end])
        .map(|chunk| format!("data: {chunk}\r\n\r\n").into_bytes())
        .collect()
}
