//! Feeds a worker the modules that it asks for while it compiles. The host itself parses none of them.

use futures_util::future::{BoxFuture, FutureExt};
use parking_lot::Mutex;
use tenon_model::limits::{self, PACKAGE_BYTES, PACKAGE_FILES};
use tenon_model::protocol::{Built, Request, ToWorker};
use tenon_model::{Code, Diagnostic, Problems, RelativePath};
use tenon_package::Sources;
use tokio_util::sync::CancellationToken;

use crate::worker::{Answer, Deadline, Service, Worker, decode, refuse_while_loading};

/// Gives what was learned of the code, and its image.
pub async fn compile(
    worker: &mut Worker,
    sources: &Sources,
    entry: &RelativePath,
) -> Result<(Built, Vec<u8>), Problems> {
    let fed = Fed { last: entry.to_string(), deadline: Deadline::for_loading(), files: 0, bytes: 0 };
    let feeder = Feeder { sources, fed: Mutex::new(fed) };
    let job = ToWorker::Build { entry: entry.to_string() };
    match worker.run(job.into(), &feeder, &CancellationToken::new()).await {
        Ok(mut done) => Ok((decode(done.value)?, done.blobs.pop().unwrap_or_default())),
        Err(problems) => Err(Problems(problems.0.into_iter().map(|problem| feeder.blame(problem)).collect())),
    }
}

struct Feeder<'a> {
    sources: &'a Sources,
    fed: Mutex<Fed>,
}

struct Fed {
    last: String,
    /// Each module has its own.
    deadline: Deadline,
    files: usize,
    bytes: usize,
}

impl Feeder<'_> {
    fn source(&self, path: String) -> Result<Answer, Diagnostic> {
        let bytes = self.sources.read(&path)?;
        let mut fed = self.fed.lock();
        *fed =
            Fed { last: path, deadline: Deadline::for_loading(), files: fed.files + 1, bytes: fed.bytes + bytes.len() };
        if fed.files > PACKAGE_FILES || fed.bytes > PACKAGE_BYTES {
            let message =
                format!("the code is over the limit of {PACKAGE_FILES} files or {}", limits::size(PACKAGE_BYTES));
            return Err(Diagnostic::error(Code::Limit, message).help("import less"));
        }
        Ok(Answer::default().blob(bytes))
    }

    /// A worker that ends while compiling cannot say where it was, but it was in the last file that it got.
    fn blame(&self, problem: Diagnostic) -> Diagnostic {
        let problem = match problem.code {
            Code::WorkerFailed => {
                Diagnostic::error(Code::Syntax, "this file is nested too deeply, or is too large, to parse")
                    .help("break its deepest expression up, or split the file")
            }
            _ if problem.file.is_some() => return problem,
            _ => problem,
        };
        problem.in_file(self.fed.lock().last.as_str())
    }
}

impl Service for Feeder<'_> {
    fn answer(&self, request: Request, _: Vec<Vec<u8>>) -> BoxFuture<'_, Result<Answer, Diagnostic>> {
        let answer = match request {
            Request::Resolve { specifier, importer, kind } => {
                self.sources.resolve(&specifier, &importer, kind).map(Answer::json)
            }
            Request::Source { path } => self.source(path),
            _ => Err(refuse_while_loading()),
        };
        async { answer }.boxed()
    }

    fn deadline(&self) -> Deadline {
        self.fed.lock().deadline
    }
}
