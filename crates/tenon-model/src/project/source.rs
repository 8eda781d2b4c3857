//! Where a package comes from.

use std::fmt;

use semver::VersionReq;
use serde::{Deserialize, Serialize};

use crate::reader::{Reader, Table};
use crate::{Code, Diagnostic, RelativePath};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
pub enum Source {
    /// A folder or an archive, from the project's folder. A folder is linked, unless it is to be copied.
    Path {
        path: String,
        copy: bool,
    },
    Git {
        url: String,
        /// A tag, branch or commit. Without one, the repository's `HEAD`.
        rev: Option<String>,
        subdir: Option<String>,
    },
    Registry {
        requirement: VersionReq,
    },
}

impl Source {
    pub(super) const KEYS: [&str; 6] = ["path", "copy", "git", "rev", "subdir", "version"];

    /// Refuses what git could take for an option or a command, and a password, which would be committed.
    pub fn git(url: &str, rev: Option<&str>, subdir: Option<&str>) -> Result<Self, Diagnostic> {
        let refuse = |message: String, help: &str| Err(Diagnostic::error(Code::Source, message).help(help));
        if !Self::is_git_url(url) || url.contains(char::is_control) {
            let help = "write an https://, ssh:// or file:// URL, or git@host:path";
            return refuse(format!("{url:?} is not a git URL"), help);
        }
        let has_credentials =
            |it: url::Url| it.password().is_some() || (it.scheme().starts_with("http") && !it.username().is_empty());
        if url::Url::parse(url).is_ok_and(has_credentials) {
            let help = "take them out, as the URL goes into tenon.toml; git's credential helpers and SSH keys work";
            return refuse("the git URL holds credentials".to_owned(), help);
        }
        let is_name = |rev: &str| {
            !rev.is_empty()
                && !rev.starts_with(['-', '+'])
                && !rev.contains(|c: char| c <= ' ' || "~^:?*[\\".contains(c))
        };
        if let Some(rev) = rev.filter(|rev| !is_name(rev)) {
            return refuse(format!("{rev:?} is not a revision"), "name a tag, a branch or a commit");
        }
        let subdir = match subdir.map(|text| (text, RelativePath::new(text))) {
            Some((text, None)) => return refuse(format!("{text:?} is outside the repository"), "name a folder in it"),
            inside => inside.and_then(|(_, path)| path).filter(|path| *path != RelativePath::root()),
        };
        Ok(Self::Git { url: url.to_owned(), rev: rev.map(str::to_owned), subdir: subdir.map(|it| it.to_string()) })
    }

    pub fn is_git_url(text: &str) -> bool {
        let is_word = |it: &str| !it.is_empty() && !it.starts_with('-') && !it.contains(['/', ':', ' ']);
        match text.split_once("://") {
            Some((scheme, rest)) => ["https", "http", "ssh", "git", "file"].contains(&scheme) && !rest.starts_with('-'),
            None => text
                .split_once(':')
                .and_then(|(login, _)| login.split_once('@'))
                .is_some_and(|(user, host)| is_word(user) && is_word(host)),
        }
    }

    pub fn registry(requirement: &str) -> Result<Self, Diagnostic> {
        requirement.parse().map(|requirement| Self::Registry { requirement }).map_err(|error| {
            Diagnostic::error(Code::Version, format!("{requirement:?} is not a version requirement: {error}"))
                .help("write \"1.2\" for 1.2 or later below 2, \"=1.2.3\" for that alone, or { path = \"...\" }")
        })
    }

    /// `version` is the key that holds a requirement.
    pub(super) fn read(table: &Table<'_>, version: &str, reader: &mut Reader) -> Option<Self> {
        let given: Vec<&str> = ["path", "git", version].into_iter().filter(|key| table.get(key).is_some()).collect();
        let [kind] = given[..] else {
            let message = format!("an extension needs exactly one of `path`, `git` and `{version}`");
            reader.report(&table.at, Diagnostic::error(Code::Source, message).help("say where it comes from, once"));
            return None;
        };
        for (key, owner) in [("copy", "path"), ("rev", "git"), ("subdir", "git")] {
            if let Some(field) = table.get(key).filter(|_| owner != kind) {
                let problem = Diagnostic::error(Code::Source, format!("`{key}` goes only with `{owner}`"));
                reader.report(&field.at, problem.help("take it out"));
            }
        }
        let [text, rev, subdir] = [kind, "rev", "subdir"].map(|key| reader.string(table.get(key)?));
        let source = match kind {
            "path" => {
                let copy = table.get("copy").and_then(|field| reader.boolean(field)).unwrap_or(false);
                Ok(Self::Path { path: text?.to_owned(), copy })
            }
            "git" => Self::git(text?, rev, subdir),
            _ => Self::registry(text?),
        };
        reader.keep(&table.at, source)
    }

    /// As TOML has it. `version` is the key that holds a requirement.
    pub(super) fn fields(&self, version: &'static str) -> Vec<(&'static str, toml_edit::Value)> {
        let text = |key, text: Option<&String>| Some((key, text?.into()));
        let fields = match self {
            Self::Path { path, copy } => [text("path", Some(path)), copy.then(|| ("copy", true.into())), None],
            Self::Git { url, rev, subdir } => {
                [text("git", Some(url)), text("rev", rev.as_ref()), text("subdir", subdir.as_ref())]
            }
            Self::Registry { .. } => [text(version, Some(&self.to_string())), None, None],
        };
        fields.into_iter().flatten().collect()
    }

    /// Whether the two are one place, at whichever version.
    pub fn is_same_origin(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Path { path, .. }, Self::Path { path: other, .. }) => path == other,
            (Self::Git { url, subdir, .. }, Self::Git { url: other, subdir: theirs, .. }) => {
                url == other && subdir == theirs
            }
            (Self::Registry { .. }, Self::Registry { .. }) => true,
            _ => false,
        }
    }
}

impl fmt::Display for Source {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Path { path, .. } => formatter.write_str(path),
            Self::Git { url, rev, subdir } => {
                formatter.write_str(url)?;
                rev.iter().try_for_each(|rev| write!(formatter, "#{rev}"))?;
                subdir.iter().try_for_each(|subdir| write!(formatter, " in {subdir}"))
            }
            Self::Registry { requirement } => formatter.write_str(requirement.to_string().trim_start_matches('^')),
        }
    }
}
