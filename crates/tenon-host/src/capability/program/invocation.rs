//! Starts servers and other agents' hooks: programs with variables and a folder of their own.

use std::path::PathBuf;

use tenon_model::{Blank, Code, Diagnostic, Downloader, Grant, Invocation, Stencil};
use tenon_sandbox::{Conversation, Output, Program};

use super::{Launch, explain};
use crate::call::Scope;

/// Where downloaders keep what they have fetched, which would otherwise go with the scratch home.
const CACHES: [(&str, &str); 5] = [
    ("npm_config_cache", "npm"),
    ("BUN_INSTALL_CACHE_DIR", "bun"),
    ("UV_CACHE_DIR", "uv"),
    ("UV_PYTHON_INSTALL_DIR", "python"),
    ("PIPX_HOME", "pipx"),
];

impl Scope<'_> {
    /// Dropping the future ends the program and all its children.
    pub(crate) async fn invoke(&self, invocation: &Invocation, stdin: Vec<u8>) -> Result<Output, Diagnostic> {
        let mut errand = self.errand("run", invocation.to_string());
        let run = async {
            self.finish_program(&invocation.program, Program { stdin, ..self.set_up(invocation).await? }).await
        };
        errand.end(run.await)
    }

    pub(crate) async fn converse(&self, invocation: &Invocation) -> Result<Conversation, Diagnostic> {
        let mut errand = self.errand("run", invocation.to_string());
        let start = async {
            let started = self.roster.runtime.launcher.start(self.set_up(invocation).await?).await;
            started.map_err(|error| explain(&invocation.program, error))
        };
        errand.end(start.await)
    }

    /// Fills in any blank but a secret.
    pub(in crate::capability) fn fill_blank(&self, blank: &Blank) -> Result<String, Diagnostic> {
        let folder = match blank {
            Blank::Package => self.member.extension.package().folder.path().to_owned(),
            Blank::Workspace => self.roster.workspace.path().to_owned(),
            Blank::Data => self.data_folder()?,
            Blank::Variable { name, default } | Blank::Secret { name, default } => {
                let value = self.variable_for_programs(name).filter(|value| !value.is_empty());
                if let Some(value) = value.or_else(|| default.clone()) {
                    return Ok(value);
                }
                self.member.grants.require(&Grant::Env(name.clone()))?;
                let help = match self.member.grants.allows(&Grant::Secret(name.clone())) {
                    true => format!("run `tenon secret set {name}`, or set it in Tenon's environment"),
                    false => "set it in Tenon's environment".to_owned(),
                };
                return Err(Diagnostic::error(Code::Secret, format!("the variable {name} has no value")).help(help));
            }
        };
        Ok(folder.to_string_lossy().into_owned())
    }

    async fn set_up(&self, invocation: &Invocation) -> Result<Program, Diagnostic> {
        let Invocation { program: name, arguments, env, cwd } = invocation;
        let grants = &self.member.grants;
        grants.require(&Grant::scoped("run", name)?)?;
        let fill = |stencil: &Stencil| stencil.fill(|blank| self.fill_blank(blank));
        let argv = [Ok(name.clone())].into_iter().chain(arguments.iter().map(fill)).collect::<Result<_, _>>()?;
        let mut program = self.prepare(name.clone(), Launch::new(argv)).await?;
        let downloads = grants.held().any(|grant| matches!(grant, Grant::Run(name) if Downloader::of(name).is_some()));
        if downloads || invocation.blanks().any(|blank| *blank == Blank::Data) {
            let data = self.data_folder()?;
            let cache = |(name, folder): (&str, &str)| (name.to_owned(), format!("{}/.cache/{folder}", data.display()));
            program.env.extend(CACHES.into_iter().filter(|_| downloads).map(cache));
            program.kept_folder = Some(data);
        }
        for (name, value) in env {
            // One that the user has not set stays unset, so that the program's own default holds.
            match fill(value) {
                Ok(value) => program.env.push((name.clone(), value)),
                Err(problem) if matches!(problem.code, Code::Secret | Code::NotGranted) => {}
                Err(problem) => return Err(problem),
            }
        }
        if let Some(cwd) = cwd {
            program.cwd = program.cwd.join(fill(cwd)?);
        }
        Ok(program)
    }

    fn data_folder(&self) -> Result<PathBuf, Diagnostic> {
        let home = &self.roster.runtime.home;
        let folder = home.program_data(self.roster.identity(), self.member.extension.id(), self.member.approved.scope);
        home.make_folder(&folder).map(|()| folder)
    }
}
