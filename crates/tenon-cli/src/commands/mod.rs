//! One module for each command.

mod call;
mod check;
mod command;
mod init;
mod mcp;
mod projection;
mod reconcile;
mod run;
mod secret;
mod state;
mod test;

use std::collections::BTreeMap;
use std::sync::Arc;

use tenon_host::{Caller, Host, Workers};
use tenon_model::protocol::Progress;
use tenon_model::{Diagnostic, Problems};
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;

use crate::arguments::{Arguments, Command, Running, State};
use crate::output::{self, Output, Reply};
use crate::roster;
use crate::surroundings::Surroundings;
use crate::terminal::Terminal;

pub(crate) async fn run(arguments: Arguments, workers: Workers, output: Output) -> Result<Reply, Problems> {
    // With a handler in place, a write past the file size limit is an error to report, and not the end of the process.
    let _ = signal(SignalKind::from_raw(libc::SIGXFSZ));
    Ok(match arguments.command {
        Command::Init(init) => init::run(&init)?,
        Command::Check(check) => check::run(&check, &Surroundings::find(workers)?).await,
        Command::Test(test) => test::run(&test, Surroundings::find(workers)?, output).await?,
        Command::Secret(secret) => secret::run(&secret)?,
        Command::Running(command) => {
            let mut surroundings = Surroundings::find(workers)?;
            let Surroundings { runtime, settings } = &mut surroundings;
            settings.approver = Some(Arc::new(Terminal::new(arguments.yes, !matches!(command, Running::Mcp(_)))));
            tenon_agent::add_built_in_tools(runtime, settings);
            let environment = settings.environment.clone();
            let host = roster::host(surroundings, command.with(), arguments.yes).await?;
            let reply = run_on(&host, &command, environment, arguments.yes, output).await;
            host.end_workers().await;
            reply?
        }
    })
}

async fn run_on(
    host: &Host,
    command: &Running,
    environment: BTreeMap<String, String>,
    yes: bool,
    output: Output,
) -> Result<Reply, Diagnostic> {
    match command {
        Running::Call(call) => call::run(call, host, Caller::new(&call.session.id), output).await,
        Running::Command(command) => command::run(command, host, Caller::new(&command.session.id)).await,
        Running::Projection(projection) => projection::run(projection, host, output).await,
        Running::State(State::Export(export)) => state::export(export, host).await,
        Running::State(State::Import(import)) => state::import(import, host, yes).await,
        Running::Reconcile(_) => reconcile::run(host).await,
        Running::Enable(enable) => reconcile::enable(&enable.id, host).await,
        Running::Run(run) => run::run(run, host, environment, output).await,
        Running::Mcp(mcp) => Ok(mcp::run(mcp, host).await),
    }
}

/// A caller who sees progress on stderr, and can cancel with Ctrl-C.
fn interruptible(caller: Caller) -> Caller {
    caller.cancelled_by(on_interrupt()).on_progress(|Progress { done, total, message }| {
        let total = total.map(|total| format!("/{total}")).unwrap_or_default();
        let message = message.unwrap_or_default().replace('\n', " ");
        output::tell(&format!("{}\n", format!("[{done}{total}] {message}").trim_end()));
    })
}

/// A token that Ctrl-C cancels, so that the work under way can tidy up. A second Ctrl-C does not wait for that.
fn on_interrupt() -> CancellationToken {
    let token = CancellationToken::new();
    if let Ok(mut interrupts) = signal(SignalKind::interrupt()) {
        let token = token.clone();
        tokio::spawn(async move {
            interrupts.recv().await;
            token.cancel();
            interrupts.recv().await;
            std::process::exit(1);
        });
    }
    token
}
