//! What the user is to be told. A hook has no terminal, so it all goes into the answer, for the agent to show.

use std::sync::{Mutex, MutexGuard, PoisonError};

use futures_util::future::{BoxFuture, FutureExt};
use tenon_host::{Approver, Question};
use tenon_model::{Diagnostic, ExtensionId, Tone};

use crate::output;

const MOST: usize = 20;

#[derive(Default)]
pub(super) struct Notices(Mutex<Vec<String>>);

impl Notices {
    pub(super) fn report(&self, problem: &Diagnostic) {
        self.push(format!("tenon: {}", Diagnostic { detail: None, ..problem.clone() }));
    }

    pub(super) fn take(&self) -> Vec<String> {
        std::mem::take(&mut self.all())
    }

    fn push(&self, text: String) {
        let mut all = self.all();
        if all.len() < MOST && !all.contains(&text) {
            all.push(text);
        }
    }

    fn all(&self) -> MutexGuard<'_, Vec<String>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Approver for Notices {
    fn approve<'a>(&'a self, _: Question<'a>) -> BoxFuture<'a, Option<bool>> {
        async { None }.boxed()
    }

    fn ask<'a>(&'a self, _: &'a ExtensionId, _: &'a str, _: &'a [String]) -> BoxFuture<'a, Option<String>> {
        async { None }.boxed()
    }

    fn notify(&self, from: &ExtensionId, text: &str, _: Option<Tone>) {
        self.push(output::attributed(from, text).trim_end().to_owned());
    }
}
