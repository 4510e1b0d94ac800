//! Restructures loops, by steps that one legality check has passed.

use crate::context::Context;
use crate::diagnostic::Result;
use crate::ir::Program;

/// The value of `loops:`.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Loops {
    #[default]
    Auto,
    None,
    Sica,
}

pub fn schedule(_program: &mut Program, _context: &mut Context) -> Result<()> {
    Ok(())
}
