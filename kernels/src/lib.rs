//! Finds and generates the C kernels that the tests and benchmarks share.

pub mod straight_line;

use std::path::{Path, PathBuf};

/// The folders of kernels that are written the way published code is.
pub const IDIOMS: [&str; 6] = ["blas", "codec", "dsp", "image", "neural", "pitfalls"];

/// A file or folder under `kernels/`.
pub fn path(relative: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(relative)
}

/// The manifest of one folder of kernels.
pub fn manifest(folder: &str) -> PathBuf {
    path(folder).join("kernels.yaml")
}
