//! What installing another agent's package takes: a choice from a catalogue, and the registry of its downloader.

use std::process::{Command, Stdio};

use tenon_host::Extension;
use tenon_model::project::{ProjectFile, Request, Source};
use tenon_model::{Code, Diagnostic, Downloader, ExtensionId, Grant, Problems, RelativePath, Selection, Server};
use tenon_package::{Listing, Offering, Whereabouts};

use crate::{Fetched, Manager};

/// Has a person choose among a catalogue's entries.
pub type Picker<'a> = &'a dyn Fn(&[Listing]) -> Option<usize>;

/// Which of a source's packages is wanted.
#[derive(Clone, Default)]
pub(crate) struct Wanted<'a> {
    pub(crate) selection: Selection,
    pub(crate) picker: Option<Picker<'a>>,
    /// A catalogue has led here. It may name a plugin otherwise than the plugin does, and must not lead on for ever.
    pub(crate) followed: Option<String>,
}

pub(crate) enum Chosen {
    /// The package's folder in the source, and its entry if it is a catalogue's.
    Here(RelativePath, Option<Box<Listing>>),
    Elsewhere(Source),
}

impl Wanted<'_> {
    pub(crate) fn of(id: &ExtensionId) -> Self {
        Self { selection: Selection { id: Some(id.clone()), ..Selection::default() }, ..Self::default() }
    }

    /// Narrows the selection to what is chosen.
    pub(crate) fn choose(&mut self, offering: Offering, source: &Source) -> Result<Chosen, Diagnostic> {
        // A project's entry has to name the very source that is pinned.
        let is_listed = self.selection.id.is_some();
        let is_followed = |it: &Listing| self.followed.as_ref() == Some(&it.name);
        let listing = match offering {
            Offering::Several { listings, .. } if listings.iter().any(is_followed) => {
                listings.into_iter().find(is_followed).map(Box::new).ok_or_else(|| Listing::choose_among(&[]))?
            }
            Offering::Several { has_root: true, .. } if is_listed || self.followed.is_some() => {
                return Ok(Chosen::Here(RelativePath::root(), None));
            }
            Offering::Whole => return Ok(Chosen::Here(RelativePath::root(), None)),
            Offering::One(listing) => listing,
            Offering::Several { listings, .. } => {
                let picked = self.picker.and_then(|pick| listings.get(pick(&listings)?));
                picked.cloned().ok_or_else(|| Listing::choose_among(&listings))?.into()
            }
        };
        match listing.whereabouts.clone()? {
            Whereabouts::Folder(folder) => {
                (self.selection.format, self.selection.plugin) = (Some(listing.format), Some(listing.name.clone()));
                Ok(Chosen::Here(folder, Some(listing)))
            }
            Whereabouts::Repository(other) if is_listed || self.followed.is_some() => Err(listing.elsewhere(&other)),
            Whereabouts::Repository(other) if is_local(&other) && !is_local(source) => {
                let message = format!("the catalogue says that {} is at {other}, on this machine", listing.name);
                Err(Diagnostic::error(Code::Catalogue, message).help("if that is what you want, add it from there"))
            }
            Whereabouts::Repository(other) => {
                let origin =
                    origin(&other).map(|it| format!("{}/{}", it.rsplit_once('/').unwrap_or_default().0, listing.name));
                (self.selection, self.followed) = (Selection { origin, ..Selection::default() }, Some(listing.name));
                Ok(Chosen::Elsewhere(other))
            }
        }
    }
}

fn is_local(source: &Source) -> bool {
    !matches!(source, Source::Git { url, .. } if !url.starts_with("file://"))
}

/// `name`, or for a repository on another machine `owner/name`.
pub(crate) fn origin(source: &Source) -> Option<String> {
    let (place, subdir) = match source {
        Source::Path { path, .. } => (path, None),
        Source::Git { url, subdir, .. } => (url, subdir.as_deref().and_then(|it| it.rsplit('/').next())),
        Source::Registry { .. } => return None,
    };
    let mut parts = place.trim_end_matches('/').trim_end_matches("/.git").rsplit(['/', ':']);
    let name = [".git", ".tar.gz", ".tgz"].iter().fold(parts.next()?, |name, ending| name.trim_end_matches(ending));
    let owner = parts.next().filter(|_| !is_local(source)).map(|owner| format!("{owner}/")).unwrap_or_default();
    (!name.trim_matches('.').is_empty()).then(|| format!("{owner}{}", subdir.unwrap_or(name)))
}

impl Manager {
    /// A package that the project has already keeps the id and the format that it has there.
    pub(crate) async fn fetch_as_listed(&self, wanted: Wanted<'_>, source: &Source) -> Result<Fetched, Problems> {
        let typed_format = wanted.selection.format;
        let fetched = self.fetch(wanted, source, None, None).await?;
        let found = &fetched.extension.package().selection;
        // What is wrong with the project's file comes out when it is changed.
        let text = self.project.texts().ok().and_then(|texts| texts.project).filter(|_| found.format.is_some());
        let file = text.and_then(|text| ProjectFile::read(&text).ok()).unwrap_or_default();
        let is_it = |it: &&Request| {
            it.source.is_same_origin(&fetched.source)
                && (it.plugin == found.plugin || found.id.as_ref() == Some(&it.id))
        };
        let selection = match file.extensions.iter().find(is_it) {
            Some(listed) if typed_format.is_none() => listed.selection(),
            Some(listed) => Selection { id: Some(listed.id.clone()), ..found.clone() },
            None => return Ok(fetched),
        };
        if selection == *found {
            return Ok(fetched);
        }
        self.fetch(Wanted { selection, ..Wanted::default() }, &fetched.source, None, None).await
    }

    /// Goes on to the repository that a catalogue names, which becomes the source.
    pub(crate) async fn follow(&self, wanted: Wanted<'_>, source: &Source) -> Result<Fetched, Problems> {
        Box::pin(self.fetch(wanted, source, None, None)).await
    }

    /// Notes in the project how the package was read, and grants its downloaders the registries that they use here.
    pub(crate) fn complete(&self, request: &mut Request, extension: &Extension) -> Vec<Diagnostic> {
        let (package, mut warnings) = (extension.package(), Vec::new());
        (request.format, request.plugin) = (package.selection.format, package.selection.plugin.clone());
        let held = package.manifest.capabilities.held().filter(|_| package.manifest.format.is_foreign());
        for program in held.filter(|grant| matches!(grant, Grant::Run(_))).filter_map(Grant::scope) {
            let Some(downloader) = Downloader::of(&program) else { continue };
            let terms = self.registry_terms(downloader);
            if terms.is_empty() && !request.grant.iter().any(|term| term.starts_with("net:")) {
                let message =
                    format!("{} runs {program}, and holds no grant for a registry to download from", request.id);
                let help = "add it with --grant net:HOST for the registry's index, and for the host of its files";
                warnings.push(Diagnostic::warning(Code::NotGranted, message).help(help));
            }
            terms.into_iter().for_each(|term| request.grant.extend((!request.grant.contains(&term)).then_some(term)));
        }
        warnings
    }

    fn registry_terms(&self, downloader: Downloader) -> Vec<String> {
        let net = |url: &str| Some(Grant::Net(Server::endpoint(url.trim()).ok()?).to_string());
        let mut variables = downloader.registry_variables().iter();
        match variables.find_map(|name| Some((name, self.settings.environment.get(*name)?))) {
            Some((name, url)) => net(url).map(|host| vec![format!("env:{name}"), host]).unwrap_or_default(),
            None if downloader == Downloader::Npm => Vec::from_iter(self.npm_registry().and_then(|url| net(&url))),
            None => Vec::new(),
        }
    }

    /// What the user's npm says with an empty home, which is what it has when it is confined.
    fn npm_registry(&self) -> Option<String> {
        let (npm, empty) =
            (tenon_sandbox::find_program("npm", &self.settings.search_path())?, tempfile::tempdir().ok()?);
        let mut command = Command::new(npm);
        command.env_clear().env("PATH", self.settings.environment.get("PATH")?).env("HOME", empty.path());
        command.args(["config", "get", "registry", "--no-update-notifier"]).current_dir(&empty).stdin(Stdio::null());
        String::from_utf8(command.output().ok()?.stdout).ok()
    }
}
