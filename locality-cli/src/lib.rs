//! The commands of the `locality` binary.
