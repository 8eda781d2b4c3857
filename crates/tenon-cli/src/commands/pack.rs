//! `tenon pack`.

use std::io::BufWriter;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use tenon_host::Extension;
use tenon_model::{Code, Diagnostic, Problems};
use tenon_package::Contents;

use crate::arguments::Pack;
use crate::output::{Reply, count};
use crate::progress::Bar;
use crate::surroundings::Surroundings;

pub(super) async fn run(
    Pack { dir, out, format }: &Pack,
    Surroundings { runtime, .. }: &Surroundings,
) -> Result<Reply, Problems> {
    let bar = Bar::new();
    bar.show("packing", 0, 1);
    let pack = async {
        let extension = runtime.load(dir).await?;
        if format.is_some() {
            return Ok(as_agent_plugin(&extension, &runtime.contents(&extension).await?, out.as_deref())?);
        }
        let (manifest, root) = (&extension.package().manifest, extension.package().folder.path());
        let name = PathBuf::from(format!("{}-{}.tar.gz", manifest.id, manifest.version));
        let is_folder = |out: &Path| out.is_dir() || out.as_os_str().as_encoded_bytes().ends_with(b"/");
        let path = out.as_ref().map_or(name.clone(), |out| if is_folder(out) { out.join(&name) } else { out.clone() });
        let unwritten = |error| Diagnostic::io("write", &path, &error);
        let parent = Path::new(".").join(path.with_file_name(""));
        let parent = std::fs::create_dir_all(&parent).and_then(|()| parent.canonicalize()).map_err(unwritten)?;
        let mut contents = runtime.contents(&extension).await?;
        // The last archive must not end up in this one.
        parent
            .join(path.file_name().unwrap_or_default())
            .strip_prefix(root)
            .into_iter()
            .for_each(|it| contents.remove(it));
        // It has to load with nothing but what it holds.
        runtime.load_copy_as(&runtime.home().keep(&contents)?, &extension.package().selection).await?;
        write_archive(&contents, &parent, &path).map_err(unwritten)?;
        let (files, hash, path) =
            (Vec::from_iter(contents.paths()), contents.digest().to_string(), path.display().to_string());
        let text = format!(
            "Packed {} {} into {path}: {}, with the hash {hash}",
            manifest.id,
            manifest.version,
            count(files.len(), "file")
        );
        Ok(Reply::line(text).field("path", path).field("hash", hash).field("files", files))
    };
    bar.during(pack).await
}

fn as_agent_plugin(extension: &Extension, contents: &Contents, out: Option<&Path>) -> Result<Reply, Diagnostic> {
    let (plugin, warnings) = extension.package().as_agent_plugin(contents, &extension.offer().outline())?;
    let path = out.map_or_else(|| PathBuf::from(format!("{}-plugin", extension.id().name())), Path::to_owned);
    let is_archive = [".tar.gz", ".tgz"].iter().any(|ending| path.to_string_lossy().ends_with(ending));
    if path.read_dir().is_ok_and(|mut entries| entries.next().is_some()) {
        let problem = Diagnostic::error(Code::Conflict, format!("{} is not empty", path.display()));
        return Err(problem.help("remove it, or name another folder with --out"));
    }
    let write = || {
        let parent = Path::new(".").join(path.with_file_name(""));
        std::fs::create_dir_all(&parent)?;
        if is_archive {
            return write_archive(&plugin, &parent, &path);
        }
        let staged = tempfile::Builder::new().permissions(PermissionsExt::from_mode(0o755)).tempdir_in(&parent)?;
        plugin.write_folder(staged.path()).and_then(|()| std::fs::rename(staged.path(), &path))
    };
    write().map_err(|error| Diagnostic::io("write", &path, &error))?;
    let (files, path) = (Vec::from_iter(plugin.paths()), path.display().to_string());
    let text = format!("Packed {} as an Agent Plugin into {path}: {}", extension.id(), count(files.len(), "file"));
    Ok(Reply { problems: Problems(warnings), ..Reply::line(text) }.field("path", path).field("files", files))
}

/// It appears whole or not at all. `parent` is the folder of `path`.
fn write_archive(contents: &Contents, parent: &Path, path: &Path) -> std::io::Result<()> {
    let staged = tempfile::Builder::new().permissions(PermissionsExt::from_mode(0o644)).tempfile_in(parent)?;
    contents.write_archive(BufWriter::new(staged.as_file()))?;
    Ok(staged.persist(path).map(drop)?)
}
