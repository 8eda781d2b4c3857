//! From a source file to the JavaScript that the engine compiles: parsing, checking, and taking the types out.

use std::borrow::Cow;
use std::path::Path;

use oxc::allocator::Allocator;
use oxc::ast::ast::{Program, Statement};
use oxc::codegen::{Codegen, CodegenOptions, CommentOptions};
use oxc::diagnostics::{Diagnostics, OxcDiagnostic};
use oxc::parser::{ParseOptions, Parser};
use oxc::semantic::{Scoping, SemanticBuilder};
use oxc::span::SourceType;
use oxc::transformer::{Module, TransformOptions, Transformer};
use serde::de::IgnoredAny;
use tenon_model::{Code, Diagnostic, Problems};

use super::scan::{self, Findings};
use crate::image::{Format, is_own};
use crate::lines::{LineStarts, LineTable};

#[derive(Clone, Copy)]
pub(super) enum Language {
    Json,
    Code(SourceType),
}

/// A file that does not compile may still have imports, and their problems are worth reporting too.
pub(super) struct Translation<'a> {
    pub(super) output: Result<Output<'a>, Problems>,
    pub(super) findings: Findings,
}

pub(super) struct Output<'a> {
    pub(super) format: Format,
    pub(super) code: Cow<'a, str>,
    /// An encoded [`LineTable`].
    pub(super) lines: Vec<u8>,
}

impl Language {
    pub(super) fn of(path: &str) -> Result<Self, Box<Diagnostic>> {
        Ok(Self::Code(match Path::new(path).extension().and_then(|extension| extension.to_str()) {
            Some("json") => return Ok(Self::Json),
            Some("ts" | "mts" | "cts") => SourceType::ts().with_module(true),
            Some("mjs") => SourceType::mjs(),
            Some("cjs") => SourceType::cjs(),
            Some("js") | None => SourceType::unambiguous(),
            Some(other) => {
                let message =
                    format!("{path} cannot be imported: a .{other} file is not TypeScript, JavaScript or JSON");
                let help = match other {
                    "tsx" | "jsx" => "JSX is not supported; write it as a .ts or .js file",
                    "node" | "wasm" => "use a package that is plain JavaScript, or start a program with ctx.run",
                    _ => "read a file of the package with ctx.asset(path)",
                };
                return Err(Box::new(Diagnostic::error(Code::Import, message).help(help)));
            }
        }))
    }
}

pub(super) fn translate<'a>(path: &str, language: Language, source: &'a str) -> Translation<'a> {
    let source = source.strip_prefix('\u{feff}').unwrap_or(source);
    let Language::Code(source_type) = language else {
        return Translation { output: json(path, source), findings: Findings::default() };
    };
    let file = File { path, source, starts: LineStarts::of(source) };
    let allocator = Allocator::default();
    let options = ParseOptions {
        // Until it is parsed, a .js file may be CommonJS, which is the body of a function.
        allow_return_outside_function: !source_type.is_module(),
        // The engine checks these too, but does not say on which line.
        parse_regular_expression: is_own(path),
        ..ParseOptions::default()
    };
    let mut parsed = Parser::new(&allocator, source, source_type).with_options(options).parse();
    let output = file.accept(&parsed.diagnostics).and_then(|()| file.lower(&allocator, &mut parsed.program));
    let findings = match &output {
        Ok(output) => scan::program(&parsed.program, output.format, path, &file.starts),
        Err(_) => scan::salvage(&parsed.module_record, &file.starts),
    };
    Translation { output, findings }
}

fn json<'a>(path: &str, source: &'a str) -> Result<Output<'a>, Problems> {
    serde_json::from_str::<IgnoredAny>(source).map_err(|error| {
        let problem = Diagnostic::error(Code::Syntax, format!("the file is not valid JSON: {error}"))
            .help("correct it; JSON has no comments and no trailing commas");
        Diagnostic { line: Some(error.line().max(1) as u32), ..problem.in_file(path) }
    })?;
    Ok(Output { format: Format::Json, code: source.into(), lines: Vec::new() })
}

struct File<'path, 'source> {
    path: &'path str,
    source: &'source str,
    starts: LineStarts,
}

impl<'source> File<'_, 'source> {
    fn lower<'a>(&self, allocator: &'a Allocator, program: &mut Program<'a>) -> Result<Output<'source>, Problems> {
        let is_typescript = program.source_type.is_typescript();
        let checked = SemanticBuilder::new().with_check_syntax_error(true).with_enum_eval(is_typescript).build(program);
        self.accept(&checked.diagnostics)?;
        if is_typescript {
            let scoping = checked.semantic.into_scoping();
            return self.strip_types(allocator, program, scoping);
        }
        let format = if program.source_type.is_module() { Format::EcmaScript } else { Format::CommonJs };
        Ok(Output { format, code: self.source.into(), lines: Vec::new() })
    }

    fn strip_types<'a>(
        &self,
        allocator: &'a Allocator,
        program: &mut Program<'a>,
        scoping: Scoping,
    ) -> Result<Output<'source>, Problems> {
        let may_be_commonjs = self.path.ends_with(".cts");
        let mut options = TransformOptions::default();
        options.env.module = if may_be_commonjs { Module::CommonJS } else { Module::Esm };
        let transformer = Transformer::new(allocator, Path::new(self.path), &options);
        self.accept(&transformer.build_with_scoping(scoping, program).diagnostics)?;

        // The transformer leaves `export {}` where it took out the last import, and a function's body cannot hold that.
        program.body.retain(
            |statement| !matches!(statement, Statement::ExportNamedDeclaration(export) if export.specifiers.is_empty()),
        );
        let is_commonjs = may_be_commonjs && !program.body.iter().any(Statement::is_module_declaration);

        let options = CodegenOptions {
            source_map_path: Some(self.path.into()),
            comments: CommentOptions::disabled(),
            ..CodegenOptions::default()
        };
        let generated = Codegen::new().with_options(options).build(program);
        let tokens = generated.map.iter().flat_map(|map| map.get_tokens());
        let lines = LineTable::encode(tokens.map(|at| [at.get_dst_line(), at.get_dst_col(), at.get_src_line()]));
        let format = if is_commonjs { Format::CommonJs } else { Format::EcmaScript };
        Ok(Output { format, code: generated.code.into(), lines })
    }

    fn accept(&self, diagnostics: &Diagnostics) -> Result<(), Problems> {
        let problems: Vec<_> = diagnostics.errors().map(|error| self.problem(error)).collect();
        if problems.is_empty() { Ok(()) } else { Err(Problems(problems)) }
    }

    fn problem(&self, error: &OxcDiagnostic) -> Diagnostic {
        // Other labels point back at where a bracket was opened, or a name first declared.
        let label = error.labels.iter().max_by_key(|label| (label.primary(), label.offset()));
        let help = error.help.as_deref().unwrap_or("correct the code at this line, or just before it");
        let problem = Diagnostic::error(Code::Syntax, &*error.message).in_file(self.path).help(help);
        Diagnostic { line: label.map(|label| self.starts.line(label.offset())), ..problem }
    }
}
