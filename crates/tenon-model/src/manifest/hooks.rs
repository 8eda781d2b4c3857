//! The manifest's `[[hooks]]`: hooks without code, each of which starts one program.

use super::tools::program_problem;
use crate::reader::{Reader, Table};
use crate::{Code, CommandLine, Diagnostic, Grants, HookName, Location, Match};

/// The program gets the event as JSON on its stdin, and writes any verdict as JSON to its stdout.
#[derive(Clone, Debug)]
pub struct ProgramHook {
    pub on: HookName,
    pub matcher: Match,
    pub command: CommandLine,
    pub defined_at: Location,
}

const FAIL_CLOSED: [&str; 2] = ["fail_closed", "failClosed"];

pub(super) fn read(table: &Table<'_>, capabilities: &Grants, reader: &mut Reader) -> Option<ProgramHook> {
    reader.only(table, &["on", "match", "command"]);
    let on = reader.require(table, "on", "on = \"tool_result\"").and_then(|field| reader.parse(field, str::parse));
    let matcher = table.get("match").and_then(|field| reader.table(field)).map(|it| read_match(&it, on, reader));
    let field = reader.require(table, "command", "command = [\"python3\", \"{{package}}/hook.py\"]")?;
    let command = CommandLine::new(&reader.strings(field)?);
    let placeholders = command.inputs().map(|name| {
        Diagnostic::error(Code::Placeholder, format!("{{{{{name}}}}} stands for nothing in a hook"))
            .help("read the event from stdin; the only placeholder here is {{package}}")
    });
    for problem in program_problem(&command, capabilities).into_iter().chain(placeholders) {
        reader.report(&field.at, problem);
    }
    Some(ProgramHook { on: on?, matcher: matcher.unwrap_or_default(), command, defined_at: table.at.clone() })
}

/// The `tools` and `kinds` of a hook's or a rule's `match`.
pub(super) fn read_selection(table: &Table<'_>, reader: &mut Reader) -> Match {
    Match {
        tools: table.get("tools").map(|it| reader.one_or_more(it, |name| Ok(name.to_owned()))).unwrap_or_default(),
        kinds: table.get("kinds").map(|it| reader.one_or_more(it, str::parse)).unwrap_or_default(),
        fail_closed: false,
    }
}

fn read_match(table: &Table<'_>, on: Option<HookName>, reader: &mut Reader) -> Match {
    reader.only(table, &[["tools", "kinds"], FAIL_CLOSED].concat());
    if let Some(on) = on.filter(|on| !on.takes_match()) {
        let problem = Diagnostic::error(Code::Rule, format!("`{on}` is not about a tool call, so it takes no `match`"));
        reader.report(&table.at, problem.help("take it out, or use policy, tool_handle or tool_result"));
    }
    let mut matcher = read_selection(table, reader);
    for field in FAIL_CLOSED.iter().filter_map(|key| table.get(key)) {
        matcher.fail_closed |= reader.boolean(field) == Some(true);
        if on.is_some_and(|on| on != HookName::ToolResult) {
            let problem = Diagnostic::warning(Code::Rule, format!("`{}` only affects a tool_result hook", field.key));
            reader.report(&field.at, problem.help("take it out"));
        }
    }
    matcher
}
