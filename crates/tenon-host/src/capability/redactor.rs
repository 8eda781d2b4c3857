//! Takes secrets out of text and bytes, in the spellings in which servers usually echo them.

use std::collections::BTreeSet;

use aho_corasick::{AhoCorasick, MatchKind};
use base64::Engine;
use base64::engine::general_purpose::{STANDARD_NO_PAD, URL_SAFE_NO_PAD};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value;

pub(crate) struct Redactor {
    /// `None` where there is no secret, which is the usual case.
    searcher: Option<AhoCorasick>,
    /// What takes the place of each pattern.
    marks: Vec<String>,
    longest: usize,
}

const URL_ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');
/// A shorter piece of Base64 would turn up in any data by chance.
const SHORTEST_BASE64: usize = 8;

impl Redactor {
    /// Takes pairs of a name and a value.
    pub(super) fn new(secrets: &BTreeSet<(String, String)>) -> Self {
        let marked = |(name, value): &(String, String)| {
            let mark = format!("[redacted:{name}]");
            spellings(value).into_iter().map(move |spelling| (spelling, mark.clone()))
        };
        let (patterns, marks): (Vec<String>, Vec<String>) = secrets.iter().flat_map(marked).unzip();
        let build = || {
            let searcher = AhoCorasick::builder().match_kind(MatchKind::LeftmostLongest).build(&patterns);
            searcher.expect("only gigabytes of patterns overflow the automaton")
        };
        let longest = patterns.iter().map(String::len).max().unwrap_or(0);
        Self { searcher: (!patterns.is_empty()).then(build), marks, longest }
    }

    pub(crate) fn text(&self, text: &mut String) {
        if let Some(searcher) = self.searcher.as_ref().filter(|searcher| searcher.is_match(text.as_str())) {
            *text = searcher.replace_all(text, &self.marks);
        }
    }

    pub(crate) fn bytes(&self, bytes: &mut Vec<u8>) {
        if let Some(searcher) = self.searcher.as_ref().filter(|searcher| searcher.is_match(bytes.as_slice())) {
            *bytes = searcher.replace_all_bytes(bytes, &self.marks);
        }
    }

    /// For bytes that were cut short, perhaps in the middle of a secret.
    pub(crate) fn cut_bytes(&self, bytes: &mut Vec<u8>) {
        self.bytes(bytes);
        bytes.truncate(bytes.len().saturating_sub(self.longest));
    }

    pub(crate) fn json(&self, value: &mut Value) {
        match value {
            _ if self.searcher.is_none() => {}
            Value::String(text) => self.text(text),
            Value::Array(items) => items.iter_mut().for_each(|item| self.json(item)),
            Value::Object(fields) => {
                for (mut key, mut field) in std::mem::take(fields) {
                    self.text(&mut key);
                    self.json(&mut field);
                    fields.insert(key, field);
                }
            }
            _ => {}
        }
    }
}

fn spellings(value: &str) -> BTreeSet<String> {
    let quoted = Value::from(value).to_string();
    let in_json = &quoted[1..quoted.len() - 1];
    let in_url = utf8_percent_encode(value, URL_ESCAPED).to_string();
    let plain = [value.to_owned(), value.to_lowercase(), in_json.to_owned(), in_json.replace('/', "\\/"), in_url];
    // Base64 works in threes, so inside longer data the value has three forms: one for each place in a three.
    let in_base64 = (0..3).filter_map(|skip| value.as_bytes().get(skip..)).flat_map(|bytes| {
        let threes = &bytes[..bytes.len() / 3 * 3];
        [STANDARD_NO_PAD.encode(threes), URL_SAFE_NO_PAD.encode(threes)]
    });
    plain.into_iter().chain(in_base64.filter(|form| form.len() >= SHORTEST_BASE64)).collect()
}
