//! `tenon log`.

use std::time::{Duration, SystemTime};

use serde_json::{Value, json};
use tenon_model::{Diagnostic, ExtensionId};
use tenon_package::{Deed, Log, Site};

use crate::output::Reply;
use crate::screen::one_line;
use crate::surroundings::Surroundings;

/// The last second that has a year of four digits.
const LATEST: Duration = Duration::from_secs(253_402_300_799);

pub(super) fn run(
    surroundings: &Surroundings,
    id: Option<&str>,
    refused: bool,
    last: usize,
) -> Result<Reply, Diagnostic> {
    let (home, only) = (surroundings.runtime.home(), id.map(str::parse::<ExtensionId>).transpose()?);
    let site = Site::find(home, &surroundings.settings.workspace);
    let is_wanted =
        |id: &ExtensionId, deed: &Deed| only.as_ref().is_none_or(|only| only == id) && (!refused || deed.was_refused());
    let (mut text, mut entries) = (String::new(), Vec::new());
    for (id, deed) in Log::read(home, site.identity(), last, is_wanted) {
        let time =
            humantime::format_rfc3339_seconds(SystemTime::UNIX_EPOCH + Duration::from_millis(deed.at).min(LATEST));
        let outcome = if deed.was_refused() { "refused" } else { deed.code.as_ref().map_or("ok", |_| "failed") };
        let Deed { action, subject, code, message, session, .. } = deed;
        let why = message.as_ref().map(|message| format!(": {message}")).unwrap_or_default();
        text +=
            &(one_line(&format!("{time} {outcome:7} {id} {}{why}", format!("{action} {subject}").trim_end())) + "\n");
        entries.push(json!({
            "time": time.to_string(), "extension": id, "action": action, "subject": subject,
            "outcome": outcome, "code": code, "message": message, "session": session,
        }));
    }
    if text.is_empty() {
        text += "The log has no such line for this workspace.\n";
    }
    Ok(Reply { text, ..Reply::default() }.field("entries", Value::from(entries)))
}
