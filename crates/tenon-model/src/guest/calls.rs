//! A tool call of any agent, as a call of the like tool of another.

use serde_json::{Map, Value, json};

use crate::dialect::Dialect;
use crate::{Action, Diagnostic, Kind, Location, Match, Rule};

/// One job that every agent has a tool for.
struct Job {
    kind: Kind,
    /// Its tool in Tenon, where there is one.
    own: &'static str,
    /// The first of each is what a call is shown as. Codex's hooks take Claude Code's names.
    claude: &'static [&'static str],
    gemini: &'static [&'static str],
    /// In the other agents.
    others: &'static [&'static str],
}

/// Of each kind, the first is for any tool that is not named here.
const JOBS: [Job; 7] = [
    job(Kind::Shell, "shell", &["Bash"], &["run_shell_command", "ShellTool"], &["bash", "run_command"]),
    job(Kind::Read, "read_file", &["Read"], &["read_file", "read_many_files", "ReadFileTool"], &["read"]),
    job(Kind::Read, "list_files", &["Glob", "LS"], &["glob", "list_directory"], &["list", "ls", "find", "list_tree"]),
    job(
        Kind::Read,
        "search_files",
        &["Grep"],
        &["grep_search", "search_file_content"],
        &["grep", "search", "find_grep"],
    ),
    job(Kind::Write, "write_file", &["Write"], &["write_file", "WriteFileTool"], &["write"]),
    job(Kind::Write, "edit_file", &["Edit", "MultiEdit", "NotebookEdit"], &["replace", "EditTool"], &["edit", PATCH]),
    job(Kind::Fetch, "", &["WebFetch"], &["web_fetch"], &["webfetch"]),
];
const PATCH: &str = "apply_patch";

/// The names that one field of the input has among the agents. Claude Code and Gemini CLI use the first.
const FILE: &[&str] = &["file_path", "path", "filePath"];
const OLD: &[&str] = &["old_string", "old_text", "oldString", "oldText"];
const NEW: &[&str] = &["new_string", "new_text", "newString", "newText"];

/// A call as a hook is shown it.
pub(super) struct Shown {
    /// Its tool's name, and then others that a matcher may use for it.
    pub(super) names: Vec<&'static str>,
    pub(super) input: Map<String, Value>,
    /// Each field that has been renamed, with the name that it has in the real call.
    pub(super) renamed: Vec<(&'static str, &'static str)>,
}

const fn job(
    kind: Kind,
    own: &'static str,
    claude: &'static [&'static str],
    gemini: &'static [&'static str],
    others: &'static [&'static str],
) -> Job {
    Job { kind, own, claude, gemini, others }
}

impl Job {
    fn named(name: &str) -> Option<&'static Self> {
        JOBS.iter().find(|job| job.all_names().any(|known| known == name))
    }

    fn all_names(&self) -> impl Iterator<Item = &'static str> {
        [self.claude, self.gemini, self.others].concat().into_iter().chain([self.own]).filter(|it| !it.is_empty())
    }

    fn names(&self, dialect: Dialect) -> &'static [&'static str] {
        if dialect == Dialect::Gemini { self.gemini } else { self.claude }
    }
}

/// Every name that a call of this kind may be shown under.
pub(super) fn names(dialect: Dialect, kind: Kind) -> impl Iterator<Item = &'static str> {
    let jobs = JOBS.iter().filter(move |job| job.kind == kind);
    jobs.flat_map(move |job| job.names(dialect)).copied().chain((kind == Kind::Write).then_some(PATCH))
}

/// The tools of Tenon's own agent that do what this one of another agent does.
pub fn like_tools(name: &str) -> &'static [&'static str] {
    match name {
        "Skill" | "activate_skill" | "load_skill" => &["load_skill"],
        "Task" | "Agent" | "delegate_task" | "delegate" => &["delegate"],
        _ => Job::named(name).filter(|job| !job.own.is_empty()).map_or(&[], |job| std::slice::from_ref(&job.own)),
    }
}

/// The rule that denies what `Tool` or `Tool(pattern)` names, in every agent.
pub fn permission_rule(text: &str, reason: &str, at: Location) -> Result<Rule, Diagnostic> {
    let (name, pattern) = text.trim().strip_suffix(')').and_then(|it| it.split_once('(')).unwrap_or((text.trim(), ""));
    let matcher = match Job::named(name) {
        Some(job) if matches!(job.kind, Kind::Shell | Kind::Fetch) => {
            Match { kinds: vec![job.kind], ..Match::default() }
        }
        Some(job) => Match { tools: job.all_names().map(str::to_owned).collect(), ..Match::default() },
        None => Match { tools: vec![name.to_owned()], ..Match::default() },
    };
    // A command is named by how it starts.
    let start = pattern.trim_end_matches('*').trim_end_matches(':');
    let command = (matcher.kinds == [Kind::Shell] && !start.is_empty()).then(|| format!("{start}*"));
    let path = Some(pattern).filter(|it| !it.is_empty() && matcher.kinds.is_empty());
    Rule::denying(matcher, command.as_deref(), path, reason, at)
}

/// `None` for a tool that the other agent has nothing like. `path` is absolute.
pub(super) fn show(dialect: Dialect, action: &Action, path: Option<&str>) -> Option<Shown> {
    let of_kind = || JOBS.iter().find(|job| job.kind == action.kind);
    let job = Job::named(&action.name).filter(|job| job.kind == action.kind).or_else(of_kind)?;
    let known = job.names(dialect);
    let name = known.iter().copied().find(|name| *name == action.name).unwrap_or(known[0]);
    let input = action.input.as_object().cloned().unwrap_or_default();
    let mut shown = Shown { names: vec![name], input, renamed: Vec::new() };
    match job.own {
        "shell" => shown.set("command", action.command.as_deref()),
        "" => {
            shown.set("url", action.url.as_deref());
            shown.set("prompt", action.url.as_deref().filter(|_| action.input.get("prompt").is_none()));
        }
        "list_files" | "search_files" => {
            let folder = if dialect == Dialect::Gemini { &["dir_path", "path"] } else { &["path", "dir_path"] };
            shown.rename(folder, path);
            shown.rename(if job.own == "list_files" { &["pattern", "glob"] } else { &["pattern"] }, None);
        }
        _ => shown.rename(FILE, path),
    }
    match job.own {
        "write_file" => shown.set("content", action.content.as_deref()),
        "edit_file" => {
            shown.rename(OLD, None);
            shown.rename(NEW, action.content.as_deref());
        }
        _ => {}
    }
    if dialect == Dialect::Codex && action.kind == Kind::Write {
        shown.names = vec![PATCH, "Edit", "Write"];
        if !shown.input.contains_key("command") {
            shown.input.insert("command".to_owned(), json!(patch(&shown.input)));
        }
    }
    Some(shown)
}

impl Shown {
    fn set(&mut self, field: &str, value: Option<&str>) {
        self.input.extend(value.map(|value| (field.to_owned(), json!(value))));
    }

    /// Gives a field the first of its names, and `value` if there is one.
    fn rename(&mut self, names: &'static [&'static str], value: Option<&str>) {
        if let Some((name, old)) = names.iter().find_map(|name| Some((*name, self.input.shift_remove(*name)?))) {
            self.input.insert(names[0].to_owned(), old);
            self.renamed.push((names[0], name));
        }
        self.set(names[0], value);
    }
}

/// Codex writes files only through patches.
fn patch(input: &Map<String, Value>) -> String {
    let text = |field: &str| input.get(field).and_then(Value::as_str).unwrap_or_default();
    let lines = |sign: char, field| text(field).lines().map(|line| format!("{sign}{line}\n")).collect::<String>();
    let change = match input.contains_key("content") {
        true => format!("Add File: {}\n{}", text(FILE[0]), lines('+', "content")),
        false => format!("Update File: {}\n@@\n{}{}", text(FILE[0]), lines('-', OLD[0]), lines('+', NEW[0])),
    };
    format!("*** Begin Patch\n*** {change}*** End Patch\n")
}
