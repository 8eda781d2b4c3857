//! One module for each command.

mod call;
mod check;
mod command;
mod connect;
pub(crate) mod hook;
mod init;
mod mcp;
mod pack;
mod project;
mod projection;
mod reconcile;
mod registry;
pub(crate) mod run;
mod secret;
mod serve;
mod state;
mod test;
mod verify;

use std::collections::BTreeMap;
use std::sync::Arc;

use clap::CommandFactory;
use tenon_host::{Caller, LiveHost, Workers};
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
        Command::Verify(verify) => verify::run(&verify, &Surroundings::find(workers)?, output).await?,
        Command::Pack(pack) => pack::run(&pack, &Surroundings::find(workers)?).await?,
        Command::Publishing(command) => registry::run(&command, workers).await?,
        Command::Managing(command) => project::run(&command, &Surroundings::find(workers)?, arguments.yes).await?,
        Command::Connect(connect) => connect::connect(&connect, &Surroundings::find(workers)?).await?,
        Command::Disconnect(connect) => connect::disconnect(&connect, &Surroundings::find(workers)?)?,
        Command::Hook(_) => unreachable!("`main` answers it, before anything else is set up"),
        Command::Serve(serve) => serve::run(&serve, Surroundings::find(workers)?, arguments.yes).await?,
        Command::Secret(secret) => secret::run(&secret)?,
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Arguments::command(), "tenon", &mut script);
            let script = String::from_utf8_lossy(&script);
            Reply::line(script.trim_end()).field("script", script)
        }
        Command::Running(mut command) => {
            let mut surroundings = Surroundings::find(workers)?;
            if arguments.has_other_flags {
                let offered = roster::flags(&surroundings, command.with()).await?;
                (command, surroundings.settings.flags) = crate::flags::parse_again(offered)?;
            }
            if let Running::Chat(chat) = &command {
                return crate::chat::run(chat, surroundings, arguments.yes).await;
            }
            surroundings.settings.tenancy = serve::tenancy(command.served(), &surroundings).await?;
            let enabled = match &command {
                Running::Enable(enable) if enable.served.tenant.is_none() => {
                    project::enable(enable, &surroundings).await?
                }
                _ => None,
            };
            let settings = &mut surroundings.settings;
            settings.approver = Some(Arc::new(Terminal::new(arguments.yes, !matches!(command, Running::Mcp(_)))));
            let environment = settings.environment.clone();
            let host = roster::host(surroundings, command.with(), arguments.yes).await?;
            let reply = run_on(&host, &command, environment, arguments.yes, output).await;
            host.latest().end_workers().await;
            // Having been switched on, it may be broken or shadowed, which `list` tells.
            enabled.map_or(reply, Ok)?
        }
    })
}

async fn run_on(
    live: &LiveHost,
    command: &Running,
    environment: BTreeMap<String, String>,
    yes: bool,
    output: Output,
) -> Result<Reply, Diagnostic> {
    let host = &live.latest();
    match command {
        Running::Call(call) => call::run(call, host, Caller::new(&call.session.id), output).await,
        Running::Command(command) => command::run(command, host, Caller::new(&command.session.id)).await,
        Running::Projection(projection) => projection::run(projection, host, output).await,
        Running::State(State::Export(export)) => state::export(export, host).await,
        Running::State(State::Import(import)) => state::import(import, host, yes).await,
        Running::Reconcile(_) => reconcile::run(host).await,
        Running::Enable(enable) => reconcile::enable(&enable.id, host).await,
        Running::Run(run) => run::run(run, live, environment, output).await,
        Running::Chat(_) => unreachable!("it makes its own host, which asks and tells on the screen"),
        Running::Mcp(mcp) => Ok(mcp::run(mcp, live, &environment, yes).await),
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

/// A token that Ctrl-C or SIGTERM cancels.
fn on_termination() -> CancellationToken {
    let stop = on_interrupt();
    if let Ok(mut terminations) = signal(SignalKind::terminate()) {
        let stop = stop.clone();
        tokio::spawn(async move {
            terminations.recv().await;
            stop.cancel();
        });
    }
    stop
}
