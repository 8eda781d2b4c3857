//! The store's tests. Those that a file names in `on_both!` run on SQLite and, under `scripts/with-postgres`, on
//! PostgreSQL. The others are about SQLite's files, or are in `postgres`.

#[macro_use]
mod backends;

mod backups;
mod files;
mod format;
mod history;
mod keys;
mod limits;
mod model;
mod outbox;
mod postgres;
mod processes;
mod records;
mod rewrite;
mod runs;
mod support;
mod tenures;
mod watching;
