//! Confinement on Linux: Landlock, seccomp and namespaces.
//!
//! | Runs in | Modules |
//! |---|---|
//! | the host | `launcher`, `run`, `machine`, `watch`, `budget` |
//! | the launcher, and a worker | `forker`, `worker` |
//! | a supervisor | `supervisor`, `tree`, and `plan` with `system`, `protect` and `placeholder` |
//! | the init of a program's namespaces | `namespaces`, `mounts`, `network` |
//! | a program, before it is executed | `spawn`, `rules`, `seccomp` |

mod budget;
mod forker;
mod job;
mod launcher;
mod machine;
mod mounts;
mod namespaces;
mod network;
mod placeholder;
mod plan;
mod process;
mod protect;
mod rules;
mod run;
mod seccomp;
mod spawn;
mod starter;
mod supervisor;
mod system;
mod tree;
mod watch;
mod wire;
mod worker;

pub use budget::{Budget, Excess};
pub use forker::serve_if_launcher;
pub use launcher::Launcher;
pub use machine::{allow_open_files, idle_program, landlock_abi};
pub use placeholder::is_placeholder;
pub use starter::Starter;
pub use watch::Watch;
pub use worker::{Process, Worker, WorkerMain};
