//! `tenon reconcile`, and `tenon enable` for an extension that it has stopped.

use tenon_host::{Host, Reconciled};
use tenon_model::Diagnostic;

use crate::output::{Reply, count};

pub(super) async fn run(host: &Host) -> Result<Reply, Diagnostic> {
    tenon_agent::settle_abandoned_runs(host).await?;
    let Reconciled { timers, deferred, settled, problems, .. } = host.reconcile().await;
    let delivered =
        if settled == 0 { String::new() } else { format!(" Delivered {}.", count(settled as usize, "settled run")) };
    let (fired, ran) = (count(timers as usize, "timer"), count(deferred as usize, "deferred command"));
    let reply = Reply::line(format!("Fired {fired}, and ran {ran}.{delivered}"));
    Ok(Reply { problems, ..reply.field("timers", timers).field("deferred", deferred).field("settled", settled) })
}

pub(super) async fn enable(id: &str, host: &Host) -> Result<Reply, Diagnostic> {
    Ok(Reply::line(match host.enable(id).await? {
        true => format!("{id} will try again."),
        false => format!("{id} was not stopped."),
    }))
}
