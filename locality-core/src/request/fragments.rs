//! The pieces of C that a manifest holds. Stages that meet one ask the front end through this trait.

use super::Text;
use crate::diagnostic::Result;
use crate::ir::{Binding, Expr, Program, Stmt};

/// The names that a piece of C may use.
pub type Names = [(String, Binding)];

pub trait Fragments {
    /// An expression. A subscript of a buffer becomes a `Load` at an `I64` offset. With `in_double`,
    /// every operand is first converted to `double`.
    fn expression(&self, program: &mut Program, text: &Text, names: &Names, in_double: bool) -> Result<Expr>;

    /// An assignment to an element, as one `Store`.
    fn store(&self, program: &mut Program, text: &Text, names: &Names) -> Result<Stmt>;

    /// A parameter declaration such as `float gain`, which is added to the program's.
    fn parameter(&self, program: &mut Program, text: &Text) -> Result<Binding>;
}
