//! Timing helpers that the benchmarks share.
