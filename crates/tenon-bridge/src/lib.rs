//! Offers a host's extensions to other agents. It does not know how a call is judged.
//!
//! This crate is internal to Tenon, and its API may change in any release.

pub mod connect;
pub mod hook;
mod mcp;
pub mod serve;

pub use mcp::{Access, HttpServer, McpOptions, SessionOf, serve_stdio};
