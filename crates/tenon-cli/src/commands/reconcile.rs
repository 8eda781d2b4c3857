//! `tenon reconcile`, and `tenon enable` for an extension that it has stopped.

use tenon_host::{Host, Reconciled};
use tenon_model::Diagnostic;

use crate::output::{Reply, count};

pub(super) async fn run(host: &Host) -> Reply {
    let Reconciled { timers, deferred, problems, .. } = host.reconcile().await;
    let text =
        format!("Fired {}, and ran {}.", count(timers as usize, "timer"), count(deferred as usize, "deferred command"));
    Reply { problems, ..Reply::line(text).field("timers", timers).field("deferred", deferred) }
}

pub(super) async fn enable(id: &str, host: &Host) -> Result<Reply, Diagnostic> {
    Ok(Reply::line(match host.enable(id).await? {
        true => format!("{id} runs again."),
        false => format!("{id} was not stopped."),
    }))
}
