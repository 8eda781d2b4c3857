//! From JavaScript to the body of a module in the image.

use rquickjs::loader::{ImportAttributes, Loader, Resolver};
use rquickjs::{CatchResultExt, CaughtError, Ctx, Module, WriteOptions};
use tenon_model::{Code, Diagnostic, Problems};

use super::translate::Output;
use crate::image::{Format, is_own};
use crate::lines::LineTable;
use crate::{engine, sdk};

/// The engine looks up a module's imports even if it only compiles it. This gives it an empty module for each.
pub(super) struct Unlinked;

pub(super) fn compile(ctx: &Ctx<'_>, path: &str, output: &Output<'_>) -> Result<Vec<u8>, Problems> {
    let code = &*output.code;
    // Each function carries a copy of its text, for `toString` alone. In dependencies that is too much to keep.
    let options = WriteOptions { strip_source: !is_own(path), ..WriteOptions::default() };
    let body = match output.format {
        Format::EcmaScript => Module::declare(ctx.clone(), path, code).and_then(|module| module.write(options)),
        Format::CommonJs => engine::compile_script(ctx, path, &wrap(code), options),
        Format::Json | Format::Native | Format::Empty => Ok(code.into()),
    };
    body.catch(ctx).map_err(|error| rejection(path, LineTable(&output.lines), &error).into())
}

/// The function opens on the first line, so that lines keep their numbers.
fn wrap(code: &str) -> String {
    let (comment, code) = code.strip_prefix("#!").map_or(("", code), |rest| ("//", rest));
    format!("(function (exports, require, module, __filename, __dirname) {{{comment}{code}\n}})")
}

/// The parser has accepted the code by now, so this is syntax that the engine lacks, or a bad regular expression.
fn rejection(path: &str, lines: LineTable<'_>, error: &CaughtError<'_>) -> Diagnostic {
    let (message, stack) = match error {
        CaughtError::Exception(exception) => (exception.message().unwrap_or_default(), exception.stack()),
        other => (other.to_string(), None),
    };
    let line = stack.and_then(|stack| {
        let (_, place) = stack.split_once(&format!("{path}:"))?;
        let mut numbers = place.split(|character: char| !character.is_ascii_digit()).map(str::parse);
        Some(lines.source_line(numbers.next()?.ok()?, numbers.next()?.ok()?))
    });
    let problem = Diagnostic::error(Code::Syntax, format!("the JavaScript engine cannot compile this: {message}"));
    Diagnostic { line, ..problem.in_file(path).help("correct it, or write it in standard JavaScript") }
}

impl Resolver for Unlinked {
    fn resolve<'js>(
        &mut self,
        _: &Ctx<'js>,
        _: &str,
        _: &str,
        _: Option<ImportAttributes<'js>>,
    ) -> rquickjs::Result<String> {
        Ok(sdk::EMPTY.to_owned())
    }
}

impl Loader for Unlinked {
    fn load<'js>(
        &mut self,
        ctx: &Ctx<'js>,
        name: &str,
        _: Option<ImportAttributes<'js>>,
    ) -> rquickjs::Result<Module<'js>> {
        Module::declare(ctx.clone(), name, "")
    }
}
