//! `tenon pack`.

use std::io::BufWriter;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use tenon_model::{Diagnostic, Problems};

use crate::arguments::Pack;
use crate::output::{Reply, count};
use crate::progress::Bar;
use crate::surroundings::Surroundings;

pub(super) async fn run(
    Pack { dir, out }: &Pack,
    Surroundings { runtime, .. }: &Surroundings,
) -> Result<Reply, Problems> {
    let bar = Bar::new();
    bar.show("packing", 0, 1);
    let pack = async {
        let extension = runtime.load(dir).await?;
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
        runtime.load_copy(&runtime.home().keep(&contents)?).await?;
        let write = || {
            let staged = tempfile::Builder::new().permissions(PermissionsExt::from_mode(0o644)).tempfile_in(&parent)?;
            contents.write_archive(BufWriter::new(staged.as_file()))?;
            Ok(staged.persist(&path).map(drop)?)
        };
        write().map_err(unwritten)?;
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
