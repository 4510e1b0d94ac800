//! Owning handles on the system's isl.
