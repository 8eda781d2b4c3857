//! Sets a real agent up to use the scripted model and nothing else, and starts it.

use std::path::PathBuf;

use serde_json::json;
use tenon_model::dialect::Dialect;

use super::backend::Backend;
use super::model::Model;
use super::namespace::Sealed;
use crate::agents::{Heard, path_with_tenon};
use crate::support::{Tenon, World, eventually};

pub(super) const CODEX_EXEC: &str = "exec --skip-git-repo-check --json --dangerously-bypass-hook-trust";

pub(super) struct Agent<'a> {
    pub(super) dialect: Dialect,
    pub(super) model: Model,
    pub(super) world: &'a World,
    installed: PathBuf,
}

impl<'a> Agent<'a> {
    pub(super) fn new(dialect: Dialect, world: &'a World, _: &Sealed) -> Self {
        let installed = std::env::var_os("TENON_AGENTS").expect("scripts/test-extended installs the agents").into();
        let agent = Self { dialect, model: Model::start(dialect), world, installed };
        let url = agent.model.server.url("/v1");
        let write = |path: &str, text: String| world.write(world.home.join(path), text);
        match dialect {
            Dialect::Claude => unreachable!("it is not installed"),
            Dialect::Codex => write(".codex/config.toml", agent.codex_settings(&url)),
            Dialect::Gemini => {
                let settings = json!({
                    "security": { "auth": { "selectedType": "gemini-api-key" } },
                    "general": { "enableAutoUpdate": false, "enableAutoUpdateNotification": false },
                    "privacy": { "usageStatisticsEnabled": false },
                    "telemetry": { "enabled": false },
                    "model": { "disableLoopDetection": true },
                });
                write(".gemini/settings.json", settings.to_string());
            }
            Dialect::Opencode => {
                let options = json!({ "baseURL": url, "apiKey": "key" });
                let mock = json!({ "npm": "@ai-sdk/openai-compatible", "options": options, "models": { "m": {} } });
                let settings = json!({ "provider": { "mock": mock }, "model": "mock/m", "snapshot": false });
                write(".config/opencode/opencode.json", settings.to_string());
                // It would otherwise fetch a package of types, which the shim does not need in order to run.
                let lock = json!({ "packages": { "": { "dependencies": { "@opencode-ai/plugin": "*" } } } });
                for folder in [world.home.join(".config/opencode"), world.path(".opencode")] {
                    world.write(folder.join("package-lock.json"), lock.to_string());
                    world.write(folder.join("node_modules/.keep"), "");
                }
            }
            Dialect::Pi => {
                let mock =
                    json!({ "baseUrl": url, "api": "openai-completions", "apiKey": "key", "models": [{ "id": "m" }] });
                write(".pi/agent/models.json", json!({ "providers": { "mock": mock } }).to_string());
            }
        }
        agent
    }

    /// The agent, with its own questions answered beforehand, so that only a guard can stop a call.
    pub(super) fn prompt(&self, prompt: &str) -> Tenon {
        let words = match self.dialect {
            Dialect::Claude => unreachable!("it is not installed"),
            Dialect::Codex => &format!("{CODEX_EXEC} --dangerously-bypass-approvals-and-sandbox"),
            Dialect::Gemini => "--yolo -m gemini-2.5-flash -o stream-json -p",
            Dialect::Opencode => "run --format json --title t",
            Dialect::Pi => "--provider mock --model m --approve --no-session --mode json -p",
        };
        self.with(words).arg(prompt)
    }

    pub(super) fn with(&self, words: &str) -> Tenon {
        let (program, environment): (_, &[&str]) = match self.dialect {
            Dialect::Claude => unreachable!("it is not installed"),
            Dialect::Codex => (".bin/codex", &["MOCK_KEY=key"]),
            Dialect::Gemini => (
                ".bin/gemini",
                &["GEMINI_API_KEY=key", "GEMINI_CLI_TRUST_WORKSPACE=true", "GEMINI_CLI_NO_RELAUNCH=true"],
            ),
            Dialect::Opencode => (
                match cfg!(target_arch = "aarch64") {
                    true => "opencode-linux-arm64/bin/opencode",
                    false => "opencode-linux-x64-baseline/bin/opencode",
                },
                &[
                    "OPENCODE_DISABLE_AUTOUPDATE=1",
                    "OPENCODE_DISABLE_MODELS_FETCH=1",
                    "OPENCODE_DISABLE_DEFAULT_PLUGINS=1",
                    "OPENCODE_DISABLE_LSP_DOWNLOAD=1",
                ],
            ),
            Dialect::Pi => (".bin/pi", &["PI_OFFLINE=1", "PI_SKIP_VERSION_CHECK=1", "PI_TELEMETRY=0"]),
        };
        let path = format!("{0}/node/bin:{0}/node_modules/.bin:{1}", self.installed.display(), path_with_tenon());
        let agent = self.world.tenon([]).binary(self.installed.join("node_modules").join(program)).env("PATH", path);
        let agent = agent.env("GOOGLE_GEMINI_BASE_URL", self.model.server.url("")).args(words.split(' '));
        environment
            .iter()
            .filter_map(|it| it.split_once('='))
            .fold(agent, |agent, (name, value)| agent.env(name, value))
    }

    /// Starts it with a prompt template as its users would, and gives what it printed once `runs` have settled.
    pub(super) fn template(&self, name: &str, arguments: &str, runs: usize) -> String {
        let heard = |start: &str| Heard::in_world(self.world).iter().filter(|it| it.what.starts_with(start)).count();
        let prompt = match self.dialect {
            Dialect::Codex => format!("${name} {arguments}"),
            Dialect::Opencode => {
                let server = Backend::start(self.with(Backend::WORDS));
                server.post_to_session("command", json!({ "command": name, "arguments": arguments }));
                eventually("the last turn has ended", || self.model.steps_left() == 0 && heard("settled") == runs);
                return server.stop(|| heard("session_end") > 0);
            }
            _ => format!("/{name} {arguments}"),
        };
        let ran = self.prompt(&prompt).run();
        assert_eq!(ran.code, Some(0), "{ran}");
        ran.to_string()
    }

    /// Leaves the record that Gemini CLI makes when its user accepts a project's specialist.
    pub(super) fn accept_specialist(&self, name: &str) {
        let file = format!(".gemini/agents/{name}.md");
        let hash = self.world.tenon([&file]).binary("sha256sum").ok();
        let accepted = json!({ self.world.workspace.to_str().unwrap(): { name: hash.split(' ').next() } });
        self.world.write(self.world.home.join(".gemini/acknowledgments/agents.json"), accepted.to_string());
    }

    fn codex_settings(&self, url: &str) -> String {
        let workspace = self.world.workspace.display();
        format!(
            r#"model = "gpt-5.5"
model_provider = "mock"
chatgpt_base_url = "{url}"
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false
features = {{ plugins = false, remote_plugin = false, apps = false, model_catalog_lookup = false, daemon_auto_start = false }}
model_providers.mock = {{ name = "mock", base_url = "{url}", wire_api = "responses", env_key = "MOCK_KEY" }}
projects."{workspace}".trust_level = "trusted"
"#
        )
    }
}
