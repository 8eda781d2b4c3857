//! Rust's values as parameters and columns. Text is stored as bytes, since PostgreSQL's refuses NUL and sorts by locale.

use std::error::Error;

use tenon_model::{Digest, Outcome};
use tokio_postgres::Row;
use tokio_postgres::types::{FromSqlOwned, ToSql};

/// Owned, since a statement may wait for the next round trip.
pub(super) type Params = Vec<Box<dyn ToSql + Send + Sync>>;

/// It fails for a stored value of the wrong type or range.
pub(super) type Read<T> = Result<T, Box<dyn Error + Send + Sync>>;

pub(super) type Reader<T> = fn(&mut Columns) -> Read<T>;

/// A parameter or column of the type `text`, for Tenon's own words.
pub(super) struct Word(pub String);

/// The columns of a row, taken from left to right.
pub(super) struct Columns {
    row: Row,
    taken: usize,
}

pub(super) trait Param {
    type Stored: ToSql + Send + Sync + 'static;

    fn store(&self) -> Self::Stored;
}

pub(super) trait Column: Sized {
    type Stored: FromSqlOwned;

    fn load(stored: Self::Stored) -> Read<Self>;
}

macro_rules! params {
    ($($value:expr),*) => {{
        let params: $crate::postgres::values::Params =
            vec![$(Box::new($crate::postgres::values::Param::store(&$value))),*];
        params
    }};
}

macro_rules! stored_as {
    ($($type:ty => $stored:ty, $store:expr;)*) => {$(
        impl Param for $type {
            type Stored = $stored;

            fn store(&self) -> $stored {
                $store(self)
            }
        }
    )*};
}

macro_rules! loaded_from {
    ($($type:ty => $stored:ty, $load:expr;)*) => {$(
        impl Column for $type {
            type Stored = $stored;

            fn load(stored: $stored) -> Read<Self> {
                $load(stored).map_err(Into::into)
            }
        }
    )*};
}

stored_as! {
    bool => bool, bool::clone;
    i64 => i64, i64::clone;
    u32 => i64, |number: &u32| i64::from(*number);
    // An import may bring any cursor, so all 64 bits are kept.
    u64 => i64, |number: &u64| number.cast_signed();
    [u8] => Vec<u8>, <[u8]>::to_vec;
    Vec<u8> => Vec<u8>, Vec::clone;
    str => Vec<u8>, Vec::from;
    String => Vec<u8>, |text: &String| text.clone().into_bytes();
    Word => String, |word: &Word| word.0.clone();
    Digest => String, Digest::to_string;
    [Vec<u8>] => Vec<Vec<u8>>, <[Vec<u8>]>::to_vec;
    Vec<i64> => Vec<i64>, Vec::clone;
}

loaded_from! {
    bool => bool, Read::Ok;
    i64 => i64, Read::Ok;
    u32 => i64, u32::try_from;
    u64 => i64, |number: i64| Read::Ok(number.cast_unsigned());
    Vec<u8> => Vec<u8>, Read::Ok;
    String => Vec<u8>, String::from_utf8;
    Word => String, |text| Read::Ok(Word(text));
    Digest => String, Digest::try_from;
    Outcome => String, |name: String| serde_json::from_value::<Outcome>(name.into());
}

impl<T: Param + ?Sized> Param for &T {
    type Stored = T::Stored;

    fn store(&self) -> T::Stored {
        T::store(self)
    }
}

impl<T: Param> Param for Option<T> {
    type Stored = Option<T::Stored>;

    fn store(&self) -> Self::Stored {
        self.as_ref().map(T::store)
    }
}

impl<T: Column> Column for Option<T> {
    type Stored = Option<T::Stored>;

    fn load(stored: Self::Stored) -> Read<Self> {
        stored.map(T::load).transpose()
    }
}

impl Columns {
    pub(super) fn new(row: Row) -> Self {
        Self { row, taken: 0 }
    }

    pub(super) fn take<T: Column>(&mut self) -> Read<T> {
        self.taken += 1;
        T::load(self.row.try_get(self.taken - 1)?)
    }

    pub(super) fn pair<A: Column, B: Column>(&mut self) -> Read<(A, B)> {
        Ok((self.take()?, self.take()?))
    }
}

/// A query for a `Batch`, whose items are `$1` and whose bytes are `$2`. Large values past its end are not loaded.
macro_rules! batch {
    ($columns:literal, $source:expr, $order:literal, $weight:literal) => {
        concat!(
            "SELECT ",
            $columns,
            " FROM (SELECT *, sum(",
            $weight,
            ") OVER (ORDER BY ",
            $order,
            " ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING) AS before FROM ",
            $source,
            " ORDER BY ",
            $order,
            " LIMIT $1) AS batch WHERE coalesce(before, 0) <= $2::bigint ORDER BY ",
            $order
        )
    };
}
