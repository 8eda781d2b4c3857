//! `shell`.

use std::path::Path;
use std::time::{Duration, Instant};

use serde::Deserialize;
use tenon_model::limits::{self, KIB, MIB};
use tenon_model::{Code, Diagnostic};
use tenon_sandbox::{Launcher, Output, Program, find_program};

pub(super) const LONGEST_SECONDS: u64 = 3600;
/// The launcher keeps only the start of an output, so the end can be shown for one up to this size.
const CAPTURED_BYTES: usize = 64 * MIB;
/// The end gets more, as that is where a build or a test run says what went wrong.
const HEAD_BYTES: usize = 12 * KIB;
const TAIL_BYTES: usize = 20 * KIB;
/// How long `timeout` gets to end a command before the run is dropped.
const GRACE: Duration = Duration::from_secs(2);

#[derive(Deserialize)]
pub(super) struct Input {
    command: String,
    timeout_seconds: u64,
}

pub(super) async fn run(
    launcher: &Launcher,
    template: &Program,
    workspace: &Path,
    input: Input,
) -> Result<String, Diagnostic> {
    let limit = Duration::from_secs(input.timeout_seconds.clamp(1, LONGEST_SECONDS));
    let program = program(template, workspace, input.command, limit)?;
    let overrun = || {
        Diagnostic::error(Code::Deadline, format!("the command was ended after {} s", limit.as_secs()))
            .help("if it needs longer, raise timeout_seconds; a server or a watcher never ends by itself")
    };
    let started = Instant::now();
    let output = tokio::time::timeout(limit + GRACE, launcher.run(program)).await.map_err(|_| overrun())?;
    let output = output.map_err(explain)?;
    let text = head_and_tail(&output);
    match output.code {
        0 => Ok(text),
        // That of SIGKILL.
        137 if started.elapsed() >= limit => Err(overrun().detail(text)),
        code => {
            let problem = Diagnostic::error(Code::ProgramFailed, format!("the command ended with exit code {code}"));
            Err(problem.detail(text))
        }
    }
}

fn program(template: &Program, workspace: &Path, command: String, limit: Duration) -> Result<Program, Diagnostic> {
    let find = |name| find_program(name, &template.search_path)?.into_os_string().into_string().ok();
    let shell = find("bash").or_else(|| find("sh")).ok_or_else(|| {
        Diagnostic::error(Code::ProgramFailed, "neither bash nor sh is on PATH").help("put one of them there")
    })?;
    // With one pipe for both streams, lines keep the order in which they were written.
    let mut argv: Vec<String> = [&shell, "-c", "exec \"$@\" 2>&1", "sh"].map(str::to_owned).into();
    // Dropping the run would end the command too, but lose what it has written, which shows where it hung.
    if let Some(timeout) = find("timeout") {
        argv.extend([timeout, "-s".to_owned(), "KILL".to_owned(), limit.as_secs().to_string()]);
    }
    argv.extend([shell.clone(), "-c".to_owned(), command]);
    let cwd = workspace.to_owned();
    Ok(Program { executable: shell.into(), argv, cwd, output_limit: CAPTURED_BYTES, ..template.clone() })
}

fn head_and_tail(output: &Output) -> String {
    let bytes = &output.stdout[..];
    let mut text = if bytes.len() <= HEAD_BYTES + TAIL_BYTES {
        String::from_utf8_lossy(bytes).into_owned()
    } else {
        // Both cuts fall between lines, unless that would cost most of the part.
        let (head, tail) = (&bytes[..HEAD_BYTES], &bytes[bytes.len() - TAIL_BYTES..]);
        let head_end = head.iter().rposition(|byte| *byte == b'\n').filter(|at| *at > HEAD_BYTES / 2);
        let tail_start = tail.iter().position(|byte| *byte == b'\n').filter(|at| *at < TAIL_BYTES / 2);
        let (head, tail) = (&head[..head_end.unwrap_or(HEAD_BYTES)], &tail[tail_start.map_or(0, |at| at + 1)..]);
        format!(
            "{}\n[Cut: {} bytes are left out here. To see them, send the output to a file and search that.]\n{}",
            String::from_utf8_lossy(head),
            bytes.len() - head.len() - tail.len(),
            String::from_utf8_lossy(tail),
        )
    };
    // Only the shell's own start-up can have written here.
    text.push_str(&String::from_utf8_lossy(&output.stderr[..output.stderr.len().min(KIB)]));
    if output.truncated {
        text.push_str(&format!(
            "\n[Cut: the output went on past {}, and its end is lost.]",
            limits::size(CAPTURED_BYTES)
        ));
    }
    text
}

fn explain(error: tenon_sandbox::Error) -> Diagnostic {
    let (code, help) = match error {
        tenon_sandbox::Error::Unsupported(_) => (Code::CannotConfine, "enable that on this system"),
        tenon_sandbox::Error::Start(_) => {
            (Code::ProgramFailed, "put a very long command into a script with write_file")
        }
        tenon_sandbox::Error::System(_) => (Code::ProgramFailed, "try it again"),
    };
    Diagnostic::error(code, format!("cannot run the command: {error}")).help(help)
}
