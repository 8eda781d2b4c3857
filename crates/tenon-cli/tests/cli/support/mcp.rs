//! An MCP client that knows only lines of JSON, so that it can also send what no real one would.

use serde_json::{Value, json};

use super::Running;

pub(crate) struct Mcp {
    pub(crate) process: Running,
    /// What came while something else was waited for, oldest first.
    pub(crate) unclaimed: Vec<Value>,
    last_id: u64,
    /// What a stateless client says with each request.
    meta: Option<Value>,
}

/// The result of `tools/call`.
pub(crate) struct Called(pub(crate) Value);

impl Mcp {
    #[track_caller]
    pub(crate) fn initialize(process: Running, capabilities: Value) -> Self {
        let mut mcp = Self { process, unclaimed: Vec::new(), last_id: 0, meta: None };
        let client = json!({ "name": "test", "version": "1" });
        let hello = json!({ "protocolVersion": "2025-06-18", "capabilities": capabilities, "clientInfo": client });
        assert_eq!(mcp.request("initialize", hello)["result"]["serverInfo"]["name"], "tenon");
        mcp.notify("notifications/initialized", json!({}));
        mcp
    }

    /// A client of the 2026-07-28 generation, which greets nobody.
    pub(crate) fn stateless(process: Running, capabilities: Value) -> Self {
        Self { process, unclaimed: Vec::new(), last_id: 0, meta: Some(Self::stateless_meta(capabilities)) }
    }

    pub(crate) fn stateless_meta(capabilities: Value) -> Value {
        json!({
            "io.modelcontextprotocol/protocolVersion": "2026-07-28",
            "io.modelcontextprotocol/clientCapabilities": capabilities,
        })
    }

    #[track_caller]
    pub(crate) fn call(&mut self, tool: &str, input: Value) -> Called {
        let id = self.begin_call(tool, input);
        self.finish_call(id)
    }

    pub(crate) fn begin_call(&mut self, tool: &str, input: Value) -> u64 {
        self.begin("tools/call", json!({ "name": tool, "arguments": input }))
    }

    #[track_caller]
    pub(crate) fn finish_call(&mut self, id: u64) -> Called {
        let mut response = self.response(id);
        assert!(response["result"].is_object(), "{response}");
        Called(response["result"].take())
    }

    #[track_caller]
    pub(crate) fn tool_names(&mut self) -> Vec<String> {
        let listed = self.request("tools/list", json!({}));
        listed["result"]["tools"].as_array().unwrap().iter().map(|it| it["name"].as_str().unwrap().into()).collect()
    }

    /// Gives the whole response.
    #[track_caller]
    pub(crate) fn request(&mut self, method: &str, params: Value) -> Value {
        let id = self.begin(method, params);
        self.response(id)
    }

    pub(crate) fn begin(&mut self, method: &str, mut params: Value) -> u64 {
        for (key, value) in self.meta.iter().flat_map(|meta| meta.as_object().unwrap()) {
            params["_meta"][key] = value.clone();
        }
        self.last_id += 1;
        let request = json!({ "jsonrpc": "2.0", "id": self.last_id, "method": method, "params": params });
        self.process.send(format!("{request}\n"));
        self.last_id
    }

    pub(crate) fn notify(&mut self, method: &str, params: Value) {
        self.process.send(format!("{}\n", json!({ "jsonrpc": "2.0", "method": method, "params": params })));
    }

    #[track_caller]
    pub(crate) fn response(&mut self, id: u64) -> Value {
        self.message(|it| it["id"] == id && it.get("method").is_none())
    }

    /// The first message that is `wanted`.
    #[track_caller]
    pub(crate) fn message(&mut self, wanted: impl Fn(&Value) -> bool) -> Value {
        loop {
            if let Some(place) = self.unclaimed.iter().position(&wanted) {
                return self.unclaimed.remove(place);
            }
            self.unclaimed.push(serde_json::from_str(&self.process.expect("\n")).expect("stdout holds only JSON"));
        }
    }
}

impl Called {
    /// Asserts success, and gives the text.
    #[track_caller]
    pub(crate) fn ok(self) -> String {
        assert_ne!(self.0["isError"], true, "{}", self.text());
        self.text()
    }

    /// Asserts a failure with this diagnostic code, and gives the text.
    #[track_caller]
    pub(crate) fn fails(self, code: &str) -> String {
        let text = self.text();
        assert!(self.0["isError"] == true && text.starts_with(&format!("error[{code}]")), "expected {code}: {text}");
        text
    }

    pub(crate) fn text(&self) -> String {
        self.0["content"].as_array().unwrap().iter().filter_map(|part| part["text"].as_str()).collect()
    }
}
