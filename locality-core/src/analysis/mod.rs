//! Analyses that several stages share. They read the IR and change nothing.

pub mod cache;
pub mod dependence;
pub mod effects;
pub mod facts;
pub mod interpret;
pub mod isl;
pub mod pack;
pub mod poly;
pub mod verify;
