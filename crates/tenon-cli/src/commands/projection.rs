//! `tenon projection`, once or at every change.

use serde_json::json;
use tenon_host::Host;
use tenon_model::{Diagnostic, Problems};

use crate::arguments::Projection;
use crate::output::{Output, Reply};

pub(super) async fn run(arguments: &Projection, host: &Host, output: Output) -> Result<Reply, Diagnostic> {
    let (id, session) = (&arguments.id, &arguments.session.id);
    let reply = async |projection: tenon_model::Projection| -> Result<Reply, Diagnostic> {
        let mut attention = host.attention(session).await?;
        attention.retain(|item| item.extension.as_str() == id);
        let reply = Reply::json(&projection.value).field("value", projection.value);
        Ok(reply.field("presentation", json!(projection.presentation)).field("attention", json!(attention)))
    };
    if !arguments.watch {
        return reply(host.projection(id, session).await?).await;
    }
    let mut watcher = host.watch_projection(id, session)?;
    let watching = async {
        while !output.is_closed() {
            let next = async { reply(watcher.next().await?).await }.await;
            output.finish(next.unwrap_or_else(|problem| Problems::from(problem).into()));
        }
    };
    super::on_interrupt().run_until_cancelled(watching).await;
    Ok(Reply::silent())
}
