//! lang-c's tree to the IR, with C's conversions made explicit.

use crate::diagnostic::Result;
use crate::interface::Linkage;
use crate::ir::{Binding, Expr, Program, Stmt};
use crate::parse::Parsed;
use crate::request::{Kernel, Target, Text};

pub fn lower(_parsed: &Parsed, _kernel: &Kernel, _target: &Target) -> Result<(Program, Linkage)> {
    Err(Vec::new())
}

/// A C expression from the manifest, over the names in `scope`. A subscript of a buffer becomes a
/// `Load` at an `I64` offset. With `in_double`, every operand is first converted to `double`.
pub fn expression(
    _program: &mut Program,
    _text: &Text,
    _scope: &[(String, Binding)],
    _in_double: bool,
    _target: &Target,
) -> Result<Expr> {
    Err(Vec::new())
}

/// A C assignment to an element from the manifest, as one `Store`.
pub fn store(
    _program: &mut Program,
    _text: &Text,
    _scope: &[(String, Binding)],
    _target: &Target,
) -> Result<Stmt> {
    Err(Vec::new())
}

/// A C parameter declaration from the manifest, such as `float gain`, added to the program's.
pub fn parameter(_program: &mut Program, _text: &Text, _target: &Target) -> Result<Binding> {
    Err(Vec::new())
}
