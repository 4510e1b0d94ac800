//! Turns plain C kernels into fast, safe Rust functions from `build.rs`.
//!
//! List the kernels and their variants in a manifest:
//!
//! ```yaml
//! kernels:
//!   blur:                    # void blur(const float *src, float *dst, int w, int h)
//!     source: c/blur.c
//!     variants:
//!       blur_fast: {}        # the same signature, with its loops optimised
//!       blur_window:         # a rectangle of a larger image, with no copy
//!         transforms:
//!           - blockstride_2d: [src, dst]
//! ```
//!
//! Call [`build`] from `build.rs`, and include the module that it writes:
//!
//! ```text
//! mod kernels {
//!     include!(concat!(env!("OUT_DIR"), "/kernels.rs"));
//! }
//!
//! kernels::blur_window(&image[at..], &mut out[at..], w, h, pitch)?;
//! ```

#![warn(missing_docs)]

mod builder;
mod companion;
mod files;
mod incremental;
mod jobs;
mod manifest;
mod original;
mod preprocess;
mod project;
mod report;
mod rust;
mod toolchain;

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
pub mod tool {
    pub use crate::files::write_atomically;
    pub use crate::jobs::in_parallel;
    pub use crate::manifest::{KernelEntry, Manifest, Sources, Switch};
    pub use crate::original::sys_symbol;
    pub use crate::project::{Generated, Options, Project};
    pub use crate::report::render;
    pub use crate::rust::rust_signature;
    pub use crate::toolchain::Toolchain;
}
