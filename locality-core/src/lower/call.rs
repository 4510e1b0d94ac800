//! Calls, and the helpers that they reach.

use lang_c::ast::{CallExpression, Expression};

use super::expr::Ast;
use super::function::Parameter;
use super::state::{Frame, Lowerer};
use super::types::Ty;
use super::value::{Callee, Value};
use crate::diagnostic::{Diagnostic, Result};

use crate::interface::FaultKind;
use crate::ir::{Argument, Binding, Block, Expr, Function, FunctionId, StmtKind, VarId};

use crate::parse::{ItemId, NameKind};

/// A helper that the kernel names.
pub struct Instance<'a> {
    params: Vec<Ty>,
    is_variadic: bool,
    result: Ty,
    /// Whether it never gives the result that it declares, which is a fault only where that is used.
    lacks_result: bool,
    state: Reach<'a>,
}

enum Reach<'a> {
    /// So far only in `sizeof` or the like. The frame is ready for the body.
    Named(Box<Frame<'a>>, Vec<VarId>),
    Called(FunctionId),
}

impl<'a> Lowerer<'a> {
    /// Lowers every helper that is called, and gives the mistakes in all of them.
    pub fn helper_bodies(&mut self) -> Vec<Diagnostic> {
        let mut errors = Vec::new();
        while let Some((id, frame)) = self.pending.pop() {
            match self.within(frame, Self::function_body) {
                Ok((body, _)) => self.program[id].body = body,
                Err(found) => errors.extend(found),
            }
        }
        errors
    }

    pub fn call(&mut self, call: &'a CallExpression) -> Result<Value<'a>> {
        let callee = match &call.callee.node {
            Expression::Identifier(name) if self.find(&name.node.name)?.is_none() => {
                Callee { name: &name.node.name, item: None }
            }
            _ => match self.value(&call.callee)? {
                Value::Function(callee) => callee,
                Value::Pointer(pointer, Ty::Function(result)) => {
                    return self.call_through(pointer, &result, &call.arguments);
                }
                other => return self.mismatch("a function", &other),
            },
        };
        self.call_named(callee, &call.arguments)
    }

    /// A call whose value is not used, and so need not have one.
    pub fn call_for_effect(&mut self, call: &'a CallExpression) -> Result<()> {
        let (_, mut effects) = self.nested(|this| this.call(call))?;
        effects.pop_if(
            |last| matches!(&last.kind, StmtKind::Check(_, fault) if fault.kind == FaultKind::MissingReturn),
        );
        self.frame.out.extend(effects);
        Ok(())
    }

    /// The user's definition comes first, then the library's, then an inline one of a system header.
    pub fn call_named(&mut self, mut callee: Callee<'a>, arguments: &'a [Ast]) -> Result<Value<'a>> {
        if let (None, Some(name)) = (callee.item, callee.name.strip_prefix("__builtin_")) {
            callee = self.written_in_c(name).unwrap_or(callee);
        }
        let item = callee.item.map(|id| self.parsed.item(id));
        let is_defined = item.is_some_and(|item| item.kind_of(callee.name) == Some(NameKind::Function));
        if !(is_defined && item.is_some_and(|item| !item.in_system_header))
            && let Some(result) = self.library_call(callee, arguments)?
        {
            return Ok(result);
        }
        let values = if is_defined { self.arguments(arguments)? } else { Vec::new() };
        self.call_defined(callee, values)
    }

    /// Calls a function by its body in C.
    pub fn call_defined(&mut self, callee: Callee<'a>, values: Vec<Value<'a>>) -> Result<Value<'a>> {
        match callee.item {
            Some(id) if self.parsed.item(id).kind_of(callee.name) == Some(NameKind::Function) => {
                self.call_helper(id, callee.name, values)
            }
            Some(_) => {
                let message =
                    format!("the body of `{}` is unknown, so a call of it cannot be made safe", callee.name);
                Err(self.undefined(message, callee.name).into())
            }
            None => Err(self.unknown_name(callee.name).into()),
        }
    }

    /// C leaves the order open. It is the one that the compiler of the original uses.
    pub fn arguments(&mut self, nodes: &'a [Ast]) -> Result<Vec<Value<'a>>> {
        let is_backward = self.target.reverses_arguments;
        let mut order: Vec<&Ast> = nodes.iter().collect();
        let mut values = Vec::new();
        if is_backward {
            order.reverse();
        }
        for node in order {
            let next = self.value_after(&mut values, node)?;
            values.push(next);
        }
        if is_backward {
            values.reverse();
        }
        Ok(values)
    }

    pub fn wrong_count<T>(&self, name: &str, expected: usize, given: usize) -> Result<T> {
        let plural = if expected == 1 { "" } else { "s" };
        Err(self.error(format!("`{name}` takes {expected} argument{plural}, not {given}")).token(name).into())
    }

    fn call_helper(&mut self, item: ItemId, name: &str, values: Vec<Value<'a>>) -> Result<Value<'a>> {
        let functions =
            values.iter().map(|value| if let Value::Function(callee) = value { Some(*callee) } else { None });
        let key = (item, functions.collect::<Vec<_>>());
        let mut instance = match self.instances.remove(&key) {
            Some(instance) => instance,
            None => self.instantiate(item, &key.1)?,
        };
        let function = self.reach(&mut instance, name);
        let (params, result, lacks_result) =
            (instance.params.clone(), instance.result.clone(), instance.lacks_result);
        let fits = params.len() == values.len() || (instance.is_variadic && params.len() < values.len());
        self.instances.insert(key, instance);
        if !fits {
            return self.wrong_count(name, params.len(), values.len());
        }
        let mut arguments = Vec::new();
        for (value, ty) in values.into_iter().zip(&params) {
            if matches!(value, Value::Function(_)) {
                continue;
            }
            let value = self.convert(value, ty)?;
            arguments.extend(self.flatten(value)?.into_iter().map(Argument::Value));
        }
        let results = self.part_vars(name, &result)?;
        if let Some(function) = function? {
            let results = if lacks_result { Vec::new() } else { results.clone() };
            self.emit(StmtKind::Call { function, arguments, results });
        }
        let value = self.assemble(&result, &results);
        self.check(Expr::bool(!lacks_result), FaultKind::MissingReturn);
        value
    }

    /// Lowers a helper's head. A parameter that is passed a function by name is bound to it.
    fn instantiate(&mut self, item: ItemId, functions: &[Option<Callee<'a>>]) -> Result<Instance<'a>> {
        let (mut params, mut vars) = (Vec::new(), Vec::new());
        let frame = self.function_frame(item, self.parsed.tree(item)?);
        let (is_variadic, mut frame) = self.within(frame, |this| {
            this.function_head(|this, Parameter { name, ty, .. }| {
                match functions.get(params.len()) {
                    Some(Some(given)) => this.define(name, &ty, Value::Function(*given))?,
                    _ => vars.extend(this.receive_in_vars(name, &ty)?),
                }
                params.push(ty);
                Ok(())
            })?;
            this.is_variadic()
        })?;
        let result = frame.result.clone();
        let lacks_result = result != Ty::Void && !frame.usage.returns_value;
        if lacks_result {
            frame.result = Ty::Void;
        }
        Ok(Instance { params, is_variadic, result, lacks_result, state: Reach::Named(Box::new(frame), vars) })
    }

    /// The function of a helper, whose body is now needed, unless the call is not evaluated.
    fn reach(&mut self, instance: &mut Instance<'a>, name: &str) -> Result<Option<FunctionId>> {
        if self.frame.is_unevaluated {
            return Ok(None);
        }
        if let Reach::Called(id) = instance.state {
            return Ok(Some(id));
        }
        let id = FunctionId(self.program.functions.len() as u32);
        if let Reach::Named(frame, vars) = std::mem::replace(&mut instance.state, Reach::Called(id)) {
            let results = self.parts(&frame.result)?.into_iter().map(|(_, ty)| ty).collect();
            let params = vars.into_iter().map(Binding::Var).collect();
            let name = name.to_owned();
            self.program.functions.push(Function { name, params, results, body: Block::new() });
            self.pending.push((id, *frame));
        }
        Ok(Some(id))
    }
}
