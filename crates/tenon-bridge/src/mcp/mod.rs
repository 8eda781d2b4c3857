//! The MCP server.

mod options;
mod stdio;
mod tools;

use rmcp::model::{
    CallToolRequestParams, CallToolResponse, Implementation, ListToolsResult, PaginatedRequestParams,
    ProgressNotificationParam, ServerCapabilities, ServerConfig,
};
use rmcp::service::{RequestContext, ServerInitializeError};
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use serde_json::Value;
use tenon_host::{Caller, Host};
use tenon_model::protocol::Progress;
use tenon_model::{Code, Diagnostic, ToolResult};
use tokio::sync::mpsc;

pub use self::options::{McpOptions, SessionOf};
use self::stdio::Stdio;

/// Serves one client on stdin and stdout, until it hangs up.
pub async fn serve_stdio(host: Host, options: McpOptions) -> Result<(), Diagnostic> {
    let failed = |why: String| {
        Diagnostic::error(Code::Protocol, why).help("start `tenon mcp` from an MCP client, which speaks first")
    };
    let transport = Stdio::new(options.report);
    match (Server { host, options }).serve(transport).await {
        Ok(running) => running.waiting().await.map(drop).map_err(|error| failed(error.to_string())),
        Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
        Err(ServerInitializeError::ExpectedInitializeRequest(_)) => {
            Err(failed("the client did not begin with `initialize`".to_owned()))
        }
        Err(error) => Err(failed(error.to_string())),
    }
}

struct Server {
    host: Host,
    options: McpOptions,
}

/// Reports beyond this are dropped while the client is slow to read.
const PROGRESS_BACKLOG: usize = 256;

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("tenon", env!("CARGO_PKG_VERSION")))
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(self.host.tools().map(tools::describe).collect()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        // The protocol makes an unknown tool its own error. Any other is a result, which the model gets to read.
        let tool = self
            .host
            .extension_tool(&request.name)
            .map_err(|problem| ErrorData::invalid_params(problem.to_string(), None))?;
        let input = Value::Object(request.arguments.unwrap_or_default());
        Ok(tools::result(tool, self.call(&request.name, input, context).await).into())
    }
}

impl Server {
    async fn call(
        &self,
        name: &str,
        input: Value,
        context: RequestContext<RoleServer>,
    ) -> Result<ToolResult, Diagnostic> {
        let caller = Caller::new(&self.options.session_for(name, &input, &context.meta)).cancelled_by(context.ct);
        let Some(token) = context.meta.get_progress_token() else { return self.host.call(name, input, &caller).await };
        let (sender, mut reports) = mpsc::channel::<Progress>(PROGRESS_BACKLOG);
        let caller = caller.on_progress(move |progress| drop(sender.try_send(progress)));
        // The channel closes with the call, so every report is out before the result.
        let call = async move { self.host.call(name, input, &caller).await };
        let forward = async {
            let mut last = f64::NEG_INFINITY;
            while let Some(Progress { done, total, message }) = reports.recv().await {
                // The protocol has progress rise with every notification.
                if done > last {
                    last = done;
                    let mut notification = ProgressNotificationParam::new(token.clone(), done);
                    (notification.total, notification.message) = (total, message);
                    let _ = context.peer.notify_progress(notification).await;
                }
            }
        };
        tokio::join!(call, forward).0
    }
}
