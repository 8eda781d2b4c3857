//! `tenon init`.

use tenon_model::{Diagnostic, ExtensionId};

use crate::arguments::{Init, Template};
use crate::output::Reply;

pub(super) fn run(Init { dir, id, template }: &Init) -> Result<Reply, Diagnostic> {
    let id = match id {
        Some(id) => id.parse()?,
        None => {
            let absolute = std::path::absolute(dir).unwrap_or_default();
            ExtensionId::nearest(&absolute.file_name().unwrap_or_default().to_string_lossy())
        }
    };
    let template = match template {
        Template::Tool => tenon_author::Template::Tool,
        Template::Guard => tenon_author::Template::Guard,
        Template::Hooks => tenon_author::Template::Hooks,
        Template::State => tenon_author::Template::State,
        Template::Declarative => tenon_author::Template::Declarative,
    };
    let files = tenon_author::scaffold(dir, &id, template)?;
    let (dir, list) = (dir.display(), files.join("\n  "));
    let text = format!("Made {id} in {dir}:\n  {list}\nNext: run `tenon test` there. Its README says how to call it.");
    Ok(Reply::line(text).field("id", id.as_str()).field("files", files))
}
