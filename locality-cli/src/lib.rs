#![doc = include_str!("../README.md")]

mod bench;
mod check;
mod console;
mod explain;
#[doc(hidden)]
pub mod explore;
#[doc(hidden)]
pub mod harness;
mod scalars;
mod selection;
mod source;
mod transform;
mod units;
mod vendor;
mod workspace;

use std::process::ExitCode;

use clap::Parser;

/// Explains, checks and times the kernel variants that locality-build generates.
#[derive(Parser)]
#[command(name = "locality", version)]
enum Command {
    Explain(explain::Args),
    Check(check::Args),
    Bench(bench::Args),
    Vendor(vendor::Args),
    Transform(transform::Args),
    Explore(explore::Args),
}

/// Runs the command line. The status is 1 for a failure, and 2 for a mistake in the command itself.
pub fn main() -> ExitCode {
    let result = match Command::parse() {
        Command::Transform(args) => transform::run(&args),
        Command::Explain(args) => explain::run(&args),
        Command::Check(args) => check::run(&args),
        Command::Bench(args) => bench::run(&args),
        Command::Vendor(args) => vendor::run(&args),
        Command::Explore(args) => explore::run(&args),
    };
    match result {
        Ok(()) => ExitCode::SUCCESS,
        Err(diagnostics) => {
            console::report(&diagnostics);
            ExitCode::FAILURE
        }
    }
}
