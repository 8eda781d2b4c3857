//! The image: every module that an entry can reach, compiled, in one blob.
//!
//! A table of modules comes first. Their bytecode follows it as plain bytes, so that opening an image copies none of
//! it, and a module that is never used is never read.

use std::collections::HashMap;
use std::ops::Range;

use serde::{Deserialize, Serialize};
use tenon_model::Diagnostic;
use tenon_model::protocol::ImportKind;

use crate::lines::{LineTable, LongCall};

/// Opens every image. Bytecode means nothing to another version of the engine or of the SDK.
const STAMP: &[u8] = concat!("tenon image ", env!("CARGO_PKG_VERSION"), "\n").as_bytes();

/// A module's place in the table.
pub(crate) type ModuleId = usize;

/// The entry is the first module that a build meets.
pub(crate) const ENTRY: ModuleId = 0;

pub(crate) struct Image {
    pub(crate) modules: Vec<Module>,
    by_path: HashMap<String, ModuleId>,
    bytes: Vec<u8>,
    bodies_start: usize,
}

#[derive(Default)]
pub(crate) struct ImageWriter {
    pub(crate) modules: Vec<Module>,
    bodies: Vec<u8>,
}

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Module {
    /// Relative to the package. Those of the worker's own modules start with a slash, so that none can clash.
    pub(crate) path: String,
    pub(crate) format: Format,
    /// In the order of the source.
    pub(crate) imports: Vec<Import>,
    pub(crate) long_calls: Vec<LongCall>,
    pub(crate) body: Range<usize>,
    pub(crate) lines: Range<usize>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Format {
    /// The body is a module's bytecode.
    EcmaScript,
    /// The body is the bytecode of a script that gives the module's function.
    CommonJs,
    /// The body is the text.
    Json,
    /// Functions written in Rust.
    Native,
    /// Stands in for a module that a package has switched off.
    #[default]
    Empty,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Import {
    pub(crate) site: ImportSite,
    /// Only an import that is not static can be left unresolved.
    pub(crate) target: Result<ModuleId, Unresolved>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct ImportSite {
    pub(crate) specifier: String,
    pub(crate) form: Form,
    pub(crate) line: u32,
    /// The exports that a static import asks for.
    pub(crate) names: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Form {
    Static,
    Dynamic,
    Require,
}

/// What to throw when the import is reached.
#[derive(Serialize, Deserialize)]
pub(crate) struct Unresolved {
    code: tenon_model::Code,
    message: String,
    help: Option<String>,
}

impl Image {
    /// Gives `None` for bytes that this version of the worker did not write.
    pub(crate) fn open(bytes: Vec<u8>) -> Option<Self> {
        let (modules, bodies): (Vec<Module>, _) = postcard::take_from_bytes(bytes.strip_prefix(STAMP)?).ok()?;
        let is_whole = |module: &Module| {
            [&module.body, &module.lines].into_iter().all(|range| bodies.get(range.clone()).is_some())
                && module.imports.iter().flat_map(|import| &import.target).all(|target| *target < modules.len())
        };
        if modules.is_empty() || !modules.iter().all(is_whole) {
            return None;
        }
        let by_path = modules.iter().enumerate().map(|(id, module)| (module.path.clone(), id)).collect();
        Some(Self { modules, by_path, bodies_start: bytes.len() - bodies.len(), bytes })
    }

    pub(crate) fn find(&self, path: &str) -> Option<ModuleId> {
        self.by_path.get(path).copied()
    }

    pub(crate) fn body(&self, id: ModuleId) -> &[u8] {
        &self.bytes[self.bodies_start..][self.modules[id].body.clone()]
    }

    pub(crate) fn lines(&self, id: ModuleId) -> LineTable<'_> {
        LineTable(&self.bytes[self.bodies_start..][self.modules[id].lines.clone()])
    }
}

impl ImageWriter {
    pub(crate) fn append(&mut self, bytes: &[u8]) -> Range<usize> {
        let start = self.bodies.len();
        self.bodies.extend_from_slice(bytes);
        start..self.bodies.len()
    }

    pub(crate) fn finish(self) -> postcard::Result<Vec<u8>> {
        Ok([STAMP, &postcard::to_stdvec(&self.modules)?, &self.bodies].concat())
    }
}

impl Module {
    pub(crate) fn static_imports(&self) -> impl Iterator<Item = (&ImportSite, ModuleId)> {
        let imports = self.imports.iter().filter(|import| import.site.form == Form::Static);
        imports.filter_map(|import| Some((&import.site, *import.target.as_ref().ok()?)))
    }
}

impl Form {
    pub(crate) fn kind(self) -> ImportKind {
        match self {
            Self::Static | Self::Dynamic => ImportKind::Import,
            Self::Require => ImportKind::Require,
        }
    }
}

impl From<Diagnostic> for Unresolved {
    fn from(Diagnostic { code, message, help, .. }: Diagnostic) -> Self {
        Self { code, message, help }
    }
}

impl Unresolved {
    pub(crate) fn problem(&self) -> Diagnostic {
        Diagnostic { help: self.help.clone(), ..Diagnostic::error(self.code, &self.message) }
    }
}

/// Whether the module is the author's, and not a dependency's or the worker's.
pub(crate) fn is_own(path: &str) -> bool {
    !crate::sdk::holds(path) && !path.split('/').any(|part| part == "node_modules")
}
