//! Finds packages by words, in the same way for a folder and for a server.

use std::cmp::Reverse;

use semver::Version;
use serde::{Deserialize, Serialize};
use tenon_model::{Code, Diagnostic, ExtensionId};

use super::Index;

const LONGEST_QUERY: usize = 256;
const MOST_HITS: usize = 1000;

/// A package's latest version, ready to be searched.
pub struct Listing {
    hit: Hit,
    /// In lower case: its keywords and tools, and its description.
    labels: String,
    description: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Hit {
    pub id: ExtensionId,
    pub version: Version,
    pub description: String,
    pub keywords: Vec<String>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Found {
    /// How many match, on all pages.
    pub total: usize,
    pub packages: Vec<Hit>,
}

pub struct Query {
    pub(super) words: Vec<String>,
    pub(super) offset: usize,
    pub(super) limit: usize,
}

impl Listing {
    /// `None` if every version is yanked.
    pub fn of(index: &Index) -> Option<Self> {
        let latest = index.latest()?.clone();
        let labels = [latest.keywords.join(" "), latest.tools.join(" ")].join(" ").to_lowercase();
        let description = latest.description.to_lowercase();
        let (id, version) = (index.id.clone(), latest.version);
        Some(Self {
            hit: Hit { id, version, description: latest.description, keywords: latest.keywords },
            labels,
            description,
        })
    }

    fn score(&self, word: &str) -> Option<u32> {
        let id = &self.hit.id;
        if id.as_str().contains(word) {
            Some(if id.name() == word || id.as_str() == word { 8 } else { 4 })
        } else if self.labels.contains(word) {
            Some(2)
        } else {
            self.description.contains(word).then_some(1)
        }
    }
}

impl Query {
    pub fn new(text: &str, offset: usize, limit: usize) -> Result<Self, Diagnostic> {
        if text.len() > LONGEST_QUERY {
            let message = format!("the search is over the limit of {LONGEST_QUERY} bytes");
            return Err(Diagnostic::error(Code::Limit, message).help("use fewer words"));
        }
        let words = text.split(|c: char| c.is_whitespace() || ",\"\u{feff}".contains(c)).filter(|it| !it.is_empty());
        Ok(Self { words: words.map(str::to_lowercase).collect(), offset, limit: limit.min(MOST_HITS) })
    }

    /// Those that have every word, the best first. With no word, all.
    pub fn run<'a>(&self, listings: impl IntoIterator<Item = &'a Listing>) -> Found {
        let score = |listing: &Listing| self.words.iter().map(|word| listing.score(word)).sum::<Option<u32>>();
        let mut hits: Vec<_> = listings.into_iter().filter_map(|it| Some((score(it)?, &it.hit))).collect();
        hits.sort_by_key(|&(score, hit)| (Reverse(score), &hit.id));
        let page = hits.iter().skip(self.offset).take(self.limit);
        Found { total: hits.len(), packages: page.map(|(_, hit)| (*hit).clone()).collect() }
    }
}
