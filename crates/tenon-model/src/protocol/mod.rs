//! The messages between the host and a worker. They know no engine.
//!
//! The host gives a worker one job at a time: `Build`, `Load` or `Call`. While it works the worker may make requests,
//! each answered by a `Reply`, and it ends the job with `Done` or `Failed`. A worker loads once, and then takes calls.
//! What is unanswered when a job ends is dropped by both sides, so request ids are never reused.

mod frame;
mod request;
mod state;
mod testing;
mod vigil;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use frame::{Frame, FrameError, LENGTH_BYTES, body_length};
pub use request::{Fetch, Fetched, ImportKind, Ran, Request, Run, ToolReply};
pub use state::{Entry, Selection, StateRequest};
pub use testing::{
    CannedProgram, CannedResponse, HostOptions, HostRequest, RecordedRequest, StoredRows, TestCase, TestRequest,
};
pub use vigil::Vigil;

use crate::{Code, Diagnostic, FlagValue, Location};

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum ToWorker {
    /// Compiles a module and all that it imports, and runs none of it. `Done` has a [`Built`] as its value, and as
    /// its blob the image, which is opaque to the host.
    Build {
        entry: String,
    },
    /// Evaluates the image in the blob. The value of `Done` depends on the role.
    Load {
        role: Role,
    },
    Call {
        target: Target,
        input: Value,
        context: CallContext,
    },
    /// The answer to a request, perhaps with blobs.
    Reply {
        id: u64,
        value: Value,
    },
    /// A request failed. The code sees an exception, named `NotGranted` for [`Code::NotGranted`].
    Refusal {
        id: u64,
        problem: Diagnostic,
    },
    /// Aborts `ctx.signal`. The host kills the worker if the call does not end soon after.
    Cancel {
        deadline: bool,
    },
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum FromWorker {
    Request {
        id: u64,
        request: Request,
    },
    /// The code no longer wants that answer, as after an aborted `fetch`.
    Abandon {
        id: u64,
    },
    Log {
        text: String,
    },
    Progress(Progress),
    /// Each blob of a tool's result is an image, whose type stands in `images`. A worker that is `spent` has work
    /// left that it cannot drop, and must not get another call.
    Done {
        #[serde(default)]
        value: Value,
        #[serde(default)]
        images: Vec<String>,
        #[serde(default)]
        spent: bool,
    },
    Failed {
        failure: Failure,
        #[serde(default)]
        spent: bool,
    },
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Role {
    /// The entry's default export is an extension. Loading gives its [`Contract`](crate::Contract).
    Extension,
    /// The entry registers tests. Loading gives a list of [`TestCase`].
    Tests,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Target {
    /// Gives the tool's result: `null` if it returned nothing, and the text parts joined by newlines for `content()`.
    Tool(String),
    /// For a `transact` command the host has opened the transaction, and commits it.
    Command(String),
    /// Runs the `start` hooks, before a worker's first call.
    Start,
    /// Runs the clean-ups that those gave, as a worker's last call.
    Stop,
    /// Takes a timer, in a transaction that the host has opened.
    Timer,
    /// Takes a list of [`SettledRun`](crate::SettledRun), in a transaction that the host has opened.
    Settled,
    /// Takes the event of the handler at this place among the contract's hooks, and gives its verdict.
    Hook(usize),
    /// Gives the text of the prompt section with this name, or `null`.
    Prompt(String),
    /// Gives whether the tool with this name is offered, from a snapshot that the host has opened.
    When(String),
    /// Takes a request to the provider with this name, and gives a [`Reply`](crate::Reply).
    Provider(String),
    /// Gives a [`Projection`](crate::Projection), from a snapshot that the host has opened.
    Projection,
    /// Gives the [`View`](crate::View) with this name, likewise.
    View(String),
    /// Takes a list of stored rows, and gives a list of [`Entry`].
    Migrate { from: u32, collection: String },
    /// Runs the test at this place in the list, and gives the number of assertions that it made.
    Test(usize),
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct CallContext {
    pub session: Option<String>,
    pub run_id: Option<String>,
    pub workspace: String,
    /// How many milliseconds a test has moved the clock.
    pub clock_offset: i64,
    /// Valid by its JSON Schema, with defaults filled in. It is the same in every call to one worker.
    pub config: Value,
    /// Each of the extension's flags, by its own name for it.
    pub flags: BTreeMap<String, FlagValue>,
}

/// What compiling learned of the code.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Built {
    /// Calls in the package's own modules that look as if they need a capability.
    pub uses: Vec<CapabilityUse>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CapabilityUse {
    /// The key under `[capabilities]`, such as `net`.
    pub capability: String,
    /// The call as written, such as `ctx.run`.
    pub call: String,
    pub at: Location,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Progress {
    pub done: f64,
    pub total: Option<f64>,
    pub message: Option<String>,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Failure {
    /// The source does not compile: every problem in it.
    Source(Vec<Diagnostic>),
    Threw(Thrown),
    /// The code called `refuse`.
    Refused {
        code: RefusalCode,
        message: String,
    },
    /// A schema library's own checks failed. Each issue reads `path: message`.
    Invalid {
        what: Checked,
        issues: Vec<String>,
    },
    /// The job waits for a promise that nothing is left to settle.
    Stalled,
    /// The worker's last message.
    OutOfMemory,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Thrown {
    /// The error's class, such as `TypeError`.
    pub name: String,
    pub message: String,
    /// One `at ...` line a frame, by the source's own files and lines, without the SDK's frames.
    pub stack: Option<String>,
    /// The innermost frame in the package's own code.
    pub at: Option<Location>,
    /// Set if the error came from a `Refusal`.
    pub code: Option<Code>,
    pub help: Option<String>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RefusalCode {
    Invalid,
    Conflict,
    NotFound,
    Rejected,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Checked {
    Input,
    Output,
    Config,
    Row,
}
