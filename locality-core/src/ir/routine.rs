//! Pure functions that generated code brings with it.

use super::{Block, Program, Type, VarId};

/// Starts the name of each [`Routine`], and of no other function that an expression calls.
pub const ROUTINE_PREFIX: &str = "lc_";

/// What a `Call` of this name and type means. On vectors it works lane by lane.
#[derive(Clone, Debug, PartialEq)]
pub struct Routine {
    pub name: String,
    /// Holds its variables and tables.
    pub program: Program,
    pub params: Vec<VarId>,
    /// Assignments and branches, after which `result` holds the value.
    pub body: Block,
    pub result: VarId,
    /// Whether it is worth copying into each caller.
    pub is_inline: bool,
}

impl Routine {
    /// Of its parameters and its result.
    pub fn ty(&self) -> Type {
        self.program[self.result].ty
    }
}
