//! Analyses that several stages share. They read the IR and change nothing.

pub(crate) mod bounds;
pub mod cache;
pub(crate) mod cost;
pub mod dependence;
pub(crate) mod effects;
pub mod facts;
pub(crate) mod float_range;
pub mod interpret;
pub mod isl;
pub(crate) mod liveness;
pub(crate) mod pack;
pub mod poly;
pub(crate) mod polyhedron;
pub(crate) mod reduction;
pub(crate) mod stride;
pub(crate) mod uses;
pub(crate) mod values;
pub mod verify;
