//! A scratch home and workspace, in which the binary is run as a user would run it.

use std::io::{BufRead, BufReader, Write};
use std::path::PathBuf;
use std::process::{Command, Stdio};

use serde_json::{Value, json};
use tempfile::TempDir;
use tenon_model::{Code, Diagnostic};

use super::Verifier;

pub(super) struct Machine<'a> {
    verifier: &'a Verifier,
    root: TempDir,
}

impl<'a> Machine<'a> {
    pub(super) fn new(verifier: &'a Verifier) -> Result<Self, Diagnostic> {
        let root = TempDir::with_prefix("tenon-verify-")
            .map_err(|it| Diagnostic::io("write to", &std::env::temp_dir(), &it))?;
        let machine = Self { verifier, root };
        // It is a repository's root, so that no project is made in a folder above it.
        machine.write("workspace/.git/HEAD", "")?;
        Ok(machine)
    }

    pub(super) fn path(&self, name: &str) -> PathBuf {
        self.root.path().join(name)
    }

    pub(super) fn write(&self, name: &str, text: &str) -> Result<(), Diagnostic> {
        let path = self.path(name);
        let written = std::fs::create_dir_all(path.with_file_name("")).and_then(|()| std::fs::write(&path, text));
        written.map_err(|error| Diagnostic::io("write", &path, &error))
    }

    /// Gives what it printed with `--json`, whether it failed or not.
    pub(super) fn run(&self, arguments: &[&str]) -> Result<Value, Diagnostic> {
        let output = self.command(arguments).args(["--json", "--yes"]).stdin(Stdio::null()).output();
        let output = output.map_err(|error| Diagnostic::io("run", &self.verifier.binary, &error))?;
        serde_json::from_slice(&output.stdout).map_err(|_| {
            let problem = Diagnostic::error(Code::ProofFailed, format!("`tenon {}` printed no JSON", arguments[0]));
            problem.detail(String::from_utf8_lossy(&output.stderr))
        })
    }

    /// The command's own first error is the failure.
    pub(super) fn succeed(&self, arguments: &[&str]) -> Result<Value, Diagnostic> {
        let printed = self.run(arguments)?;
        error_of(&printed)
            .map_or(Ok(printed), |problem| Err(problem.within(format!("`tenon {}` failed", arguments[0]))))
    }

    /// Installs the package from `source`, configured as far as its schema says how.
    pub(super) fn add(&self, source: &str, options: &[&str]) -> Result<(), Diagnostic> {
        let config = super::proofs::example(&self.verifier.contract()?["config"]);
        let settings = config.as_object().into_iter().flatten().map(|(key, value)| match value {
            Value::String(text) => format!("--config={key}={text}"),
            value => format!("--config={key}={value}"),
        });
        let settings: Vec<String> = settings.collect();
        self.succeed(&[&["add", source], options, &Vec::from_iter(settings.iter().map(String::as_str))].concat())
            .map(drop)
    }

    /// Each entry of `list` that is the package's.
    pub(super) fn listed(&self) -> Result<Vec<Value>, Diagnostic> {
        let all = self.succeed(&["list"])?["extensions"].as_array().cloned().unwrap_or_default();
        Ok(all.into_iter().filter(|it| it["id"] == self.verifier.id).collect())
    }

    /// The tools that an MCP client is offered.
    pub(super) fn served_tools(&self) -> Result<Value, Diagnostic> {
        let client = json!({ "protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": { "name": "verify", "version": "1" } });
        let requests = [
            json!({ "jsonrpc": "2.0", "id": 1, "method": "initialize", "params": client }),
            json!({ "jsonrpc": "2.0", "method": "notifications/initialized" }),
            json!({ "jsonrpc": "2.0", "id": 2, "method": "tools/list" }),
        ];
        let serve = || {
            let mut child =
                self.command(&["mcp"]).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
            let written =
                child.stdin.iter_mut().try_for_each(|stdin| requests.iter().try_for_each(|it| writeln!(stdin, "{it}")));
            let lines =
                child.stdout.take().into_iter().flat_map(|stdout| BufReader::new(stdout).lines().map_while(Result::ok));
            let answer = lines.filter_map(|line| serde_json::from_str::<Value>(&line).ok()).find(|it| it["id"] == 2);
            child.wait().and(written).map(|()| answer.unwrap_or_default()["result"]["tools"].take())
        };
        serve().map_err(|error| Diagnostic::io("talk to", "tenon mcp".as_ref(), &error))
    }

    fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(&self.verifier.binary);
        command.args(arguments).current_dir(self.path("workspace"));
        command.env_clear().envs(&self.verifier.environment).env("TENON_HOME", self.path("home"));
        command
    }
}

/// The first error in what a command printed.
pub(super) fn error_of(printed: &Value) -> Option<Diagnostic> {
    let all: Vec<Diagnostic> = serde_json::from_value(printed["diagnostics"].clone()).unwrap_or_default();
    let unexplained = || Diagnostic::error(Code::ProofFailed, "it gave no reason");
    (printed["ok"] != true).then(|| all.into_iter().find(Diagnostic::is_error).unwrap_or_else(unexplained))
}
