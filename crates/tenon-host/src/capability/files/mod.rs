//! `read` and `write` for code: `ctx.files`.

mod listing;
mod permit;
mod workspace;

use serde::Serialize;
use tenon_model::{Code, Diagnostic};

pub(super) use self::workspace::Rights;
pub(crate) use self::workspace::Workspace;
use crate::call::Scope;
use crate::worker::Answer;

impl Scope<'_> {
    pub(crate) async fn read_file(&self, path: String) -> Result<Answer, Diagnostic> {
        let bytes = self.with_rights(move |rights| rights.to_read(&path)?.read()).await?;
        Ok(Answer::default().blob(bytes))
    }

    pub(crate) async fn write_file(&self, path: String, bytes: Vec<u8>) -> Result<Answer, Diagnostic> {
        self.answer_with_rights(move |rights| rights.to_write(&path)?.write(&bytes)).await
    }

    pub(crate) async fn remove_file(&self, path: String) -> Result<Answer, Diagnostic> {
        self.answer_with_rights(move |rights| rights.to_remove(&path)?.remove()).await
    }

    pub(crate) async fn list_files(&self, glob: String) -> Result<Answer, Diagnostic> {
        self.answer_with_rights(move |rights| listing::list(rights, &glob)).await
    }

    /// Runs `work` on another thread, since a file system can be slow and other calls go on meanwhile.
    pub(super) async fn with_rights<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Rights) -> Result<T, Diagnostic> + Send + 'static,
    ) -> Result<T, Diagnostic> {
        let (workspace, grants) = (self.roster.workspace.clone(), self.member.grants.clone());
        let rights = Rights { workspace, grants, effect: self.work.effect };
        let done = tokio::task::spawn_blocking(move || work(&rights)).await;
        done.map_err(|error| Diagnostic::error(Code::Io, format!("a file operation was cut short: {error}")))?
    }

    async fn answer_with_rights<T: Serialize>(
        &self,
        work: impl FnOnce(&Rights) -> Result<T, Diagnostic> + Send + 'static,
    ) -> Result<Answer, Diagnostic> {
        self.with_rights(move |rights| work(rights).map(Answer::json)).await
    }
}
