//! The parts of the screen. They take keys and write to a sheet, and know nothing of the host.

mod cell;
mod dialog;
mod editor;
mod form;
mod menu;
mod rows;
mod transcript;

use serde_json::Value;
use tenon_model::ExtensionId;

pub(super) use self::cell::{Call, Cell};
pub(super) use self::dialog::{Control, Dialog};
pub(super) use self::editor::Editor;
pub(super) use self::form::Form;
pub(super) use self::menu::{Choice, Menu};
pub(super) use self::rows::Rows;
pub(super) use self::transcript::Transcript;

/// What the user has chosen.
#[derive(Clone)]
pub(super) enum Intent {
    Allow,
    AlwaysAllow,
    Deny,
    Answer(String),
    Session(String),
    Model(String),
    View(ExtensionId, String),
    Invoke(Invocation),
    /// The form that is open has been filled in.
    Submit,
}

#[derive(Clone)]
pub(super) struct Invocation {
    pub(super) extension: ExtensionId,
    /// By the extension's own name for it.
    pub(super) command: String,
    pub(super) input: Option<Value>,
}
