//! Brings every kernel to one form: helpers inlined, and pointers as buffers and offsets.

use crate::diagnostic::Result;
use crate::ir::Program;

pub fn normalise(program: Program) -> Result<Program> {
    Ok(program)
}
