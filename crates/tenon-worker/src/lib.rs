//! Internal to Tenon: compiles and runs an extension's TypeScript inside a confined process.

use std::os::unix::net::UnixStream;

/// The declarations of `tenon`, `tenon/test` and the globals, for an author's editor.
pub const TYPES: &str = include_str!("../sdk/tenon.d.ts");

/// Serves the host at the other end of `socket`, until that end is closed.
pub fn serve(socket: UnixStream, memory_bytes: u64) {
    drop((socket, memory_bytes));
}
