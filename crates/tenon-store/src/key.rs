//! Keys, encoded so that comparing their bytes compares the keys.
//!
//! | Key | Bytes |
//! |---|---|
//! | number | `01`, then the big-endian double, with its sign bit flipped, or every bit if it is negative |
//! | string | `02`, then UTF-8, whose byte order is the order of code points |
//! | tuple | `03`, then each part as above, but a string writes NUL as `00 FF` and ends with `00` |
//!
//! These bytes are stored, so changing them takes a new format.

use std::fmt;

use serde_json::Value;
use tenon_model::{Code, Diagnostic};

use crate::Result;
use crate::limits::{KEY_BYTES, check_bytes};

/// A row's key or index value. Numbers sort first, then strings by code point, then tuples part by part.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Key(Vec<u8>);

/// Greater than any tag and any byte of UTF-8: bytes that go on with this no longer share a prefix as keys.
pub(crate) const BEYOND: u8 = 0xFF;

const NUMBER: u8 = 1;
const STRING: u8 = 2;
const TUPLE: u8 = 3;
const SIGN: u64 = 1 << 63;

impl Key {
    /// Takes a string, a number, or a flat list of those.
    pub fn from_json(value: &Value) -> Result<Self> {
        check_bytes("the key", size(value), KEY_BYTES)?;
        let mut bytes = Vec::new();
        match value {
            Value::String(text) => {
                bytes.push(STRING);
                bytes.extend(text.as_bytes());
            }
            Value::Array(parts) => {
                bytes.push(TUPLE);
                parts.iter().try_for_each(|part| encode_part(part, &mut bytes))?;
            }
            other => encode_part(other, &mut bytes)?,
        }
        Ok(Self(bytes))
    }

    pub(crate) fn as_bytes(&self) -> &[u8] {
        &self.0
    }

    pub(crate) fn is_number(&self) -> bool {
        self.0.first() == Some(&NUMBER)
    }
}

/// Writes the key as JSON.
impl fmt::Display for Key {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0.as_slice() {
            [STRING, text @ ..] => formatter.write_str(&quote(text)),
            [TUPLE, parts @ ..] => write!(formatter, "[{}]", show_parts(parts)),
            number => formatter.write_str(&show_parts(number)),
        }
    }
}

impl fmt::Debug for Key {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}

/// The size that the limit speaks of, which an author can work out without knowing the encoding.
fn size(value: &Value) -> usize {
    let scalar = |value: &Value| value.as_str().map_or(size_of::<f64>(), str::len);
    value.as_array().map_or_else(|| scalar(value), |parts| parts.iter().map(|part| scalar(part) + 1).sum())
}

fn encode_part(part: &Value, bytes: &mut Vec<u8>) -> Result<()> {
    if let Some(number) = part.as_f64() {
        let bits = if number == 0.0 { 0 } else { number.to_bits() };
        bytes.push(NUMBER);
        bytes.extend(if bits & SIGN == 0 { bits ^ SIGN } else { !bits }.to_be_bytes());
    } else if let Some(text) = part.as_str() {
        bytes.push(STRING);
        for byte in text.bytes() {
            bytes.push(byte);
            if byte == 0 {
                bytes.push(BEYOND);
            }
        }
        bytes.push(0);
    } else {
        return Err(not_a_key(part));
    }
    Ok(())
}

fn not_a_key(part: &Value) -> Diagnostic {
    let what = match part {
        Value::Bool(_) => "a boolean",
        Value::Array(_) => "a list inside a list",
        Value::Object(_) => "an object",
        // JSON has one spelling for all of these.
        _ => "null, undefined, NaN or an infinity",
    };
    Diagnostic::error(Code::Invalid, format!("a key cannot hold {what}"))
        .help("use a string, a finite number, or a flat list of those")
}

fn show_parts(mut bytes: &[u8]) -> String {
    let mut parts = Vec::new();
    while let Some((&tag, rest)) = bytes.split_first() {
        bytes = rest;
        if let (NUMBER, Some((number, rest))) = (tag, bytes.split_first_chunk()) {
            let bits = u64::from_be_bytes(*number);
            parts.push(f64::from_bits(if bits & SIGN == 0 { !bits } else { bits ^ SIGN }).to_string());
            bytes = rest;
            continue;
        }
        let mut text = Vec::new();
        while let [byte @ 0, BEYOND, rest @ ..] | [byte @ 1..=u8::MAX, rest @ ..] = bytes {
            text.push(*byte);
            bytes = rest;
        }
        parts.push(quote(&text));
        bytes = bytes.get(1..).unwrap_or_default();
    }
    parts.join(",")
}

fn quote(text: &[u8]) -> String {
    Value::from(String::from_utf8_lossy(text)).to_string()
}
