//! What the benchmark programs share.

use std::path::PathBuf;

use locality_build::tool::{Manifest, Options, Project, render};
pub use locality_cli::harness;
use locality_cli::harness::{Library, Purpose};
use locality_core::diagnostic::Result;

/// A folder under Cargo's target directory. Objects stay there, so a second run compiles only what changed.
pub fn cache() -> PathBuf {
    let program = std::env::current_exe().expect("the program has a path");
    program.with_file_name("locality-benchmarks")
}

/// Prints the messages and ends the program, if there are any.
pub fn built<T>(result: Result<T>) -> T {
    result.unwrap_or_else(|errors| {
        eprint!("{}", render(&errors, false));
        std::process::exit(1)
    })
}

pub fn project(manifest: Manifest, options: &Options) -> Project {
    built(Project::new(manifest, options, &cache()))
}

/// Builds a manifest to be timed.
pub fn library(manifest: Manifest, options: &Options) -> Library {
    built(Library::build(&project(manifest, options), Purpose::Timing))
}

/// The CPU's name, to print beside figures.
pub fn processor() -> String {
    let info = std::fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
    let name = info.lines().find_map(|line| line.strip_prefix("model name")?.split_once(':'));
    name.map_or(std::env::consts::ARCH, |(_, name)| name.trim()).to_owned()
}
