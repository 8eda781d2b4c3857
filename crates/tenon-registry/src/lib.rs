//! The registry server. This crate is internal to Tenon.
