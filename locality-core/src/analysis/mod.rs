//! Analyses that several stages share. They read the IR and change nothing.

pub mod bounds;
pub mod cache;
pub mod cost;
pub mod dependence;
pub mod effects;
pub mod facts;
pub mod float_range;
pub mod interpret;
pub mod isl;
pub mod liveness;
pub mod pack;
pub mod poly;
pub mod polyhedron;
pub mod reduction;
pub mod stride;
pub mod uses;
pub mod verify;
