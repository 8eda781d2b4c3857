//! `tenon call`.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value, json};
use tenon_host::{Caller, Host};
use tenon_model::protocol::Progress;
use tenon_model::{Diagnostic, ToolResult};

use crate::arguments::Call;
use crate::input;
use crate::output::{self, Output, Reply, count};

pub(super) async fn run(call: &Call, host: &Host, output: Output) -> Result<Reply, Diagnostic> {
    let input = input::read(&call.input, &host.tool(&call.tool)?.input)?;
    let caller = Caller::new(&call.session.id).cancelled_by(super::on_interrupt()).on_progress(show_progress);
    let ToolResult { text, value, images } = host.call(&call.tool, input, &caller).await?;
    if !output.json && !images.is_empty() {
        output::tell(&format!("The result has {}, which only --json prints.\n", count(images.len(), "image")));
    }
    let images =
        images.iter().map(|image| json!({ "mimeType": image.mime_type, "data": STANDARD.encode(&image.data) }));
    let printed = value.as_ref().map_or_else(|| text.clone(), |value| format!("{value}\n"));
    let reply = Reply { text: printed, ..Reply::default() };
    Ok(reply.field("text", text).field("value", value).field("images", images.collect::<Value>()))
}

pub(super) fn show_progress(Progress { done, total, message }: Progress) {
    let total = total.map(|total| format!("/{total}")).unwrap_or_default();
    let message = message.unwrap_or_default().replace('\n', " ");
    output::tell(&format!("{}\n", format!("[{done}{total}] {message}").trim_end()));
}
