//! The part of `node_modules` that a package needs, so that installing it resolves nothing and runs no script.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde_json::Value;
use tenon_model::limits::MANIFEST_BYTES;
use tenon_model::{Code, Diagnostic, Grant};

use super::Contents;
use crate::{Folder, Package};

const MODULES: &str = "node_modules";
const NOTICES: [&str; 4] = ["licen", "copying", "notice", "unlicense"];

/// Code in a worker needs only the files that it imports. What Node will load cannot be told, so a package that runs
/// it gets each of its `dependencies` whole.
pub(super) fn add_modules(contents: &mut Contents, package: &Package, imported: &[PathBuf]) -> Result<(), Diagnostic> {
    let folder = &package.folder;
    let mut modules = BTreeSet::new();
    for path in imported.iter().filter(|path| path.iter().any(|part| part == MODULES)) {
        if add_through_links(contents, folder, path)?.is_some_and(|real| real == *path) {
            modules.extend(path.ancestors().skip(1).find(|above| is_module(above)));
        }
    }
    for module in modules {
        for entry in folder.handle().read_dir(module).into_iter().flatten().flatten() {
            let name = entry.file_name().to_string_lossy().to_lowercase();
            let is_wanted = name == "package.json" || NOTICES.iter().any(|start| name.starts_with(start));
            if is_wanted && entry.file_type().is_ok_and(|kind| kind.is_file()) {
                contents.add_file(folder, &module.join(entry.file_name()))?;
            }
        }
    }
    if package.manifest.capabilities.allows(&Grant::Run("node".to_owned())) {
        add_dependencies(contents, folder)?;
    }
    Ok(())
}

fn add_dependencies(contents: &mut Contents, folder: &Folder) -> Result<(), Diagnostic> {
    let (mut pending, mut seen) = (vec![PathBuf::new()], BTreeSet::new());
    while let Some(module) = pending.pop() {
        let bytes = folder.read(&module.join("package.json"), MANIFEST_BYTES).unwrap_or_default();
        let described: Value =
            serde_json::from_slice(bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes)).unwrap_or_default();
        for key in ["dependencies", "optionalDependencies", "peerDependencies"] {
            for name in described[key].as_object().into_iter().flat_map(|names| names.keys()) {
                let mut places = module.ancestors().map(|above| above.join(MODULES).join(name));
                let Some(found) = places.find(|place| folder.handle().is_dir(place)) else {
                    if key == "dependencies" && module.as_os_str().is_empty() {
                        let message = format!("package.json depends on {name}, which is not installed in the package");
                        return Err(Diagnostic::error(Code::Import, message).help("run `npm install` in its folder"));
                    }
                    continue;
                };
                if let Some(real) = add_through_links(contents, folder, &found)?.filter(|it| seen.insert(it.clone())) {
                    contents.add_tree(folder, real.clone(), &[&folder.path().join(&real).join(MODULES)])?;
                    pending.push(real);
                }
            }
        }
    }
    Ok(())
}

/// Adds the first link on the way to `path`, as pnpm makes them, and what it leads to if that is a file. Gives the path
/// without links.
fn add_through_links(contents: &mut Contents, folder: &Folder, path: &Path) -> Result<Option<PathBuf>, Diagnostic> {
    let Ok(real) = folder.handle().canonicalize(path) else { return Ok(None) };
    let is_link = |above: &&Path| folder.handle().symlink_metadata(above).is_ok_and(|it| it.is_symlink());
    if let Some(link) = path.ancestors().filter(is_link).last() {
        contents.add_file(folder, link)?;
    }
    if folder.handle().is_file(&real) {
        contents.add_file(folder, &real)?;
    }
    Ok(Some(real))
}

fn is_module(path: &Path) -> bool {
    let mut parts = path.iter().rev().map(|part| part.as_encoded_bytes());
    match (parts.next(), parts.next(), parts.next()) {
        (Some(_), Some([b'@', ..]), Some(above)) | (Some(_), Some(above), _) => above == MODULES.as_bytes(),
        _ => false,
    }
}
