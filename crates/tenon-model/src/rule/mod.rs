//! Permission rules without code.
//!
//! A rule that denies or asks is read broadly, and one that allows narrowly, so that doubt never lets a call through.

mod command;
mod glob;
mod path;
mod url;

use serde::{Deserialize, Serialize};

pub(crate) use self::command::CommandPattern;
pub(crate) use self::path::PathPattern;
pub(crate) use self::url::UrlPattern;
use crate::{Action, Diagnostic, Kind, Location, Match};

/// An opinion on a call. Of several, the greatest holds.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Ruling {
    Allow,
    Ask(String),
    Deny(String),
}

/// A call has to meet every condition that is given, and meets one by fitting any of its patterns.
#[derive(Clone, Debug)]
pub struct Rule {
    pub defined_at: Location,
    pub(crate) ruling: Ruling,
    pub(crate) matcher: Match,
    pub(crate) commands: Vec<CommandPattern>,
    pub(crate) paths: Vec<PathPattern>,
    pub(crate) urls: Vec<UrlPattern>,
}

/// Which way a pattern is read where there is a choice.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Reading {
    Broad,
    Narrow,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Fit {
    No,
    /// Says why it cannot be told, and how to make the call clear.
    Unsure(&'static str),
    Yes,
}

impl Rule {
    pub(crate) fn denying(
        matcher: Match,
        command: Option<&str>,
        path: Option<&str>,
        reason: &str,
        defined_at: Location,
    ) -> Result<Self, Diagnostic> {
        let commands = Vec::from_iter(command.map(|it| CommandPattern::new(it, Reading::Broad)).transpose()?);
        let paths = Vec::from_iter(path.map(|it| PathPattern::new(it, Reading::Broad)).transpose()?);
        Ok(Self { defined_at, ruling: Ruling::Deny(reason.to_owned()), matcher, commands, paths, urls: Vec::new() })
    }

    /// `None` is no opinion.
    pub fn judge(&self, action: &Action) -> Option<Ruling> {
        if !self.matcher.matches(action) {
            return None;
        }
        let reading = Reading::of(&self.ruling);
        let command = match &action.command {
            _ if self.commands.is_empty() => Fit::Yes,
            Some(line) => command::fit(&self.commands, line, reading),
            None if action.kind == Kind::Shell => Fit::Unsure("the call does not say which command it runs"),
            None => Fit::No,
        };
        let path = match &action.paths {
            _ if self.paths.is_empty() => Fit::Yes,
            Some(paths) => path::fit(&self.paths, paths, reading),
            None if action.is_too_wide => Fit::Unsure("its glob is too wide or too intricate to check, so narrow it"),
            None if action.kind == Kind::Write => Fit::Unsure("the call does not say which paths it writes"),
            None => Fit::No,
        };
        let url = match &action.url {
            _ if self.urls.is_empty() => Fit::Yes,
            Some(url) => url::fit(&self.urls, url, reading),
            None if action.kind == Kind::Fetch => Fit::Unsure("the call does not say which URL it fetches"),
            None => Fit::No,
        };
        let hedged = |reason: &str, doubt: &str| format!("{reason} (This rule may apply: {doubt}.)");
        match (command.min(path).min(url), &self.ruling) {
            (Fit::No, _) | (Fit::Unsure(_), Ruling::Allow) => None,
            (Fit::Unsure(doubt), Ruling::Ask(reason)) => Some(Ruling::Ask(hedged(reason, doubt))),
            (Fit::Unsure(doubt), Ruling::Deny(reason)) => Some(Ruling::Deny(hedged(reason, doubt))),
            (Fit::Yes, ruling) => Some(ruling.clone()),
        }
    }

    /// Whether it could object to a write for the paths that it touches.
    pub fn watches_writes(&self) -> bool {
        !self.allows() && self.matcher.covers(Kind::Write) && self.commands.is_empty() && self.urls.is_empty()
    }

    pub fn allows(&self) -> bool {
        self.ruling == Ruling::Allow
    }

    pub fn asks(&self) -> bool {
        matches!(self.ruling, Ruling::Ask(_))
    }

    /// One line that holds the whole rule, for the person who approves it.
    pub fn describe(&self) -> String {
        let (verb, reason) = match &self.ruling {
            Ruling::Allow => ("allows", String::new()),
            Ruling::Ask(reason) => ("asks about", format!(": {reason:?}")),
            Ruling::Deny(reason) => ("denies", format!(": {reason:?}")),
        };
        let kinds: Vec<&str> = self.matcher.kinds.iter().map(|kind| kind.as_str()).collect();
        let kinds = if kinds.is_empty() { "all".to_owned() } else { kinds.join(" and ") };
        let conditions = [
            either("tool", self.matcher.tools.iter()),
            either("command", self.commands.iter().map(|pattern| &pattern.text)),
            either("path", self.paths.iter().map(|pattern| &pattern.text)),
            either("URL", self.urls.iter().map(|pattern| &pattern.text)),
        ];
        let conditions = conditions.into_iter().flatten().collect::<Vec<_>>().join(" and ");
        let with = if conditions.is_empty() { "" } else { " with " };
        format!("{verb} {kinds} calls{with}{conditions}{reason}")
    }
}

impl Reading {
    pub(crate) fn of(ruling: &Ruling) -> Self {
        if *ruling == Ruling::Allow { Self::Narrow } else { Self::Broad }
    }
}

impl From<bool> for Fit {
    fn from(fits: bool) -> Self {
        if fits { Self::Yes } else { Self::No }
    }
}

fn either<'a>(what: &str, patterns: impl Iterator<Item = &'a String>) -> Option<String> {
    let quoted: Vec<String> = patterns.map(|pattern| format!("{pattern:?}")).collect();
    (!quoted.is_empty()).then(|| format!("the {what} {}", quoted.join(" or ")))
}
