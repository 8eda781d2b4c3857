//! `tenon init`: a new extension that passes its check and its tests as it is.

use std::fs;
use std::path::Path;

use tenon_model::{Code, Diagnostic, ExtensionId};

#[derive(Clone, Copy, Debug)]
pub enum Template {
    Tool,
    Declarative,
    Guard,
    State,
    Hooks,
}

/// The id that the templates have, so that each of them is an extension that works.
const TEMPLATE_ID: &str = "local.template";
/// A folder that is already a repository has these, and keeps them.
const OPTIONAL: [&str; 2] = ["README.md", ".gitignore"];

macro_rules! files {
    ($template:literal with code) => {
        files!($template: "extension.toml", "src/index.ts", "tests/smoke.test.ts", "README.md")
    };
    ($template:literal: $($path:literal),*) => {
        vec![$(($path, include_str!(concat!("../templates/", $template, "/", $path)))),*]
    };
}

/// Gives the paths that it wrote. It replaces no file.
pub fn scaffold(folder: &Path, id: &ExtensionId, template: Template) -> Result<Vec<&'static str>, Diagnostic> {
    let exists = |path: &str| folder.join(path).symlink_metadata().is_ok();
    let mut files = template.files();
    files.retain(|(path, _)| !(OPTIONAL.contains(path) && exists(path)));
    if let Some((path, _)) = files.iter().find(|(path, _)| exists(path)) {
        return Err(Diagnostic::error(Code::Conflict, format!("{} already exists", folder.join(path).display()))
            .help("nothing was written; name a new folder"));
    }
    for (path, text) in &files {
        let path = folder.join(path);
        fs::create_dir_all(path.parent().unwrap_or(folder))
            .and_then(|()| fs::write(&path, text.replace(TEMPLATE_ID, id.as_str())))
            .map_err(|error| Diagnostic::io("write", &path, &error))?;
    }
    Ok(files.into_iter().map(|(path, _)| path).collect())
}

impl Template {
    fn files(self) -> Vec<(&'static str, &'static str)> {
        let mut files = match self {
            Self::Tool => files!("tool" with code),
            Self::Guard => files!("guard" with code),
            Self::State => files!("state" with code),
            Self::Hooks => files!("hooks" with code),
            Self::Declarative => files!("declarative": "extension.toml", "tests/smoke.test.ts", "README.md"),
        };
        files.extend([
            ("tsconfig.json", include_str!("../templates/common/tsconfig.json")),
            ("tenon.d.ts", tenon_worker::TYPES),
            (".gitignore", "node_modules\n.env\n"),
        ]);
        files
    }
}
