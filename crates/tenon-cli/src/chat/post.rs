//! How work that goes on beside the screen changes it: by posting the change, which the main loop then makes.

use std::sync::Arc;

use tenon_host::Settings;
use tenon_model::{Diagnostic, ExtensionId};
use tokio::sync::mpsc;

use super::app::App;
use super::widgets::Cell;
use crate::output;

pub(super) type Change = Box<dyn FnOnce(&mut App) + Send>;

#[derive(Clone)]
pub(super) struct Post(mpsc::UnboundedSender<Change>);

tokio::task_local! {
    /// The session that a task works for. The host's questions, notices and warnings do not name it.
    static SESSION: String;
}

impl Post {
    pub(super) fn new() -> (Self, mpsc::UnboundedReceiver<Change>) {
        let (sender, changes) = mpsc::unbounded_channel();
        (Self(sender), changes)
    }

    /// Has all that the host says go to the screen, and to stderr once that is gone.
    pub(super) fn attend(&self, settings: &mut Settings) {
        let (for_logs, for_problems) = (self.clone(), self.clone());
        settings.approver = Some(Arc::new(self.clone()));
        settings.log = Arc::new(move |from, text| for_logs.tell(from, text, Cell::Log));
        settings.report = Arc::new(move |problem: &Diagnostic| match for_problems.0.is_closed() {
            true => output::report(problem),
            false => for_problems.show(Cell::Problem(problem.clone())),
        });
    }

    pub(super) fn send(&self, change: impl FnOnce(&mut App) + Send + 'static) {
        // With the screen gone, there is nothing to change.
        let _ = self.0.send(Box::new(change));
    }

    /// Does work for a session, and then makes the change that it gives.
    pub(super) fn spawn<C>(&self, session: &str, work: impl Future<Output = C> + 'static)
    where
        C: FnOnce(&mut App) + Send + 'static,
    {
        let post = self.clone();
        tokio::task::spawn_local(SESSION.scope(session.to_owned(), async move { post.send(work.await) }));
    }

    pub(super) fn tell(&self, from: &ExtensionId, text: &str, cell: impl FnOnce(ExtensionId, String) -> Cell) {
        if self.0.is_closed() { output::log(from, text) } else { self.show(cell(from.clone(), text.to_owned())) }
    }

    fn show(&self, cell: Cell) {
        let session = session();
        self.send(move |app| app.conversation(session.as_deref()).transcript.push(cell));
    }
}

/// The session that the task at hand works for.
pub(super) fn session() -> Option<String> {
    SESSION.try_with(String::clone).ok()
}
