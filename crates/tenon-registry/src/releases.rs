//! Adds a version to a store, and yanks one. The index is written last, and only if nobody else has written it meanwhile.

use std::time::SystemTime;

use semver::Version;
use serde::{Deserialize, Serialize};
use tenon_model::limits::{self, RECORD_BYTES};
use tenon_model::{Code, Diagnostic, Digest, ExtensionId, Problems};
use tenon_package::registry::{Index, Paths, Record, Release, decode, encode};

use crate::gate::Verdict;
use crate::store::{Held, aside};
use crate::{Store, rules};

/// Each lost race is another writer's success, so only a store that misbehaves uses these up.
const ATTEMPTS: usize = 64;

/// A package on its way to a registry.
pub struct Upload {
    pub archive: Vec<u8>,
    pub allows_unsafe_names: bool,
}

/// How a publish, or a dry run of one, has ended.
pub struct Outcome {
    /// `None` if it was refused.
    pub proved: Option<Proved>,
    pub problems: Problems,
}

#[derive(Serialize, Deserialize)]
pub struct Proved {
    pub id: ExtensionId,
    pub version: Version,
    pub hash: Digest,
    pub passed: usize,
}

impl Outcome {
    pub(crate) fn new(record: Option<&Record>, mut problems: Problems) -> Self {
        problems.sort();
        let proved = record.filter(|_| !problems.has_errors()).map(|Record { id, hash, surface, tests, .. }| Proved {
            id: id.clone(),
            version: surface.version.clone(),
            hash: hash.clone(),
            passed: tests.len(),
        });
        Self { proved, problems }
    }
}

impl Store {
    /// An error is the store's own failure. With no `publisher`, any id is taken.
    pub(crate) async fn admit(&self, verdict: Verdict, publisher: Option<&str>) -> Result<Outcome, Diagnostic> {
        let Verdict { record, diagnostics, archive } = verdict;
        let mut problems = Problems(diagnostics);
        let Some(record) = record else { return Ok(Outcome::new(None, problems)) };
        match publisher.and_then(|publisher| rules::refuse_stranger(&record.id, publisher).err()) {
            Some(stranger) => problems.push(stranger),
            None => {
                let archive = (!problems.has_errors()).then_some(archive);
                problems.extend(self.add_release(&record, archive).await?);
            }
        }
        Ok(Outcome::new(Some(&record), problems))
    }

    /// Gives whether that changed anything, or `None` if there is no such version.
    pub(crate) async fn set_yanked(
        &self,
        id: &ExtensionId,
        version: &Version,
        yanked: bool,
    ) -> Result<Option<bool>, Diagnostic> {
        for _ in 0..ATTEMPTS {
            let (mut index, held) = self.index(id).await?;
            let mut releases = index.releases.iter_mut();
            let Some(release) = releases.find(|it| it.version.cmp_precedence(version).is_eq()) else { return Ok(None) };
            let is_changed = std::mem::replace(&mut release.yanked, yanked) != yanked;
            if !is_changed || self.write_index(&index, held).await? {
                return Ok(Some(is_changed));
            }
        }
        Err(contended(id))
    }

    pub(crate) async fn index(&self, id: &ExtensionId) -> Result<(Index, Option<Held>), Diagnostic> {
        let held = self.read(&Index::path(id)).await?;
        Ok((Index::read(id, held.as_ref().map_or(&[], |held| &held.bytes))?, held))
    }

    pub(crate) async fn record(&self, id: &ExtensionId, release: &Release) -> Result<Record, Diagnostic> {
        let path = Paths::of(id, &release.version, &release.hash).record;
        let bytes = self.read(&path).await?.map(|held| held.bytes).unwrap_or_default();
        aside(move || decode(&path, &bytes)).await?
    }

    /// Gives what the index has against it. With no `archive` it only judges.
    async fn add_release(&self, record: &Record, mut archive: Option<Vec<u8>>) -> Result<Vec<Diagnostic>, Diagnostic> {
        let release = record.release(humantime::format_rfc3339_micros(SystemTime::now()).to_string());
        let (paths, mut is_stored) = (record.paths(), false);
        for _ in 0..ATTEMPTS {
            let (mut index, held) = self.index(&record.id).await?;
            let rival = index.get(&release.version).filter(|_| is_stored);
            // A write that seemed to fail has happened if its answer was lost, and the write was sent again.
            if rival == Some(&release) {
                return Ok(Vec::new());
            }
            // Other files have the version for good, so ours can never be listed.
            if rival.is_some_and(|rival| rival.hash != release.hash) {
                self.delete(&paths.archive).await?;
                self.delete(&paths.record).await?;
            }
            let refusals = self.judge(record, &index).await?;
            if !refusals.is_empty() || (archive.is_none() && !is_stored) {
                return Ok(refusals);
            }
            index.releases.push(release.clone());
            index.releases.sort_by(|a, b| a.version.cmp(&b.version));
            if index.to_bytes().len() > RECORD_BYTES {
                let what = format!("the list of {}'s versions", record.id);
                return Ok(vec![limits::too_large(&what, RECORD_BYTES).help("go on under another name")]);
            }
            if let Some(archive) = archive.take() {
                self.prepare().await?;
                self.create(&paths.archive, archive).await?;
                self.create(&paths.record, encode(record)).await?;
                is_stored = true;
            }
            if self.write_index(&index, held).await? {
                return Ok(Vec::new());
            }
        }
        Err(contended(&record.id))
    }

    async fn judge(&self, record: &Record, index: &Index) -> Result<Vec<Diagnostic>, Diagnostic> {
        if let Err(repeat) = index.refuse_repeat(&record.surface.version) {
            return Ok(vec![repeat]);
        }
        let (record, mut earlier) = (record.clone(), Vec::new());
        for release in rules::baselines(index, &record.surface.version) {
            earlier.push(self.record(&record.id, release).await?);
        }
        aside(move || rules::refusals(&record, &earlier)).await
    }

    async fn write_index(&self, index: &Index, held: Option<Held>) -> Result<bool, Diagnostic> {
        let (path, bytes) = (Index::path(&index.id), index.to_bytes());
        match held {
            Some(held) => self.replace(&path, held, bytes).await,
            None => self.create(&path, bytes).await,
        }
    }
}

pub(crate) fn no_such_version(id: &ExtensionId, version: &Version) -> Diagnostic {
    Diagnostic::error(Code::NotFound, format!("{id} {version} is not published here"))
        .help("check the id and the version")
}

fn contended(id: &ExtensionId) -> Diagnostic {
    Diagnostic::error(Code::Io, format!("the index of {id} changed {ATTEMPTS} times while it was being written"))
        .help("try again")
}
