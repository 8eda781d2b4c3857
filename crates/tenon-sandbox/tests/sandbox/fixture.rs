//! A scratch world of decoys, and short ways to run a program in it.

use std::fs::{File, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use tenon_sandbox::{Confinement, Error, Launcher, Output, Program};

/// Reached only by a test that has failed.
const PATIENCE: Duration = Duration::from_secs(60);

/// A folder that holds a `home`, a `work` and a `scratch`.
pub(crate) struct World {
    pub(crate) launcher: Launcher,
    pub(crate) root: PathBuf,
    _folder: Option<tempfile::TempDir>,
}

impl World {
    pub(crate) fn new() -> World {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap();
        for name in ["home", "work", "scratch"] {
            std::fs::create_dir(root.join(name)).unwrap();
        }
        World { launcher: Launcher::on_demand(None), root, _folder: Some(folder) }
    }

    /// The world that another process made.
    pub(crate) fn at(root: &str, launcher: Launcher) -> World {
        World { launcher, root: root.into(), _folder: None }
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.root.join(name)
    }

    pub(crate) fn paths(&self, names: &[&str]) -> Vec<PathBuf> {
        names.iter().map(|name| self.path(name)).collect()
    }

    /// Makes files whose text is `decoy`.
    pub(crate) fn decoys(&self, names: &[&str]) {
        names.iter().for_each(|name| self.write(name, "decoy"));
    }

    /// `@` in the text stands for the world's root.
    pub(crate) fn write(&self, name: &str, text: &str) {
        std::fs::write(self.with_parents(name), self.expand(text)).unwrap();
    }

    pub(crate) fn executable(&self, name: &str, text: &str) {
        self.write("draft", text);
        install(&self.path("draft"), &self.with_parents(name));
    }

    pub(crate) fn link(&self, name: &str, target: &str) {
        std::os::unix::fs::symlink(self.expand(target), self.with_parents(name)).unwrap();
    }

    pub(crate) fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    pub(crate) fn list(&self, name: &str) -> Vec<String> {
        let entries = self.path(name).read_dir().unwrap();
        let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    pub(crate) fn grant(&self, read: &[&str], write: &[&str]) -> Confinement {
        let private = self.paths(&["home", "work"]);
        Confinement { read: self.paths(read), write: self.paths(write), private, ..Confinement::default() }
    }

    /// Starts in `work`. `@` in the executable and the arguments stands for the world's root.
    pub(crate) fn program(&self, executable: &str, arguments: &[&str], confinement: Option<Confinement>) -> Program {
        Program {
            executable: self.expand(executable).into(),
            argv: [executable].iter().chain(arguments).map(|argument| self.expand(argument)).collect(),
            cwd: self.path("work"),
            search_path: ["/usr/local/bin", "/usr/bin", "/bin"].map(PathBuf::from).into(),
            user_home: Some(self.path("home")),
            scratch_root: self.path("scratch"),
            output_limit: 1 << 20,
            confinement,
            ..Program::default()
        }
    }

    pub(crate) fn shell(&self, script: &str, confinement: Option<Confinement>) -> Program {
        self.program("/bin/sh", &["-c", script], confinement)
    }

    pub(crate) fn probe(&self, arguments: &[&str], confinement: Option<Confinement>) -> Program {
        self.program(this_binary().to_str().unwrap(), &[&["--probe"], arguments].concat(), confinement)
    }

    pub(crate) fn run(&self, program: Program) -> Result<Output, Error> {
        block_on(self.launcher.run(program))
    }

    /// What a program that must succeed prints, with the world's root as `@`.
    #[track_caller]
    pub(crate) fn stdout(&self, program: Program) -> String {
        let argv = program.argv.clone();
        let output = self.run(program).unwrap();
        assert_eq!(output.code, 0, "{argv:?}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap().trim_end().replace(self.root.to_str().unwrap(), "@")
    }

    #[track_caller]
    pub(crate) fn allows(&self, confinement: &Confinement, scripts: &[&str]) {
        for script in scripts {
            self.stdout(self.shell(script, Some(confinement.clone())));
        }
    }

    #[track_caller]
    pub(crate) fn refuses(&self, confinement: &Confinement, scripts: &[&str]) {
        for script in scripts {
            let output = self.run(self.shell(script, Some(confinement.clone()))).unwrap();
            assert!(!matches!(output.code, 0 | 127), "`{script}` gave {output:?}");
        }
    }

    /// Whether a probe holds its lock on this file, and so is alive. A process id would mean nothing across namespaces.
    pub(crate) fn is_held(&self, name: &str) -> bool {
        is_held(&self.path(name))
    }

    fn with_parents(&self, name: &str) -> PathBuf {
        let path = self.path(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        path
    }

    fn expand(&self, text: &str) -> String {
        text.replace("@/", &format!("{}/", self.root.display()))
    }
}

pub(crate) fn is_held(path: &Path) -> bool {
    File::open(path).is_ok_and(|file| file.try_lock_shared().is_err())
}

pub(crate) fn this_binary() -> PathBuf {
    std::env::args_os().next().map(PathBuf::from).unwrap().canonicalize().unwrap()
}

/// Copies in another process: a file that any of our threads had open to write during a fork could not be executed.
pub(crate) fn install(source: &Path, target: &Path) {
    assert!(Command::new("cp").arg(source).arg(target).status().unwrap().success());
    set_mode(target, 0o755);
}

pub(crate) fn set_mode(path: &Path, mode: u32) {
    std::fs::set_permissions(path, Permissions::from_mode(mode)).unwrap();
}

pub(crate) fn block_on<T>(future: impl Future<Output = T>) -> T {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    runtime.block_on(async { tokio::time::timeout(PATIENCE, future).await.expect("the test hung") })
}

pub(crate) async fn until(mut condition: impl FnMut() -> bool) {
    while !condition() {
        tokio::time::sleep(Duration::from_millis(5)).await;
    }
}

#[track_caller]
pub(crate) fn eventually(what: &str, mut condition: impl FnMut() -> bool) {
    let start = Instant::now();
    while !condition() {
        assert!(start.elapsed() < PATIENCE, "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(5));
    }
}

/// A line of a process's status, or `None` once it is gone.
pub(crate) fn status(process: u32, field: &str) -> Option<String> {
    let status = std::fs::read_to_string(format!("/proc/{process}/status")).ok()?;
    status.lines().find_map(|line| Some(line.strip_prefix(field)?.strip_prefix(':')?.trim().to_owned()))
}

pub(crate) fn has_ended(process: u32) -> bool {
    status(process, "State").is_none_or(|state| state.starts_with('Z'))
}
