//! Reads a package out of a git repository. Nothing is checked out, so no hook, filter or submodule of it is run.

use std::collections::BTreeMap;
use std::io::{Seek, Write};
use std::path::PathBuf;
use std::process::{Command, Stdio};

use tempfile::TempDir;
use tenon_host::Settings;
use tenon_model::limits::PROJECT_FILE_BYTES;
use tenon_model::{Code, Diagnostic};
use tenon_package::{Contents, File, FileKind};

/// An empty repository, to fetch into.
pub(crate) struct Scratch<'a> {
    git: PathBuf,
    environment: &'a BTreeMap<String, String>,
    folder: TempDir,
    url: &'a str,
}

const OPTIONS: [&str; 7] = [
    "core.hooksPath=/dev/null",
    "fetch.fsckObjects=true",
    "fetch.fsck.zeroPaddedFilemode=ignore",
    "gc.auto=0",
    "maintenance.auto=false",
    "http.lowSpeedLimit=1",
    "http.lowSpeedTime=60",
];

const VARIABLES: [(&str, &str); 3] =
    [("GIT_ALLOW_PROTOCOL", "file:git:http:https:ssh"), ("GIT_NO_LAZY_FETCH", "1"), ("GIT_NO_REPLACE_OBJECTS", "1")];

/// Set for a git hook that runs Tenon, and about that hook's own repository.
const OF_ANOTHER_REPOSITORY: [&str; 5] =
    ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_COMMON_DIR"];

impl<'a> Scratch<'a> {
    pub(crate) fn new(settings: &'a Settings, url: &'a str) -> Result<Self, Diagnostic> {
        let git = tenon_sandbox::find_program("git", &settings.search_path())
            .ok_or_else(|| Diagnostic::error(Code::Source, "git is not on PATH").help("install git"))?;
        let folder =
            TempDir::with_prefix("tenon-git-").map_err(|it| Diagnostic::io("write to", &std::env::temp_dir(), &it))?;
        let scratch = Self { git, environment: &settings.environment, folder, url };
        scratch.run(&["init", "--quiet", "--bare", "--template="], Stdio::null()).map(|_| scratch)
    }

    /// Fetches a tag, branch or commit, and gives the commit.
    pub(crate) fn fetch_revision(&self, rev: Option<&str>) -> Result<String, Diagnostic> {
        let is_hex = |rev: &str| rev.len() >= 7 && rev.bytes().all(|byte| byte.is_ascii_hexdigit());
        let rev = rev.unwrap_or("HEAD");
        if is_hex(rev) && rev.len() == 40 {
            return self.fetch_commit(&rev.to_lowercase());
        }
        let names = [format!("refs/tags/{rev}"), format!("refs/heads/{rev}"), rev.to_owned()];
        let listed = self.text(&["ls-remote", "--", self.url, &names[0], &names[1], rev])?;
        let found: Vec<&String> =
            names.iter().filter(|name| listed.lines().any(|it| it.split('\t').nth(1) == Some(name))).collect();
        let refuse = |why: &str, help: &str| {
            Err(Diagnostic::error(Code::Source, format!("{} {why} {rev}", self.url)).help(help))
        };
        match found[..] {
            [] if is_hex(rev) => self.fetch_commit(&rev.to_lowercase()),
            [] => refuse("has no tag, branch or commit named", "check the spelling; `git ls-remote` lists them"),
            // Whoever can push could otherwise take the place of a commit by naming a branch after it.
            [_, ..] if is_hex(rev) && rev.contains(char::is_alphabetic) => refuse(
                "has a tag or branch that is named like the commit",
                "write the whole commit, or the whole refs/ name",
            ),
            [name] => self.fetch(&["--depth=1"], &[name]).and_then(|()| self.commit("FETCH_HEAD")),
            _ => refuse("has both a tag and a branch named", "put refs/tags/ or refs/heads/ before it"),
        }
    }

    /// Fetches the commit with this hash, or this start of one, whatever any tag or branch is called.
    pub(crate) fn fetch_commit(&self, hash: &str) -> Result<String, Diagnostic> {
        // Some servers give a commit only as part of a branch. Under these names, none can pass for a hash.
        if hash.len() < 40 || self.fetch(&["--depth=1"], &[hash]).is_err() {
            self.fetch(&[], &["+refs/heads/*:refs/fetched/heads/*", "+refs/tags/*:refs/fetched/tags/*"])?;
        }
        self.commit(hash).ok().filter(|commit| commit.starts_with(hash)).ok_or_else(|| {
            Diagnostic::error(Code::Source, format!("{} has no commit {hash}", self.url))
                .help("its history may have been rewritten; `tenon update` shows what is there now")
        })
    }

    pub(crate) fn contents(&self, commit: &str, subdir: Option<&str>) -> Result<Contents, Diagnostic> {
        let tree = format!("{commit}:{}", subdir.unwrap_or_default());
        let listed = self.run(&["ls-tree", "-r", "-z", "--long", &tree], Stdio::null()).map_err(|_| {
            Diagnostic::error(Code::Source, format!("{} has no folder {}", self.url, subdir.unwrap_or(".")))
                .help("name it from the root of the repository")
        })?;
        let (mut contents, mut files, mut wanted) = (Contents::default(), Vec::new(), Vec::new());
        for line in listed.split(|byte| *byte == 0) {
            let mut halves = line.splitn(2, |byte| *byte == b'\t');
            let about = String::from_utf8_lossy(halves.next().unwrap_or_default());
            if let ([mode, "blob", hash, size], Some(path)) =
                (&Vec::from_iter(about.split_whitespace())[..], halves.next())
            {
                let size = size.parse().unwrap_or(u64::MAX);
                contents.make_room(size)?;
                let kind = match u32::from_str_radix(mode, 8).unwrap_or_default() {
                    0o120000 => FileKind::Link,
                    mode => FileKind::of_mode(mode),
                };
                files.push((path, kind, size as usize));
                wanted.extend([hash.as_bytes(), b"\n"].concat());
            }
        }
        let request = tempfile::tempfile_in(&self.folder)
            .and_then(|mut file| file.write_all(&wanted).and_then(|()| file.rewind()).map(|()| file));
        let request = request.map_err(|error| Diagnostic::io("write to", self.folder.path(), &error))?;
        let blobs = self.run(&["cat-file", "--batch=", "--buffer"], request.into())?;
        let mut rest = blobs.as_slice();
        for (path, kind, size) in files {
            // Each has a line end before it and after it.
            let (blob, after) = rest.split_at_checked(size + 2).ok_or_else(|| self.failure("it gave too few bytes"))?;
            contents.make_room(0)?;
            contents.insert(path, File { kind, bytes: blob[1..=size].to_vec() })?;
            rest = after;
        }
        contents.finish()
    }

    /// One small file, if it is there.
    pub(crate) fn file(&self, commit: &str, path: &str) -> Option<Vec<u8>> {
        let name = format!("{commit}:{path}");
        self.text(&["cat-file", "-s", &name]).ok()?.parse::<usize>().ok().filter(|size| *size <= PROJECT_FILE_BYTES)?;
        self.run(&["cat-file", "blob", &name], Stdio::null()).ok()
    }

    fn fetch(&self, options: &[&str], refs: &[&str]) -> Result<(), Diagnostic> {
        let start = ["fetch", "--quiet", "--no-tags", "--no-recurse-submodules"];
        self.run(&[&start, options, &["--", self.url], refs].concat(), Stdio::null()).map(drop)
    }

    fn commit(&self, name: &str) -> Result<String, Diagnostic> {
        self.text(&["rev-parse", "--verify", &format!("{name}^{{commit}}")])
    }

    fn text(&self, arguments: &[&str]) -> Result<String, Diagnostic> {
        Ok(String::from_utf8_lossy(&self.run(arguments, Stdio::null())?).trim_end().to_owned())
    }

    /// It has the user's environment and settings, since their credentials are there.
    fn run(&self, arguments: &[&str], stdin: Stdio) -> Result<Vec<u8>, Diagnostic> {
        let inherited = self.environment.iter().filter(|(name, _)| !OF_ANOTHER_REPOSITORY.contains(&name.as_str()));
        let mut git = Command::new(&self.git);
        git.env_clear().envs(inherited).envs(VARIABLES).env("GIT_DIR", self.folder.path()).current_dir(&self.folder);
        git.args(OPTIONS.iter().flat_map(|option| ["-c", option])).args(arguments).stdin(stdin);
        let output = git.output().map_err(|error| Diagnostic::io("run", &self.git, &error))?;
        match output.status.success() {
            true => Ok(output.stdout),
            false => Err(self.failure(String::from_utf8_lossy(&output.stderr).trim_end())),
        }
    }

    fn failure(&self, said: &str) -> Diagnostic {
        Diagnostic::error(Code::Source, format!("git cannot fetch from {}", self.url))
            .detail(said)
            .help("check the URL, and that `git ls-remote` can read it")
    }
}
