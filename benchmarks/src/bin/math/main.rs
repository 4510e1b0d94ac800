//! The built-in math functions: their speed against glibc's vector library, and their error.
//!
//! `cargo run --release -p benchmarks --bin math -- speed` or `error`

mod error;
mod speed;

use clap::Parser;

#[derive(Parser)]
enum Command {
    /// Time the kernels of `kernels/math`
    Speed { kernels: Vec<String> },
    /// Find the worst error of each function
    Error(error::Args),
}

fn main() {
    match Command::parse() {
        Command::Speed { kernels } => speed::run(&kernels),
        Command::Error(args) => error::run(&args),
    }
}
