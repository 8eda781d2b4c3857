//! Turns text into lines for the screen.

pub(super) mod call;
pub(super) mod look;
pub(super) mod markdown;
mod sheet;

pub(super) use self::sheet::{Break, Sheet, columns, fitting, start_of};
