//! Filters a window of an RGB image without copying it.

fn main() {}
