//! The worker as a host sees it: each test plays the host, at the other end of a socket pair.

mod building;
mod context;
mod event_loop;
mod extension;
mod host;
mod limits;
mod modules;
mod testing;
mod traces;
mod web;
