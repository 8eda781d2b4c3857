//! A state as JSON Lines, for export and import. `docs/state.md` describes the format.

mod export;
mod import;

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use tenon_model::Digest;
use tenon_store::Millis;

const FORMAT: u32 = 1;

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
