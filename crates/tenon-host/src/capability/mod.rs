//! What an extension can ask of the host: one module for each capability. Each checks its grant before it has any
//! effect.

mod asset;
mod conversation;
mod environment;
mod files;
mod net;
mod program;
mod redactor;
mod secrets;
mod stand_ins;

pub use environment::is_locale;
pub(crate) use files::Workspace;
pub(crate) use net::{Clients, Remote};
pub(crate) use program::Launch;
pub(crate) use secrets::Vault;
pub use stand_ins::StandIns;
