//! What a worker can ask of its extension's state. It waits for each answer, so a transaction is synchronous.

use serde::{Deserialize, Serialize};
use serde_json::Value;

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum StateRequest {
    /// Opens a transaction, or else a snapshot. For a job that is one from start to end, the host has done so.
    Begin {
        write: bool,
    },
    End {
        commit: bool,
    },
    /// Gives the row as a blob of JSON, or no blob.
    Get {
        collection: String,
        key: Value,
    },
    /// Gives the list of rows as a blob of JSON.
    Page(Selection),
    Count(Selection),
    Put {
        collection: String,
        entry: Entry,
    },
    Delete {
        collection: String,
        key: Value,
    },
    SetTimer {
        key: String,
        at: f64,
        payload: Option<Value>,
    },
    CancelTimer {
        key: String,
    },
    SetAttention {
        session: String,
        id: String,
        summary: String,
        kind: Option<String>,
        expires_at: Option<f64>,
    },
    ClearAttention {
        session: String,
        id: String,
    },
    Defer {
        command: String,
        input: Value,
    },
    Send {
        session: String,
        text: String,
        request_id: String,
        only_if_idle: bool,
    },
    Observe {
        session: String,
    },
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Selection {
    pub collection: String,
    pub index: Option<Value>,
    pub prefix: Option<Value>,
    pub after: Option<Value>,
    pub limit: Option<usize>,
    #[serde(default)]
    pub reverse: bool,
}

/// A row, with what its collection's functions make of it.
#[derive(Debug, Serialize, Deserialize)]
pub struct Entry {
    pub key: Value,
    pub index: Option<Value>,
    #[serde(default)]
    pub row: Value,
}
