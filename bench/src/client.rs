//! A blocking MCP client on stdio. It is this small so that its own time is a small part of what it measures.

use std::io::{BufRead, BufReader, Write};
use std::process::{ChildStdout, Command};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::subject::Process;
use crate::{Result, Subject, expect};

pub(crate) struct Client {
    process: Process,
    replies: BufReader<ChildStdout>,
    last_id: u64,
}

impl Client {
    pub(crate) fn connect(subject: &Subject, server: &mut Command) -> Result<Self> {
        let mut process = subject.start(server)?;
        let replies = BufReader::with_capacity(1 << 16, process.child.stdout.take().ok_or("stdout is no pipe")?);
        let mut client = Self { process, replies, last_id: 0 };
        let info = json!({ "name": "tenon-bench", "version": "1" });
        client.request(
            "initialize",
            json!({ "protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": info }),
        )?;
        client.send(&format!("{}\n", json!({ "jsonrpc": "2.0", "method": "notifications/initialized" })))?;
        Ok(client)
    }

    pub(crate) fn pid(&self) -> u32 {
        self.process.child.id()
    }

    pub(crate) fn tool_names(&mut self) -> Result<Value> {
        let (result, _) = self.request("tools/list", json!({}))?;
        Ok(result["tools"].as_array().into_iter().flatten().map(|tool| tool["name"].clone()).collect())
    }

    /// Gives the result's text, and how long it took to come.
    pub(crate) fn call(&mut self, tool: &str, input: Value) -> Result<(String, Duration)> {
        let (result, time) = self.request("tools/call", json!({ "name": tool, "arguments": input }))?;
        match result["content"][0]["text"].as_str() {
            Some(text) if result["isError"] != true => Ok((text.to_owned(), time)),
            _ => Err(self.process.problem(&format!("answered {tool} with {result}")).into()),
        }
    }

    /// Calls a tool whose result is JSON, and holds it to `expected`.
    pub(crate) fn check(&mut self, tool: &str, input: Value, expected: Value) -> Result<Duration> {
        let (text, time) = self.call(tool, input)?;
        expect(&format!("the result of {tool}"), serde_json::from_str(&text)?, expected).map(|()| time)
    }

    /// Each call has a text of its own, so that no earlier answer would pass.
    pub(crate) fn echo(&mut self) -> Result<Duration> {
        let sent = format!("message number {}", self.last_id);
        let (text, time) = self.call("echo", json!({ "text": sent }))?;
        expect("the echo", text, sent).map(|()| time)
    }

    pub(crate) fn close(mut self) -> Result<()> {
        self.process.finish()
    }

    /// The clock runs from writing the request to reading its reply: it leaves out the client's own work on JSON.
    fn request(&mut self, method: &str, params: Value) -> Result<(Value, Duration)> {
        self.last_id += 1;
        let request =
            format!("{}\n", json!({ "jsonrpc": "2.0", "id": self.last_id, "method": method, "params": params }));
        let mut line = String::new();
        let start = Instant::now();
        self.send(&request)?;
        loop {
            line.clear();
            if self.replies.read_line(&mut line)? == 0 {
                return Err(self.process.problem(&format!("ended without answering {method}")).into());
            }
            let time = start.elapsed();
            let mut reply: Value = serde_json::from_str(&line)?;
            if reply["id"] == self.last_id {
                let result = reply.get_mut("result").map(Value::take);
                return Ok((result.ok_or_else(|| self.process.problem(&format!("answered {line}")))?, time));
            }
        }
    }

    fn send(&mut self, line: &str) -> Result<()> {
        let written = self.process.child.stdin.as_mut().ok_or("stdin is no pipe")?.write_all(line.as_bytes());
        Ok(written.map_err(|error| self.process.problem(&format!("takes no input: {error}")))?)
    }
}
