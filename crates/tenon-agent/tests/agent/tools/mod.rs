mod changing;
mod confinement;
mod finding;
mod reading;
mod shell;

use std::fs;
use std::os::unix::fs::symlink;
use std::path::PathBuf;
use std::sync::Arc;

use serde_json::Value;
use tempfile::TempDir;
use tenon_agent::tools::BuiltIn;
use tenon_model::{Code, Diagnostic, Effect, ToolResult, tool_name};
use tenon_sandbox::{Launcher, Program};

const LAUNCHER: &str = "tools-launcher";

/// The test harness owns `main`, so under the name [`LAUNCHER`] this binary turns into a launcher before that starts.
#[used]
#[unsafe(link_section = ".init_array")]
static SERVE_IF_LAUNCHER: extern "C" fn() = {
    extern "C" fn serve() {
        if std::env::args_os().next().is_some_and(|name| PathBuf::from(name).ends_with(LAUNCHER)) {
            tenon_sandbox::serve_if_launcher(|_, _| {});
        }
    }
    serve
};

/// A scratch folder with a workspace in `work`, whose folder `home` is hidden.
struct Scratch {
    folder: TempDir,
    tools: BuiltIn,
}

impl Scratch {
    fn new(files: &[(&str, &str)]) -> Self {
        let folder = TempDir::new().unwrap();
        let root = folder.path();
        fs::create_dir(root.join("work")).unwrap();
        symlink(std::env::current_exe().unwrap(), root.join(LAUNCHER)).unwrap();
        let launcher = Arc::new(Launcher::on_demand(Some(root.join(LAUNCHER))));
        let search_path = vec!["/usr/bin".into(), "/bin".into()];
        let shell = Program { search_path, scratch_root: root.to_owned(), ..Program::default() };
        let tools = BuiltIn::new(root.join("work"), vec![root.join("work/home")], launcher, shell);
        let scratch = Self { folder, tools };
        files.iter().for_each(|(path, text)| scratch.write(path, text));
        scratch
    }

    fn path(&self, in_workspace: &str) -> PathBuf {
        self.folder.path().join("work").join(in_workspace)
    }

    fn write(&self, path: &str, bytes: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(path).parent().unwrap()).unwrap();
        fs::write(self.path(path), bytes).unwrap();
    }

    fn link(&self, path: &str, target: &str) {
        symlink(target, self.path(path)).unwrap();
    }

    fn read(&self, path: &str) -> String {
        fs::read_to_string(self.path(path)).unwrap()
    }

    /// Fills in the schema's defaults, as the host does.
    async fn call(&self, name: &str, mut input: Value) -> Result<ToolResult, Diagnostic> {
        let tool = BuiltIn::definitions().into_iter().find(|tool| tool.name == name).unwrap();
        for (field, schema) in tool.input["properties"].as_object().unwrap() {
            if let Some(default) = schema.get("default") {
                input.as_object_mut().unwrap().entry(field).or_insert(default.clone());
            }
        }
        self.tools.run(name, input).await
    }

    async fn text(&self, name: &str, input: Value) -> String {
        self.call(name, input).await.unwrap().text
    }

    async fn refusal(&self, name: &str, input: Value) -> Code {
        let problem = self.call(name, input).await.unwrap_err();
        assert!(problem.help.is_some(), "{problem}");
        problem.code
    }
}

#[test]
fn each_tool_is_described_for_the_model_and_for_guards() {
    let tools = BuiltIn::definitions();
    let reading: Vec<&str> = tools.iter().filter(|it| it.effect == Effect::Read).map(|it| it.name.as_str()).collect();
    assert_eq!((tools.len(), &reading[..]), (6, &["read_file", "list_files", "search_files"][..]));
    for tool in tools {
        assert_eq!((tool_name::judge(&tool.name), tool.acts.unwrap().problems(&tool.input)), (None, vec![]));
        assert!(tool.input["properties"].as_object().unwrap().values().all(|it| it["description"].is_string()));
    }
}
