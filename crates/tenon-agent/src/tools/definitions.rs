//! What a model is told of each built-in tool, and how guards see its calls.

use serde_json::{Value, json};
use tenon_model::{Acts, Effect, Kind, Tool};

pub(super) fn all() -> Vec<Tool> {
    vec![read_file(), list_files(), search_files(), write_file(), edit_file(), shell()]
}

fn read_file() -> Tool {
    let description = "Reads a file in the workspace. Text comes exactly as it is, without line numbers; if there is \
        more, a note in brackets at the end says where to go on. A PNG, JPEG, GIF or WebP file comes as an image.";
    let input = json!({
        "path": file(),
        "offset": { "type": "integer", "minimum": 1, "default": 1, "description": "The first line to read, from 1." },
        "limit": { "type": "integer", "minimum": 1, "default": 2000, "description": "The most lines to read." },
    });
    tool("read_file", description, input, &["path"], on_path(Kind::Read))
}

fn list_files() -> Tool {
    let description = "Lists the files in a folder and all below it, one path on each line, sorted. Use `glob` to find \
        files by name. What .gitignore names is left out unless you ask for it.";
    let input = json!({ "path": start(), "glob": glob(), "include_ignored": include_ignored() });
    tool("list_files", description, input, &[], on_path(Kind::Read))
}

fn search_files() -> Tool {
    let description = "Finds the lines that match a regular expression, as path:line:text. Hidden files are searched. \
        What .gitignore names is left out unless you ask for it, and so is any file that you may not read.";
    let input = json!({
        "pattern": {
            "type": "string",
            "minLength": 1,
            "description": "A regular expression, matched within one line. It has no look-around or back-references.",
        },
        "path": start(),
        "glob": glob(),
        "literal": switch("Takes the pattern as plain text."),
        "ignore_case": switch("Matches letters in either case."),
        "context": {
            "type": "integer",
            "minimum": 0,
            "maximum": 20,
            "default": 0,
            "description": "Lines to show before and after each match, as path-line-text.",
        },
        "include_ignored": include_ignored(),
    });
    tool("search_files", description, input, &["pattern"], on_path(Kind::Read))
}

fn write_file() -> Tool {
    let description = "Creates a file in the workspace, with any folders that it needs, or replaces all of its text. \
        To change a part of a file, use edit_file.";
    let input =
        json!({ "path": file(), "content": { "type": "string", "description": "The whole text of the file." } });
    let acts = Acts { content: Some("content".into()), ..on_path(Kind::Write) };
    tool("write_file", description, input, &["path", "content"], acts)
}

fn edit_file() -> Tool {
    let description = "Replaces a piece of text in a file, and keeps the file's line endings. Read the file first: \
        `old_text` has to match exactly, indentation included, and in only one place.";
    let input = json!({
        "path": file(),
        "old_text": {
            "type": "string",
            "minLength": 1,
            "description": "The text to replace, with enough around it to be unique.",
        },
        "new_text": { "type": "string", "description": "What takes its place. Empty to delete it." },
        "replace_all": switch("Replaces it in every place, as when renaming."),
    });
    let acts = Acts { content: Some("new_text".into()), ..on_path(Kind::Write) };
    tool("edit_file", description, input, &["path", "old_text", "new_text"], acts)
}

fn shell() -> Tool {
    let description = "Runs a bash command in the workspace, and gives its output and errors together; of a long \
        output, the start and the end. Each call is a new shell with no terminal and no input, and whatever it leaves \
        running is ended with it. To read, find or change files, prefer the tools for that.";
    let input = json!({
        "command": { "type": "string", "minLength": 1, "description": "The command line, or a script of several." },
        "timeout_seconds": {
            "type": "integer",
            "minimum": 1,
            "maximum": super::shell::LONGEST_SECONDS,
            "default": 120,
            "description": "How long it may run before it is ended.",
        },
    });
    let acts = Acts { kind: Kind::Shell, command: Some("command".into()), ..Acts::default() };
    tool("shell", description, input, &["command"], acts)
}

fn tool(name: &str, description: &str, properties: Value, required: &[&str], acts: Acts) -> Tool {
    let input =
        json!({ "type": "object", "properties": properties, "required": required, "additionalProperties": false });
    Tool {
        name: name.to_owned(),
        description: description.to_owned(),
        input,
        output: None,
        effect: if acts.kind == Kind::Read { Effect::Read } else { Effect::Write },
        aliases: Vec::new(),
        timeout_ms: None,
        acts: Some(acts),
        defined_at: None,
    }
}

fn on_path(kind: Kind) -> Acts {
    Acts { kind, paths: Some("path".into()), ..Acts::default() }
}

fn file() -> Value {
    json!({ "type": "string", "minLength": 1, "description": "The file's path, relative to the workspace." })
}

fn start() -> Value {
    json!({ "type": "string", "default": ".", "description": "The folder or file to look in." })
}

fn glob() -> Value {
    json!({ "type": "string", "description": "Only files that match: *.rs (at any depth), or src/**/*.{ts,tsx}." })
}

fn include_ignored() -> Value {
    switch("Also looks at what .gitignore names, such as dependencies and build output.")
}

fn switch(description: &str) -> Value {
    json!({ "type": "boolean", "default": false, "description": description })
}
