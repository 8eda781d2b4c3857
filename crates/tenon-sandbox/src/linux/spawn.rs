//! The last step: forks the program's process, takes its rights away, and executes it.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::Command;

use landlock::{RulesetCreated, RulesetStatus};
use rustix::process::{Pid, Resource};

use super::job::Job;
use super::process;
use super::seccomp::{self, Walls};
use crate::error::{Context, Error};

/// For when no folder is left: an empty `PATH` would mean the current folder.
const DEFAULT_SEARCH_PATH: &str = "/usr/bin:/bin";

/// A program that is about to be started.
pub(super) struct Start<'a> {
    job: &'a Job,
    stdio: [OwnedFd; 3],
    pub(super) env: BTreeMap<OsString, OsString>,
}

pub(super) struct Restriction {
    pub(super) ruleset: RulesetCreated,
    pub(super) walls: Walls,
}

impl<'a> Start<'a> {
    pub(super) fn new(job: &'a Job, stdio: [OwnedFd; 3]) -> Start<'a> {
        Start { job, stdio, env: job.env.iter().map(|(name, value)| (name.into(), value.into())).collect() }
    }

    pub(super) fn set_search_path<'p>(&mut self, folders: impl Iterator<Item = &'p PathBuf>) {
        let joinable = folders.filter(|folder| std::env::join_paths([folder]).is_ok());
        let joined = std::env::join_paths(joinable).ok().filter(|joined| !joined.is_empty());
        self.env.insert("PATH".into(), joined.unwrap_or_else(|| DEFAULT_SEARCH_PATH.into()));
    }

    /// Returns once the program has been executed.
    pub(super) fn spawn(&self, mut restriction: Option<Restriction>) -> Result<Pid, Error> {
        let Job { executable, argv, cwd, .. } = self.job;
        std::env::set_current_dir(cwd)
            .map_err(|cause| Error::Start(format!("could not start a program in {}: {cause}", cwd.display())))?;

        let mut command = Command::new(executable);
        if let Some((name, arguments)) = argv.split_first() {
            command.arg0(name).args(arguments);
        }
        let [stdin, stdout, stderr] = self.stdio.each_ref().map(|pipe| pipe.try_clone().context("copy a pipe"));
        command.env_clear().envs(&self.env).stdin(stdin?).stdout(stdout?).stderr(stderr?);

        let parent = rustix::process::getpid();
        let prepare = move || {
            process::reset_signals();
            rustix::process::setsid()?;
            process::die_with(parent)?;
            restriction.take().map_or(Ok(()), Restriction::apply)
        };
        // SAFETY: this process has one thread, so its child may allocate like any other process.
        unsafe { command.pre_exec(prepare) };
        match command.spawn() {
            Ok(child) => Ok(Pid::from_child(&child)),
            Err(cause) => Err(Error::Start(format!("could not start {}: {cause}", executable.display()))),
        }
    }
}

impl Restriction {
    fn apply(self) -> io::Result<()> {
        process::limit(Resource::Core, process::NO_CORE_DUMP)?;
        process::drop_capabilities()?;
        if self.ruleset.restrict_self().map_err(io::Error::other)?.ruleset == RulesetStatus::NotEnforced {
            return Err(rustix::io::Errno::NOSYS.into());
        }
        for filter in seccomp::program_filters(self.walls).map_err(io::Error::other)? {
            seccompiler::apply_filter(&filter).map_err(io::Error::other)?;
        }
        Ok(())
    }
}
