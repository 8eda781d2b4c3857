//! What a module's syntax tree says about it: what it imports, and which capabilities it seems to use.

use oxc::ast::ast::{
    CallExpression, ExportAllDeclaration, ExportFromDeclaration, Expression, ImportDeclaration,
    ImportDeclarationSpecifier, ImportExpression, Program,
};
use oxc::ast_visit::{Visit, walk};
use oxc::span::Span;
use oxc::syntax::module_record::ModuleRecord;
use tenon_model::Location;
use tenon_model::protocol::CapabilityUse;

use crate::image::{Form, Format, ImportSite, is_own};
use crate::lines::LineStarts;

/// Takes the tree once its types are gone, so that an import of types alone is not followed.
pub(super) fn program(
    program: &Program<'_>,
    format: Format,
    path: &str,
    starts: &LineStarts,
) -> (Vec<ImportSite>, Vec<CapabilityUse>) {
    let mut scan = Scan { format, path, starts, is_own: is_own(path), imports: Vec::new(), uses: Vec::new() };
    scan.visit_program(program);
    (scan.imports, scan.uses)
}

/// The static imports that the parser met in a file with errors.
pub(super) fn salvage(record: &ModuleRecord<'_>, starts: &LineStarts) -> Vec<ImportSite> {
    let sites = record.requested_modules.iter().filter_map(|(specifier, requests)| {
        let line = starts.line(requests.iter().find(|request| !request.is_type)?.span.start);
        Some(ImportSite { specifier: specifier.to_string(), form: Form::Static, line, names: Vec::new() })
    });
    sites.collect()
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
    imports: Vec<ImportSite>,
    uses: Vec<CapabilityUse>,
}

impl Scan<'_> {
    fn import(&mut self, specifier: &str, form: Form, span: Span, names: Vec<String>) {
        self.imports.push(ImportSite { specifier: specifier.into(), form, line: self.starts.line(span.start), names });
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
            self.uses.extend(capability(&callee).map(|capability| CapabilityUse {
                capability: capability.to_owned(),
                call: callee.join("."),
                at: Location { file: self.path.to_owned(), line: self.starts.line(call.span.start) },
            }));
        }
        walk::walk_call_expression(self, call);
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
