//! `extension.toml`.

mod capabilities;
mod hooks;
mod rules;
mod servers;
mod tools;

use semver::Version;

pub use self::hooks::ProgramHook;
pub use self::servers::{Server, Transport};
pub use self::tools::ProgramTool;
use crate::guest::GuestHook;
use crate::reader::{Reader, Table};
use crate::{
    ApiVersion, Code, Diagnostic, ExtensionId, Format, Grants, Location, Problems, PromptSection, RelativePath, Rule,
};

pub const MANIFEST_FILE: &str = "extension.toml";

#[derive(Clone, Debug)]
pub struct Manifest {
    pub id: ExtensionId,
    pub version: Version,
    pub api: ApiVersion,
    pub description: String,
    pub non_goals: Vec<String>,
    pub license: Option<String>,
    pub repository: Option<String>,
    pub keywords: Vec<String>,
    /// What an archive leaves out, as lines of a `.gitignore`.
    pub exclude: Vec<String>,
    /// The entry module, and the line that names it. A package without one is declarative.
    pub main: Option<(RelativePath, Location)>,
    pub capabilities: Grants,
    pub tools: Vec<ProgramTool>,
    pub rules: Vec<Rule>,
    pub hooks: Vec<ProgramHook>,
    pub servers: Vec<Server>,
    /// What it was read from. Only other formats have the fields below.
    pub format: Format,
    pub guest_hooks: Vec<GuestHook>,
    /// Each has its text.
    pub sections: Vec<PromptSection>,
    /// Its agent's names for the events that it has hooks for, whether or not Tenon has such an event.
    pub events: Vec<String>,
}

const EXTENSION_KEYS: &[&str] =
    &["id", "version", "api", "description", "non_goals", "main", "license", "repository", "keywords", "exclude"];

impl Manifest {
    pub fn empty(format: Format) -> Self {
        Self {
            id: ExtensionId::nearest(""),
            version: Version::new(0, 0, 0),
            api: ApiVersion::CURRENT,
            description: String::new(),
            non_goals: Vec::new(),
            license: None,
            repository: None,
            keywords: Vec::new(),
            exclude: Vec::new(),
            main: None,
            capabilities: if format.is_foreign() { Grants::proposed() } else { Grants::default() },
            tools: Vec::new(),
            rules: Vec::new(),
            hooks: Vec::new(),
            format,
            servers: Vec::new(),
            guest_hooks: Vec::new(),
            sections: Vec::new(),
            events: Vec::new(),
        }
    }

    /// Reads as much as can be read, so that a check can go on to the code. If there are errors among the problems,
    /// the manifest holds stand-ins, and must not be run.
    pub fn read(text: &str) -> (Self, Problems) {
        let mut reader = Reader::new(MANIFEST_FILE, text);
        let mut manifest = Self::empty(Format::Tenon);
        if let Some(document) = reader.document(text) {
            manifest.read_root(&reader.root(document.as_table()), &mut reader);
        }
        reader.problems.sort();
        (manifest, reader.problems)
    }

    fn read_root(&mut self, root: &Table<'_>, reader: &mut Reader) {
        reader.only(root, &["extension", "capabilities", "tools", "rules", "hooks", "mcp"]);
        let example = "an [extension] table with id, version, api and description";
        if let Some(table) = reader.require(root, "extension", example).and_then(|field| reader.table(field)) {
            self.read_extension(&table, reader);
        }
        if let Some(table) = root.get("capabilities").and_then(|field| reader.table(field)) {
            self.capabilities = capabilities::read(&table, reader);
        }
        if let Some(table) = root.get("tools").and_then(|field| reader.table(field)) {
            self.tools =
                table.fields.iter().filter_map(|field| tools::read(field, &self.capabilities, reader)).collect();
        }
        if let Some(table) = root.get("mcp").and_then(|field| reader.table(field)) {
            self.servers = table.fields.iter().filter_map(|it| servers::read(it, &self.capabilities, reader)).collect();
        }
        for table in root.get("rules").map(|field| reader.tables(field)).unwrap_or_default() {
            self.rules.extend(rules::read(&table, &self.capabilities, reader));
        }
        for table in root.get("hooks").map(|field| reader.tables(field)).unwrap_or_default() {
            self.hooks.extend(hooks::read(&table, &self.capabilities, reader));
        }
    }

    fn read_extension(&mut self, table: &Table<'_>, reader: &mut Reader) {
        reader.only(table, EXTENSION_KEYS);
        if let Some(id) = reader.require(table, "id", "id = \"you.name\"").and_then(|it| reader.parse(it, str::parse)) {
            self.id = id;
        }
        let field = reader.require(table, "version", "version = \"0.1.0\"");
        if let Some(version) = field.and_then(|field| reader.parse(field, version)) {
            self.version = version;
        }
        if let Some(field) = reader.require(table, "api", &format!("api = \"{}\"", ApiVersion::CURRENT)) {
            self.api = reader.parse(field, str::parse).unwrap_or(self.api);
        }
        let field = reader.require(table, "description", "description = \"What it does, and for whom.\"");
        self.description = field.and_then(|field| reader.parse(field, description)).unwrap_or_default();
        self.non_goals = table.get("non_goals").and_then(|field| reader.strings(field)).unwrap_or_default();
        self.main = table.get("main").and_then(|field| Some((reader.parse(field, entry)?, field.at.clone())));
        [self.license, self.repository] =
            ["license", "repository"].map(|key| Some(reader.string(table.get(key)?)?.to_owned()));
        [self.keywords, self.exclude] =
            ["keywords", "exclude"].map(|key| table.get(key).and_then(|it| reader.strings(it)).unwrap_or_default());
    }
}

pub(crate) fn version(text: &str) -> Result<Version, Diagnostic> {
    text.parse().map_err(|error| {
        Diagnostic::error(Code::Version, format!("{text:?} is not a SemVer version: {error}"))
            .help("write three numbers, such as \"1.2.0\"")
    })
}

fn description(text: &str) -> Result<String, Diagnostic> {
    Some(text.trim().to_owned()).filter(|text| !text.is_empty()).ok_or_else(|| {
        Diagnostic::error(Code::ManifestValue, "the description is empty").help("say in a sentence what it does")
    })
}

fn entry(text: &str) -> Result<RelativePath, Diagnostic> {
    RelativePath::new(text).filter(|path| *path != RelativePath::root() && !text.contains('\\')).ok_or_else(|| {
        Diagnostic::error(Code::ManifestValue, format!("{text:?} is not a file inside the package"))
            .help("write a relative path with /, such as \"src/index.ts\"")
    })
}
