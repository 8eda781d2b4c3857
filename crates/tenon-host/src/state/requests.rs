//! The steps of a snapshot or a transaction, each held to its grant and its schema.

use serde_json::Value;
use tenon_model::protocol::{Checked, Entry, Selection, StateRequest};
use tenon_model::{Code, Diagnostic, Grant};
use tenon_store::{Attention, Deferred, Key, Millis, Prompt, Query, Snapshot, Timer, Transaction};

use super::access::Open;
use crate::call::Scope;
use crate::member::Member;
use crate::schema::Schema;
use crate::worker::Answer;

/// A row that fits its collection, as the store takes it.
pub(super) struct Row {
    pub(super) key: Key,
    pub(super) index: Option<Key>,
    pub(super) json: Vec<u8>,
}

impl Scope<'_> {
    pub(crate) async fn state_request(&self, request: StateRequest) -> Result<Answer, Diagnostic> {
        match request {
            StateRequest::Begin { write } => self.begin(write).await.map(Answer::json),
            StateRequest::End { commit } => self.end(commit).await.map(Answer::json),
            StateRequest::Get { .. } | StateRequest::Page(_) | StateRequest::Count(_) => {
                self.read_step(Open::snapshot(&mut *self.access.current()?)?, request).await
            }
            _ => self.write_step(Open::transaction(&mut *self.access.current()?)?, request).await,
        }
    }

    async fn read_step(&self, snapshot: &mut Snapshot, request: StateRequest) -> Result<Answer, Diagnostic> {
        Ok(match request {
            StateRequest::Get { collection, key } => {
                self.member.collection(&collection)?;
                let row = snapshot.get(&collection, &Key::from_json(&key)?).await?;
                Answer { blobs: row.into_iter().collect(), ..Answer::default() }
            }
            StateRequest::Page(selection) => {
                let rows = snapshot.page(&selection.collection, &self.query(&selection)?).await?;
                Answer::default().blob([b"[", &*rows.join(&b','), b"]"].concat())
            }
            StateRequest::Count(selection) => {
                let Query { index, prefix, .. } = self.query(&selection)?;
                Answer::json(snapshot.count(&selection.collection, index.as_ref(), prefix.as_ref()).await?)
            }
            _ => Answer::default(),
        })
    }

    async fn write_step(&self, transaction: &mut Transaction, request: StateRequest) -> Result<Answer, Diagnostic> {
        let (grants, now) = (&self.member.grants, self.roster.now());
        Ok(match request {
            StateRequest::Put { collection, entry } => {
                let Row { key, index, json } = self.member.row(&collection, entry)?;
                Answer::json(transaction.put(&collection, &key, index.as_ref(), &json).await?)
            }
            StateRequest::Delete { collection, key } => {
                self.member.collection(&collection)?;
                Answer::json(transaction.delete(&collection, &Key::from_json(&key)?).await?)
            }
            StateRequest::SetTimer { key, at, payload } => {
                grants.require(&Grant::Timers)?;
                let timer = Timer { key, at: moment(at), payload: payload.as_ref().map(to_bytes) };
                Answer::json(transaction.set_timer(&timer).await?)
            }
            StateRequest::CancelTimer { key } => {
                grants.require(&Grant::Timers)?;
                Answer::json(transaction.cancel_timer(&key).await?)
            }
            StateRequest::SetAttention { session, id, summary, kind, expires_at } => {
                grants.require(&Grant::Attention)?;
                self.require_session(&session).await?;
                transaction.touch(&session);
                let item = Attention { session, id, summary, kind, expires_at: expires_at.map(moment) };
                Answer::json(transaction.set_attention(&item, now).await?)
            }
            StateRequest::ClearAttention { session, id } => {
                grants.require(&Grant::Attention)?;
                let cleared = transaction.clear_attention(&session, &id, now).await?;
                if cleared {
                    transaction.touch(&session);
                }
                Answer::json(cleared)
            }
            StateRequest::Defer { command, input } => {
                // Checked now, while the mistake can still roll the transaction back.
                let input = self.member.command(&command)?.1.input.admit(Checked::Input, input)?;
                let deferred =
                    Deferred { command, input: Some(to_bytes(&input)), session: self.caller.session.clone() };
                self.member.has_deferred.store(true, std::sync::atomic::Ordering::Relaxed);
                Answer::json(transaction.defer(&deferred).await?)
            }
            StateRequest::Send { session, text, request_id, only_if_idle } => {
                grants.require(&Grant::Send)?;
                Answer::json(transaction.send(&Prompt { session, request_id, text, only_if_idle }).await?)
            }
            StateRequest::Observe { session } => {
                transaction.touch(&session);
                Answer::default()
            }
            _ => Answer::default(),
        })
    }

    fn query(
        &self,
        Selection { collection, index, prefix, after, limit, reverse }: &Selection,
    ) -> Result<Query, Diagnostic> {
        self.member.collection(collection)?;
        let state = self.member.extension.contract().state.as_ref();
        if index.is_some() && !state.and_then(|state| state.collections.get(collection)).is_some_and(|it| it.indexed) {
            return Err(Diagnostic::error(Code::Invalid, format!("the collection {collection:?} has no index"))
                .help("give it `index`, and raise the state's version so that the stored rows are indexed"));
        }
        let key = |value: &Option<Value>| value.as_ref().map(Key::from_json).transpose();
        Ok(Query { index: key(index)?, prefix: key(prefix)?, after: key(after)?, limit: *limit, reverse: *reverse })
    }

    async fn require_session(&self, session: &str) -> Result<(), Diagnostic> {
        self.roster.spaces()?.project.has_session(session).await?.then_some(()).ok_or_else(|| {
            Diagnostic::error(Code::NotFound, format!("there is no session {session:?}"))
                .help("use one that a call or a run has named")
        })
    }
}

impl Member {
    pub(super) fn row(&self, collection: &str, Entry { key, index, row }: Entry) -> Result<Row, Diagnostic> {
        let row = self.collection(collection)?.admit(Checked::Row, row).map_err(|it| it.within(collection))?;
        Ok(Row {
            key: Key::from_json(&key)?,
            index: index.as_ref().map(Key::from_json).transpose()?,
            json: to_bytes(&row),
        })
    }

    /// The schema of its rows, if the extension may touch them.
    fn collection(&self, name: &str) -> Result<&Schema, Diagnostic> {
        self.grants.require(&self.state_grant())?;
        self.collections.get(name).ok_or_else(|| {
            Diagnostic::error(Code::Invalid, format!("there is no collection {name:?}"))
                .help("declare it under `state`")
        })
    }
}

pub(super) fn to_bytes(value: &Value) -> Vec<u8> {
    value.to_string().into_bytes()
}

/// Reads JSON that the host itself stored.
pub(super) fn from_bytes(bytes: &[u8]) -> Result<Value, Diagnostic> {
    serde_json::from_slice(bytes).map_err(damaged)
}

pub(super) fn damaged(error: serde_json::Error) -> Diagnostic {
    Diagnostic::error(Code::StoredFormat, format!("a stored value is damaged: {error}"))
        .help("restore the state from a backup or an export")
}

/// Rounded up, so that nothing happens early, and kept to what `Date` can hold.
fn moment(milliseconds: f64) -> Millis {
    milliseconds.ceil().clamp(-8.64e15, 8.64e15) as Millis
}
