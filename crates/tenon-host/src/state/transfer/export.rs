//! Writes a state out, streamed.

use std::io::Write;

use serde::Serialize;
use tenon_model::Diagnostic;
use tenon_store::{Attention, Deferred, Prompt, Receipt, Scan, Timer};

use super::{FORMAT, Header, Json, Line};
use crate::Host;
use crate::state::requests::damaged;

impl Host {
    /// Writes all of an extension's state as it is at one moment, and gives the number of rows. It runs no code, so
    /// it works for an extension that is stopped, or older than its state.
    pub async fn export_state(&self, extension: &str, out: &mut dyn Write) -> Result<u64, Diagnostic> {
        let member = self.member(extension)?;
        let mut snapshot = self.0.state(member)?.read().await?;
        let version = snapshot.version().or(member.state_version()).unwrap_or(1);
        write_line(out, &Header { format: FORMAT, extension: member.extension.id().to_string(), version })?;
        /// Writes a line for each item of a scan.
        macro_rules! each {
            ($scan:ident($($argument:expr)?), $item:pat => $line:expr) => {
                let mut scan = Scan::default();
                while let Some(items) = Some(snapshot.$scan($($argument,)? &mut scan).await?).filter(|it| !it.is_empty()) {
                    for $item in items {
                        write_line(out, &$line)?;
                    }
                }
            };
        }
        let mut rows = 0;
        for collection in snapshot.collections().await? {
            each!(scan_rows(&collection), row => {
                rows += 1;
                Line::Row { collection: collection.clone(), value: raw(row)? }
            });
        }
        each!(scan_timers(), Timer { key, at, payload } => Line::Timer { key, at, payload: payload.map(raw).transpose()? });
        each!(scan_attention(), Attention { session, id, summary, kind, expires_at } => {
            Line::Attention { session, id, summary, kind, expires_at }
        });
        each!(scan_deferred(), Deferred { command, input, session } => {
            Line::Deferred { command, input: input.map(raw).transpose()?, session }
        });
        each!(scan_receipts(), Receipt { request_id, fingerprint, result, at } => {
            Line::Receipt { request_id, fingerprint, result: raw(result)?, at }
        });
        each!(scan_sends(), Prompt { session, request_id, text, only_if_idle } => {
            Line::Send { session, request_id, text, only_if_idle }
        });
        write_line(out, &Line::End {})?;
        out.flush().map_err(unwritten).map(|()| rows)
    }
}

fn raw(stored: Vec<u8>) -> Result<Json, Diagnostic> {
    serde_json::from_slice(&stored).map_err(damaged)
}

fn write_line(out: &mut dyn Write, line: &impl Serialize) -> Result<(), Diagnostic> {
    serde_json::to_writer(&mut *out, line).map_err(Into::into).and_then(|()| out.write_all(b"\n")).map_err(unwritten)
}

fn unwritten(error: std::io::Error) -> Diagnostic {
    Diagnostic::io("write", "the export".as_ref(), &error)
}
