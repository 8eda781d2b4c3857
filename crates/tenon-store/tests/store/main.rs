//! The store's tests. `model`, `keys`, `limits`, `records` and `rewrite` hold for any backend, and reach it only
//! through `support::space`. The others are about SQLite's files.

mod backups;
mod files;
mod format;
mod keys;
mod limits;
mod model;
mod processes;
mod records;
mod rewrite;
mod support;
mod watching;
