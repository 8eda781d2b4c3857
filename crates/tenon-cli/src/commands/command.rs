//! `tenon command`.

use tenon_host::{Caller, Host};
use tenon_model::Diagnostic;

use crate::arguments::RunCommand;
use crate::input;
use crate::output::Reply;

pub(super) async fn run(command: &RunCommand, host: &Host, caller: Caller) -> Result<Reply, Diagnostic> {
    let RunCommand { id, name, request_id, .. } = command;
    let input = input::read(&command.input, &host.describe_command(id, name)?.input)?;
    let outcome = host.command(id, name, input, request_id.as_deref(), &super::interruptible(caller)).await;
    // A command that failed may have committed before that.
    host.run_deferred().await;
    let value = outcome?;
    Ok(Reply::json(&value).field("value", value))
}
