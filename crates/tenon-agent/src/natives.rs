//! The agent's own tools, as the host takes them: the six for real work, and the two that reach skills and specialists.

use std::path::PathBuf;
use std::sync::Arc;

use futures_util::future::{BoxFuture, FutureExt};
use serde_json::{Value, json};
use tenon_host::internal::is_locale;
use tenon_host::{Caller, Host, NativeTool, Runtime, Settings};
use tenon_model::{Code, Diagnostic, Effect, Tool, ToolResult};
use tenon_sandbox::{Confinement, Program};

use crate::guidance;
use crate::tools::BuiltIn;

pub(crate) const LOAD_SKILL: &str = "load_skill";
pub(crate) const DELEGATE: &str = "delegate";

/// Gives a host the agent's own tools: five for the workspace's files, a shell that has the user's own rights, and two
/// that reach skills and specialists.
pub fn add_built_in_tools(runtime: &Runtime, settings: &mut Settings) {
    settings.native_tools.extend(natives(runtime, settings));
}

/// For a tenant: the tools that reach skills and specialists, and only on request those that work in its workspace.
pub fn add_served_tools(runtime: &Runtime, settings: &mut Settings, with_workspace: bool) {
    let mut natives = natives(runtime, settings);
    natives.retain(|native| with_workspace || [LOAD_SKILL, DELEGATE].contains(&native.tool().name.as_str()));
    settings.native_tools = natives;
}

fn natives(runtime: &Runtime, settings: &Settings) -> Vec<Arc<dyn NativeTool>> {
    let workspace = settings.workspace.canonicalize().unwrap_or_else(|_| settings.workspace.clone());
    let hidden: Vec<PathBuf> = runtime.home().folders().map(PathBuf::from).into();
    // A test's host runs strangers' code, and a tenant is a stranger too.
    let is_confined = settings.stand_ins.is_some() || settings.tenancy.is_some();
    let is_shown = |name: &str| settings.tenancy.is_none() || name == "PATH" || is_locale(name);
    let confinement = is_confined.then(|| Confinement {
        write: vec![workspace.clone()],
        hidden: hidden.clone(),
        private: settings.user_home.iter().cloned().collect(),
        ..Confinement::default()
    });
    let shell = Program {
        env: settings.environment.clone().into_iter().filter(|(name, _)| is_shown(name)).collect(),
        search_path: settings.search_path(),
        user_home: settings.user_home.clone(),
        scratch_root: runtime.home().scratch(),
        confinement,
        ..Program::default()
    };
    let built_in = Arc::new(BuiltIn::new(workspace, hidden, runtime.launcher().clone(), shell));
    definitions().map(|tool| Arc::new(Native { tool, built_in: built_in.clone() }) as Arc<dyn NativeTool>).collect()
}

#[doc(hidden)]
pub fn built_in_names() -> Vec<String> {
    definitions().map(|tool| tool.name).collect()
}

struct Native {
    tool: Tool,
    built_in: Arc<BuiltIn>,
}

impl NativeTool for Native {
    fn tool(&self) -> &Tool {
        &self.tool
    }

    fn run<'a>(
        &'a self,
        input: Value,
        host: &'a Host,
        caller: &'a Caller,
    ) -> BoxFuture<'a, Result<ToolResult, Diagnostic>> {
        let run = async move {
            let field = |name: &str| input[name].as_str().unwrap_or_default();
            let text = match self.tool.name.as_str() {
                LOAD_SKILL => guidance::load(host, field("name"), input["file"].as_str())?,
                DELEGATE => {
                    let no_agent =
                        || Diagnostic::error(Code::Model, "there is no model behind this call").help("use `tenon run`");
                    caller
                        .agent()
                        .ok_or_else(no_agent)?
                        .delegate(field("specialist"), field("task"), &caller.nested()?)
                        .await?
                }
                "search_files" => {
                    let (tool, input) = (&self.tool, &input);
                    let may_read = |path: String| async move { host.may_read(tool, input, &path, caller).await };
                    return self.built_in.search(input.clone(), may_read).await;
                }
                name => return self.built_in.run(name, input).await,
            };
            Ok(ToolResult { text, ..ToolResult::default() })
        };
        run.boxed()
    }
}

fn definitions() -> impl Iterator<Item = Tool> {
    let text = |description: &str| json!({ "type": "string", "description": description });
    // Neither changes anything by itself: each call that a specialist makes is judged and approved on its own.
    let tool = |name: &str, description: &str, properties: Value, required: &[&str]| Tool {
        name: name.to_owned(),
        description: description.to_owned(),
        input: json!({ "type": "object", "properties": properties, "required": required, "additionalProperties": false }),
        effect: Effect::Read,
        ..Tool::default()
    };
    let load_skill = tool(
        LOAD_SKILL,
        "Gives a skill's instructions, or one of the files that come with it.",
        json!({ "name": text("The skill's name."), "file": text("A file that the skill lists. Leave it out for the instructions.") }),
        &["name"],
    );
    let delegate = tool(
        DELEGATE,
        "Has a specialist do a task, and gives its answer. It sees nothing of this conversation.",
        json!({ "specialist": text("The specialist's name."), "task": text("The whole task, with all that it needs to know.") }),
        &["specialist", "task"],
    );
    BuiltIn::definitions().into_iter().chain([load_skill, delegate])
}
