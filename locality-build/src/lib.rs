// Its example spans several files, so the tests build it as a crate.
#![cfg_attr(not(doctest), doc = include_str!("../README.md"))]
#![warn(missing_docs)]
#![allow(clippy::needless_doctest_main)]

mod base;
mod builder;
#[cfg(feature = "rewriter")]
mod comment;
#[cfg(feature = "rewriter")]
mod companion;
mod files;
#[cfg(feature = "rewriter")]
mod incremental;
mod jobs;
#[cfg(feature = "rewriter")]
mod manifest;
mod options;
#[cfg(feature = "rewriter")]
mod original;
#[cfg(feature = "rewriter")]
mod preprocess;
#[cfg(feature = "rewriter")]
mod project;
#[cfg(feature = "rewriter")]
mod reassemble;
#[cfg(feature = "rewriter")]
mod report;
#[cfg(feature = "rewriter")]
mod rust;
mod toolchain;
mod vendored;

pub use builder::{Builder, Error};

/// Builds the manifest at this path, relative to `Cargo.toml`, into `OUT_DIR/NAME.rs`, where
/// `NAME` is the manifest's own without its extension.
///
/// On failure it prints every diagnostic and exits with status 1. [`Builder`] has options.
///
/// ```no_run
/// locality_build::build("kernels.yaml");
/// ```
pub fn build(manifest: impl AsRef<std::path::Path>) {
    Builder::new(manifest).build();
}

/// The steps of a build one by one, for the `locality` command and for tests. They work outside
/// a build script. This API changes freely between releases.
#[cfg(feature = "rewriter")]
#[doc(hidden)]
pub mod tool {
    pub use crate::files::write_atomically;
    pub use crate::manifest::{Contents, KernelEntry, Manifest, Sources};
    pub use crate::options::Options;
    pub use crate::project::{Generated, Project};
    pub use crate::report::{render, source_text};
    pub use crate::rust::rust_signature;
    pub use crate::toolchain::Toolchain;
    pub use crate::vendored::write::vendor;
}
