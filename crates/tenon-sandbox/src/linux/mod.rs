//! Confinement on Linux: Landlock, seccomp and namespaces.

mod forker;
mod launcher;
mod process;
mod seccomp;
mod wire;
mod worker;

pub use forker::serve_if_launcher;
pub use launcher::Launcher;
pub use worker::{Process, Worker, WorkerMain};
