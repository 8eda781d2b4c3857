//! The functions that the SDK's core imports from `native.js`. Their types are in `sdk/native.d.ts`.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;
use std::time::{Duration, Instant};

use rquickjs::convert::List;
use rquickjs::function::Func;
use rquickjs::{Ctx, Error, JsLifetime, Object, Result, TypedArray, Value};
use tenon_model::limits::LOG_BYTES;
use tenon_model::protocol::{FromWorker, Progress};

use super::agenda::Agenda;
use super::convert::{self, Bytes, Json, Text};
use super::modules::Modules;
use super::{failure, trace};
use crate::channel::{Channel, Closed};
use crate::image::{ENTRY, Image};
use crate::sdk;

pub(super) fn install<'js>(
    ctx: &Ctx<'js>,
    image: &Rc<Image>,
    channel: &Rc<Channel>,
    agenda: &Rc<Agenda>,
) -> Result<Object<'js>> {
    ctx.store_userdata(Unhandled::default()).map_err(|_| Error::Unknown)?;
    let native = Object::new(ctx.clone())?;
    add_messages(&native, channel, agenda)?;
    add_timers(&native, agenda)?;
    add_modules(&native, image)?;
    add_errors(&native, image)?;
    native.set("encodeUtf8", Func::from(|Text(text): Text| Bytes(text.into_bytes())))?;
    native.set("decodeUtf8", Func::from(|Bytes(bytes): Bytes| String::from_utf8_lossy(&bytes).into_owned()))?;
    Ok(native)
}

/// The engine calls this when a promise is rejected with no handler, and again if it gets one later.
pub(super) fn track_rejection<'js>(ctx: Ctx<'js>, promise: Value<'js>, reason: Value<'js>, is_handled: bool) {
    if is_handled {
        mark_handled(&promise);
    } else if let Some(unhandled) = ctx.userdata::<Unhandled>() {
        unhandled.0.borrow_mut().insert(promise, (Instant::now(), reason));
    }
}

pub(super) fn mark_handled<'js>(promise: &Value<'js>) {
    if let Some(unhandled) = promise.ctx().userdata::<Unhandled<'js>>() {
        unhandled.0.borrow_mut().remove(promise);
    }
}

/// When and why each promise was rejected that nothing handles.
#[derive(Default)]
struct Unhandled<'js>(RefCell<HashMap<Value<'js>, (Instant, Value<'js>)>>);

// SAFETY: `'js` is the only lifetime in the type, and `Changed` is the same type with another.
unsafe impl<'js> JsLifetime<'js> for Unhandled<'js> {
    type Changed<'to> = Unhandled<'to>;
}

type Blobs<'js> = Vec<TypedArray<'js, u8>>;

fn add_messages<'js>(native: &Object<'js>, channel: &Rc<Channel>, agenda: &Rc<Agenda>) -> Result<()> {
    let (host, waiting) = (Rc::clone(channel), Rc::clone(agenda));
    let send = move |Text(what): Text, request: Value<'js>, blobs: Blobs<'js>| -> Result<u64> {
        let (id, frame) = encode_request(&host, &what, request, blobs)?;
        waiting.request(id, frame)?;
        Ok(id)
    };
    native.set("send", Func::from(send))?;

    let host = Rc::clone(channel);
    let ask = move |ctx: Ctx<'js>, Text(what): Text, request: Value<'js>| {
        let (id, frame) = encode_request(&host, &what, request, Vec::new())?;
        host.write(&frame)?;
        convert::reply(&ctx, host.answer_to(id)?.map_err(|problem| failure::throw(&ctx, &problem))?)
    };
    native.set("ask", Func::from(ask))?;

    let waiting = Rc::clone(agenda);
    native.set("abandon", Func::from(move |id: u64| waiting.abandon(id).map_err(Error::from)))?;

    let host = Rc::clone(channel);
    let log = move |text: Text| host.send(FromWorker::Log { text: cut(text) }).map_err(Error::from);
    native.set("log", Func::from(log))?;

    let host = Rc::clone(channel);
    let progress = move |done: f64, total: Option<f64>, message: Option<Text>| {
        host.send(FromWorker::Progress(Progress { done, total, message: message.map(cut) })).map_err(Error::from)
    };
    native.set("progress", Func::from(progress))
}

/// Going through the protocol's own type means that the host never gets a request it cannot read.
fn encode_request<'js>(host: &Channel, what: &str, request: Value<'js>, blobs: Blobs<'js>) -> Result<(u64, Vec<u8>)> {
    let ctx = request.ctx().clone();
    let request = convert::from_json(what, request)?;
    let id = host.next_id();
    Ok((id, convert::encode(&ctx, what, FromWorker::Request { id, request }, Bytes::all(&ctx, what, blobs)?)?))
}

fn add_timers(native: &Object<'_>, agenda: &Rc<Agenda>) -> Result<()> {
    let waiting = Rc::clone(agenda);
    let set = move |id: u64, delay: u32| waiting.set_timer(id, Instant::now() + Duration::from_millis(delay.into()));
    native.set("setTimer", Func::from(set))?;
    let waiting = Rc::clone(agenda);
    native.set("clearTimer", Func::from(move |id: u64| waiting.clear_timer(id)))
}

fn add_modules<'js>(native: &Object<'js>, image: &Image) -> Result<()> {
    let load = |ctx: Ctx<'js>, file: String| Modules::of(&ctx)?.load_sdk(&format!("{}{file}", sdk::ROOT));
    native.set("load", Func::from(load))?;
    let evaluate_entry = |ctx: Ctx<'js>| -> Result<_> {
        let modules = Modules::of(&ctx)?;
        Ok(List((modules.evaluate(ENTRY)?, modules.namespace(ENTRY)?)))
    };
    native.set("evaluateEntry", Func::from(evaluate_entry))?;
    native.set("entryPath", &image.modules[ENTRY].path)
}

fn add_errors<'js>(native: &Object<'js>, image: &Rc<Image>) -> Result<()> {
    let image = Rc::clone(image);
    native.set("locate", Func::from(move |site: Object<'js>| Json(trace::innermost(&image, &trace::frames(&site)))))?;
    let restack = |error: Object<'js>, site: Object<'js>| trace::restack(&error, &trace::frames(&site));
    native.set("restack", Func::from(restack))?;
    let take_unhandled = |ctx: Ctx<'js>| {
        let unhandled = ctx.userdata::<Unhandled>().map(|unhandled| unhandled.0.take().into_values());
        let mut rejections: Vec<_> = unhandled.into_iter().flatten().collect();
        rejections.sort_by_key(|(when, _)| *when);
        rejections.into_iter().map(|(_, reason)| reason).collect::<Vec<_>>()
    };
    native.set("takeUnhandled", Func::from(take_unhandled))
}

fn cut(Text(mut text): Text) -> String {
    text.truncate(text.floor_char_boundary(LOG_BYTES));
    text
}

/// The code may catch this, but the event loop finds the socket closed when it next uses it.
impl From<Closed> for Error {
    fn from(Closed: Closed) -> Self {
        Self::Io(std::io::ErrorKind::BrokenPipe.into())
    }
}
