//! A glob that is checked when it is read, and compiled only once a call needs it.

use std::sync::OnceLock;

use globset::{GlobBuilder, GlobMatcher};

use crate::{Code, Diagnostic};

/// Within these, compiling cannot reach the regex engine's limits, at which `globset` panics.
const LONGEST: usize = 1024;
const MOST_BRACES: usize = 32;

#[derive(Clone, Debug)]
pub(super) struct Glob {
    parsed: globset::Glob,
    compiled: OnceLock<GlobMatcher>,
}

impl Glob {
    /// For text, in which `*` stands for anything.
    pub(super) fn new(glob: &str) -> Result<Self, Diagnostic> {
        Self::build(glob, &mut GlobBuilder::new(glob))
    }

    /// For paths, in which `*` stops at a slash.
    pub(super) fn for_paths(glob: &str, ignores_case: bool) -> Result<Self, Diagnostic> {
        Self::build(glob, GlobBuilder::new(glob).literal_separator(true).case_insensitive(ignores_case))
    }

    pub(super) fn matches(&self, text: &str) -> bool {
        self.may_match(text) && self.compiled.get_or_init(|| self.parsed.compile_matcher()).is_match(text)
    }

    /// Most texts lack one of the glob's plain words. A hook is a new process each time, and is spared the compiling.
    fn may_match(&self, text: &str) -> bool {
        let plain = self.parsed.glob().split(['[', '{', '\\']).next().unwrap_or_default().to_ascii_lowercase();
        let text = text.to_ascii_lowercase();
        plain.split(['*', '?', '/']).all(|word| text.contains(word))
    }

    fn build(glob: &str, builder: &mut GlobBuilder<'_>) -> Result<Self, Diagnostic> {
        if glob.len() > LONGEST || glob.matches('{').count() > MOST_BRACES {
            let message = format!("the pattern is over the limit of {LONGEST} bytes or {MOST_BRACES} pairs of braces");
            return Err(Diagnostic::error(Code::Limit, message).help("write a list of shorter patterns"));
        }
        let parsed = builder.backslash_escape(true).empty_alternates(true).build().map_err(|error| {
            Diagnostic::error(Code::Rule, format!("the pattern is not a glob: {}", error.kind()))
                .help("a glob has *, ?, [abc] and {one,two}; to mean one of those characters, put it in [ ]")
        })?;
        Ok(Self { parsed, compiled: OnceLock::new() })
    }
}
