//! How one version of a package differs from another.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use serde::Serialize;
use similar::{ChangeTag, TextDiff};

use super::{Outline, Part, in_words};

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Difference {
    pub change: Mark,
    /// Such as `grant`, `tool` or `file`.
    pub kind: String,
    pub name: String,
    /// For a grant, what it means.
    pub note: String,
    /// The lines of its text that went or came.
    pub lines: Vec<(Mark, String)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Mark {
    Added,
    Removed,
    Changed,
}

impl Mark {
    pub fn sign(self) -> char {
        match self {
            Self::Added => '+',
            Self::Removed => '-',
            Self::Changed => '~',
        }
    }
}

impl Difference {
    /// Grants first, then contributions, then files. Each side is an outline with the terms of its grants.
    pub fn all(old: (&Outline, &BTreeSet<String>), new: (&Outline, &BTreeSet<String>)) -> Vec<Self> {
        let [old_grants, new_grants] = [old.1, new.1].map(|terms| BTreeMap::from_iter(in_words(terms)));
        let mut all: Vec<Self> = pairs(&old_grants, &new_grants)
            .map(|(change, name, was, is)| Self {
                note: is.or(was).cloned().unwrap_or_default(),
                ..Self::new(change, "grant", name)
            })
            .collect();
        let (old, new) = (old.0, new.0);
        let texts = |outline: &Outline| {
            [("description", outline.description.clone()), ("non-goals", outline.non_goals.join("\n"))]
        };
        for ((kind, was), (_, is)) in texts(old).into_iter().zip(texts(new)).filter(|(was, is)| was != is) {
            all.push(Self::of_text(Mark::Changed, kind, "", &was, &is));
        }
        let [old_parts, new_parts] =
            [old, new].map(|it| BTreeMap::from_iter(it.parts.iter().map(|part| ((part.kind, &part.name), part))));
        for (change, (kind, name), was, is) in pairs(&old_parts, &new_parts) {
            let text = |part: Option<&&Part>| part.map(|it| format!("{}\n{}", it.summary, it.text)).unwrap_or_default();
            let was = if is.is_some() { text(was) } else { String::new() };
            all.push(Self::of_text(change, &kind.to_string(), name, was.trim(), text(is).trim()));
        }
        if !old.files.is_empty() && !new.files.is_empty() {
            all.extend(pairs(&old.files, &new.files).map(|(change, path, ..)| Self::new(change, "file", path)));
        }
        all
    }

    /// With the lines that are in only one of the two texts.
    pub fn of_text(change: Mark, kind: &str, name: &str, old: &str, new: &str) -> Self {
        let [old, new] = [old, new].map(|text| Vec::from_iter(text.lines()));
        // Past the time it gives a longer answer, which is still right.
        let diff = TextDiff::configure().timeout(Duration::from_millis(500)).diff_slices(&old, &new);
        let lines = diff.iter_all_changes().filter_map(|line| match line.tag() {
            ChangeTag::Equal => None,
            ChangeTag::Delete => Some((Mark::Removed, line.value().to_owned())),
            ChangeTag::Insert => Some((Mark::Added, line.value().to_owned())),
        });
        Self { lines: lines.collect(), ..Self::new(change, kind, name) }
    }

    fn new(change: Mark, kind: &str, name: &str) -> Self {
        Self { change, kind: kind.to_owned(), name: name.to_owned(), note: String::new(), lines: Vec::new() }
    }
}

/// Each key whose value is not the same in both.
fn pairs<'a, K: Ord, V: PartialEq>(
    old: &'a BTreeMap<K, V>,
    new: &'a BTreeMap<K, V>,
) -> impl Iterator<Item = (Mark, &'a K, Option<&'a V>, Option<&'a V>)> {
    old.keys().chain(new.keys()).collect::<BTreeSet<_>>().into_iter().filter_map(|key| {
        let (was, is) = (old.get(key), new.get(key));
        let mark = if was.is_none() {
            Mark::Added
        } else if is.is_none() {
            Mark::Removed
        } else {
            Mark::Changed
        };
        (was != is).then_some((mark, key, was, is))
    })
}
