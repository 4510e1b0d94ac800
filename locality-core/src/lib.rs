//! The rewriter behind `locality-build`: preprocessed C and a request in; C, a description of
//! the interface, and diagnostics out. It reads no file or environment variable and starts no
//! process.
//!
//! Use it through `locality-build`. This crate's own API changes freely between releases.

pub mod analysis;
pub mod bound;
pub mod context;
pub mod diagnostic;
pub mod emit;
pub mod interface;
pub mod ir;
pub mod libm;
mod lift;
mod lower;
mod mapping;
mod normalise;
mod parse;
pub mod pipeline;
mod place;
pub mod request;
mod rewrite;
pub mod schedule;
pub mod target;
mod vectorise;
pub mod view;
