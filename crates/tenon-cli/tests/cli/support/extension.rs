//! Writes an extension from a few lines.

use std::path::Path;

use super::{Mcp, Tenon, World};

/// An extension that is yet to be written.
#[must_use]
pub(crate) struct Draft<'a> {
    extension: Extension<'a>,
    name: String,
    manifest: String,
    /// What `defineExtension` is given.
    options: String,
    code: String,
}

pub(crate) struct Extension<'a> {
    world: &'a World,
    /// From the workspace.
    pub(crate) folder: String,
}

impl<'a> Draft<'a> {
    pub(super) fn new(world: &'a World, name: &str) -> Self {
        let extension = Extension { world, folder: format!("../{name}") };
        Self { extension, name: name.to_owned(), manifest: String::new(), options: String::new(), code: String::new() }
    }

    /// Lines of the `[capabilities]` table.
    pub(crate) fn capabilities(self, lines: &str) -> Self {
        self.manifest(&format!("[capabilities]\n{lines}"))
    }

    /// More tables for the manifest.
    pub(crate) fn manifest(mut self, tables: &str) -> Self {
        self.manifest += &format!("{tables}\n");
        self
    }

    /// The argument of `defineExtension`.
    pub(crate) fn options(self, options: &str) -> Self {
        Self { options: options.to_owned(), ..self }
    }

    /// Statements for `src/index.ts`, from its third line on. They can use `extension`, `s`, `content`, `refuse`, and
    /// all of the SDK as `tenon`.
    pub(crate) fn code(mut self, code: &str) -> Self {
        self.code += &format!("{code}\n");
        self
    }

    /// A tool that takes any object. Its asynchronous body can use `input` and `ctx`.
    pub(crate) fn tool(self, name: &str, body: &str) -> Self {
        self.tool_with(name, "", body)
    }

    /// The same with more fields, such as `effect: "read"`.
    pub(crate) fn tool_with(self, name: &str, fields: &str, body: &str) -> Self {
        let input = if fields.contains("input:") { "" } else { "input: s.json({ type: \"object\" }), " };
        let run = format!("async run(input, ctx) {{ {body} }}");
        self.code(&format!("extension.tool({name:?}, {{ description: \"A tool.\", {input}{run}, {fields} }});"))
    }

    /// The declarative tools `bash` and, of effect `read`, `bash_reading`. They need `run = ["bash"]`.
    pub(crate) fn bash(self) -> Self {
        let rest = "description = \"Runs a script.\"\ncommand = [\"bash\", \"-c\", \"{{script}}\"]\n\
                    input.script = { type = \"string\", description = \"The script.\" }";
        self.manifest(&format!("[tools.bash]\n{rest}\n[tools.bash_reading]\neffect = \"read\"\n{rest}"))
    }

    pub(crate) fn file(self, path: &str, contents: impl AsRef<[u8]>) -> Self {
        self.extension.write(path, contents);
        self
    }

    /// `tests/NAME.test.ts`, with `test`, `expect` and `memoryHost` imported on its first line.
    pub(crate) fn tests(self, name: &str, code: &str) -> Self {
        let imports = "import { expect, memoryHost, test } from \"tenon/test\";";
        self.file(&format!("tests/{name}.test.ts"), format!("{imports}\n{code}\n"))
    }

    /// Writes it, over an earlier one of its name. Without code it is declarative.
    pub(crate) fn write(self) -> Extension<'a> {
        let Self { extension, name, manifest, options, code } = self;
        let main = if code.is_empty() { "" } else { "main = \"src/index.ts\"\n" };
        let about = "version = \"1.0.0\"\napi = \"1.0\"\ndescription = \"For a test.\"";
        extension.write("extension.toml", format!("[extension]\nid = \"test.{name}\"\n{about}\n{main}{manifest}"));
        if !code.is_empty() {
            let imports = "import * as tenon from \"tenon\"; import { content, refuse, s } from \"tenon\";";
            let define = format!("const extension = tenon.defineExtension({options});");
            extension.write("src/index.ts", format!("{imports}\n{define}\n{code}export default extension;\n"));
        }
        extension
    }
}

impl Extension<'_> {
    pub(crate) fn write(&self, path: &str, contents: impl AsRef<[u8]>) {
        self.world.write(Path::new(&self.folder).join(path), contents);
    }

    /// Any command, with this extension loaded and approved.
    pub(crate) fn tenon<const N: usize>(&self, arguments: [&str; N]) -> Tenon {
        self.world.tenon(arguments).args(["--yes", "--with", &self.folder])
    }

    pub(crate) fn call(&self, tool: &str) -> Tenon {
        self.tenon(["call", tool])
    }

    /// Calls the tool that [`Draft::bash`] added.
    pub(crate) fn bash(&self, script: &str) -> Tenon {
        self.call("bash").arg(format!("script={script}"))
    }

    pub(crate) fn mcp(&self) -> Mcp {
        self.tenon(["mcp"]).connect()
    }

    /// With no `tsc` to be found.
    pub(crate) fn check(&self) -> Tenon {
        self.world.tenon(["check", &self.folder]).env("PATH", "")
    }

    pub(crate) fn test(&self) -> Tenon {
        self.world.tenon(["test", &self.folder])
    }
}
