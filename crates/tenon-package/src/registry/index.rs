//! The list of one package's versions, a line each, and where a registry keeps each file.

use semver::{BuildMetadata, Version, VersionReq};
use serde::{Deserialize, Serialize};
use tenon_model::{ApiVersion, Code, Diagnostic, Digest, ExtensionId, MANIFEST_FILE};

use super::{decode, encode};

/// Says that this is a registry, and in which format.
pub const MARKER: &str = "v1/registry.json";
pub const INDEXES: &str = "v1/index";
const MOST_NAMED: usize = 8;

#[derive(Clone, Debug)]
pub struct Index {
    pub id: ExtensionId,
    /// From the lowest version up.
    pub releases: Vec<Release>,
}

/// What choosing and finding a version need. All else is in its record.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Release {
    pub version: Version,
    pub api: String,
    /// Of the package's files, as the lock has it.
    pub hash: Digest,
    pub yanked: bool,
    /// In RFC 3339.
    pub published: String,
    pub description: String,
    pub keywords: Vec<String>,
    pub tools: Vec<String>,
}

/// The two files of a version. Their names hold its hash, so two that race for one version do not share a file.
pub struct Paths {
    pub archive: String,
    pub record: String,
}

impl Paths {
    pub fn of(id: &ExtensionId, version: &Version, hash: &Digest) -> Self {
        // Web servers disagree on what a `+` in a path means.
        let version = Version { build: BuildMetadata::EMPTY, ..version.clone() };
        let stem = format!("v1/packages/{}/{}/{version}-{}", id.publisher(), id.name(), &hash.hex()[..32]);
        Self { archive: format!("{stem}.tar.gz"), record: format!("{stem}.json") }
    }
}

impl Index {
    pub fn path(id: &ExtensionId) -> String {
        format!("{INDEXES}/{}/{}.jsonl", id.publisher(), id.name())
    }

    /// The package whose index is at this path.
    pub fn id_at(path: &str) -> Option<ExtensionId> {
        let (publisher, name) = path.strip_prefix(INDEXES)?.strip_prefix('/')?.split_once('/')?;
        format!("{publisher}.{}", name.strip_suffix(".jsonl")?).parse().ok()
    }

    /// No bytes are no versions.
    pub fn read(id: &ExtensionId, bytes: &[u8]) -> Result<Self, Diagnostic> {
        let lines = bytes.split(|byte| *byte == b'\n').filter(|line| !line.trim_ascii().is_empty());
        let mut releases: Vec<Release> = lines.map(|line| decode(&Self::path(id), line)).collect::<Result<_, _>>()?;
        releases.sort_by(|a, b| a.version.cmp(&b.version));
        Ok(Self { id: id.clone(), releases })
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        self.releases.iter().flat_map(encode).collect()
    }

    /// Versions that differ only after a `+` are one.
    pub fn get(&self, version: &Version) -> Option<&Release> {
        self.releases.iter().find(|release| release.version.cmp_precedence(version).is_eq())
    }

    /// The one to show: the highest that is not yanked, and a pre-release only if there is no other.
    pub fn latest(&self) -> Option<&Release> {
        self.releases.iter().filter(|it| !it.yanked).max_by_key(|it| (it.version.pre.is_empty(), &it.version))
    }

    /// The versions below this one, from the nearest down.
    pub fn before<'a>(&'a self, version: &'a Version) -> impl Iterator<Item = &'a Release> {
        self.releases.iter().rev().filter(|release| release.version.cmp_precedence(version).is_lt())
    }

    /// The highest version that fits, is not yanked, and runs on this Tenon.
    pub fn choose(&self, requirement: &VersionReq) -> Result<&Release, Diagnostic> {
        let (id, highest_first) = (&self.id, || self.releases.iter().rev());
        let fitting = || highest_first().filter(|release| requirement.matches(&release.version));
        let mut offered = fitting().filter(|release| !release.yanked);
        if let Some(release) = offered.clone().find(|release| release.api.parse::<ApiVersion>().is_ok()) {
            return Ok(release);
        }
        if let Some(Release { version, api, .. }) = offered.next() {
            let message = format!("{id} {version} needs API {api}, and this Tenon has {}", ApiVersion::CURRENT);
            return Err(Diagnostic::error(Code::ApiVersion, message).help("upgrade Tenon"));
        }
        let others = highest_first().filter(|it| !it.yanked).take(MOST_NAMED).map(|it| it.version.to_string());
        let help = match others.collect::<Vec<_>>().join(", ") {
            others if others.is_empty() => "it has no other version; ask its publisher".to_owned(),
            others => format!("ask for another: it has {others}"),
        };
        let problem = match fitting().next() {
            Some(Release { version, .. }) => Diagnostic::error(Code::Yanked, format!("{id} {version} is yanked")),
            None => Diagnostic::error(Code::NotFound, format!("no version of {id} fits {requirement}")),
        };
        Err(problem.help(help))
    }

    pub fn refuse_repeat(&self, version: &Version) -> Result<(), Diagnostic> {
        self.get(version).map_or(Ok(()), |taken| {
            let problem =
                Diagnostic::error(Code::VersionExists, format!("{} {} is already published", self.id, taken.version));
            Err(problem
                .in_file(MANIFEST_FILE)
                .help("a published version never changes, even once yanked: raise `version`"))
        })
    }
}
