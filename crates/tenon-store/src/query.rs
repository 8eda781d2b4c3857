//! What a read asks for, and the range of encoded keys that this comes to.

use tenon_model::limits::MIB;
use tenon_model::{Code, Diagnostic};

use crate::key::BEYOND;
use crate::limits::{DEFAULT_PAGE_ROWS, PAGE_ROWS};
use crate::{Key, Result};

/// One page of a collection, in key order.
#[derive(Clone, Debug, Default)]
pub struct Query {
    /// Only rows whose index value is exactly this.
    pub index: Option<Key>,
    /// Only string keys that start with this string, or tuple keys that start with these whole parts.
    pub prefix: Option<Key>,
    /// Only rows past this key, in the direction of travel.
    pub after: Option<Key>,
    pub limit: Option<usize>,
    pub reverse: bool,
}

/// A place in a walk over all rows of one collection, or all records of one kind. Each walk takes a new one.
#[derive(Clone, Debug)]
pub struct Scan {
    pub(crate) batch: Batch,
    /// The last row that was handed out.
    pub(crate) last_key: Option<Vec<u8>>,
    /// The last record that was handed out.
    pub(crate) last_id: i64,
}

/// How much to load at once: it ends at `items`, or with the item that takes it past `bytes`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Batch {
    pub items: usize,
    pub bytes: usize,
}

/// The rows of a collection with keys from `from` up to, but without, `until`.
pub(crate) struct Range<'a> {
    pub collection: &'a str,
    pub index: Option<&'a [u8]>,
    pub from: Vec<u8>,
    pub until: Vec<u8>,
    pub reverse: bool,
}

impl Query {
    pub(crate) fn range<'a>(&'a self, collection: &'a str) -> Result<Range<'a>> {
        let mut range = Range::new(collection, self.index.as_ref(), self.prefix.as_ref())?;
        range.reverse = self.reverse;
        if let Some(after) = &self.after {
            range.skip_past(after.as_bytes());
        }
        Ok(range)
    }

    pub(crate) fn rows(&self) -> Result<usize> {
        let rows = self.limit.unwrap_or(DEFAULT_PAGE_ROWS);
        if rows > PAGE_ROWS {
            let message = format!("a page of {rows} rows is over the limit of {PAGE_ROWS}");
            return Err(Diagnostic::error(Code::Limit, message).help("read it in several pages, with `after`"));
        }
        Ok(rows)
    }
}

impl Scan {
    /// A batch ends at `items`, or with the item that takes it past `bytes`. Only the end of the walk gives none.
    pub fn new(items: usize, bytes: usize) -> Self {
        Self { batch: Batch { items: items.max(1), bytes }, last_key: None, last_id: 0 }
    }
}

impl Default for Scan {
    fn default() -> Self {
        Self::new(PAGE_ROWS, MIB)
    }
}

impl Batch {
    pub(crate) fn has_room(self, items: usize, bytes: usize) -> bool {
        items < self.items && bytes <= self.bytes
    }
}

impl<'a> Range<'a> {
    pub(crate) fn new(collection: &'a str, index: Option<&'a Key>, prefix: Option<&Key>) -> Result<Self> {
        if let Some(number) = prefix.filter(|prefix| prefix.is_number()) {
            let message = format!("the number {number} cannot be a prefix: only strings and tuples have a start");
            let help = format!("for tuple keys whose first part is that number, write [{number}]");
            return Err(Diagnostic::error(Code::Invalid, message).help(help));
        }
        let from = prefix.map(Key::as_bytes).unwrap_or_default();
        let until = [from, &[BEYOND]].concat();
        Ok(Self { collection, index: index.map(Key::as_bytes), from: from.to_vec(), until, reverse: false })
    }

    /// Leaves out `key` and all that comes before it in the direction of travel.
    pub(crate) fn skip_past(&mut self, key: &[u8]) {
        if self.reverse {
            self.until = key.min(&self.until).to_vec();
        } else if key >= self.from.as_slice() {
            // No bytes sort between a key and that key with a zero after it.
            self.from = [key, &[0]].concat();
        }
    }
}
