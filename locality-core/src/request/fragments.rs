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

impl Text {
    /// An expression of `fixed:`, with what `replace` gives for the buffer's name in place of each `len(BUFFER)`.
    pub fn replacing_lengths(&self, replace: &mut dyn FnMut(&str) -> String) -> String {
        let is_in_name = |c: char| c.is_alphanumeric() || c == '_';
        let (mut done, mut rest) = (String::new(), self.value.as_str());
        while let Some((before, after)) = rest.split_once("len") {
            done += before;
            let operand = after.trim_start().strip_prefix('(').and_then(|inside| inside.split_once(')'));
            let (text, after) = match operand.filter(|_| !done.ends_with(is_in_name)) {
                Some((buffer, after)) => (replace(buffer.trim()), after),
                None => ("len".to_owned(), after),
            };
            done += &text;
            rest = after;
        }
        done + rest
    }

    /// The buffers whose lengths an expression of `fixed:` uses.
    pub fn measured(&self) -> Vec<String> {
        let mut buffers = Vec::new();
        self.replacing_lengths(&mut |buffer| {
            buffers.push(buffer.to_owned());
            String::new()
        });
        buffers
    }
}
