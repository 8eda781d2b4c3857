//! Finds and reads the modules that a package's code imports, without ever looking outside the package.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use oxc_resolver::{FileMetadata, FileSystem, ResolveError, ResolveOptions, ResolverGeneric};
use tenon_model::protocol::ImportKind;
use tenon_model::{Code, Diagnostic};

use super::inputs::{Inputs, Presence};
use crate::Folder;

/// The modules of one build. It notes what it reads, for the cache.
pub struct Sources {
    view: View,
    for_import: ResolverGeneric<View>,
    for_require: ResolverGeneric<View>,
}

/// What the resolver takes for the file system: the package at [`ROOT`], and nothing else.
#[derive(Clone, Default)]
struct View {
    folder: Option<Folder>,
    inputs: Arc<Mutex<Inputs>>,
}

const ROOT: &str = "/package";

impl Sources {
    pub fn new(folder: &Folder) -> Self {
        let view = View { folder: Some(folder.clone()), inputs: Arc::default() };
        let resolver = |condition| ResolverGeneric::new_with_file_system(view.clone(), options(condition));
        Self { for_import: resolver("import"), for_require: resolver("require"), view }
    }

    /// The module's path in the package. `None` if a package's `browser` field asks for an empty module.
    pub fn resolve(&self, specifier: &str, importer: &str, kind: ImportKind) -> Result<Option<String>, Diagnostic> {
        let resolver = if kind == ImportKind::Import { &self.for_import } else { &self.for_require };
        let importer = Path::new(ROOT).join(importer);
        let resolve = |specifier: &str| resolver.resolve(importer.parent().unwrap_or(&importer), specifier);
        match resolve(specifier) {
            Ok(found) => match found.path().strip_prefix(ROOT) {
                Ok(path) => Ok(Some(path.to_string_lossy().into_owned())),
                Err(_) => Err(self.missing(specifier)),
            },
            Err(ResolveError::Ignored(_)) => Ok(None),
            Err(_) if is_node_builtin(specifier) => Err(node_builtin(specifier)),
            Err(ResolveError::NotFound(_) | ResolveError::ExtensionAlias(..) | ResolveError::IOError(_)) => {
                Err(self.missing(specifier))
            }
            Err(error) => {
                let reason = error.to_string().replace(&format!("{ROOT}/"), "");
                Err(Diagnostic::error(Code::Import, format!("cannot import {specifier:?}: {reason}"))
                    .help("look in that package's package.json for what it exports"))
            }
        }
    }

    pub fn read(&self, path: &str) -> Result<Vec<u8>, Diagnostic> {
        self.view.read_file(path.as_ref())
    }

    pub fn inputs(&self) -> Inputs {
        self.view.inputs().clone()
    }

    fn missing(&self, specifier: &str) -> Diagnostic {
        let modules_are_linked = || self.view.folder.iter().any(|it| it.path().join("node_modules").is_symlink());
        let help = if specifier.starts_with(['.', '/']) {
            "check the path and its letter case; an import cannot leave the package".to_owned()
        } else if specifier.contains(':') {
            "import a file of the package, or an npm package in its node_modules".to_owned()
        } else if modules_are_linked() {
            "node_modules is a link, and an import cannot leave the package: install into the package itself".to_owned()
        } else {
            let name: Vec<&str> = specifier.split('/').take(if specifier.starts_with('@') { 2 } else { 1 }).collect();
            format!("run `npm install --prefix . {}` in the extension's folder", name.join("/"))
        };
        Diagnostic::error(Code::Import, format!("cannot find {specifier:?}")).help(help)
    }
}

/// A worker is more like a browser's than like Node, so packages are asked for the builds that need no Node.
fn options(condition: &str) -> ResolveOptions {
    let list = |words: &[&str]| words.iter().map(|word| (*word).to_owned()).collect::<Vec<_>>();
    ResolveOptions {
        cwd: Some(ROOT.into()),
        condition_names: list(&["tenon", "worker", "browser", condition]),
        alias_fields: vec![list(&["browser"])],
        main_fields: list(if condition == "import" { &["browser", "module", "main"] } else { &["browser", "main"] }),
        extensions: list(&[".ts", ".mts", ".js", ".mjs", ".cjs", ".json"]),
        // TypeScript has authors write "./util.js" for util.ts.
        extension_alias: [(".js", ".ts"), (".mjs", ".mts"), (".cjs", ".cts")]
            .map(|(written, source)| (written.to_owned(), list(&[written, source])))
            .into(),
        node_path: false,
        ..ResolveOptions::default()
    }
}

fn is_node_builtin(specifier: &str) -> bool {
    let options = ResolveOptions { builtin_modules: true, node_path: false, ..ResolveOptions::default() };
    let resolver = ResolverGeneric::new_with_file_system(View::default(), options);
    matches!(resolver.resolve(ROOT, specifier), Err(ResolveError::Builtin { .. }))
}

fn node_builtin(specifier: &str) -> Diagnostic {
    let help = match specifier.trim_start_matches("node:").split('/').next() {
        Some("fs") => "use ctx.files for the workspace, and ctx.asset for the package's own files",
        Some("child_process") => "use ctx.run",
        Some("http" | "https" | "http2" | "net" | "tls") => "use fetch",
        Some("crypto") => "use the global crypto",
        Some("url" | "querystring") => "use the globals URL and URLSearchParams",
        Some("buffer") => "use Uint8Array, TextEncoder and TextDecoder",
        Some("process" | "os") => "use ctx.env and ctx.workspace",
        Some("test" | "assert") => "use test and expect from \"tenon/test\"",
        _ => "use an npm package that also runs in a browser, or start node as a program with ctx.run",
    };
    Diagnostic::error(Code::NodeBuiltin, format!("{specifier:?} is a Node built-in, which extensions do not have"))
        .help(help)
}

impl View {
    fn inputs(&self) -> MutexGuard<'_, Inputs> {
        self.inputs.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn read_file(&self, path: &Path) -> Result<Vec<u8>, Diagnostic> {
        let folder = self.folder.as_ref().ok_or_else(|| Diagnostic::io("read", path, &ErrorKind::NotFound.into()))?;
        self.inputs().read(folder, path)
    }

    fn inside<'a>(&self, path: &'a Path) -> io::Result<(&Folder, &'a Path)> {
        self.folder.as_ref().zip(path.strip_prefix(ROOT).ok()).ok_or_else(|| ErrorKind::NotFound.into())
    }

    fn probe(&self, path: &Path) -> Presence {
        match self.inside(path) {
            _ if Path::new(ROOT).starts_with(path) => Presence::Folder,
            Ok((folder, path)) => self.inputs().probe(folder, path),
            Err(_) => Presence::Missing,
        }
    }
}

impl FileSystem for View {
    fn new() -> Self {
        Self::default()
    }

    fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        if self.probe(path) == Presence::Missing {
            return Err(ErrorKind::NotFound.into());
        }
        self.read_file(self.inside(path)?.1).map_err(io::Error::other)
    }

    fn read_to_string(&self, path: &Path) -> io::Result<String> {
        String::from_utf8(self.read(path)?).map_err(io::Error::other)
    }

    fn metadata(&self, path: &Path) -> io::Result<FileMetadata> {
        match self.probe(path) {
            Presence::Link(_) => self.symlink_metadata(&self.canonicalize(path)?),
            _ => self.symlink_metadata(path),
        }
    }

    fn symlink_metadata(&self, path: &Path) -> io::Result<FileMetadata> {
        match self.probe(path) {
            Presence::Missing => Err(ErrorKind::NotFound.into()),
            found => {
                let is_link = matches!(found, Presence::Link(_));
                Ok(FileMetadata::new(found == Presence::File, found == Presence::Folder, is_link))
            }
        }
    }

    fn read_link(&self, path: &Path) -> Result<PathBuf, ResolveError> {
        match self.probe(path) {
            Presence::Link(target) => Ok(target),
            _ => Err(io::Error::from(ErrorKind::InvalidInput).into()),
        }
    }

    fn canonicalize(&self, path: &Path) -> io::Result<PathBuf> {
        let (folder, path) = self.inside(path)?;
        Ok(Path::new(ROOT).join(folder.handle().canonicalize(Path::new(".").join(path))?))
    }
}
