//! Tenon's agent.

pub mod provider;
#[doc(hidden)]
pub mod tools;
