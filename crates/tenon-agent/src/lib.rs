//! Tenon's agent: a model loop in which every contribution of an extension works, and whose runs survive a crash.
//!
//! Give a host's settings the [built-in tools](add_built_in_tools), make the host, and hand it to an [`Agent`] with a
//! [`Model`].

#![warn(missing_docs)]

mod agent;
mod event;
mod guidance;
mod model;
mod natives;
mod recovery;
mod run;
mod shift;

pub mod provider;
#[doc(hidden)]
pub mod tools;

#[doc(hidden)]
pub use agent::admit;
pub use agent::{Agent, Options, Settled};
pub use event::Event;
pub use model::Model;
pub use natives::add_built_in_tools;
#[doc(hidden)]
pub use natives::{add_served_tools, built_in_names};
pub use recovery::settle_abandoned_runs;
#[doc(hidden)]
pub use shift::Shift;
