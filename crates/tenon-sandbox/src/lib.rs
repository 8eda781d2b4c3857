//! Internal to Tenon: starts and ends confined processes, and proxies their network.
//!
//! ```text
//! host ── launcher ─┬─ worker
//!                   └─ supervisor ── init of new namespaces ── program ── its children
//! ```
//!
//! The [`Launcher`] is one clean, single-threaded process that forks the rest. A [`Worker`] can compute and talk on its
//! socket, and nothing else. A [`Program`] is held to its [`Confinement`], and has a supervisor that ends its whole
//! process tree and tidies up once the host hangs up, whether by choice or by dying.
//!
//! Only the `linux` module knows how any of this is enforced.

mod error;
mod linux;
mod program;
mod proxy;
mod scratch;
mod toolchain;

pub use error::Error;
pub use linux::{
    Budget, Excess, Launcher, Process, Starter, Watch, Worker, WorkerMain, allow_open_files, idle_program,
    is_placeholder, landlock_abi, serve_if_launcher,
};
pub use program::{BoxFuture, Confinement, Conversation, Gate, Network, Output, Program, find_program};
