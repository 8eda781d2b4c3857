//! The author's loop: scaffold, check and test. It does not know who is calling it.
//!
//! This crate is internal to Tenon, and its API may change in any release.

mod check;
mod scaffold;
mod test;

pub use check::{Checked, check};
pub use scaffold::{Template, scaffold};
pub use test::{Outcome, Tester};
