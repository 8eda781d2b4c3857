//! A bar on stderr for work that takes a while. It shows only at a terminal, and only once it has.

use std::io::IsTerminal;
use std::sync::{Arc, Once};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use tenon_model::text::for_terminal;

#[derive(Clone)]
pub(crate) struct Bar(ProgressBar, Arc<Once>);

const QUICK: Duration = Duration::from_millis(300);

impl Bar {
    pub(crate) fn new() -> Self {
        let style = ProgressStyle::with_template("{spinner} [{bar:24}] {pos}/{len} {wide_msg}");
        let bar = ProgressBar::hidden()
            .with_style(style.map_or_else(|_| ProgressStyle::default_bar(), |it| it.progress_chars("=> ")));
        Self(bar, Arc::new(Once::new()))
    }

    pub(crate) fn show(&self, what: &str, done: usize, total: usize) {
        let later = self.0.downgrade();
        let appear = move || {
            std::thread::sleep(QUICK);
            if let Some(bar) = later.upgrade().filter(|bar| !bar.is_finished()) {
                bar.set_draw_target(ProgressDrawTarget::stderr());
                bar.enable_steady_tick(Duration::from_millis(100));
            }
        };
        self.1.call_once(|| drop(std::io::stderr().is_terminal().then(|| std::thread::spawn(appear))));
        self.0.set_length(total as u64);
        self.0.set_position(done as u64);
        self.0.set_message(for_terminal(what).replace('\n', " "));
    }

    /// Makes way for other output.
    pub(crate) fn around<T>(&self, print: impl FnOnce() -> T) -> T {
        self.0.suspend(print)
    }

    /// Takes it away once `work` is over.
    pub(crate) async fn during<T>(&self, work: impl Future<Output = T>) -> T {
        let outcome = work.await;
        self.0.finish_and_clear();
        outcome
    }
}
