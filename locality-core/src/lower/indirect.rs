//! Function pointers that are known only at run time.
//!
//! Each function that is pointed at has an empty buffer, whose address stands for it. A call
//! through a pointer compares it with each of those that has the right type.

use std::rc::Rc;

use lang_c::ast::ExternalDeclaration;

use super::declarator::{attributes, declared_name};
use super::expr::Ast;
use super::state::Lowerer;
use super::types::{Kind, Prototype, Ty};
use super::value::{Callee, Value, address};
use crate::diagnostic::Result;
use crate::ir::FaultKind;
use crate::ir::{BufferKind, Expr, Stmt, StmtKind};

impl<'a> Lowerer<'a> {
    pub fn function_address(&mut self, callee: Callee<'a>) -> Expr {
        // A table may hold it beside its name, and one pointer's buffers must have one type.
        let element = self.char_scalar();
        let new = || self.program.new_buffer(callee.name, element, BufferKind::Table(Vec::new()));
        address(*self.pointed_at.entry(callee).or_insert_with(new))
    }

    /// A function as a pointer, and any other value as it is.
    pub fn decayed(&mut self, value: Value<'a>) -> Result<Value<'a>> {
        let Value::Function(callee) = value else { return Ok(value) };
        let prototype = self.prototype(callee)?;
        Ok(Value::Pointer(self.function_address(callee), Kind::Function(prototype).into()))
    }

    pub fn call_through(&mut self, pointer: Expr, result: &Ty, arguments: &'a [Ast]) -> Result<Value<'a>> {
        let (pointer, vars, loc) = (self.share(pointer), self.part_vars("called", result)?, self.frame.loc);
        let mut chain = vec![Stmt::check(Expr::bool(false), FaultKind::InvalidPointer, loc)];
        for (callee, buffer) in self.pointed_at.clone() {
            if !self.takes(callee, arguments.len())?
                || self.prototype(callee).and_then(|own| self.parts(&own.result))? != self.parts(result)?
            {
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

    /// Whether a function can be called with this many arguments.
    fn takes(&mut self, callee: Callee<'a>, count: usize) -> Result<bool> {
        let prototype = self.prototype(callee)?;
        let stated = match (&prototype.params, callee.item) {
            (Some(params), _) => params.len(),
            (None, Some(item)) => self
                .within(self.function_frame(item, self.parsed.head(item)?), Self::parameters)
                .map_or(count, |(params, _)| params.len()),
            (None, None) => count,
        };
        Ok(stated == count || (prototype.is_variadic && stated < count))
    }

    pub fn prototype(&mut self, callee: Callee<'a>) -> Result<Rc<Prototype>> {
        if let Some(known) = self.prototypes.get(&callee) {
            return Ok(known.clone());
        }
        let Some(item) = callee.item else { return Err(self.unknown_name(callee.name).into()) };
        let tree = self.parsed.head(item)?;
        let (specifiers, declarators) = match &tree.declaration {
            ExternalDeclaration::FunctionDefinition(one) => {
                (&one.node.specifiers, vec![&one.node.declarator])
            }
            ExternalDeclaration::Declaration(all) => {
                (&all.node.specifiers, all.node.declarators.iter().map(|one| &one.node.declarator).collect())
            }
            ExternalDeclaration::StaticAssert(_) => return self.fail("expected a function"),
        };
        let own = declarators.into_iter().find(|one| declared_name(&one.node) == Some(callee.name));
        let ((_, ty), _) = self.within(self.frame_for(item, tree), |this| {
            let specifiers = this.specifiers(specifiers)?;
            this.declared(&specifiers.ty, own, &attributes(&specifiers, own))
        })?;
        let Kind::Function(prototype) = ty.kind else { return self.fail("expected a function") };
        self.prototypes.insert(callee, prototype.clone());
        Ok(prototype)
    }
}
