//! The `tenon` binary: it reads arguments and the environment, hands them to the libraries, and prints what they give.

mod approval;
mod arguments;
mod chat;
mod commands;
mod connections;
mod flags;
mod input;
mod output;
mod progress;
mod roster;
mod screen;
mod surroundings;
mod terminal;

use std::process::ExitCode;

use tenon_host::Workers;
use tenon_model::{Code, Diagnostic};

use crate::arguments::{Command, Hook, Operating, Publishing, Running};
use crate::output::{Output, Reply};

fn main() -> ExitCode {
    tenon_host::serve_if_worker();
    if let Some(hook) = Hook::plain() {
        return commands::hook::main(&hook);
    }
    let arguments = match flags::parse_arguments() {
        Ok(arguments) => arguments,
        Err(error) => return bad_usage(&error),
    };
    if let Command::Hook(hook) = &arguments.command {
        return commands::hook::main(hook);
    }
    // Forking now, before a thread exists or a secret is read, saves starting the binary a second time.
    let workers = match arguments.command {
        Command::Init(_)
        | Command::Secret(_)
        | Command::Completions { .. }
        | Command::Running(Running::Mcp(_))
        | Command::Serve(_) => Workers::on_demand(None),
        // What the gate starts has to come after its budget, to inherit that.
        Command::Publishing(Publishing::Registry(Operating::Gate { .. })) => Workers::on_demand(None),
        _ => Workers::fork_now(),
    };
    let output = Output { json: arguments.json };
    // One thread: a call has no time to spare for a hop to another.
    let outcome = match tokio::runtime::Builder::new_current_thread().enable_all().build() {
        Ok(executor) => {
            let outcome = executor.block_on(commands::run(arguments, workers, output));
            // A thread that still waits for stdin must not hold up the exit.
            executor.shutdown_background();
            outcome
        }
        Err(error) => Err(Diagnostic::error(Code::Io, format!("cannot start: {error}")).into()),
    };
    output.finish(outcome.unwrap_or_else(Reply::from))
}

fn bad_usage(error: &clap::Error) -> ExitCode {
    if !error.use_stderr() || !std::env::args_os().any(|argument| argument == "--json") {
        error.exit();
    }
    Output { json: true }.finish(Reply::from(tenon_model::Problems::from(flags::usage(error))))
}
