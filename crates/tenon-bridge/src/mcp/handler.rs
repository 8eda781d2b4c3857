//! Takes each of a client's requests to the module that answers it.

use std::sync::Arc;

use parking_lot::Mutex;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CompleteRequestParams, CompleteResult, GetPromptRequestParams,
    GetPromptResponse, Implementation, ListPromptsResult, ListResourceTemplatesResult, ListResourcesResult,
    ListToolsResult, LoggingLevel, PaginatedRequestParams, ReadResourceRequestParams, ReadResourceResponse,
    ServerCapabilities, ServerConfig, SetLevelRequestParams, SubscribeRequestParams, SubscriptionFilter, Tool,
    UnsubscribeRequestParams,
};
use rmcp::service::{NotificationContext, RequestContext, SubscriptionContext};
use rmcp::{ErrorData, RoleServer, ServerHandler};

use super::exchange::Client;
use super::subscriptions::Subscriptions;
use super::{Server, prompts, resources, tools};

type Context = RequestContext<RoleServer>;
type Page = Option<PaginatedRequestParams>;

/// Serves one client that has said `initialize`, or else requests that each stand alone.
pub(super) struct Handler {
    server: Arc<Server>,
    log_level: Mutex<LoggingLevel>,
    subscriptions: Subscriptions,
}

impl Handler {
    pub(super) fn new(server: Arc<Server>) -> Self {
        Self { server, log_level: LoggingLevel::Debug.into(), subscriptions: Subscriptions::default() }
    }

    fn client(&self, context: Context) -> Client {
        Client::new(context, *self.log_level.lock())
    }
}

// Large futures are boxed, since every call pays for moving the largest of them.
impl ServerHandler for Handler {
    fn get_info(&self) -> ServerConfig {
        // All of them, whatever is loaded now: an extension may bring its first prompt at any time.
        let capabilities = ServerCapabilities::builder()
            .enable_logging()
            .enable_completions()
            .enable_prompts()
            .enable_prompts_list_changed()
            .enable_resources()
            .enable_resources_list_changed()
            .enable_resources_subscribe()
            .enable_tools()
            .enable_tool_list_changed();
        ServerConfig::new(capabilities.build())
            .with_server_info(Implementation::new("tenon", env!("CARGO_PKG_VERSION")))
    }

    async fn on_initialized(&self, context: NotificationContext<RoleServer>) {
        self.subscriptions.follow_lists(&self.server, context.peer);
    }

    async fn set_level(&self, request: SetLevelRequestParams, _: Context) -> Result<(), ErrorData> {
        *self.log_level.lock() = request.level;
        Ok(())
    }

    async fn list_tools(&self, _: Page, _: Context) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(Box::pin(self.server.list_tools(&self.server.live.recent().await)).await))
    }

    /// Over HTTP, rmcp holds a call's `Mcp-Param-*` headers to this.
    fn get_tool(&self, name: &str) -> Option<Tool> {
        let host = self.server.live.latest();
        host.extension_tool(name).ok().map(|tool| tools::describe(&host, tool))
    }

    async fn call_tool(&self, request: CallToolRequestParams, context: Context) -> Result<CallToolResponse, ErrorData> {
        tools::call(&self.server, request, &self.client(context)).await
    }

    async fn list_prompts(&self, _: Page, _: Context) -> Result<ListPromptsResult, ErrorData> {
        Ok(ListPromptsResult::with_all_items(self.server.list_prompts(&self.server.live.recent().await)))
    }

    async fn get_prompt(
        &self,
        request: GetPromptRequestParams,
        context: Context,
    ) -> Result<GetPromptResponse, ErrorData> {
        Box::pin(prompts::get(&self.server, request, &self.client(context))).await
    }

    async fn complete(&self, request: CompleteRequestParams, _: Context) -> Result<CompleteResult, ErrorData> {
        prompts::complete(&self.server.live.current().await, &request)
    }

    async fn list_resources(&self, _: Page, _: Context) -> Result<ListResourcesResult, ErrorData> {
        Ok(ListResourcesResult::with_all_items(self.server.list_resources(&self.server.live.recent().await)))
    }

    async fn list_resource_templates(&self, _: Page, _: Context) -> Result<ListResourceTemplatesResult, ErrorData> {
        Ok(ListResourceTemplatesResult::with_all_items(resources::templates(&self.server.live.recent().await)))
    }

    async fn read_resource(
        &self,
        request: ReadResourceRequestParams,
        _: Context,
    ) -> Result<ReadResourceResponse, ErrorData> {
        Box::pin(resources::read(&self.server, &request.uri)).await.map(Into::into)
    }

    async fn subscribe(&self, request: SubscribeRequestParams, context: Context) -> Result<(), ErrorData> {
        Box::pin(self.subscriptions.subscribe(&self.server, request.uri, context.peer)).await
    }

    async fn unsubscribe(&self, request: UnsubscribeRequestParams, _: Context) -> Result<(), ErrorData> {
        self.subscriptions.unsubscribe(&request.uri);
        Ok(())
    }

    fn accepted_subscription_filter(&self, requested: &SubscriptionFilter) -> Option<SubscriptionFilter> {
        Some(self.server.accept(requested))
    }

    async fn listen(&self, context: SubscriptionContext) -> Result<(), ErrorData> {
        self.server.listen(&context).await
    }
}
