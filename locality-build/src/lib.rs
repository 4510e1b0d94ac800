//! Turns plain C kernels into fast, safe Rust functions from `build.rs`.
