//! The choices that a manifest does not make.

use std::path::PathBuf;

#[cfg(feature = "rewriter")]
use locality_core::{request::IslUse, target::Isa};

/// How to compile. The default is for this machine, with the compiler that `CC` names.
#[derive(Clone, Debug)]
pub struct Options {
    /// A gcc or clang, in place of `CC`.
    pub compiler: Option<PathBuf>,
    /// Rust's name of the target, such as `aarch64-unknown-linux-gnu`.
    pub target: Option<String>,
    /// Rust's name of the machine that builds.
    pub host: Option<String>,
    /// Passed to every run of the compiler and linker as they are, such as `-fsanitize=address`.
    pub flags: Vec<String>,
    /// The versions to generate, lowest first, in place of all that the target has.
    #[cfg(feature = "rewriter")]
    pub isas: Option<Vec<Isa>>,
    /// What to do about the system's isl.
    #[cfg(feature = "rewriter")]
    pub isl: IslUse,
    /// Starts every exported symbol.
    pub symbol_prefix: String,
    /// Is told of each kernel and file as work on it starts.
    #[cfg(feature = "rewriter")]
    pub progress: fn(String),
}

impl Default for Options {
    fn default() -> Self {
        Options {
            compiler: None,
            target: None,
            host: None,
            flags: Vec::new(),
            #[cfg(feature = "rewriter")]
            isas: None,
            #[cfg(feature = "rewriter")]
            isl: IslUse::IfFound,
            symbol_prefix: "lc_".to_owned(),
            #[cfg(feature = "rewriter")]
            progress: drop,
        }
    }
}
