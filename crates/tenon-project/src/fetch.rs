//! Gets a package from its source: as the lock pins it, or else as it is there now.

use std::fs::File;
use std::io::BufReader;
use std::path::{Component, Path, PathBuf};

use tenon_host::Extension;
use tenon_model::project::{Locked, Scope, Source};
use tenon_model::{Code, Diagnostic, Digest, ExtensionId, Format, MANIFEST_FILE, Problems, RelativePath, Selection};
use tenon_package::{Contents, Folder, Offering};

use crate::Manager;
use crate::foreign::{self, Chosen, Picker, Wanted};
use crate::git::Scratch;

/// A package that loads. One that is pinned has been loaded from its copy in the cache.
pub struct Fetched {
    pub extension: Extension,
    pub source: Source,
    pub(crate) commit: Option<String>,
    pub(crate) registry: Option<String>,
}

/// A source as a person gives it on the command line.
#[derive(Default)]
pub struct Typed<'a> {
    pub text: &'a str,
    pub copy: bool,
    pub rev: Option<&'a str>,
    pub subdir: Option<&'a str>,
    pub format: Option<Format>,
    pub plugin: Option<&'a str>,
    pub picker: Option<Picker<'a>>,
}

impl Manager {
    pub async fn fetch_typed(&self, typed: Typed<'_>) -> Result<Fetched, Problems> {
        let Typed { text, copy, rev, subdir, format, plugin, picker } = typed;
        let selection = Selection { format, plugin: plugin.map(str::to_owned), ..Selection::default() };
        let wanted = Wanted { selection, picker, followed: None };
        (self.on_progress)(crate::Progress::Package { name: text, done: 0, total: 1 });
        let usage = |message: &str| Diagnostic::error(Code::Usage, message).help("leave it out");
        let unprefixed = text.strip_prefix("git+").unwrap_or(text);
        if Source::is_git_url(unprefixed) {
            let (url, after) = unprefixed.split_once('#').map_or((unprefixed, None), |(url, rev)| (url, Some(rev)));
            if [".tar.gz", ".tgz", ".zip"].iter().any(|ending| url.ends_with(ending)) {
                let problem = Diagnostic::error(Code::Source, format!("{url} is an archive, and no git repository"));
                return Err(problem.help("download it, and give the file's path").into());
            }
            return self.fetch_as_listed(wanted, &Source::git(url, rev.or(after), subdir)?).await;
        }
        if rev.or(subdir).is_some() {
            return Err(usage("--rev and --subdir go only with a git URL").into());
        }
        let typed = self.settings.workspace.join(text);
        let (name, requirement) = text.split_once('@').unwrap_or((text, ""));
        let id = name.trim().to_lowercase().parse::<ExtensionId>().ok();
        if let Some(id) = id.filter(|_| !typed.exists() && !text.ends_with(".tgz")) {
            return self.fetch_named(&id, requirement).await;
        }
        let mut found = typed.canonicalize().map_err(|error| {
            Diagnostic::io("find", text.as_ref(), &error).help("give a folder, a .tar.gz archive, a git URL or an id")
        })?;
        let names =
            Format::ALL.into_iter().flat_map(|format| format.catalogue().into_iter().chain([format.manifest()]));
        if let Some(name) = names.into_iter().find(|name| found.ends_with(name)) {
            name.split('/').for_each(|_| _ = found.pop());
        }
        let is_portable = self.project.scope == Scope::Project
            && (Path::new(text).is_relative() || found.starts_with(&self.project.folder));
        let path = if is_portable { relative(&found, &self.project.folder) } else { found.clone() };
        let path = path.into_os_string().into_string().map_err(|_| {
            Diagnostic::error(Code::Source, format!("{} is not UTF-8 text", found.display())).help("rename it")
        })?;
        self.fetch_as_listed(wanted, &Source::Path { path, copy: copy && found.is_dir() }).await
    }

    /// `link` is the folder that was approved before, which stays if the source may still mean it.
    pub(crate) async fn fetch(
        &self,
        mut wanted: Wanted<'_>,
        source: &Source,
        pin: Option<&Locked>,
        link: Option<&Path>,
    ) -> Result<Fetched, Problems> {
        let (mut commit, registry) = (pin.and_then(|pin| pin.commit.clone()), self.registry_of(pin)?);
        let pinned = pin.and_then(|pin| pin.hash.as_ref());
        if let Some(hash) = pinned.filter(|hash| self.runtime.home().copy(hash).is_ok()) {
            return Ok(Fetched {
                extension: self.runtime.load_copy_as(hash, &wanted.selection).await?,
                source: source.clone(),
                commit,
                registry,
            });
        }
        wanted.selection.origin = wanted.selection.origin.or_else(|| foreign::origin(source));
        let contents = match source {
            Source::Path { path, copy } => {
                let path = self.locate(path, link)?;
                if path.is_dir() {
                    let offering = Offering::of_folder(&Folder::open(&path)?, &wanted.selection)?;
                    if let Chosen::Elsewhere(other) = wanted.choose(offering, source)? {
                        return self.follow(wanted, &other).await;
                    }
                    let extension = self.load_folder(&path, &wanted.selection).await?;
                    wanted.selection = extension.package().selection.clone();
                    if !copy && pinned.is_none() {
                        return Ok(Fetched { extension, source: source.clone(), commit, registry });
                    }
                    self.runtime.contents(&extension).await?
                } else {
                    let all = read_archive(&path)?;
                    let offering = Offering::of(&|path| Some(all.get(path)?.bytes.clone()), &wanted.selection)?;
                    match wanted.choose(offering, source)? {
                        Chosen::Here(folder, Some(listing)) => listing.join(all.below(&folder))?,
                        Chosen::Here(..) => all,
                        Chosen::Elsewhere(other) => return self.follow(wanted, &other).await,
                    }
                }
            }
            _ if self.is_offline => {
                let problem = Diagnostic::error(Code::Source, format!("{source} is not in the cache"));
                return Err(problem.help("run it once without --offline").into());
            }
            Source::Git { url, rev, subdir } => {
                let scratch = Scratch::new(&self.settings, url)?;
                let fetched = match &commit {
                    Some(commit) => scratch.fetch_commit(commit)?,
                    None => scratch.fetch_revision(rev.as_deref())?,
                };
                let commit = commit.insert(fetched);
                let inside = |path: &str| RelativePath::new(&format!("{}/{path}", subdir.as_deref().unwrap_or(".")));
                let offering = Offering::of(&|path| scratch.file(commit, inside(path)?.as_str()), &wanted.selection)?;
                match wanted.choose(offering, source)? {
                    Chosen::Here(folder, Some(listing)) => {
                        let folder = inside(folder.as_str()).filter(|it| *it != RelativePath::root());
                        listing.join(scratch.contents(commit, folder.as_ref().map(RelativePath::as_str))?)?
                    }
                    Chosen::Here(..) => scratch.contents(commit, subdir.as_deref())?,
                    Chosen::Elsewhere(other) => return self.follow(wanted, &other).await,
                }
            }
            Source::Registry { requirement } => {
                let id = wanted.selection.id.as_ref();
                let id = id.ok_or_else(|| Diagnostic::error(Code::Source, "a version needs an id to go with it"))?;
                return self.fetch_release(id, requirement, pin).await;
            }
        };
        if let Some(pinned) = pinned.filter(|pinned| **pinned != contents.digest()) {
            return Err(mismatch(source, pinned, &contents).into());
        }
        Ok(Fetched {
            extension: self.load_contents(&contents, source, &wanted.selection).await?,
            source: source.clone(),
            commit,
            registry,
        })
    }

    pub(crate) async fn load_contents(
        &self,
        contents: &Contents,
        source: &Source,
        selection: &Selection,
    ) -> Result<Extension, Problems> {
        let home = self.runtime.home();
        let was_kept = home.copy(&contents.digest()).is_ok();
        let hash = home.keep(contents)?;
        let loading = async {
            // Only a registry can let unsafe tool names through, and a copy would have them mended.
            if !matches!(source, Source::Registry { .. }) {
                self.runtime.load_as(&home.copy(&hash)?, selection).await?;
            }
            self.runtime.load_copy_as(&hash, selection).await
        };
        loading.await.map_err(|problems: Problems| {
            if !was_kept {
                home.discard(&hash);
            }
            match problems.0.first().map(|problem| problem.code) {
                Some(Code::ManifestMissing) => no_package(contents, source).into(),
                _ => problems,
            }
        })
    }

    async fn load_folder(&self, folder: &Path, selection: &Selection) -> Result<Extension, Problems> {
        self.runtime.load_as(folder, selection).await.map_err(|mut problems| {
            let from_here = relative(folder, &self.settings.workspace);
            let files = problems.0.iter_mut().filter_map(|problem| problem.file.as_mut());
            files.for_each(|file| *file = from_here.join(&file).display().to_string());
            problems
        })
    }

    /// In a git worktree a path may be meant from the main checkout.
    pub(crate) fn locate(&self, path: &str, link: Option<&Path>) -> Result<PathBuf, Diagnostic> {
        let [here, main] = [&self.project.folder, &self.project.identity].map(|base| base.join(path).canonicalize());
        match main {
            Ok(main) if here.is_err() || link == Some(&main) => Ok(main),
            _ => here.map_err(|error| {
                Diagnostic::io("find", path.as_ref(), &error).help("put it there, or mend its path in tenon.toml")
            }),
        }
    }
}

fn no_package(contents: &Contents, source: &Source) -> Diagnostic {
    let folder_of = |path: &str| {
        Format::ALL.iter().find_map(|it| Some(path.strip_suffix(it.manifest())?.strip_suffix('/')?.to_owned()))
    };
    let inner: Vec<String> = contents.paths().filter_map(folder_of).take(5).collect();
    let help = match (source, inner.is_empty()) {
        (Source::Git { .. }, false) => format!("name its folder with --subdir: {}", inner.join(", ")),
        _ => "check that it is a Tenon extension".to_owned(),
    };
    Diagnostic::error(Code::ManifestMissing, format!("{source} has no {MANIFEST_FILE}")).help(help)
}

fn read_archive(path: &Path) -> Result<Contents, Diagnostic> {
    let opened = if path.is_file() { File::open(path) } else { Err(std::io::Error::other("it is not a regular file")) };
    let file = opened.map_err(|error| Diagnostic::io("read", path, &error))?;
    Contents::from_archive(BufReader::new(file)).map_err(|it| it.within(path.file_name().unwrap_or_default().display()))
}

fn mismatch(source: &Source, pinned: &Digest, found: &Contents) -> Diagnostic {
    let has_crlf = |path| found.get(path).is_some_and(|file| file.bytes.windows(2).any(|pair| pair == b"\r\n"));
    let help = match matches!(source, Source::Path { copy: true, .. }) && found.paths().any(has_crlf) {
        true => {
            "if git has changed its line endings, mark the folder `-text` in .gitattributes; else see `tenon update`"
        }
        false => "if the change is expected, `tenon update` shows it and pins it",
    };
    Diagnostic::error(Code::HashMismatch, format!("the files at {source} are not the ones that the lock pins"))
        .detail(format!("pinned {pinned}\nfound  {}", found.digest()))
        .help(help)
}

/// The way to `path` from `base`. Both are absolute, and have no link in them.
fn relative(path: &Path, base: &Path) -> PathBuf {
    let shared = path.components().zip(base.components()).take_while(|(ours, theirs)| ours == theirs).count();
    let up = base.components().skip(shared).map(|_| Component::ParentDir);
    Some(PathBuf::from_iter(up.chain(path.components().skip(shared))))
        .filter(|it| it != Path::new(""))
        .unwrap_or(".".into())
}
