//! Makes a kernel safe.

use crate::context::Context;
use crate::ir::{BufferId, Expr, Program};

/// Two programs with the same parameters and buffers.
pub struct Versions {
    /// Counted loops and few checks, behind the `Require`s of its prologue.
    pub fast: Program,
    /// The kernel as written with every check, for any arguments.
    pub general: Program,
    /// For each slice whose accesses are all proved, a bound on one past its greatest offset.
    pub needs: Vec<(BufferId, Expr)>,
}

pub fn bound(program: Program, _context: &mut Context) -> Versions {
    Versions { fast: program.clone(), general: program, needs: Vec::new() }
}
