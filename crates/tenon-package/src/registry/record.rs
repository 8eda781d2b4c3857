//! What the gate learned of a version: all that its page shows, and that the next version is compared with.

use serde::{Deserialize, Serialize};
use tenon_model::review::{PartKind, Surface};
use tenon_model::{Digest, ExtensionId};

use super::{Paths, Release};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Record {
    pub id: ExtensionId,
    pub hash: Digest,
    pub api: String,
    pub license: Option<String>,
    pub repository: Option<String>,
    pub keywords: Vec<String>,
    pub surface: Surface,
    /// In Markdown.
    pub readme: Option<String>,
    /// Those that passed, which in a published version is all.
    pub tests: Vec<PassedTest>,
    /// As they were printed.
    pub warnings: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PassedTest {
    pub file: String,
    pub name: String,
}

/// An index is read whole, and a server keeps a line of each in memory, so what a line takes over is cut short.
const LONGEST_DESCRIPTION: usize = 400;
const LONGEST_WORD: usize = 64;
const MOST_WORDS: usize = 32;

impl Record {
    pub fn paths(&self) -> Paths {
        Paths::of(&self.id, &self.surface.version, &self.hash)
    }

    pub fn release(&self, published: String) -> Release {
        let cut = |text: &str, most: usize| text[..text.floor_char_boundary(most)].to_owned();
        let outline = &self.surface.outline;
        Release {
            version: self.surface.version.clone(),
            api: self.api.clone(),
            hash: self.hash.clone(),
            yanked: false,
            published,
            description: cut(&outline.description, LONGEST_DESCRIPTION),
            keywords: self.keywords.iter().take(MOST_WORDS).map(|word| cut(word, LONGEST_WORD)).collect(),
            tools: outline.names(PartKind::Tool).take(MOST_WORDS).map(str::to_owned).collect(),
        }
    }
}
