//! One module for each command.

mod call;
mod check;
mod init;
mod mcp;
mod secret;
mod test;

use tenon_host::{Host, Workers};
use tenon_model::Problems;
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;

use crate::arguments::{Arguments, Command, With};
use crate::output::{Output, Reply};
use crate::roster;
use crate::surroundings::Surroundings;

pub(crate) async fn run(
    Arguments { command, yes, .. }: Arguments,
    workers: Workers,
    output: Output,
) -> Result<Reply, Problems> {
    // With a handler in place, a write past the file size limit is an error to report, and not the end of the process.
    let _ = signal(SignalKind::from_raw(libc::SIGXFSZ));
    let host = async |workers: Workers, with: &With| -> Result<Host, Problems> {
        roster::host(Surroundings::find(workers)?, with, yes).await
    };
    Ok(match command {
        Command::Init(init) => init::run(&init)?,
        Command::Check(check) => check::run(&check, &Surroundings::find(workers)?).await,
        Command::Test(test) => test::run(&test, Surroundings::find(workers)?, output).await?,
        Command::Call(call) => call::run(&call, &host(workers, &call.with).await?, output).await?,
        Command::Mcp(mcp) => mcp::run(&mcp, host(workers, &mcp.with).await?).await,
        Command::Secret(secret) => secret::run(&secret)?,
    })
}

/// A token that Ctrl-C cancels, so that the work under way can tidy up.
fn on_interrupt() -> CancellationToken {
    let token = CancellationToken::new();
    if let Ok(mut interrupts) = signal(SignalKind::interrupt()) {
        let token = token.clone();
        tokio::spawn(async move { interrupts.recv().await.map(|()| token.cancel()) });
    }
    token
}
