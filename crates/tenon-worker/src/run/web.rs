//! The functions that the web globals import from `web/native.js`. Their types are in `sdk/web/native.d.ts`.

use std::cell::RefCell;

use encoding_rs::{Decoder, DecoderResult, Encoding};
use rquickjs::convert::List;
use rquickjs::function::Func;
use rquickjs::{Ctx, Function, Object, Result};
use sha2::Digest;
use url::{Url, form_urlencoded, quirks};

use super::convert::{Bytes, Text};
use super::failure;

pub(super) fn functions<'js>(ctx: &Ctx<'js>) -> Result<Object<'js>> {
    let native = Object::new(ctx.clone())?;
    native.set("parseUrl", Func::from(parse_url))?;
    native.set("changeUrl", Func::from(change_url))?;
    native.set("parseQuery", Func::from(parse_query))?;
    native.set("serializeQuery", Func::from(serialize_query))?;
    native.set("encodingName", Func::from(|Text(label): Text| encoding(&label).map(Encoding::name)))?;
    native.set("newDecoder", Func::from(new_decoder))?;
    native.set("digest", Func::from(digest))?;
    native.set("randomBytes", Func::from(random_bytes))?;
    Ok(native)
}

fn parse_url<'js>(ctx: Ctx<'js>, Text(input): Text, base: Option<Text>) -> Result<Option<Object<'js>>> {
    let url = match base {
        Some(Text(base)) => Url::parse(&base).and_then(|base| base.join(&input)),
        None => Url::parse(&input),
    };
    url.ok().map(|url| parts(ctx, &url)).transpose()
}

fn change_url<'js>(ctx: Ctx<'js>, href: String, part: String, Text(value): Text) -> Result<Object<'js>> {
    let mut url = Url::parse(&href).map_err(|error| failure::throw_type(&ctx, &format!("Invalid URL: {error}")))?;
    // By the standard, a setter ignores a value that does not fit.
    match part.as_str() {
        "protocol" => _ = quirks::set_protocol(&mut url, &value),
        "username" => _ = quirks::set_username(&mut url, &value),
        "password" => _ = quirks::set_password(&mut url, &value),
        "host" => _ = quirks::set_host(&mut url, &value),
        "hostname" => _ = quirks::set_hostname(&mut url, &value),
        "port" => _ = quirks::set_port(&mut url, &value),
        "pathname" => quirks::set_pathname(&mut url, &value),
        "search" => quirks::set_search(&mut url, &value),
        "hash" => quirks::set_hash(&mut url, &value),
        _ => {}
    }
    parts(ctx, &url)
}

fn parts<'js>(ctx: Ctx<'js>, url: &Url) -> Result<Object<'js>> {
    let parts = Object::new(ctx)?;
    for (name, value) in [
        ("href", quirks::href(url)),
        ("origin", &quirks::origin(url)),
        ("protocol", quirks::protocol(url)),
        ("username", quirks::username(url)),
        ("password", quirks::password(url)),
        ("host", quirks::host(url)),
        ("hostname", quirks::hostname(url)),
        ("port", quirks::port(url)),
        ("pathname", quirks::pathname(url)),
        ("search", quirks::search(url)),
        ("hash", quirks::hash(url)),
    ] {
        parts.set(name, value)?;
    }
    Ok(parts)
}

fn parse_query(Text(query): Text) -> Vec<List<(String, String)>> {
    form_urlencoded::parse(query.as_bytes()).into_owned().map(List).collect()
}

fn serialize_query(pairs: Vec<List<(Text, Text)>>) -> String {
    let pairs = pairs.into_iter().map(|List((Text(name), Text(value)))| (name, value));
    form_urlencoded::Serializer::new(String::new()).extend_pairs(pairs).finish()
}

fn encoding(label: &str) -> Option<&'static Encoding> {
    Encoding::for_label_no_replacement(label.as_bytes())
}

/// Gives a function that decodes one stream after another.
fn new_decoder<'js>(ctx: Ctx<'js>, Text(label): Text, fatal: bool, keep_mark: bool) -> Result<Option<Function<'js>>> {
    let Some(encoding) = encoding(&label) else { return Ok(None) };
    let fresh = move || match keep_mark {
        true => encoding.new_decoder_without_bom_handling(),
        false => encoding.new_decoder_with_bom_removal(),
    };
    let decoder = RefCell::new(fresh());
    let decode_next = move |Bytes(bytes): Bytes, last: bool| {
        let text = decode(&mut decoder.borrow_mut(), &bytes, last, fatal);
        if last || text.is_none() {
            decoder.replace(fresh());
        }
        text
    };
    Function::new(ctx, decode_next).map(Some)
}

fn decode(decoder: &mut Decoder, bytes: &[u8], last: bool, fatal: bool) -> Option<String> {
    let mut text = String::with_capacity(decoder.max_utf8_buffer_length(bytes.len())?);
    if fatal {
        let (result, _) = decoder.decode_to_string_without_replacement(bytes, &mut text, last);
        return (result == DecoderResult::InputEmpty).then_some(text);
    }
    // There is room for the worst case, so it reads all of the input.
    let _ = decoder.decode_to_string(bytes, &mut text, last);
    Some(text)
}

fn digest(Text(algorithm): Text, Bytes(data): Bytes) -> Option<Bytes> {
    Some(Bytes(match algorithm.as_str() {
        "SHA-1" => sha1::Sha1::digest(data).to_vec(),
        "SHA-256" => sha2::Sha256::digest(data).to_vec(),
        "SHA-384" => sha2::Sha384::digest(data).to_vec(),
        "SHA-512" => sha2::Sha512::digest(data).to_vec(),
        _ => return None,
    }))
}

fn random_bytes(ctx: Ctx<'_>, length: u32) -> Result<Bytes> {
    let mut bytes = vec![0; length as usize];
    getrandom::fill(&mut bytes).map_err(|error| failure::throw_type(&ctx, &format!("no randomness: {error}")))?;
    Ok(Bytes(bytes))
}
