//! The author's loop: scaffold, check, test and verify. It does not know who is calling it.
//!
//! This crate is internal to Tenon, and its API may change in any release.

mod check;
mod gate;
mod scaffold;
mod test;
mod verify;

pub use check::{Checked, check};
pub use gate::gate;
pub use scaffold::{Template, scaffold};
pub use test::{Outcome, Tester};
pub use verify::{Proof, Verifier};
