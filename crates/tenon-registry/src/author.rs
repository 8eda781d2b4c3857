//! Publishing and yanking from the author's side: to a server, to a folder, or as a dry run.

use semver::Version;
use tenon_model::limits::ARCHIVE_BYTES;
use tenon_model::{Code, Diagnostic, ExtensionId, Manifest, Problems};
use tenon_package::registry::{Index, Registry};

use crate::gate::Verdict;
use crate::releases::no_such_version;
use crate::{Gate, Outcome, Store, Upload, rules};

pub struct Author<'a> {
    /// For whatever no server proves.
    pub gate: Gate,
    pub token: Option<&'a str>,
    pub manifest: &'a Manifest,
}

impl Author<'_> {
    pub async fn publish(&self, registry: &Registry, upload: Upload) -> Result<Outcome, Problems> {
        refuse_size(&upload)?;
        self.look_ahead(registry).await?;
        match registry {
            Registry::Folder(folder) => {
                let store = Store::in_folder(folder.path())?;
                let note = store.note_if_new().await?;
                let mut outcome = store.admit(self.gate.run(upload).await?, None).await?;
                outcome.problems.0.extend(note.filter(|_| outcome.proved.is_some()));
                Ok(outcome)
            }
            Registry::Remote(remote) => {
                let (proved, problems) =
                    remote.account(self.token)?.publish(upload.archive, upload.allows_unsafe_names).await?;
                Ok(Outcome { proved: Some(proved), problems })
            }
        }
    }

    /// Does all that the registry would, and writes nothing. Notes say what it had no means to check.
    pub async fn rehearse(&self, registry: Option<&Registry>, upload: Upload) -> Result<Outcome, Problems> {
        refuse_size(&upload)?;
        let unchecked = |what: &str, help: &str| Some(Diagnostic::note(Code::Registry, what).help(help));
        let (index, note) = match registry {
            None => {
                (None, unchecked("no registry is set, so the version step was not checked", "name one with --registry"))
            }
            Some(registry @ Registry::Remote(_)) if self.token.is_none() => {
                (Some(self.unrepeated(registry).await?), unchecked("the publisher was not checked", "set TENON_TOKEN"))
            }
            Some(registry) => (Some(self.look_ahead(registry).await?), None),
        };
        let Verdict { record, diagnostics, .. } = self.gate.run(upload).await?;
        let mut problems = Problems(diagnostics.into_iter().chain(note).collect());
        if let (Some(registry), Some(index), Some(record)) = (registry, &index, &record) {
            let mut earlier = Vec::new();
            for release in rules::baselines(index, &record.surface.version) {
                earlier.push(registry.record(&record.id, release).await?);
            }
            problems.extend(rules::refusals(record, &earlier));
        }
        Ok(Outcome::new(record.as_ref(), problems))
    }

    /// Finds the refusals that need neither an upload nor a test. The server relies on none of this.
    async fn look_ahead(&self, registry: &Registry) -> Result<Index, Problems> {
        if let Registry::Remote(remote) = registry {
            rules::refuse_stranger(&self.manifest.id, &remote.account(self.token)?.publisher().await?)?;
        }
        Ok(self.unrepeated(registry).await?)
    }

    async fn unrepeated(&self, registry: &Registry) -> Result<Index, Diagnostic> {
        let index = registry.index(&self.manifest.id).await?;
        index.refuse_repeat(&self.manifest.version).map(|()| index)
    }
}

/// Gives whether that changed anything.
pub async fn yank(
    registry: &Registry,
    token: Option<&str>,
    (id, version): (&ExtensionId, &Version),
    yanked: bool,
) -> Result<bool, Problems> {
    match registry {
        Registry::Remote(remote) => remote.account(token)?.set_yanked(id, version, yanked).await,
        Registry::Folder(folder) => {
            let changed = Store::in_folder(folder.path())?.set_yanked(id, version, yanked).await?;
            Ok(changed.ok_or_else(|| no_such_version(id, version))?)
        }
    }
}

fn refuse_size(upload: &Upload) -> Result<(), Diagnostic> {
    if upload.archive.len() > ARCHIVE_BYTES { Err(rules::too_large()) } else { Ok(()) }
}
