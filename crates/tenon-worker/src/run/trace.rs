//! Stack traces: written in terms of the source when an error is made, and read back when one ends a job.

use std::fmt::Write;
use std::rc::Rc;

use rquickjs::function::This;
use rquickjs::object::Property;
use rquickjs::{Ctx, FromJs, Function, Object, Result};
use tenon_model::Location;

use super::convert::Text;
use super::failure::text;
use crate::image::{Image, is_own};
use crate::{engine, sdk};

/// The SDK's frames and those of a schema library count too, and the author's line must still be among them.
const FRAMES: u32 = 32;
const INDENT: &str = "    ";

pub(super) fn install<'js>(ctx: &Ctx<'js>, image: Rc<Image>) -> Result<()> {
    let prepare = move |ctx: Ctx<'js>, error: Object<'js>, sites: Vec<Object<'js>>| {
        engine::with_headroom(&ctx, || describe(&image, &sites).map(|frames| stack(&error, &frames)))
    };
    let class: Object = ctx.globals().get("Error")?;
    class.set("stackTraceLimit", FRAMES)?;
    class.set("prepareStackTrace", Function::new(ctx.clone(), prepare)?)
}

/// The `at ...` lines of an error's stack, innermost first.
pub(super) fn frames(error: &Object<'_>) -> Vec<String> {
    let stack = text(error, "stack").unwrap_or_default();
    // A message may quote another error's stack.
    let quoting = text(error, "message").filter(|message| message.contains('\n'));
    let own = quoting.and_then(|message| stack.split_once(&message)).map_or(&*stack, |(_, rest)| rest);
    let frames = own.lines().filter_map(|line| line.strip_prefix(INDENT)).filter(|line| line.starts_with("at "));
    frames.map(str::to_owned).collect()
}

/// Writes an error's stack anew, with its present name and message.
pub(super) fn restack(error: &Object<'_>, frames: &[String]) -> Result<()> {
    error.prop("stack", Property::from(stack(error, frames)).writable().configurable())
}

/// The first of the frames that is in the package's own code.
pub(super) fn innermost(image: &Image, frames: &[String]) -> Option<Location> {
    frames.iter().find_map(|frame| {
        let (rest, line) = frame.strip_prefix("at ")?.trim_end_matches(')').rsplit_once(':')?;
        // Both a function's name and a path can hold a bracket, so every reading is tried.
        let mut readings = std::iter::once(rest).chain(rest.match_indices(" (").map(|(start, _)| &rest[start + 2..]));
        let file = readings.find(|path| image.find(path).is_some()).filter(|path| is_own(path))?;
        Some(Location { file: file.to_owned(), line: line.parse().ok()? })
    })
}

/// Opens with the name and the message, as stacks do in Node.
fn stack(error: &Object<'_>, frames: &[String]) -> String {
    let mut stack = text(error, "name").unwrap_or_else(|| "Error".to_owned());
    if let Some(message) = text(error, "message").filter(|message| !message.is_empty()) {
        let _ = write!(stack, ": {message}");
    }
    for frame in frames {
        let _ = write!(stack, "\n{INDENT}{frame}");
    }
    stack
}

/// Leaves out the frames of the engine and of the SDK.
fn describe(image: &Image, sites: &[Object<'_>]) -> Result<Vec<String>> {
    let mut frames = Vec::new();
    let mut callee = None;
    for site in sites {
        let name = field::<Option<Text>>(site, "getFunctionName")?.map(|Text(name)| name);
        if let Some(Text(file)) = field::<Option<Text>>(site, "getFileName")?.filter(|Text(file)| !sdk::holds(file)) {
            let line = source_line(image, site, &file, callee.as_deref())?;
            frames.push(match &name {
                Some(name) => format!("at {name} ({file}:{line})"),
                None => format!("at {file}:{line}"),
            });
        }
        callee = name;
    }
    Ok(frames)
}

fn source_line(image: &Image, site: &Object<'_>, file: &str, callee: Option<&str>) -> Result<u32> {
    let number = |method| field::<i32>(site, method).map(|number| number.max(1).unsigned_abs());
    let line = number("getLineNumber")?;
    let Some(id) = image.find(file) else { return Ok(line) };
    let line = image.lines(id).source_line(line, number("getColumnNumber")?);
    let mut calls = image.modules[id].long_calls.iter();
    Ok(calls.find(|call| call.reported_line == line && Some(&*call.callee) == callee).map_or(line, |call| call.line))
}

fn field<'js, T: FromJs<'js>>(site: &Object<'js>, method: &str) -> Result<T> {
    site.get::<_, Function>(method)?.call((This(site.clone()),))
}
