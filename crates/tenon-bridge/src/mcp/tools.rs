//! Tools and their results, in MCP's terms.

use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use rmcp::model::{CallToolResult, ContentBlock, JsonObject, ToolAnnotations};
use serde_json::Value;
use tenon_model::{Diagnostic, Effect, Tool, ToolResult};

pub(super) fn describe(tool: &Tool) -> rmcp::model::Tool {
    let input = tool.input.as_object().cloned().unwrap_or_default();
    let mut described = rmcp::model::Tool::new(tool.name.clone(), tool.description.clone(), input)
        .with_annotations(ToolAnnotations::new().read_only(tool.effect == Effect::Read));
    described.output_schema = output_schema(tool).cloned().map(Arc::new);
    described
}

pub(super) fn result(tool: &Tool, outcome: Result<ToolResult, Diagnostic>) -> CallToolResult {
    let ToolResult { text, value, images } = match outcome {
        Ok(result) => result,
        Err(problem) => return CallToolResult::error(vec![ContentBlock::text(problem.to_string())]),
    };
    let text = (!text.is_empty() || images.is_empty()).then(|| ContentBlock::text(text));
    let images = images.into_iter().map(|image| ContentBlock::image(STANDARD.encode(image.data), image.mime_type));
    let mut result = CallToolResult::success(text.into_iter().chain(images).collect());
    result.structured_content = value.filter(Value::is_object);
    // A hook has put text in the place of the declared output. Clients refuse that as a success, and the model would
    // never see it.
    if result.structured_content.is_none() && output_schema(tool).is_some() {
        result.is_error = Some(true);
    }
    result
}

/// Clients take structured output only as an object.
fn output_schema(tool: &Tool) -> Option<&JsonObject> {
    tool.output.as_ref().filter(|schema| schema["type"] == "object")?.as_object()
}
