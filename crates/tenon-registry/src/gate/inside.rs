//! The gate's own process: it unpacks a stranger's archive, proves it within a budget, and packs it again.

use std::path::Path;

use tenon_host::{Home, Runtime, Settings, Workers};
use tenon_model::limits::{self, ARCHIVE_BYTES, KIB, Limits, MIB, RECORD_BYTES};
use tenon_model::{Code, Diagnostic};
use tenon_package::Contents;
use tenon_sandbox::{Budget, Excess};

use super::{Orders, Verdict, failed};
use crate::rules;

const MOST_PROCESSES: usize = 256;

/// Hands its whole output to `finish`, which has to end the process, and may be called from any thread.
///
/// `workers` must have started nothing yet. `scratch` is a folder that is removed afterwards.
pub async fn serve_gate(
    orders: &str,
    archive: Vec<u8>,
    (workers, settings, scratch): (Workers, &Settings, &Path),
    finish: fn(&[u8]) -> !,
) -> Result<(), Diagnostic> {
    let Orders { limits, allows_unsafe_names } =
        serde_json::from_str(orders).map_err(|error| failed(&format!("cannot read its orders: {error}")))?;
    let bytes = u64::from(limits.mebibytes) * MIB as u64;
    let budget = Budget { memory_bytes: bytes, processes: MOST_PROCESSES, disk_bytes: bytes };
    budget
        .impose(scratch.to_owned(), move |excess| {
            finish(&Verdict::refusal(overspent(excess, limits.mebibytes)).write())
        })
        .map_err(|error| failed(&format!("cannot keep to its budget: {error}")))?;
    let runtime = Runtime::new(workers, Home::open_in(&scratch.join("tenon"))?, Limits::default());
    let runtime = if allows_unsafe_names { runtime.mending_tool_names() } else { runtime };
    finish(&prove(&runtime, settings, archive).await.unwrap_or_else(Verdict::refusal).write())
}

async fn prove(runtime: &Runtime, settings: &Settings, sent: Vec<u8>) -> Result<Verdict, Diagnostic> {
    let contents = Contents::from_archive(std::io::Cursor::new(sent))?;
    let (record, problems) = tenon_author::gate(runtime, settings, &contents).await;
    let mut archive = Vec::new();
    if !problems.has_errors() {
        contents.write_archive(&mut archive).map_err(|error| failed(&format!("cannot pack the files: {error}")))?;
    }
    if archive.len() > ARCHIVE_BYTES {
        return Err(rules::too_large());
    }
    Ok(Verdict { record, diagnostics: problems.0, archive })
}

impl Verdict {
    fn write(self) -> Vec<u8> {
        let line = serde_json::to_vec(&self).unwrap_or_default();
        // With room for what a stored record and an answer have around this.
        if line.len() > RECORD_BYTES - KIB {
            let problem = limits::too_large("the package's contract, texts and test results", RECORD_BYTES);
            return Self::refusal(problem.help("make them smaller")).write();
        }
        [&line[..], b"\n", &self.archive].concat()
    }
}

fn overspent(excess: Excess, mebibytes: u32) -> Diagnostic {
    let (code, limit) = match excess {
        Excess::Memory => (Code::Memory, format!("{mebibytes} MiB of memory")),
        Excess::Processes => (Code::Limit, format!("{MOST_PROCESSES} processes")),
        Excess::Disk => (Code::Limit, format!("{mebibytes} MiB of files")),
    };
    Diagnostic::error(code, format!("checking and testing the package is over the limit of {limit}"))
        .help("have its tests, and the programs that they start, do with less")
}
