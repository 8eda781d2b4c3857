//! A package's id, version and description. One that lacks them gets the same ones wherever it is read.

use semver::Version;
use serde_json::Value;
use tenon_model::{Code, Diagnostic, Digest, ExtensionId, Format, Problems, RelativePath, Selection, Skill};

use super::{Import, Listing, texts};

pub(super) const SCHEMAS: &str = "https://agent-plugins.org/schemas/";

impl Import {
    pub(super) fn read_about(&mut self, listing: Option<&Listing>, selection: &Selection) {
        let folder = self.folder.path().file_name().unwrap_or_default().to_string_lossy().into_owned();
        let origin = selection.origin.clone().unwrap_or(folder);
        let (owner, place) = origin.split_once('/').unwrap_or(("", &origin));
        let lone = (self.format == Format::AgentSkills).then(|| self.lone_skill(place)).flatten();
        let text = |value: &Value| value.as_str().map(str::trim).filter(|it| !it.is_empty()).map(str::to_owned);
        let (declared, manifest) = (&self.declared, &mut self.manifest);
        let name = text(&declared["name"]).or(lone.as_ref().map(|it| it.name.clone())).unwrap_or(place.to_owned());
        let author = text(&declared["author"]["name"]).or(text(&declared["author"]));
        let publisher = author.or(listing.and_then(|it| it.owner.clone())).unwrap_or(owner.to_owned());
        let own = text(&declared["id"]).filter(|_| self.format == Format::Autohand).map(|it| ExtensionId::nearest(&it));
        manifest.id = selection.id.clone().or(own).unwrap_or_else(|| id(&publisher, &name));
        manifest.version = version(&text(&declared["version"]).unwrap_or_else(|| declared["version"].to_string()));
        manifest.description = (text(&declared["description"]).or(lone.map(|skill| skill.description)))
            .unwrap_or_else(|| format!("{}, {}.", manifest.id.name(), self.format.title()));
        [manifest.license, manifest.repository] = ["license", "repository"].map(|key| text(&declared[key]));
        manifest.keywords = texts(&declared["keywords"]).map(str::to_owned).collect();
    }

    /// Refuses a later version of a format that has versions.
    pub(super) fn check_version(&self) -> Result<(), Diagnostic> {
        let version = match self.format {
            Format::AgentPlugin => self.declared["$schema"]
                .as_str()
                .and_then(|it| it.strip_prefix(SCHEMAS)?.split('.').next())
                .map(str::to_owned),
            Format::Autohand => self.declared["schemaVersion"].as_u64().map(|it| it.to_string()),
            _ => None,
        };
        version.filter(|version| version != "1").map_or(Ok(()), |version| {
            let message = format!("it has version {version} of its format, and this Tenon reads version 1");
            Err(Diagnostic::error(Code::Format, message).in_file(self.format.manifest()).help("upgrade Tenon"))
        })
    }

    /// What is wrong with it is reported when it is read as a skill.
    fn lone_skill(&mut self, on_disk: &str) -> Option<Skill> {
        Skill::read_foreign(RelativePath::root(), on_disk, &self.text(Skill::FILE).ok()?, &mut Problems::default())
    }
}

fn id(publisher: &str, name: &str) -> ExtensionId {
    // An address may follow an author's name.
    let publisher = publisher.split(['<', '(']).next().unwrap_or_default().replace(['.', '/'], " ");
    // An id has only Latin letters, and two names in another script must not become one.
    let mark = if name.is_ascii() { String::new() } else { format!("-{}", &Digest::of([name]).hex()[..6]) };
    ExtensionId::nearest(&format!("{}.{name}{mark}", publisher.to_lowercase()))
}

/// `v1.2` is 1.2.0, and what is no version at all is 0.0.0.
fn version(text: &str) -> Version {
    let text = text.trim_start_matches(['v', 'V']);
    let mut numbers = text.split('.').map_while(|part| part.parse().ok());
    let [major, minor, patch] = [(); 3].map(|()| numbers.next().unwrap_or(0));
    text.parse().unwrap_or(Version::new(major, minor, patch))
}
