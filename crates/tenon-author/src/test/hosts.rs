//! `memoryHost`: the real host on a scratch workspace, made for one test and ended with it.

use std::path::Path;
use std::sync::Arc;

use futures_util::future::{BoxFuture, FutureExt};
use parking_lot::Mutex;
use serde_json::json;
use tempfile::TempDir;
use tenon_host::internal::{Answer, Deadline, Service, StandIns, is_locale, tool_reply};
use tenon_host::{Approved, Caller, Extension, Host};
use tenon_model::protocol::{HostOptions, Request, TestRequest};
use tenon_model::{Code, Diagnostic, Problems, RelativePath};

use super::Tester;

/// The hosts of one test.
pub(super) struct Hosts<'a> {
    tester: &'a Tester,
    extension: &'a Extension,
    deadline: Deadline,
    /// `None` while the file loads, when there is no test for a host to belong to.
    made: Option<Mutex<Vec<Arc<MemoryHost>>>>,
}

struct MemoryHost {
    host: Host,
    stand_ins: Arc<StandIns>,
    _workspace: TempDir,
}

const MOST_HOSTS: usize = 64;

impl<'a> Hosts<'a> {
    pub(super) fn open(tester: &'a Tester, extension: &'a Extension, deadline: Deadline) -> Self {
        Self { tester, extension, deadline, made: Some(Mutex::default()) }
    }

    pub(super) fn closed(tester: &'a Tester, extension: &'a Extension) -> Self {
        Self { tester, extension, deadline: Deadline::for_loading(), made: None }
    }

    async fn serve(&self, request: TestRequest, blobs: Vec<Vec<u8>>) -> Result<Answer, Diagnostic> {
        let own_host = "make one inside each test: a host ends with its test";
        let made =
            self.made.as_ref().ok_or_else(|| Diagnostic::error(Code::Invalid, "no test is running").help(own_host))?;
        let find = |number: usize| {
            made.lock()
                .get(number)
                .cloned()
                .ok_or_else(|| Diagnostic::error(Code::Invalid, "this host has ended").help(own_host))
        };
        let id = self.extension.id().as_str();
        match request {
            TestRequest::MemoryHost(options) => {
                if made.lock().len() >= MOST_HOSTS {
                    let message = format!("the test is over the limit of {MOST_HOSTS} hosts");
                    return Err(Diagnostic::error(Code::Limit, message).help("split it into several tests"));
                }
                let approved = self.approve(self.extension.clone(), &options)?;
                let contract = self.extension.contract().describe(&approved.grants);
                let host = self.make(approved, &options, &blobs).await.map_err(Problems::into_first)?;
                let mut made = made.lock();
                made.push(Arc::new(host));
                Ok(Answer::json(json!({ "host": made.len() - 1, "contract": contract })))
            }
            TestRequest::Call { host, session, tool, input } => {
                let host = &find(host)?.host;
                let outcome = host.call(&tool, input, &Caller::new(&session)).await;
                host.run_deferred().await;
                Ok(tool_reply(outcome))
            }
            TestRequest::Command { host, session, name, input, request_id } => {
                let host = &find(host)?.host;
                let value = host.command(id, &name, input, request_id.as_deref(), &Caller::new(&session)).await?;
                host.run_deferred().await;
                Ok(Answer::json(value))
            }
            TestRequest::Projection { host, session } => {
                Ok(Answer::json(find(host)?.host.projection(id, &session).await?))
            }
            TestRequest::Attention { host, session } => {
                let items = find(host)?.host.attention(&session).await?;
                Ok(Answer::json(
                    items.iter().map(|it| json!({ "id": it.id, "summary": it.summary })).collect::<Vec<_>>(),
                ))
            }
            TestRequest::Advance { host, milliseconds } => {
                let made = find(host)?;
                made.stand_ins.advance_clock(milliseconds);
                made.host
                    .reconcile()
                    .await
                    .problems
                    .0
                    .into_iter()
                    .for_each(|it| (self.tester.settings.report)(&it.into_warning()));
                Ok(Answer::default())
            }
            TestRequest::Requests { host } => Ok(Answer::json(find(host)?.stand_ins.requests())),
            TestRequest::Restart { host } => {
                find(host)?.host.end_workers().await;
                Ok(Answer::default())
            }
        }
    }

    async fn make(&self, tested: Approved, options: &HostOptions, blobs: &[Vec<u8>]) -> Result<MemoryHost, Problems> {
        let mut roster = vec![tested];
        for folder in &options.extensions {
            roster.push(self.approve(self.load_inner(folder).await?, &HostOptions::default())?);
        }
        let workspace =
            TempDir::with_prefix("tenon-test-").map_err(|it| Diagnostic::io("write to", &std::env::temp_dir(), &it))?;
        for (path, text) in &options.files {
            write(workspace.path(), path, text)?;
        }
        let stand_ins = Arc::new(StandIns::new(options, blobs)?);
        let mut settings = self.tester.settings.clone();
        let inherited = |name: &str| name == "PATH" || is_locale(name);
        settings.environment.retain(|name, _| inherited(name));
        // PATH says which folders a program may read its toolchain from, so a test has no say in it.
        settings.environment.extend(options.env.clone().into_iter().filter(|(name, _)| name != "PATH"));
        (settings.workspace, settings.stand_ins) = (workspace.path().to_owned(), Some(stand_ins.clone()));
        let host = Host::new(self.tester.runtime.clone(), settings, roster)?;
        if let Some(stored) = &options.stored {
            host.store_rows(self.extension.id().as_str(), stored).await?;
        }
        for argv in &options.setup {
            host.set_up(argv.clone()).await?;
        }
        Ok(MemoryHost { host, stand_ins, _workspace: workspace })
    }

    fn approve(&self, extension: Extension, options: &HostOptions) -> Result<Approved, Diagnostic> {
        let mut grants = extension.requested();
        if !self.tester.trust {
            grants.withhold_trust();
        }
        for denial in &options.deny {
            grants.deny(denial.parse()?);
        }
        Ok(Approved { extension, grants, config: options.config.clone().unwrap_or_default() })
    }

    async fn load_inner(&self, folder: &str) -> Result<Extension, Problems> {
        let package = &self.extension.package().folder;
        let inside = package.handle().canonicalize(folder).map_err(|_| {
            Diagnostic::error(Code::Invalid, format!("{folder:?} is not a folder inside the package"))
                .help("name it from the package's folder, as in \"tests/other\"")
        })?;
        self.tester.load(&package.path().join(inside)).await
    }
}

impl Service for Hosts<'_> {
    fn answer(&self, request: Request, blobs: Vec<Vec<u8>>) -> BoxFuture<'_, Result<Answer, Diagnostic>> {
        let Request::Test(request) = request else {
            let problem = Diagnostic::error(Code::NotGranted, "a test itself holds no grants");
            return async { Err(problem.help("call the extension through memoryHost()")) }.boxed();
        };
        self.serve(request, blobs).boxed()
    }

    fn deadline(&self) -> Deadline {
        self.deadline
    }

    fn log(&self, text: &str) {
        (self.tester.settings.log)(self.extension.id(), text);
    }
}

fn write(workspace: &Path, path: &str, text: &str) -> Result<(), Diagnostic> {
    let inside = RelativePath::new(path).ok_or_else(|| {
        Diagnostic::error(Code::Invalid, format!("{path:?} is outside the workspace"))
            .help("give `files` relative paths")
    })?;
    let file = workspace.join(&inside);
    std::fs::create_dir_all(file.parent().unwrap_or(workspace))
        .and_then(|()| std::fs::write(&file, text))
        .map_err(|error| Diagnostic::io("write", inside.as_ref(), &error))
}
