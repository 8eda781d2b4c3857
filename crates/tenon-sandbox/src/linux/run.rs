//! The host's side of a program's run: hands over the job, feeds and drains the pipes, and serves the proxy.

use std::convert::Infallible;
use std::future::pending;
use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::sync::Arc;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::unix::pipe::{Receiver, Sender};
use tokio::net::{TcpListener, UnixStream};

use super::job::Job;
use super::wire::{self, Report};
use crate::error::{Context, Error};
use crate::proxy::{Proxy, Route};
use crate::{Conversation, Network, Output};

const CHUNK_BYTES: usize = 64 << 10;

/// Closing `supervisor`, as dropping the conversation's `exit` does, is what ends the program early.
pub(super) async fn start(
    mut supervisor: UnixStream,
    job: Job,
    network: Option<Network>,
) -> Result<Conversation, Error> {
    let (their_stdin, stdin) = io::pipe().context("make a pipe")?;
    let stdin = Sender::from_owned_fd(stdin.into()).context("make a pipe")?;
    let output = || io::pipe().and_then(|(ours, theirs)| Ok((Receiver::from_owned_fd(ours.into())?, theirs)));
    let (stdout, their_stdout) = output().context("make a pipe")?;
    let (stderr, their_stderr) = output().context("make a pipe")?;
    wire::send_async(&mut supervisor, &job, &[their_stdin.as_fd(), their_stdout.as_fd(), their_stderr.as_fd()])
        .await
        .context(format_args!("hand {} to its supervisor", job.executable.display()))?;
    let exit = Box::pin(async move {
        // The reading end of the input stays open here too, so that writing to it raises no SIGPIPE in the host.
        let _their_stdin = their_stdin;
        watch(&mut supervisor, network).await
    });
    Ok(Conversation { stdin, stdout, stderr, exit })
}

pub(super) async fn finish(conversation: Conversation, input: &[u8], limit: usize) -> Result<Output, Error> {
    let Conversation { stdin, stdout, stderr, exit } = conversation;
    let [mut stdout, mut stderr] =
        [stdout, stderr].map(|pipe| Capture { pipe, kept: Vec::new(), limit, truncated: false });
    let code = tokio::select! {
        code = exit => code?,
        never = feed(stdin, input) => match never {},
        never = stdout.drain() => match never {},
        never = stderr.drain() => match never {},
    };
    stdout.take_rest();
    stderr.take_rest();
    Ok(Output { code, truncated: stdout.truncated || stderr.truncated, stdout: stdout.kept, stderr: stderr.kept })
}

/// Follows the supervisor's reports to the exit code.
async fn watch(supervisor: &mut UnixStream, network: Option<Network>) -> Result<i32, Error> {
    let Some(network) = network else { return exit_code(hear(supervisor).await?.0) };
    let mut listeners = Vec::new();
    // The proxy's own listener comes last.
    while !matches!(listeners.last(), Some((_, Route::Http))) {
        let (report, descriptors) = hear(supervisor).await?;
        let Report::Listening { loopback } = report else { return exit_code(report) };
        let relayed = loopback.and_then(|index| network.loopback_ports.get(index).cloned());
        let route = relayed.map_or(Route::Http, |(host, port)| Route::Relay { host, port });
        listeners.push((listener(descriptors).context("listen for a program's connections")?, route));
    }
    let mut proxy = Proxy::new(Arc::clone(&network.gate), listeners);
    let (report, _) = tokio::select! {
        heard = hear(supervisor) => heard?,
        never = proxy.serve() => match never {},
    };
    proxy.finish().await;
    exit_code(report)
}

async fn hear(supervisor: &mut UnixStream) -> Result<(Report, Vec<OwnedFd>), Error> {
    wire::receive_async(supervisor).await.context("hear from the program's supervisor, which may have been killed")
}

fn exit_code(report: Report) -> Result<i32, Error> {
    match report {
        Report::Exited { code } => Ok(code),
        Report::Failed(error) => Err(error),
        _ => Err(Error::System("a program's supervisor answered out of turn".into())),
    }
}

fn listener(mut descriptors: Vec<OwnedFd>) -> io::Result<TcpListener> {
    let listener = std::net::TcpListener::from(descriptors.pop().ok_or(rustix::io::Errno::MFILE)?);
    listener.set_nonblocking(true)?;
    TcpListener::from_std(listener)
}

async fn feed(mut pipe: Sender, input: &[u8]) -> Infallible {
    _ = pipe.write_all(input).await;
    drop(pipe);
    pending().await
}

/// One of the program's output streams.
struct Capture {
    pipe: Receiver,
    kept: Vec<u8>,
    limit: usize,
    truncated: bool,
}

impl Capture {
    async fn drain(&mut self) -> Infallible {
        let mut chunk = Vec::with_capacity(CHUNK_BYTES);
        while let Ok(1..) = self.pipe.read_buf(&mut chunk).await {
            self.keep(&chunk);
            chunk.clear();
        }
        pending().await
    }

    /// Takes what is in the pipe without waiting for its end: a trusted program may have passed it to a daemon.
    fn take_rest(&mut self) {
        let mut rest = vec![0; rustix::io::ioctl_fionread(&self.pipe).unwrap_or(0) as usize];
        let length = rustix::io::read(&self.pipe, &mut rest).unwrap_or(0);
        self.keep(&rest[..length]);
    }

    fn keep(&mut self, bytes: &[u8]) {
        let room = self.limit - self.kept.len();
        self.kept.extend_from_slice(&bytes[..bytes.len().min(room)]);
        self.truncated |= bytes.len() > room;
    }
}
