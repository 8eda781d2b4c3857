//! The one path that every tool call takes, whoever makes it.

mod caller;
mod lending;
mod result;
mod scope;

use serde_json::Value;
use tenon_model::protocol::{Checked, Target};
use tenon_model::{Code, Diagnostic, ProgramTool, ToolResult};

pub use self::caller::Caller;
pub use self::result::tool_reply;
pub(crate) use self::scope::{Scope, Work};
use crate::Host;
use crate::capability::Launch;
use crate::state::Once;
use crate::worker::{Done, cancelled};

impl Host {
    /// Calls a tool by its name or an alias. No secret is in what comes back, be it a result or a problem.
    pub async fn call(&self, name: &str, input: Value, caller: &Caller) -> Result<ToolResult, Diagnostic> {
        self.call_tool(name, input, caller).await.map_err(|problem| self.0.tidy(problem))
    }

    async fn call_tool(&self, name: &str, input: Value, caller: &Caller) -> Result<ToolResult, Diagnostic> {
        let (member, index) = self.find_tool(name)?;
        let (tool, signature) = (&member.extension.contract().tools[index], &member.tools[index]);
        let input = signature.input.admit(Checked::Input, input)?;
        self.name_session(caller.session.as_deref()).await?;
        let scope = Scope::new(self, member, caller, Work::call(&self.0, tool.effect, tool.timeout_ms));
        let program = member.extension.package().manifest.tools.iter().find(|it| it.tool.name == tool.name);
        let done = match (program, member.extension.contract().command_behind(&tool.name)) {
            (Some(program), _) => Box::pin(run_program_tool(&scope, program, &input)).await?,
            (_, Some(command)) => Box::pin(self.run_command(member, &command.name, input, Once::No, caller)).await?,
            _ => scope.run_in_worker(Target::Tool(tool.name.clone()), input).await?,
        };
        signature.check_output(&done.value)?;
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
    Ok(Done { value: stdout.into(), ..Done::default() })
}
