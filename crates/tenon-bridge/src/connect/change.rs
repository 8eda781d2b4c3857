//! Changes to files: all are worked out before the first is made, and one that fails takes the others back.

use std::fs::{self, Permissions};
use std::io::{self, ErrorKind, Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use tenon_model::Diagnostic;
use tenon_model::limits::PACKAGE_BYTES;

#[derive(Clone, Debug)]
pub struct Change {
    pub path: PathBuf,
    /// `None` where there is no file.
    pub before: Option<Vec<u8>>,
    pub after: Option<Vec<u8>>,
    /// The file is the user's, and only some of its lines are Tenon's.
    pub is_settings: bool,
    pub(super) is_program: bool,
}

impl Change {
    /// The lines that go and come, each after `-` or `+`.
    pub fn lines(&self) -> String {
        let [before, after] =
            [&self.before, &self.after].map(|it| String::from_utf8_lossy(it.as_deref().unwrap_or_default()));
        let difference = similar::TextDiff::from_lines(&before, &after);
        let changed = difference.iter_all_changes().filter(|line| line.tag() != similar::ChangeTag::Equal);
        changed.map(|line| format!("{} {}", line.tag(), line.value()).trim_end().to_owned() + "\n").collect()
    }

    fn put(&self, contents: Option<&[u8]>) -> io::Result<()> {
        let Some(contents) = contents else { return fs::remove_file(&self.path) };
        // Settings are often a link into a repository of dotfiles, which has to stay one.
        let path = self.path.canonicalize().ok().filter(|_| self.is_settings).unwrap_or_else(|| self.path.clone());
        let folder = path.parent().unwrap_or(&path);
        fs::create_dir_all(folder)?;
        let usual = Permissions::from_mode(if self.is_program { 0o777 } else { 0o666 });
        let mut staged = tempfile::Builder::new().permissions(usual).tempfile_in(folder)?;
        if let Some(old) = path.metadata().ok().filter(|_| self.is_settings) {
            staged.as_file().set_permissions(old.permissions())?;
        }
        staged.write_all(contents)?;
        if self.is_settings {
            staged.as_file().sync_all()?;
        }
        staged.persist(&path).map(drop).map_err(Into::into)
    }
}

pub(super) fn apply(changes: &[Change]) -> Result<(), Diagnostic> {
    for (done, change) in changes.iter().enumerate() {
        if let Err(error) = change.put(change.after.as_deref()) {
            changes[..done].iter().rev().for_each(|change| drop(change.put(change.before.as_deref())));
            return Err(Diagnostic::io("write", &change.path, &error));
        }
    }
    Ok(())
}

/// `None` if there is no such file.
pub(super) fn read(path: &Path) -> Result<Option<Vec<u8>>, Diagnostic> {
    let read = || {
        // Opening a pipe would wait for a writer.
        if !path.metadata()?.is_file() {
            return Err(io::Error::other("it is not a regular file"));
        }
        let mut bytes = Vec::new();
        match fs::File::open(path)?.take(PACKAGE_BYTES as u64 + 1).read_to_end(&mut bytes)? {
            ..=PACKAGE_BYTES => Ok(bytes),
            _ => Err(ErrorKind::FileTooLarge.into()),
        }
    };
    match read() {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(None),
        read => read.map(Some).map_err(|error| Diagnostic::io("read", path, &error)),
    }
}

/// The regular files below a folder, in order. No link is followed.
pub(super) fn files_below(folder: &Path) -> Vec<PathBuf> {
    let walk = ignore::WalkBuilder::new(folder).standard_filters(false).sort_by_file_name(Ord::cmp).build();
    walk.flatten()
        .filter(|entry| entry.file_type().is_some_and(|kind| kind.is_file()))
        .map(|it| it.into_path())
        .collect()
}
