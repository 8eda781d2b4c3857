//! A package: a folder with a manifest.

use std::path::Path;

use tenon_model::{Code, Diagnostic, Digest, MANIFEST_FILE, Manifest, Problems, limits};

use crate::Folder;

#[derive(Clone, Debug)]
pub struct Package {
    pub folder: Folder,
    pub manifest: Manifest,
    pub(crate) manifest_digest: Digest,
}

impl Package {
    /// Gives the manifest's problems beside the package. With an error among them, the package must not be run.
    pub fn read(path: &Path) -> Result<(Self, Problems), Diagnostic> {
        // People name the manifest as readily as its folder.
        let path = match path.parent().filter(|_| path.ends_with(MANIFEST_FILE)) {
            Some(parent) => &Path::new(".").join(parent),
            None => path,
        };
        let folder = Folder::open(path)?;
        if !folder.handle().exists(MANIFEST_FILE) {
            let message = format!("{} has no {MANIFEST_FILE}", path.display());
            return Err(Diagnostic::error(Code::ManifestMissing, message)
                .help("name the extension's own folder, or make one with `tenon init DIR`"));
        }
        let bytes = folder.read(MANIFEST_FILE.as_ref(), limits::MANIFEST_BYTES)?;
        let text = std::str::from_utf8(&bytes).map_err(|error| {
            let line = bytes[..error.valid_up_to()].split(|byte| *byte == b'\n').count() as u32;
            let problem = Diagnostic::error(Code::ManifestSyntax, "this is not UTF-8 text").help("save it as UTF-8");
            Diagnostic { line: Some(line), ..problem.in_file(MANIFEST_FILE) }
        })?;
        let (manifest, problems) = Manifest::read(text);
        Ok((Self { folder, manifest, manifest_digest: Digest::of([&bytes]) }, problems))
    }
}
