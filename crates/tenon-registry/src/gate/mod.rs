//! Proves an upload in a process of its own, which has none of the caller's secrets, and whose whole tree can be ended.
//!
//! That process reads the archive on stdin. It answers with a line of JSON, and then the archive as it is to be stored.

mod inside;

use std::time::Duration;

use serde::{Deserialize, Serialize};
use tenon_host::internal::is_locale;
use tenon_host::{Runtime, Settings};
use tenon_model::limits::{ARCHIVE_BYTES, RECORD_BYTES};
use tenon_model::{Code, Diagnostic};
use tenon_package::registry::Record;
use tenon_sandbox::{Output, Program};

pub use self::inside::serve_gate;
use crate::Upload;
use crate::store::aside;

pub struct Gate {
    pub runtime: Runtime,
    /// Only `PATH`, the locale and the home folder are passed on.
    pub settings: Settings,
    pub limits: GateLimits,
}

/// For one package, with all its tests, workers and programs together.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct GateLimits {
    pub seconds: u32,
    /// Of memory, and as much again of scratch files.
    pub mebibytes: u32,
}

/// The gate's one argument, as JSON.
#[derive(Serialize, Deserialize)]
struct Orders {
    limits: GateLimits,
    allows_unsafe_names: bool,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Verdict {
    pub(crate) record: Option<Record>,
    pub(crate) diagnostics: Vec<Diagnostic>,
    /// Packed anew from the files that were proved, so that it holds nothing else.
    #[serde(skip)]
    pub(crate) archive: Vec<u8>,
}

impl GateLimits {
    pub const USUAL: Self = Self { seconds: 300, mebibytes: 1024 };
}

impl Gate {
    /// An error is no fault of the package's. Dropping the future ends the gate, and removes its files.
    pub(crate) async fn run(&self, Upload { archive, allows_unsafe_names }: Upload) -> Result<Verdict, Diagnostic> {
        let (Self { runtime, settings, limits }, launcher) = (self, self.runtime.launcher());
        let orders = serde_json::json!(Orders { limits: *limits, allows_unsafe_names }).to_string();
        let program = Program {
            executable: launcher.binary().to_owned(),
            argv: ["tenon", "registry", "gate", &orders].map(str::to_owned).into(),
            cwd: "/".into(),
            env: settings.environment.clone().into_iter().filter(|(name, _)| is_locale(name)).collect(),
            search_path: settings.search_path(),
            user_home: settings.user_home.clone(),
            scratch_root: runtime.home().scratch(),
            stdin: archive,
            output_limit: RECORD_BYTES + ARCHIVE_BYTES,
            // It is Tenon itself, and confines the package's code and programs as any host does.
            confinement: None,
            ..Program::default()
        };
        let deadline = Duration::from_secs(limits.seconds.into());
        let Ok(ended) = tokio::time::timeout(deadline, launcher.run(program)).await else {
            let message = format!("checking and testing the package is over the limit of {} s", limits.seconds);
            let problem = Diagnostic::error(Code::Deadline, message).help("look for an endless loop, or test less");
            return Ok(Verdict::refusal(problem));
        };
        let output = ended.map_err(|error| failed(&format!("could not be started: {error}")))?;
        aside(move || Verdict::read(&output)).await?
    }
}

impl Verdict {
    fn refusal(problem: Diagnostic) -> Self {
        Self { record: None, diagnostics: vec![problem], archive: Vec::new() }
    }

    fn read(Output { code, stdout, stderr, .. }: &Output) -> Result<Self, Diagnostic> {
        let line = stdout.split_inclusive(|byte| *byte == b'\n').next().unwrap_or_default();
        let verdict = serde_json::from_slice(line).ok().filter(|_| *code == 0).ok_or_else(|| {
            failed(&format!("ended with code {code}, and no verdict")).detail(String::from_utf8_lossy(stderr).trim())
        })?;
        Ok(Self { archive: stdout[line.len()..].to_vec(), ..verdict })
    }
}

fn failed(how: &str) -> Diagnostic {
    Diagnostic::error(Code::WorkerFailed, format!("the gate {how}")).help("`tenon doctor` says what this machine lacks")
}
