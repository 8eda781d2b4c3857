//! Bedrock's ConverseStream API, and its binary events.

use serde_json::{Value, json};

use super::rules::{Turn, Verdict, claude_schema, image_type, list, require, text, word};
use super::{Said, THOUGHT, Vendor, halves};

pub(super) fn read(body: &Value) -> Verdict<Vec<Turn>> {
    let tools = list(&body["toolConfig"]["tools"]);
    for tool in tools.iter().map(|tool| &tool["toolSpec"]) {
        word(&tool["name"], 64)?;
        text(&tool["description"])?;
        claude_schema(&tool["inputSchema"]["json"])?;
    }
    list(&body["system"]).iter().try_for_each(|block| text(&block["text"]).map(drop))?;
    let turns = list(&body["messages"]).iter().map(turn).collect::<Verdict<Vec<_>>>()?;
    require(turns.windows(2).all(|pair| pair[0].is_model != pair[1].is_model), "turns must alternate")?;
    require(!tools.is_empty() || turns.iter().all(|turn| turn.calls.is_empty()), "toolConfig must be defined")?;
    Ok(turns)
}

fn turn(message: &Value) -> Verdict<Turn> {
    let mut turn = Turn { is_model: message["role"] == "assistant", ..Turn::default() };
    require(!list(&message["content"]).is_empty(), "content must not be empty")?;
    for (index, block) in list(&message["content"]).iter().enumerate() {
        if let Some(reasoning) = block.pointer("/reasoningContent/reasoningText") {
            (turn.thought, turn.signature) = (Some(text(&reasoning["text"])?), Some(text(&reasoning["signature"])?));
        } else if let Some(call) = block.get("toolUse") {
            word(&call["name"], 64)?;
            require(call["input"].is_object(), "arguments must be an object")?;
            turn.calls.push(word(&call["toolUseId"], 64)?);
        } else if let Some(result) = block.get("toolResult") {
            require(index == turn.results.len(), "results must come first")?;
            text(&result["content"][0]["text"])?;
            turn.results.push(word(&result["toolUseId"], 64)?);
        } else if let Some(format) = block["image"]["format"].as_str() {
            image_type(&format!("image/{format}"))?;
        } else {
            turn.text += &text(&block["text"])?;
        }
    }
    Ok(turn)
}

pub(super) fn frames(vendor: &Vendor, said: &Said) -> Vec<Vec<u8>> {
    let mut reasoning = THOUGHT.map(|piece| json!({ "reasoningContent": { "text": piece } })).to_vec();
    reasoning.push(json!({ "reasoningContent": { "signature": vendor.signature() } }));
    let mut blocks = vec![(None, reasoning), (None, said.words().map(|word| json!({ "text": word })).collect())];
    for (index, arguments) in said.calls.iter().enumerate() {
        let start = json!({ "toolUse": { "toolUseId": format!("tooluse_{index}"), "name": "weather" } });
        blocks.push((Some(start), halves(arguments).map(|half| json!({ "toolUse": { "input": half } })).to_vec()));
    }
    let event = |name, payload| frame([(":message-type", "event"), (":event-type", name)], &payload);
    let mut frames = vec![event("messageStart", json!({ "role": "assistant" }))];
    for (index, (start, deltas)) in blocks.into_iter().enumerate() {
        frames.extend(start.map(|it| event("contentBlockStart", json!({ "contentBlockIndex": index, "start": it }))));
        for delta in deltas {
            frames.push(event("contentBlockDelta", json!({ "contentBlockIndex": index, "delta": delta })));
        }
        frames.push(event("contentBlockStop", json!({ "contentBlockIndex": index })));
    }
    let stop = event("messageStop", json!({ "stopReason": said.stop_reason("end_turn", "tool_use") }));
    let usage = json!({ "inputTokens": 40, "cacheReadInputTokens": 60, "outputTokens": 7 });
    frames.push([stop, event("metadata", json!({ "usage": usage }))].concat());
    frames
}

pub(super) fn overloaded() -> Vec<u8> {
    let headers = [(":message-type", "exception"), (":exception-type", "serviceUnavailableException")];
    frame(headers, &json!({ "message": "Overloaded" }))
}

fn frame(headers: [(&str, &str); 2], payload: &Value) -> Vec<u8> {
    const STRING: u8 = 7;
    let headers = headers.map(|(name, value)| {
        let length = (value.len() as u16).to_be_bytes();
        [&[name.len() as u8], name.as_bytes(), &[STRING], &length, value.as_bytes()].concat()
    });
    let (headers, payload) = (headers.concat(), payload.to_string());
    let mut frame = [16 + headers.len() + payload.len(), headers.len()].map(|it| (it as u32).to_be_bytes()).concat();
    frame.extend(crc32fast::hash(&frame).to_be_bytes());
    frame.extend(headers);
    frame.extend(payload.bytes());
    frame.extend(crc32fast::hash(&frame).to_be_bytes());
    frame
}
