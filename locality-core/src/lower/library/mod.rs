//! The functions of the C library and of the compiler that a kernel may call.

mod builtin;
mod classify;
mod math;
mod memory;
mod print;
mod simd;

use super::expr::Ast;
use super::state::Lowerer;
use super::types::Ty;
use super::value::{Callee, Value};
use crate::diagnostic::Result;
use crate::ir::{Expr, Type};

/// What a family of functions gives: `None` for a name that is not one of them.
type Outcome<'a> = Result<Option<Value<'a>>>;

impl<'a> Lowerer<'a> {
    pub fn library_call(&mut self, callee: Callee<'a>, arguments: &'a [Ast]) -> Outcome<'a> {
        let name = callee.name.strip_prefix("__builtin_").unwrap_or(callee.name);
        let families =
            [Self::math_call, Self::classification, Self::memory_call, Self::builtin_call, Self::print_call];
        for family in families {
            if let Some(result) = family(self, name, arguments)? {
                return Ok(Some(result));
            }
        }
        self.simd_call(callee, arguments)
    }

    /// A function of the library that is written in C, which is the last source.
    pub fn written_in_c(&self, name: &'a str) -> Result<Callee<'a>> {
        match self.parsed.declarations(self.parsed.sources.len() - 1, name).next() {
            None => self.unsupported("this call in a manifest"),
            item => Ok(Callee { name, item }),
        }
    }

    /// An argument that is a type, which `parse` has spelt as a null pointer to it.
    fn type_argument(&mut self, argument: &'a Ast) -> Result<Ty> {
        let pointer = self.unevaluated(|this| this.value(argument))?;
        Ok(self.pointer(pointer)?.1)
    }

    /// The values of exactly `N` arguments.
    fn exactly<const N: usize>(&mut self, name: &str, arguments: &'a [Ast]) -> Result<[Value<'a>; N]> {
        self.arguments(arguments)?.try_into().or_else(|_| self.wrong_count(name, N, arguments.len()))
    }

    fn pure_call(&self, name: &str, operands: Vec<Expr>, result: impl Into<Type>) -> Expr {
        Expr::call(name, operands, result, self.frame.loc)
    }
}
