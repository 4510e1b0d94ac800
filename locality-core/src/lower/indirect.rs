//! Function pointers that are known only at run time.
//!
//! Each function that is pointed at has an empty buffer, whose address stands for it. A call
//! through a pointer compares it with each of those that has the right type.

use std::rc::Rc;

use lang_c::ast::TypeSpecifier::Void;
use lang_c::ast::{DeclarationSpecifier, DerivedDeclarator, ExternalDeclaration, ParameterDeclaration};

use super::declarator::{declared_name, derivations};
use super::expr::Ast;
use super::state::Lowerer;
use super::types::Ty;
use super::value::{Callee, Value, address};
use crate::diagnostic::Result;
use crate::interface::FaultKind;
use crate::ir::{BufferKind, Expr, Stmt, StmtKind};

impl<'a> Lowerer<'a> {
    pub fn function_address(&mut self, callee: Callee<'a>) -> Expr {
        // A table may hold it beside its name, and one pointer's buffers must have one type.
        let element = self.char_type();
        let new = || self.program.new_buffer(callee.name, element, BufferKind::Table(Vec::new()));
        address(*self.pointed_at.entry(callee).or_insert_with(new))
    }

    /// A function as a pointer, and any other value as it is.
    pub fn decayed(&mut self, value: Value<'a>) -> Result<Value<'a>> {
        let Value::Function(callee) = value else { return Ok(value) };
        let (result, _) = self.prototype(callee)?;
        Ok(Value::Pointer(self.function_address(callee), Ty::Function(Rc::new(result))))
    }

    pub fn call_through(&mut self, pointer: Expr, result: &Ty, arguments: &'a [Ast]) -> Result<Value<'a>> {
        let (pointer, vars, loc) = (self.share(pointer), self.part_vars("called", result)?, self.frame.loc);
        let mut chain = vec![Stmt::check(Expr::bool(false), FaultKind::InvalidPointer, loc)];
        for (callee, buffer) in self.pointed_at.clone() {
            let (own, parameters) = self.prototype(callee)?;
            if parameters != arguments.len() || self.parts(&own)? != self.parts(result)? {
                continue;
            }
            let ((), then) = self.nested(|this| {
                this.completing(|this| {
                    let value = this.call_named(callee, arguments)?;
                    for (var, part) in vars.iter().zip(this.flatten(value)?) {
                        this.emit(StmtKind::Assign(*var, part));
                    }
                    Ok(())
                })
            })?;
            chain = vec![Stmt::branch(pointer.clone().equals(address(buffer)), then, chain, loc)];
        }
        self.frame.out.extend(chain);
        self.assemble(result, &vars)
    }

    /// The type of a function's result, and the number of its parameters.
    fn prototype(&mut self, callee: Callee<'a>) -> Result<(Ty, usize)> {
        let Some(item) = callee.item else { return Err(self.unknown_name(callee.name).into()) };
        let tree = self.parsed.head(item)?;
        let (specifiers, declarators) = match &tree.declaration {
            ExternalDeclaration::FunctionDefinition(one) => {
                (&one.node.specifiers, vec![&one.node.declarator])
            }
            ExternalDeclaration::Declaration(all) => {
                (&all.node.specifiers, all.node.declarators.iter().map(|one| &one.node.declarator).collect())
            }
            ExternalDeclaration::StaticAssert(_) => unreachable!("it declares no name"),
        };
        let own = declarators.into_iter().find(|one| declared_name(&one.node) == Some(callee.name));
        let mut steps = own.map(|own| derivations(&own.node)).unwrap_or_default();
        let parameters = match steps.pop() {
            Some(DerivedDeclarator::Function(list)) => {
                list.node.parameters.iter().filter(|one| !is_void(&one.node)).count()
            }
            Some(DerivedDeclarator::KRFunction(names)) => names.len(),
            _ => return self.fail("expected a function"),
        };
        let (result, _) = self.within(self.frame_for(item, tree), |this| {
            let base = this.specifiers(specifiers)?.ty;
            Ok(this.derive(base, false, &steps)?.0)
        })?;
        Ok((result, parameters))
    }
}

/// The `void` that stands for no parameters.
fn is_void(parameter: &ParameterDeclaration) -> bool {
    let mut specifiers = parameter.specifiers.iter().map(|one| &one.node);
    parameter.declarator.is_none()
        && specifiers.any(|one| matches!(one, DeclarationSpecifier::TypeSpecifier(ty) if ty.node == Void))
}
