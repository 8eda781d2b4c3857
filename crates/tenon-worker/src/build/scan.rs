//! What a module's syntax tree says about it: its imports, the capabilities it seems to use, and its long calls.

use oxc::ast::ast::{
    ArrowFunctionExpression, BinaryExpression, CallExpression, ExportAllDeclaration, ExportFromDeclaration, Expression,
    Function, IdentifierReference, ImportDeclaration, ImportDeclarationSpecifier, ImportExpression, Program,
};
use oxc::ast_visit::{Visit, walk};
use oxc::span::{GetSpan, Span};
use oxc::syntax::module_record::ModuleRecord;
use oxc::syntax::scope::ScopeFlags;
use tenon_model::Location;
use tenon_model::protocol::CapabilityUse;

use crate::image::{Form, Format, ImportSite, is_own};
use crate::lines::{LineStarts, LongCall};

#[derive(Default)]
pub(super) struct Findings {
    pub(super) imports: Vec<ImportSite>,
    pub(super) uses: Vec<CapabilityUse>,
    pub(super) long_calls: Vec<LongCall>,
}

/// Takes the tree once its types are gone, so that an import of types alone is not followed.
pub(super) fn program(program: &Program<'_>, format: Format, path: &str, starts: &LineStarts) -> Findings {
    let mut scan = Scan { format, path, starts, is_own: is_own(path), last_placed: 0, found: Findings::default() };
    scan.visit_program(program);
    scan.found
}

/// The static imports that the parser met in a file with errors.
pub(super) fn salvage(record: &ModuleRecord<'_>, starts: &LineStarts) -> Findings {
    let sites = record.requested_modules.iter().filter_map(|(specifier, requests)| {
        let line = starts.line(requests.iter().find(|request| !request.is_type)?.span.start);
        Some(ImportSite { specifier: specifier.to_string(), form: Form::Static, line, names: Vec::new() })
    });
    Findings { imports: sites.collect(), ..Findings::default() }
}

/// The key under `[capabilities]` that a call needs, by the names in its callee.
fn capability(callee: &[&str]) -> Option<&'static str> {
    Some(match callee {
        ["fetch"] | ["globalThis", "fetch"] => "net",
        [.., "ctx" | "context", "files", "read" | "bytes" | "list"] => "read",
        [.., "ctx" | "context", "files", "write" | "remove"] => "write",
        [.., "ctx" | "context", "run"] => "run",
        [.., "ctx" | "context", "env"] => "env",
        [.., "ctx" | "context", "secret"] => "secrets",
        [.., "ctx" | "context", "callTool"] => "call",
        _ => return None,
    })
}

struct Scan<'a> {
    format: Format,
    path: &'a str,
    starts: &'a LineStarts,
    is_own: bool,
    /// The offset that the engine would give for a call that ended here. See [`LongCall`].
    last_placed: u32,
    found: Findings,
}

impl Scan<'_> {
    fn import(&mut self, specifier: &str, form: Form, span: Span, names: Vec<String>) {
        self.found.imports.push(ImportSite {
            specifier: specifier.into(),
            form,
            line: self.starts.line(span.start),
            names,
        });
    }
}

impl<'a> Visit<'a> for Scan<'_> {
    fn visit_import_declaration(&mut self, import: &ImportDeclaration<'a>) {
        let names = import.specifiers.iter().flatten().filter_map(|specifier| match specifier {
            ImportDeclarationSpecifier::ImportSpecifier(named) => Some(named.imported.name().to_string()),
            ImportDeclarationSpecifier::ImportDefaultSpecifier(_) => Some("default".to_owned()),
            ImportDeclarationSpecifier::ImportNamespaceSpecifier(_) => None,
        });
        self.import(&import.source.value, Form::Static, import.source.span, names.collect());
    }

    fn visit_export_from_declaration(&mut self, export: &ExportFromDeclaration<'a>) {
        let names = export.specifiers.iter().map(|specifier| specifier.local.name().to_string());
        self.import(&export.source.value, Form::Static, export.source.span, names.collect());
    }

    fn visit_export_all_declaration(&mut self, export: &ExportAllDeclaration<'a>) {
        self.import(&export.source.value, Form::Static, export.source.span, Vec::new());
    }

    fn visit_import_expression(&mut self, import: &ImportExpression<'a>) {
        if let Some(specifier) = literal(&import.source) {
            self.import(specifier, Form::Dynamic, import.span, Vec::new());
        }
        walk::walk_import_expression(self, import);
    }

    fn visit_call_expression(&mut self, call: &CallExpression<'a>) {
        if self.format == Format::CommonJs
            && call.callee.is_specific_id("require")
            && let [argument] = &call.arguments[..]
            && let Some(specifier) = argument.as_expression().and_then(literal)
        {
            self.import(specifier, Form::Require, call.span, Vec::new());
        } else if self.is_own {
            let callee = names(&call.callee);
            self.found.uses.extend(capability(&callee).map(|capability| CapabilityUse {
                capability: capability.to_owned(),
                call: callee.join("."),
                at: Location { file: self.path.to_owned(), line: self.starts.line(call.span.start) },
            }));
        }
        self.visit_expression(&call.callee);
        self.last_placed = call.arguments.first().map_or(call.span.end, |first| first.span().start);
        self.visit_arguments(&call.arguments);
        let (line, reported_line) = (self.starts.line(call.callee.span().end), self.starts.line(self.last_placed));
        if let Some(callee) = call.callee_name().filter(|_| self.is_own && line < reported_line) {
            self.found.long_calls.push(LongCall { callee: callee.to_owned(), line, reported_line });
        }
    }

    fn visit_identifier_reference(&mut self, identifier: &IdentifierReference<'a>) {
        self.last_placed = identifier.span.start;
    }

    fn visit_binary_expression(&mut self, binary: &BinaryExpression<'a>) {
        self.visit_expression(&binary.left);
        self.last_placed = binary.right.span().start;
        self.visit_expression(&binary.right);
    }

    // A function's places are its own.
    fn visit_function(&mut self, function: &Function<'a>, flags: ScopeFlags) {
        let outer = self.last_placed;
        walk::walk_function(self, function, flags);
        self.last_placed = outer;
    }

    fn visit_arrow_function_expression(&mut self, function: &ArrowFunctionExpression<'a>) {
        let outer = self.last_placed;
        walk::walk_arrow_function_expression(self, function);
        self.last_placed = outer;
    }
}

fn literal<'a>(expression: &Expression<'a>) -> Option<&'a str> {
    match expression.get_inner_expression() {
        Expression::StringLiteral(literal) => Some(literal.value.as_str()),
        Expression::TemplateLiteral(template) => template.single_quasi().map(|text| text.as_str()),
        _ => None,
    }
}

/// `a.b.c` as its three names. It is empty for a callee that is more than a chain of names.
fn names<'a>(mut expression: &Expression<'a>) -> Vec<&'a str> {
    let mut names = Vec::new();
    let first = loop {
        match expression.get_inner_expression() {
            Expression::StaticMemberExpression(member) => {
                names.push(member.property.name.as_str());
                expression = &member.object;
            }
            Expression::Identifier(identifier) => break identifier.name.as_str(),
            Expression::ThisExpression(_) => break "this",
            _ => return Vec::new(),
        }
    };
    names.push(first);
    names.reverse();
    names
}
