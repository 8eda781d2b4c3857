//! The one path that every tool call takes, whoever makes it.

mod result;
mod scope;

use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;
use tenon_model::limits::NESTED_CALLS_UNDER_WAY;
use tenon_model::protocol::{Checked, Progress, Target};
use tenon_model::{Code, Diagnostic, ProgramTool, ToolResult};
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;

pub use self::result::tool_reply;
pub(crate) use self::scope::Scope;
use crate::Host;
use crate::capability::Launch;
use crate::worker::{Done, cancelled};

/// Who makes a call, and how they follow it.
#[derive(Clone)]
pub struct Caller {
    session: Option<String>,
    cancel: CancellationToken,
    progress: Option<Arc<dyn Fn(Progress) + Send + Sync>>,
    /// How many calls this one is inside of.
    depth: usize,
    /// Shared by all the calls below one outer call.
    nested: Arc<Semaphore>,
}

impl Caller {
    pub fn new(session: &str) -> Self {
        let nested = Arc::new(Semaphore::new(NESTED_CALLS_UNDER_WAY));
        Self { session: Some(session.to_owned()), cancel: CancellationToken::new(), progress: None, depth: 0, nested }
    }

    /// The token aborts the code's `ctx.signal`, and then ends the call. Dropping a call's future ends it at once.
    pub fn cancelled_by(self, cancel: CancellationToken) -> Self {
        Self { cancel, ..self }
    }

    pub fn on_progress(self, report: impl Fn(Progress) + Send + Sync + 'static) -> Self {
        Self { progress: Some(Arc::new(report)), ..self }
    }
}

impl Host {
    /// Calls a tool by its name or an alias. No secret is in what comes back, be it a result or a problem.
    pub async fn call(&self, name: &str, input: Value, caller: &Caller) -> Result<ToolResult, Diagnostic> {
        self.call_tool(name, input, caller).await.map_err(|problem| result::tidy_problem(&self.0, problem))
    }

    async fn call_tool(&self, name: &str, input: Value, caller: &Caller) -> Result<ToolResult, Diagnostic> {
        let (member, index) = self.find_tool(name)?;
        let (tool, signature) = (&member.extension.contract().tools[index], &member.tools[index]);
        let input = signature.input.admit(Checked::Input, input)?;
        let most = self.0.runtime.limits.tool_deadline;
        let limit = tool.timeout_ms.map_or(most, |own| Duration::from_millis(own).min(most));
        let scope = Scope::new(self, member, caller, tool.effect, limit);
        let done = match member.extension.package().manifest.tools.iter().find(|it| it.tool.name == tool.name) {
            Some(program) => run_program_tool(&scope, program, &input).await?,
            None => scope.run_in_worker(Target::Tool(tool.name.clone()), input).await?,
        };
        if let Some(output) = &signature.output {
            output.check(Checked::Output, &done.value)?;
        }
        result::from_done(&self.0, done, signature.output.is_some())
    }
}

async fn run_program_tool(scope: &Scope<'_>, tool: &ProgramTool, input: &Value) -> Result<Done, Diagnostic> {
    let argv = tool.command.fill(input, &scope.member.extension.package().folder.path().to_string_lossy())?;
    let run = async {
        let _place = scope.take_place().await?;
        let deadline = scope.start_clock();
        let output = tokio::time::timeout_at(deadline.at, scope.run_program(Launch::new(argv))).await;
        output.map_err(|_| deadline.overrun())?
    };
    let output = scope.caller.cancel.run_until_cancelled(run).await.ok_or_else(cancelled)??;
    let (stdout, stderr) = (String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr));
    if !tool.ok_codes.contains(&output.code) {
        let message = format!("{} failed with exit code {}", tool.command.program().unwrap_or_default(), output.code);
        let streams: Vec<&str> =
            [stderr.trim_end(), stdout.trim_end()].into_iter().filter(|it| !it.is_empty()).collect();
        return Err(Diagnostic::error(Code::ProgramFailed, message).detail(streams.join("\n")));
    }
    Ok(Done { value: stdout.into(), images: Vec::new(), blobs: Vec::new() })
}
