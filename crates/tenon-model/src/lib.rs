//! Tenon's vocabulary: ids, manifests, contracts, grants, diagnostics and worker messages. It does no I/O.
//!
//! This crate is internal to Tenon, and its API may change in any release.

mod code;
mod contract;
mod diagnostic;
mod digest;
mod id;
mod tool_result;

pub mod limits;
pub mod protocol;

pub use code::Code;
pub use contract::{Contract, Effect, Tool};
pub use diagnostic::{Diagnostic, Location, Problems, Severity, did_you_mean};
pub use digest::Digest;
pub use id::{ApiVersion, ExtensionId};
pub use tool_result::{Image, ToolResult};
