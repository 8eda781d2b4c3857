//! The binary under measurement, with a home and a workspace of its own.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use tempfile::TempDir;

use crate::{Options, Result};

pub(crate) struct Subject {
    binary: PathBuf,
    folder: TempDir,
}

impl Subject {
    pub(crate) fn new(options: &Options) -> Result<Self> {
        let folder = tempfile::Builder::new().prefix("bench-").tempdir_in(&options.scratch)?;
        // Without a repository of its own, `add` would make its project in the one that holds the scratch folder.
        fs::create_dir_all(folder.path().join("workspace/.git"))?;
        fs::write(folder.path().join("workspace/.git/HEAD"), "ref: refs/heads/main\n")?;
        Ok(Self { binary: options.tenon.clone(), folder })
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// Writes the extension `bench.NAME`, in place of any earlier one, and gives its folder.
    pub(crate) fn extension(&self, name: &str, source: &str) -> Result<PathBuf> {
        let folder = self.path(name);
        let manifest = format!(
            "[extension]\nid = \"bench.{name}\"\nversion = \"1.0.0\"\napi = \"1.0\"\n\
             description = \"A part of the benchmark.\"\nmain = \"index.ts\"\n"
        );
        fs::create_dir_all(&folder)?;
        fs::write(folder.join("extension.toml"), manifest)?;
        fs::write(folder.join("index.ts"), source)?;
        Ok(folder)
    }

    pub(crate) fn command(&self, words: &[&str], extensions: &[impl AsRef<Path>]) -> Command {
        let mut command = self.bare_command(words);
        command.arg("--yes");
        for extension in extensions {
            command.arg("--with").arg(extension.as_ref());
        }
        command
    }

    pub(crate) fn bare_command(&self, words: &[&str]) -> Command {
        let mut command = Command::new(&self.binary);
        command.args(words).current_dir(self.path("workspace")).env("TENON_HOME", self.path("home"));
        command
    }

    /// Starts Tenon or a peer. Its stderr goes to a file, which is shown only if it fails.
    pub(crate) fn start(&self, command: &mut Command) -> Result<Process> {
        let log = tempfile::NamedTempFile::new_in(self.folder.path())?;
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(File::create(&log)?);
        let name = command.get_program().to_string_lossy().into_owned();
        let child = command.spawn().map_err(|error| format!("{name} did not start: {error}"))?;
        Ok(Process { child, name, log })
    }
}

/// A child that does not outlive a failed measurement.
pub(crate) struct Process {
    pub(crate) child: Child,
    name: String,
    log: tempfile::NamedTempFile,
}

impl Process {
    /// Closes its input, and waits for it to succeed.
    pub(crate) fn finish(&mut self) -> Result<()> {
        let status = self.child.wait()?;
        if status.success() { Ok(()) } else { Err(self.problem(&format!("ended with {status}")).into()) }
    }

    /// The same for one whose output is of no interest.
    pub(crate) fn drain(&mut self) -> Result<()> {
        self.child.stdout.iter_mut().try_for_each(|stdout| std::io::copy(stdout, &mut std::io::sink()).map(drop))?;
        self.finish()
    }

    /// Waits for a line of its stderr that starts so, and gives the rest of it.
    pub(crate) fn await_line(&mut self, start: &str) -> Result<String> {
        while self.child.try_wait()?.is_none() {
            let log = fs::read_to_string(&self.log)?;
            if let Some(rest) = log.split_inclusive('\n').find_map(|line| line.strip_prefix(start)?.strip_suffix('\n'))
            {
                return Ok(rest.to_owned());
            }
            std::thread::sleep(std::time::Duration::from_millis(10));
        }
        Err(self.problem("ended before it was ready").into())
    }

    pub(crate) fn problem(&self, what: &str) -> String {
        format!("{} {what}\n{}", self.name, fs::read_to_string(&self.log).unwrap_or_default())
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
