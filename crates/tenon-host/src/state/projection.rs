//! What clients show of a session: each extension's projection, and its attention items.

use serde::Serialize;
use tenon_model::protocol::{Checked, Target};
use tenon_model::{Code, Diagnostic, ExtensionId, Grant, Projection, limits};
use tenon_store::{Attention, Changes, Mark, Millis};

use crate::call::{Scope, Work};
use crate::member::Member;
use crate::schema::Schema;
use crate::{Caller, Host};

/// Follows one projection of one session through the commits of every process.
pub struct ProjectionWatcher {
    host: Host,
    extension: String,
    session: String,
    changes: Changes,
    /// How far the state had come before the last reading, and what that gave.
    last: Option<Result<(Mark, Projection), Diagnostic>>,
}

/// Something that an extension wants the user to look at.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct AttentionItem {
    /// Whose it is.
    pub extension: ExtensionId,
    /// The session that it sits on.
    #[serde(skip)]
    pub session: String,
    /// Unique within its extension and session.
    pub id: String,
    /// What to show.
    pub summary: String,
    /// The extension's own word for what it is.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kind: Option<String>,
    /// Milliseconds since 1970.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expires_at: Option<Millis>,
}

impl Host {
    /// Reads an extension's projection of a session from committed state.
    pub async fn projection(&self, extension: &str, session: &str) -> Result<Projection, Diagnostic> {
        let member = self.member(extension)?;
        self.project(member, session).await.map_err(|problem| self.0.tidy(problem))
    }

    /// Follows a projection through the commits of every process.
    pub fn watch_projection(&self, extension: &str, session: &str) -> Result<ProjectionWatcher, Diagnostic> {
        let member = self.member(extension)?;
        member.projection_schema()?;
        let (changes, extension, session) = (self.0.state(member)?.changes(), extension.to_owned(), session.to_owned());
        Ok(ProjectionWatcher { host: self.clone(), extension, session, changes, last: None })
    }

    /// What waits for the user in a session, in roster order.
    pub async fn attention(&self, session: &str) -> Result<Vec<AttentionItem>, Diagnostic> {
        self.attention_in(Some(session)).await
    }

    /// The same for all sessions.
    pub async fn all_attention(&self) -> Result<Vec<AttentionItem>, Diagnostic> {
        self.attention_in(None).await
    }

    async fn attention_in(&self, session: Option<&str>) -> Result<Vec<AttentionItem>, Diagnostic> {
        let mut items = Vec::new();
        for member in self.0.members.iter().filter(|member| member.grants.allows(&Grant::Attention)) {
            let stored = self.0.state(member)?.read().await?.attention(session, self.0.now()).await?;
            items.extend(stored.into_iter().map(|Attention { session, id, mut summary, kind, expires_at }| {
                self.0.vault.redactor().text(&mut summary);
                AttentionItem { extension: member.extension.id().clone(), session, id, summary, kind, expires_at }
            }));
        }
        Ok(items)
    }

    async fn project(&self, member: &Member, session: &str) -> Result<Projection, Diagnostic> {
        let (schema, caller) = (member.projection_schema()?, Caller::new(session));
        let scope = Scope::new(self, member, &caller, Work::hook(&self.0, "the projection"));
        let mut given = scope.run_in_snapshot(Target::Projection).await?.value;
        let limit = self.0.runtime.limits.result_bytes;
        if given["presentation"].to_string().len() > limit {
            return Err(limits::too_large("the presentation", limit).help("shorten its texts"));
        }
        let help = "mend `read` or `schema`; if the rows have changed their form, raise the state's version";
        schema.check(Checked::Output, &given["value"]).map_err(|problem| problem.help(help))?;
        self.0.vault.redactor().json(&mut given);
        let projection: Projection = serde_json::from_value(given).map_err(|error| {
            Diagnostic::error(Code::InvalidOutput, format!("invalid presentation: {error}")).help("mend `present`")
        })?;
        projection.presentation.check(member.extension.contract()).map(|()| projection)
    }
}

impl ProjectionWatcher {
    /// The projection as it is, and from then on each time that it is different. It uses no CPU meanwhile.
    pub async fn next(&mut self) -> Result<Projection, Diagnostic> {
        loop {
            if self.last.is_some() {
                self.changes.changed().await;
            }
            let Some(reading) = self.read().await.transpose() else { continue };
            let shown = |reading: Result<(Mark, Projection), Diagnostic>| reading.map(|(_, projection)| projection);
            let (before, now) = (self.last.replace(reading.clone()).map(shown), shown(reading));
            if before.as_ref() != Some(&now) {
                return now;
            }
        }
    }

    /// `None` if no commit has touched the session since the last reading.
    async fn read(&self) -> Result<Option<(Mark, Projection)>, Diagnostic> {
        let snapshot = self.host.read(self.host.member(&self.extension)?).await?;
        if matches!(&self.last, Some(Ok((before, _))) if !snapshot.touched_since(&self.session, *before)) {
            return Ok(None);
        }
        let mark = snapshot.mark();
        drop(snapshot);
        Ok(Some((mark, self.host.projection(&self.extension, &self.session).await?)))
    }
}

impl Member {
    fn projection_schema(&self) -> Result<&Schema, Diagnostic> {
        let schema = self.projection.as_ref().ok_or_else(|| {
            Diagnostic::error(Code::UnknownCommand, format!("{} has no projection", self.extension.id()))
                .help("`tenon state export` prints all of its state")
        })?;
        self.grants.require(&Grant::Projection).map(|()| schema)
    }
}
