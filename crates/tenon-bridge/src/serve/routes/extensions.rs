//! What extensions offer: tools, commands, projections and attention items.

use axum::extract::Path;
use axum::{Extension, Json};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use tenon_host::Caller;
use tenon_model::{Diagnostic, Effect, ToolResult};
use utoipa::{IntoParams, ToSchema};

use super::Answered;
use super::shapes::{Attention, Image, InSession, Projection};
use crate::serve::attendant::Attendant;
use crate::serve::gate::Visit;
use crate::serve::wire::{Refusal, Sent};

#[derive(Serialize, ToSchema)]
pub(super) struct Extensions {
    extensions: Vec<Offer>,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct Offer {
    id: String,
    version: String,
    description: String,
    commands: Vec<Command>,
    has_projection: bool,
}

#[derive(Serialize, ToSchema)]
struct Command {
    name: String,
    description: String,
    /// A JSON Schema.
    input: Value,
    /// Whether it is one transaction, and so takes a request id.
    transacts: bool,
}

#[derive(Serialize, ToSchema)]
pub(super) struct Tools {
    tools: Vec<Tool>,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct Tool {
    name: String,
    description: String,
    /// A JSON Schema.
    input: Value,
    /// A JSON Schema, or null.
    output: Value,
    read_only: bool,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Path)]
pub(super) struct OfTool {
    session: String,
    tool: String,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Path)]
pub(super) struct OfCommand {
    session: String,
    extension: String,
    command: String,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Path)]
pub(super) struct OfExtension {
    session: String,
    extension: String,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct ToolRequest {
    #[serde(default)]
    #[schema(value_type = Object)]
    input: Map<String, Value>,
}

#[derive(Serialize, ToSchema)]
pub(super) struct ToolResponse {
    /// What a model would read.
    text: String,
    /// The result, or null if it is text.
    value: Value,
    #[schema(value_type = Vec<Image>)]
    images: Vec<tenon_model::Image>,
}

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(super) struct CommandRequest {
    /// `{}` if it is left out.
    input: Option<Value>,
    /// With one, the command runs once: for 30 days a repeat gets the first result, and other input is a conflict.
    #[schema(min_length = 1)]
    request_id: Option<String>,
}

#[derive(Serialize, ToSchema)]
pub(super) struct CommandResponse {
    value: Value,
}

#[derive(Serialize, ToSchema)]
pub(super) struct AttentionItems {
    items: Vec<Attention>,
}

/// List the extensions, with their commands
#[utoipa::path(
    get, path = "/v1/extensions",
    responses((status = 200, description = "The extensions, in the order in which their hooks run", body = Extensions)),
)]
pub(super) async fn list_extensions(Extension(Visit { host, .. }): Extension<Visit>) -> Json<Extensions> {
    let offer = |extension: &tenon_host::Extension| {
        let (id, manifest) = (extension.id(), &extension.package().manifest);
        let commands = host.commands().filter(|(owner, ..)| owner.id() == id).map(|(_, it, _)| Command {
            name: it.name.clone(),
            description: it.description.clone(),
            input: it.input.clone(),
            transacts: it.transacts,
        });
        Offer {
            id: id.to_string(),
            version: manifest.version.to_string(),
            description: manifest.description.clone(),
            commands: commands.collect(),
            has_projection: host.with_projections().any(|it| it.id() == id),
        }
    };
    Json(Extensions { extensions: host.extensions().map(|approved| offer(&approved.extension)).collect() })
}

/// List the extensions' tools that a session is offered
#[utoipa::path(
    get, path = "/v1/sessions/{session}/tools", params(InSession),
    responses((status = 200, description = "The tools", body = Tools)),
)]
pub(super) async fn list_tools(Extension(visit): Extension<Visit>, Path(path): Path<InSession>) -> Json<Tools> {
    let tools = visit.host.tools_for(&Caller::new(&path.session)).await.into_iter().map(|tool| Tool {
        name: tool.name.clone(),
        description: tool.description.clone(),
        input: tool.input.clone(),
        output: tool.output.clone().into(),
        read_only: tool.effect == Effect::Read,
    });
    Json(Tools { tools: tools.collect() })
}

/// Call an extension's tool
///
/// Guards judge the call. If one asks, or the tool does, the request waits until that question is answered.
#[utoipa::path(
    post, path = "/v1/sessions/{session}/tools/{tool}", params(OfTool), request_body = ToolRequest,
    responses((status = 200, description = "The result", body = ToolResponse)),
)]
pub(super) async fn call_tool(
    Extension(visit): Extension<Visit>,
    Path(OfTool { session, tool }): Path<OfTool>,
    Sent(ToolRequest { input }): Sent<ToolRequest>,
) -> Answered<ToolResponse> {
    let (host, caller) = (&visit.host, caller(&visit, &session, true).await?);
    host.seek_tool(&tool, &caller).await?;
    host.extension_tool(&tool)?;
    host.require_offered(&tool, &caller).await?;
    let ToolResult { text, value, images } = host.call(&tool, input.into(), &caller).await.map_err(Refusal::of_call)?;
    Ok(Json(ToolResponse { text, value: value.into(), images }))
}

/// Run an extension's command
#[utoipa::path(
    post, path = "/v1/sessions/{session}/commands/{extension}/{command}", params(OfCommand), request_body = CommandRequest,
    responses((status = 200, description = "What it did is stored, and this is its result", body = CommandResponse)),
)]
pub(super) async fn run_command(
    Extension(visit): Extension<Visit>,
    Path(OfCommand { session, extension, command }): Path<OfCommand>,
    Sent(CommandRequest { input, request_id }): Sent<CommandRequest>,
) -> Answered<CommandResponse> {
    let (input, request_id) = (input.unwrap_or_else(|| Map::new().into()), super::request_id(request_id)?);
    let transacts = visit.host.describe_command(&extension, &command)?.transacts;
    let caller = caller(&visit, &session, !transacts).await?;
    let done = visit.host.command(&extension, &command, input, request_id.as_deref(), &caller).await;
    Ok(Json(CommandResponse { value: done.map_err(if transacts { Refusal::from } else { Refusal::of_call })? }))
}

/// Read an extension's projection of a session
#[utoipa::path(
    get, path = "/v1/sessions/{session}/projections/{extension}", params(OfExtension),
    responses((status = 200, description = "Its value, and how to show it", body = Projection)),
)]
pub(super) async fn get_projection(
    Extension(visit): Extension<Visit>,
    Path(path): Path<OfExtension>,
) -> Answered<Projection> {
    Ok(Json(visit.host.projection(&path.extension, &path.session).await?.into()))
}

/// List what extensions want the user to look at in a session
#[utoipa::path(
    get, path = "/v1/sessions/{session}/attention", params(InSession),
    responses((status = 200, description = "The items", body = AttentionItems)),
)]
pub(super) async fn list_attention(
    Extension(visit): Extension<Visit>,
    Path(path): Path<InSession>,
) -> Answered<AttentionItems> {
    let items = visit.host.attention(&path.session).await?;
    Ok(Json(AttentionItems { items: items.into_iter().map(Attention::from).collect() }))
}

/// List the attention items of all sessions
#[utoipa::path(get, path = "/v1/attention", responses((status = 200, description = "The items", body = AttentionItems)))]
pub(super) async fn list_all_attention(Extension(visit): Extension<Visit>) -> Answered<AttentionItems> {
    Ok(Json(AttentionItems { items: visit.host.all_attention().await?.into_iter().map(Attention::from).collect() }))
}

async fn caller(Visit { tenant, .. }: &Visit, session: &str, may_ask_model: bool) -> Result<Caller, Diagnostic> {
    let attendant = Attendant::new(tenant, session);
    let agent = if may_ask_model { attendant.agent().await? } else { None };
    let caller = agent.map_or_else(|| Caller::new(session).attended_by(attendant), |agent| agent.caller(session));
    Ok(caller.cancelled_by(tenant.node.overdue.clone()))
}
