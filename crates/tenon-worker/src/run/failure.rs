//! Errors in both directions: a diagnostic becomes an exception, and an exception becomes a job's `Failure`.

use rquickjs::object::Property;
use rquickjs::{CatchResultExt, Coerced, Ctx, Error, Exception, FromJs, Object, Result, Symbol, Value};
use tenon_model::limits::KIB;
use tenon_model::protocol::{Failure, Thrown};
use tenon_model::{Code, Diagnostic};

use super::convert::{self, Json, Text};
use super::trace;
use crate::image::Image;

/// Holds the code of the diagnostic that an error was made from. Any library may set `error.code`.
const CODE: &str = "tenon.code";
/// Holds the whole `Failure`, on an error that is no fault of the code's. `results.ts` sets it.
const FAILURE: &str = "tenon.failure";

const MESSAGE_BYTES: usize = 256 * KIB;

/// A failure of the worker's own, or of how the host uses it.
pub(crate) fn fault(message: impl Into<String>) -> Failure {
    let (name, message) = ("Error".to_owned(), message.into());
    Failure::Threw(Thrown { name, message, stack: None, at: None, code: Some(Code::WorkerFailed), help: None })
}

/// The exception that the code sees for a diagnostic.
pub(super) fn error<'js>(ctx: &Ctx<'js>, problem: &Diagnostic) -> Result<Object<'js>> {
    let mut message = problem.message.clone();
    message.extend(problem.place().map(|place| format!(" ({place})")));
    message.extend(problem.detail.as_ref().map(|detail| format!("\n{detail}")));
    // The web's `fetch` rejects with a `TypeError`, and libraries that retry look for one.
    let error = new_error(ctx, problem.code == Code::Network, &message)?;
    if problem.code == Code::NotGranted {
        error.prop("name", Property::from("NotGranted").writable().configurable())?;
    }
    error.prop(Symbol::new_global(ctx.clone(), CODE)?, Property::from(Json(problem.code)))?;
    error.set("code", problem.code.as_str())?;
    if let Some(help) = &problem.help {
        error.set("help", help)?;
    }
    trace::restack(&error, &trace::frames(&error))?;
    Ok(error)
}

pub(super) fn throw(ctx: &Ctx<'_>, problem: &Diagnostic) -> Error {
    raise(ctx, error(ctx, problem))
}

pub(super) fn throw_type(ctx: &Ctx<'_>, message: &str) -> Error {
    raise(ctx, mistake(ctx, message, None))
}

pub(super) fn throw_mistake(ctx: &Ctx<'_>, message: &str, help: &str) -> Error {
    raise(ctx, mistake(ctx, message, Some(help)))
}

pub(super) fn raise<'js>(ctx: &Ctx<'js>, error: Result<Object<'js>>) -> Error {
    error.map_or_else(|error| error, |error| ctx.throw(error.into_value()))
}

/// Takes the pending exception. Anything can be thrown, and reading it can throw again, so every part is optional.
pub(super) fn of(ctx: &Ctx<'_>, image: &Image, error: Error) -> Failure {
    if !error.is_exception() {
        return fault(error.to_string());
    }
    let thrown = ctx.catch();
    let Some((error, message)) = thrown.as_object().and_then(|error| Some((error, text(error, "message")?))) else {
        let message = cut(describe(&thrown).unwrap_or_else(|| format!("a value of type {}", thrown.type_name())));
        let help = Some("throw `new Error(message)`, which also records where".to_owned());
        return Failure::Threw(Thrown { name: "Error".to_owned(), message, stack: None, at: None, code: None, help });
    };
    if let Some(failure) = marked(error, FAILURE) {
        return failure;
    }
    let name = text(error, "name").unwrap_or_else(|| "Error".to_owned());
    let mut frames = trace::frames(error);
    // Endless recursion repeats one frame.
    frames.dedup();
    Failure::Threw(Thrown {
        at: trace::innermost(image, &frames),
        stack: Some(cut(frames.join("\n"))).filter(|stack| !stack.is_empty()),
        code: marked(error, CODE),
        help: text(error, "help").map(cut).or_else(|| instead_of_node(&name, &message).map(str::to_owned)),
        name: cut(name),
        message: cut(message),
    })
}

/// A property, if it can be read and is a string.
pub(super) fn text(object: &Object<'_>, key: &str) -> Option<String> {
    object.get(key).catch(object.ctx()).ok().map(|Text(text)| text)
}

fn mistake<'js>(ctx: &Ctx<'js>, message: &str, help: Option<&str>) -> Result<Object<'js>> {
    let error = new_error(ctx, true, message)?;
    if let Some(help) = help {
        error.set("help", help)?;
    }
    trace::restack(&error, &trace::frames(&error))?;
    Ok(error)
}

/// The message is set afterwards, since the engine cuts short one that it formats.
fn new_error<'js>(ctx: &Ctx<'js>, is_type_error: bool, message: &str) -> Result<Object<'js>> {
    let error = if is_type_error {
        Exception::throw_type(ctx, "");
        Object::from_js(ctx, ctx.catch())?
    } else {
        Exception::from_message(ctx.clone(), "")?.into_object()
    };
    error.prop("message", Property::from(message).writable().configurable())?;
    Ok(error)
}

fn marked<T: serde::de::DeserializeOwned>(error: &Object<'_>, key: &str) -> Option<T> {
    let ctx = error.ctx();
    let mark = Symbol::new_global(ctx.clone(), key).and_then(|key| error.get::<_, Value>(key));
    mark.and_then(|mark| convert::from_json("the error", mark)).catch(ctx).ok()?
}

fn describe(thrown: &Value<'_>) -> Option<String> {
    let ctx = thrown.ctx();
    let text = match thrown.as_object() {
        Some(object) => ctx.json_stringify(object.clone()).catch(ctx).ok()??,
        None => thrown.get::<Coerced<rquickjs::String>>().catch(ctx).ok()?.0,
    };
    Text::from_js(ctx, text.into_value()).ok().map(|Text(text)| text)
}

fn cut(mut text: String) -> String {
    if text.len() > MESSAGE_BYTES {
        text.truncate(text.floor_char_boundary(MESSAGE_BYTES));
        text.push('…');
    }
    text
}

/// What to use in place of a global of Node's.
fn instead_of_node(name: &str, message: &str) -> Option<&'static str> {
    Some(match message.strip_suffix(" is not defined").filter(|_| name == "ReferenceError")? {
        "process" => "extensions do not run in Node: use ctx.env(name), ctx.workspace and ctx.run(argv)",
        "Buffer" => "extensions do not run in Node: use Uint8Array, with TextEncoder, TextDecoder and toBase64()",
        "require" | "module" | "exports" => "this is an ES module: use `import` and `export`, or name the file .cjs",
        "__dirname" | "__filename" => "read a file of the package with ctx.asset(path)",
        "global" | "window" | "self" => "use globalThis",
        "setImmediate" => "use setTimeout(callback, 0)",
        _ => return None,
    })
}
