//! Export and import: a state as JSON Lines, streamed. `docs/state.md` describes the format.

use std::io::{BufRead, Read, Write};

use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;
use tenon_model::limits::{self, MIB};
use tenon_model::{Code, Diagnostic, Digest};
use tenon_store::{Attention, Deferred, Millis, Prompt, Receipt, Scan, Timer};

use super::requests::from_bytes;
use super::rewrite::{BATCH_BYTES, BATCH_ROWS, Rewrite};
use crate::Host;

const FORMAT: u32 = 1;
/// Room for the largest row, however another program has spaced or escaped it.
const LINE_BYTES: usize = 8 * MIB;

#[derive(Serialize, Deserialize)]
struct Header {
    format: u32,
    extension: String,
    version: u32,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase", deny_unknown_fields)]
enum Line {
    Row {
        collection: String,
        value: Json,
    },
    Timer {
        key: String,
        at: Millis,
        payload: Option<Json>,
    },
    Attention {
        session: String,
        id: String,
        summary: String,
        kind: Option<String>,
        expires_at: Option<Millis>,
    },
    Deferred {
        command: String,
        input: Option<Json>,
        session: Option<String>,
    },
    Receipt {
        request_id: String,
        fingerprint: Digest,
        result: Json,
        at: Millis,
    },
    Send {
        session: String,
        request_id: String,
        text: String,
        only_if_idle: bool,
    },
    /// Without it, a file that was cut between two lines would pass for a whole one.
    End {},
}

type Json = Box<RawValue>;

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

    /// Whether an import would replace anything.
    pub async fn has_stored_state(&self, extension: &str) -> Result<bool, Diagnostic> {
        Ok(self.0.state(self.member(extension)?)?.read().await?.bytes() > 0)
    }

    /// Replaces an extension's state with an export, after a backup, and gives the number of rows read. Rows of an
    /// earlier version are migrated, and all are validated. If anything is wrong, nothing changes.
    pub async fn import_state(&self, extension: &str, source: &mut dyn BufRead) -> Result<u64, Diagnostic> {
        let member = self.member(extension)?;
        // One that has only timers or attention items never asked for the grant.
        if member.extension.contract().state.is_some() || !member.has_state {
            member.grants.require(&member.state_grant())?;
        }
        let own = member.state_version().unwrap_or(1);
        let mut lines = Lines { source, text: Vec::new(), number: 0 };
        let from = lines.header(extension)?;
        if from > own {
            return Err(super::too_old(member, "the export", from, own));
        }
        let mut rewrite = Rewrite::begin(self, member).await?;
        if rewrite.transaction.version().is_some() || rewrite.transaction.bytes() > 0 {
            rewrite.transaction.backup("import").await?;
        }
        rewrite.transaction.clear_records().await?;
        let rows = self.import_lines(&mut rewrite, from, &mut lines).await;
        let rows = rows
            .map_err(|problem| problem.within(format!("nothing was imported: at or before line {}", lines.number)))?;
        rewrite.commit(own).await.map(|()| rows)
    }

    async fn import_lines(
        &self,
        rewrite: &mut Rewrite<'_>,
        from: u32,
        lines: &mut Lines<'_>,
    ) -> Result<u64, Diagnostic> {
        let (mut batch, mut batch_bytes, mut batch_of, mut rows) = (Vec::new(), 0, String::new(), 0);
        let bytes = |json: Json| json.get().as_bytes().to_vec();
        loop {
            let line =
                lines.next()?.ok_or_else(|| unfit("the file ends before its last line, {\"end\":{}}".to_owned()))?;
            let joins = matches!(&line, Line::Row { collection, .. } if *collection == batch_of);
            if !batch.is_empty() && (!joins || batch.len() == BATCH_ROWS || batch_bytes >= BATCH_BYTES) {
                rewrite.add(from, &batch_of, std::mem::take(&mut batch)).await?;
                batch_bytes = 0;
            }
            let transaction = &mut rewrite.transaction;
            match line {
                Line::Row { collection, value } => {
                    batch.push(
                        from_bytes(value.get().as_bytes())
                            .map_err(|_| unfit("a row is nested too deeply".to_owned()))?,
                    );
                    (batch_bytes, batch_of, rows) = (batch_bytes + value.get().len(), collection, rows + 1);
                }
                Line::Timer { key, at, payload } => {
                    transaction.set_timer(&Timer { key, at, payload: payload.map(bytes) }).await?
                }
                Line::Attention { session, id, summary, kind, expires_at } => {
                    self.name_session(Some(&session)).await?;
                    transaction
                        .set_attention(&Attention { session, id, summary, kind, expires_at }, self.0.now())
                        .await?;
                }
                Line::Deferred { command, input, session } => {
                    transaction.defer(&Deferred { command, input: input.map(bytes), session }).await?;
                }
                Line::Receipt { request_id, fingerprint, result, at } => {
                    transaction.record_receipt(&Receipt { request_id, fingerprint, result: bytes(result), at }).await?;
                }
                Line::Send { session, request_id, text, only_if_idle } => {
                    transaction.send(&Prompt { session, request_id, text, only_if_idle }).await?;
                }
                Line::End {} if lines.next::<Value>()?.is_some() => {
                    return Err(unfit("the file goes on after its end".to_owned()));
                }
                Line::End {} => return Ok(rows),
            }
        }
    }
}

struct Lines<'a> {
    source: &'a mut dyn BufRead,
    text: Vec<u8>,
    number: u64,
}

impl Lines<'_> {
    /// Gives the state version.
    fn header(&mut self, extension: &str) -> Result<u32, Diagnostic> {
        let header: Value = self.next()?.ok_or_else(|| unfit("the file is empty".to_owned()))?;
        if let Some(format) = header["format"].as_u64().filter(|format| *format > FORMAT.into()) {
            let message = format!("the export has format {format}, and this Tenon reads up to {FORMAT}");
            return Err(Diagnostic::error(Code::StoredFormat, message).help("upgrade Tenon"));
        }
        let header: Header =
            serde_json::from_value(header).map_err(|_| unfit("its first line is no export's".to_owned()))?;
        if header.extension != extension {
            let problem = unfit(format!("this is the state of {}, and not of {extension}", header.extension));
            return Err(problem.help("if the extension was renamed, change the id in the file's first line"));
        }
        Ok(header.version)
    }

    /// The next line that is not blank.
    fn next<T: serde::de::DeserializeOwned>(&mut self) -> Result<Option<T>, Diagnostic> {
        loop {
            self.text.clear();
            let read = self.source.take(LINE_BYTES as u64 + 1).read_until(b'\n', &mut self.text);
            match read.map_err(|error| Diagnostic::io("read", "the export".as_ref(), &error))? {
                0 => return Ok(None),
                count if count > LINE_BYTES => return Err(limits::too_large("a line", LINE_BYTES).help(WHOLE)),
                _ => self.number += 1,
            }
            let text = self.text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&self.text).trim_ascii();
            if !text.is_empty() {
                return serde_json::from_slice(text).map_err(|error| unfit(format!("a line cannot be read: {error}")));
            }
        }
    }
}

const WHOLE: &str = "give the whole output of `tenon state export`, as UTF-8 with one JSON value a line";

fn unfit(message: String) -> Diagnostic {
    Diagnostic::error(Code::Export, message).help(WHOLE)
}

fn raw(stored: Vec<u8>) -> Result<Json, Diagnostic> {
    serde_json::from_slice(&stored).map_err(super::requests::damaged)
}

fn write_line(out: &mut dyn Write, line: &impl Serialize) -> Result<(), Diagnostic> {
    serde_json::to_writer(&mut *out, line).map_err(Into::into).and_then(|()| out.write_all(b"\n")).map_err(unwritten)
}

fn unwritten(error: std::io::Error) -> Diagnostic {
    Diagnostic::io("write", "the export".as_ref(), &error)
}
