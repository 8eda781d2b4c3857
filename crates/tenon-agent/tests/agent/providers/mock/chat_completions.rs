//! OpenAI's Chat Completions API, and what OpenRouter, Ollama and llama.cpp add to it.

use serde_json::{Value, json};

use super::rules::{Turn, Verdict, anywhere, image_type, list, object_schema, require, text, word};
use super::{Said, THOUGHT, Vendor, halves};

pub(super) fn read(vendor: &Vendor, body: &Value) -> Verdict<Vec<Turn>> {
    require(body["model"] == vendor.model.split_once('/').unwrap().1, "no such model")?;
    require(body["stream"] == true && body["stream_options"]["include_usage"] == true, "a field is missing")?;
    require(body["reasoning_effort"].is_null(), "this model takes no effort")?;
    require(body["tools"].is_null() || (1..=128).contains(&list(&body["tools"]).len()), "from 1 to 128 tools")?;
    for function in list(&body["tools"]).iter().map(|tool| &tool["function"]) {
        word(&function["name"], 64)?;
        object_schema(&function["parameters"])?;
        let lacks_items = |schema: &Value| schema["type"] == "array" && schema["items"].is_null();
        require(!anywhere(&function["parameters"], &lacks_items), "an array needs items")?;
    }
    let mut turns: Vec<Turn> = Vec::new();
    for message in list(&body["messages"]).iter().skip_while(|message| message["role"] == "system") {
        if message["role"] == "tool" {
            text(&message["content"])?;
            let mut turn = turns.pop_if(|last| !last.results.is_empty()).unwrap_or_default();
            turn.results.push(word(&message["tool_call_id"], 40)?);
            turns.push(turn);
        } else {
            turns.push(turn(message)?);
        }
    }
    Ok(turns)
}

fn turn(message: &Value) -> Verdict<Turn> {
    let mut turn = Turn { is_model: message["role"] == "assistant", ..Turn::default() };
    for call in list(&message["tool_calls"]) {
        word(&call["function"]["name"], 64)?;
        let arguments = serde_json::from_str(call["function"]["arguments"].as_str().unwrap_or_default());
        require(matches!(arguments, Ok(Value::Object(_))), "arguments must be an object")?;
        turn.calls.push(word(&call["id"], 40)?);
    }
    for part in list(&message["content"]) {
        match part["image_url"]["url"].as_str() {
            Some(url) => image_type(url.trim_start_matches("data:").split(";base64,").next().unwrap())?,
            None => turn.text += &text(&part["text"])?,
        }
    }
    if let Some(content) = message["content"].as_str() {
        turn.text = if turn.calls.is_empty() { text(&message["content"])? } else { content.to_owned() };
    }
    turn.thought = text(&message["reasoning_content"]).ok();
    for detail in list(&message["reasoning_details"]) {
        (turn.thought, turn.signature) = (Some(text(&detail["text"])?), Some(text(&detail["signature"])?));
    }
    Ok(turn)
}

pub(super) fn frames(vendor: &Vendor, said: &Said) -> Vec<Vec<u8>> {
    let mut deltas = vec![json!({ "role": "assistant", "content": "" })];
    if vendor.is("openrouter") {
        let detail = |key: &str, value: &str| json!([{ "type": "reasoning.text", "index": 0, key: value }]);
        deltas.extend(THOUGHT.map(|piece| json!({ "reasoning": piece, "reasoning_details": detail("text", piece) })));
        deltas.push(json!({ "reasoning_details": detail("signature", &vendor.signature()) }));
    } else if !vendor.is("openai") {
        let field = if vendor.is("ollama") { "reasoning" } else { "reasoning_content" };
        deltas.extend(THOUGHT.map(|piece| json!({ field: piece })));
    }
    deltas.extend(said.words().map(|word| json!({ "content": word })));
    // Gateways to Claude have counted its text as index 0.
    let calls = || (usize::from(vendor.is("openrouter"))..).zip(&said.calls);
    deltas.extend(calls().map(|(index, arguments)| {
        let function = json!({ "name": "weather", "arguments": halves(arguments)[0] });
        json!({ "tool_calls": [{ "index": index, "id": format!("call_{index}"), "function": function }] })
    }));
    deltas.extend(calls().map(|(index, arguments)| {
        json!({ "tool_calls": [{ "index": index, "function": { "arguments": halves(arguments)[1] } }] })
    }));
    let chunks = deltas.iter().map(|delta| json!({ "choices": [{ "delta": delta, "finish_reason": null }] })).chain([
        json!({ "choices": [{ "delta": {}, "finish_reason": said.stop_reason("stop", "tool_calls") }] }),
        json!({ "choices": [], "usage": { "prompt_tokens": 100, "completion_tokens": 7 } }),
    ]);
    let events = chunks.map(|chunk| format!("data: {chunk}\n\n")).chain(["data: [DONE]\n\n".to_owned()]);
    std::iter::once(": processing\n\n".to_owned()).chain(events).map(String::into_bytes).collect()
}
