//! Turns plain C kernels into fast, safe Rust functions from `build.rs`.

mod files;
mod jobs;
mod manifest;
mod original;
mod preprocess;
mod project;
mod report;
mod toolchain;

/// The steps of a build one by one, for the `locality` command and for tests. They work outside
/// a build script. This API changes freely between releases.
pub mod tool {
    pub use crate::files::write_atomically;
    pub use crate::jobs::in_parallel;
    pub use crate::manifest::{KernelEntry, Manifest, Sources, Switch};
    pub use crate::original::sys_symbol;
    pub use crate::preprocess::files_read;
    pub use crate::project::{Generated, Options, Project};
    pub use crate::report::render;
    pub use crate::toolchain::Toolchain;
}
