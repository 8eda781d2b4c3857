//! The registry's writing side: the gate that proves a package, the store that keeps it, and the server with its pages.
//!
//! Reading a registry needs none of this, and is in `tenon-package`.
//!
//! This crate is internal to Tenon, and its API may change in any release.

mod author;
mod catalog;
mod gate;
mod pages;
mod releases;
mod rules;
mod server;
mod store;
mod tokens;

pub use self::author::{Author, yank};
pub use self::gate::{Gate, GateLimits, serve_gate};
pub use self::releases::{Outcome, Proved, Upload};
pub use self::server::{Server, ServerOptions};
pub use self::store::Store;
pub use self::tokens::Token;
