//! One call of one extension while it is under way: whose rights its requests are held to, and until when.

use std::sync::atomic::AtomicUsize;
use std::time::Duration;

use futures_util::future::{BoxFuture, FutureExt};
use parking_lot::Mutex;
use serde_json::Value;
use tenon_model::limits::NESTED_CALLS_UNDER_WAY;
use tenon_model::protocol::{CallContext, Progress, Request, Target, ToWorker};
use tenon_model::{Code, Diagnostic, Effect, Grant, Problems};
use tokio::sync::SemaphorePermit;

use super::{Caller, tool_reply};
use crate::Host;
use crate::host::Roster;
use crate::member::Member;
use crate::state::Access;
use crate::worker::{Answer, Deadline, Done, Service, Worker};

/// A call's turn among those of its extension, and among those of its tenant.
pub(crate) type Place<'a> = [Option<SemaphorePermit<'a>>; 2];

pub(crate) struct Scope<'a> {
    pub(crate) host: &'a Host,
    pub(crate) roster: &'a Roster,
    pub(crate) member: &'a Member,
    pub(crate) caller: &'a Caller,
    pub(crate) work: Work,
    pub(crate) access: Access,
    /// The part of a hook's event that is sent only if the code reads it.
    pub(crate) event_messages: Option<&'a Value>,
    /// How many lines of each kind the log has got.
    pub(crate) noted: [AtomicUsize; 3],
    /// With the time that had gone into waiting for a person when it was set.
    deadline: Mutex<(Deadline, Duration)>,
}

/// What kind of work a call is.
#[derive(Clone, Copy)]
pub(crate) struct Work {
    /// The subject of "... did not finish".
    what: &'static str,
    pub(crate) limit: Duration,
    /// A call of effect `read` holds no `write` grant.
    pub(crate) effect: Effect,
}

impl Work {
    /// A tool's or a command's. `timeout_ms` can only shorten the deadline.
    pub(crate) fn call(roster: &Roster, effect: Effect, timeout_ms: Option<u64>) -> Self {
        let most = roster.runtime.limits.tool_deadline;
        Self { what: "the call", limit: timeout_ms.map_or(most, |own| Duration::from_millis(own).min(most)), effect }
    }

    pub(crate) fn hook(roster: &Roster, what: &'static str) -> Self {
        Self { what, limit: roster.runtime.limits.hook_deadline, effect: Effect::Write }
    }

    pub(crate) fn at_least(self, limit: Duration) -> Self {
        Self { limit: self.limit.max(limit), ..self }
    }

    fn deadline(&self) -> Deadline {
        Deadline::after(self.limit, self.what, "look for an endless loop or wait, or have it do less at a time")
    }
}

impl<'a> Scope<'a> {
    pub(crate) fn new(host: &'a Host, member: &'a Member, caller: &'a Caller, work: Work) -> Self {
        Self {
            host,
            roster: &host.0,
            member,
            caller,
            work,
            access: Access::default(),
            event_messages: None,
            noted: Default::default(),
            deadline: (work.deadline(), Duration::ZERO).into(),
        }
    }

    /// Waits for its turn. A nested call takes none, or it could wait for ever on the call that it is inside of.
    pub(crate) async fn take_place(&self) -> Result<Place<'a>, Diagnostic> {
        if self.caller.depth > 0 {
            return Ok([None, None]);
        }
        let both = async {
            let in_pool = self.member.pool.place().await;
            let Some(tenancy) = &self.roster.settings.tenancy else { return [in_pool, None] };
            [in_pool, tenancy.places.acquire().await.ok()]
        };
        self.caller.unless_cancelled(both).await
    }

    /// The time spent waiting for a turn, or for a worker to load, is not the call's own.
    pub(crate) fn start_clock(&self) -> Deadline {
        let deadline = self.work.deadline();
        *self.deadline.lock() = (deadline, self.caller.family.waited());
        deadline
    }

    /// Runs a job that is no transaction, though it may open some.
    pub(crate) async fn run_in_worker(&self, target: Target, input: Value) -> Result<Done, Diagnostic> {
        self.host.ready(self.member).await?;
        self.run_on(self.borrow_worker().await?.worker(), target, input).await
    }

    pub(crate) async fn run_on(&self, worker: &mut Worker, target: Target, input: Value) -> Result<Done, Diagnostic> {
        let context = CallContext {
            session: self.caller.session.clone(),
            run_id: self.caller.run_id.clone().filter(|id| !id.is_empty()),
            workspace: self.roster.workspace.path().to_string_lossy().into_owned(),
            config: self.member.config.clone(),
            flags: self.member.approved.flag_values(&self.roster.settings.flags),
            clock_offset: self.roster.clock_offset(),
        };
        let target = self.member.extension.as_registered(target);
        self.start_clock();
        let done = worker.run(ToWorker::Call { target, input, context }.into(), self, &self.caller.cancel).await;
        done.map_err(Problems::into_first)
    }

    async fn serve(&self, request: Request, blob: Option<Vec<u8>>) -> Result<Answer, Diagnostic> {
        match request {
            Request::State(request) => self.state_request(request).await,
            Request::EventMessages {} => Ok(Answer::json(self.event_messages)),
            Request::Env { name } => self.variable(name),
            Request::Secret { name } => self.secret(name),
            _ if self.access.is_open() => Err(Diagnostic::error(Code::NotGranted, "a transaction can do no other I/O")
                .help("do that before or after it, or hand it to tx.defer")),
            // Boxed, since these futures are large and the ones above are many.
            request => Box::pin(self.serve_io(request, blob)).await,
        }
    }

    async fn serve_io(&self, request: Request, blob: Option<Vec<u8>>) -> Result<Answer, Diagnostic> {
        match request {
            Request::ReadFile { path } => self.read_file(path).await,
            Request::WriteFile { path } => self.write_file(path, blob.unwrap_or_default()).await,
            Request::ListFiles { glob } => self.list_files(glob).await,
            Request::RemoveFile { path } => self.remove_file(path).await,
            Request::Asset { path } => self.asset(&path),
            Request::Fetch(fetch) => self.fetch(fetch, blob).await,
            Request::Run(run) => self.run(run, blob.unwrap_or_default()).await,
            Request::Complete { system, messages } => self.complete(&system, messages).await,
            Request::Messages {} => self.messages().await,
            Request::Ask { question, choices } => self.ask(question, choices).await,
            Request::Notify { text, tone } => self.notify(text, tone),
            Request::CallTool { name, input } => self.call_tool(name, input).await,
            _ => {
                Err(Diagnostic::error(Code::NotGranted, "only a test can do that")
                    .help("keep \"tenon/test\" to tests/"))
            }
        }
    }

    async fn call_tool(&self, name: String, input: Value) -> Result<Answer, Diagnostic> {
        // The grant is for the tool, by whichever of its spellings it is called.
        let meant = self.roster.tools.as_meant_by(self.member, &name, &self.roster.members);
        let own_name = self.host.find_tool(&meant).map_or(name, |found| found.tool.name.clone());
        self.member.grants.require(&Grant::Call(own_name))?;
        if self.caller.is_judging {
            return Err(Diagnostic::error(Code::Invalid, "a hook about a tool call cannot call a tool")
                .help("use ctx.run or ctx.files, which answer to grants alone"));
        }
        let inner = self.caller.nested()?;
        let _counted = self.caller.family.nested.try_acquire().map_err(|_| {
            let message = format!("nested calls are over the limit of {NESTED_CALLS_UNDER_WAY} at a time");
            Diagnostic::error(Code::Limit, message).help("look for tools that call each other")
        })?;
        Ok(tool_reply(self.host.call(&meant, input, &inner).await))
    }
}

impl Service for Scope<'_> {
    fn answer(&self, request: Request, blobs: Vec<Vec<u8>>) -> BoxFuture<'_, Result<Answer, Diagnostic>> {
        let is_of_state = matches!(request, Request::State(_));
        let mut errand = self.errand_for(&request);
        let finish = move |answer: Result<Answer, Diagnostic>| {
            if is_of_state && answer.as_ref().is_err_and(|problem| problem.code == Code::NotGranted) {
                errand = Some(self.errand("state", String::new()));
            }
            let answer = answer.map_err(|problem| self.roster.tidy(problem));
            if let Some(errand) = &mut errand { errand.end(answer) } else { answer }
        };
        self.serve(request, blobs.into_iter().next()).map(finish).boxed()
    }

    fn deadline(&self) -> Deadline {
        let (mut own, waited_before) = *self.deadline.lock();
        own.at += self.caller.family.waited().saturating_sub(waited_before);
        self.access.deadline().filter(|held| held.at < own.at).unwrap_or(own)
    }

    fn log(&self, text: &str) {
        let mut text = text.to_owned();
        self.roster.vault.redactor().text(&mut text);
        (self.roster.settings.log)(self.member.extension.id(), &text);
    }

    fn progress(&self, mut progress: Progress) {
        const LONGEST_MESSAGE: usize = 1024;
        let Some(report) = &self.caller.progress else { return };
        if let Some(message) = &mut progress.message {
            self.roster.vault.redactor().text(message);
            message.truncate(message.floor_char_boundary(LONGEST_MESSAGE));
        }
        report(progress);
    }
}
