//! The store's tests. `history`, `model`, `keys`, `limits`, `outbox`, `records`, `rewrite` and `runs` hold for any backend, and
//! reach it only through `support::space`. The others are about SQLite's files.

mod backups;
mod files;
mod format;
mod history;
mod keys;
mod limits;
mod model;
mod outbox;
mod processes;
mod records;
mod rewrite;
mod runs;
mod support;
mod tenures;
mod watching;
