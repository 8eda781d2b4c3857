//! `tenon call`.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value, json};
use tenon_host::{Caller, Host};
use tenon_model::{Diagnostic, ToolResult};

use crate::arguments::Call;
use crate::input;
use crate::output::{self, Output, Reply, count};

pub(super) async fn run(call: &Call, host: &Host, caller: Caller, output: Output) -> Result<Reply, Diagnostic> {
    let caller = super::interruptible(caller);
    host.seek_tool(&call.tool, &caller).await?;
    let input = input::read(&call.input, &host.tool(&call.tool)?.input)?;
    let outcome = host.call(&call.tool, input, &caller).await;
    host.run_deferred().await;
    let ToolResult { text, value, images } = outcome?;
    if !output.json && !images.is_empty() {
        output::tell(&format!("The result has {}, which only --json prints.\n", count(images.len(), "image")));
    }
    let images =
        images.iter().map(|image| json!({ "mimeType": image.mime_type, "data": STANDARD.encode(&image.data) }));
    let printed = value.as_ref().map_or_else(|| text.clone(), |value| output::json_line(&value.to_string()));
    let reply = Reply { text: printed, ..Reply::default() };
    Ok(reply.field("text", text).field("value", value).field("images", images.collect::<Value>()))
}
