//! Calls, and the helpers that they reach.

use lang_c::ast::{CallExpression, Expression};

use super::expr::Ast;
use super::function::Parameter;
use super::names::Symbol;
use super::state::{Frame, Lowerer};
use super::types::{Kind, Ty, VA_LIST};
use super::value::{Callee, Place, Value, address};
use crate::diagnostic::{Diagnostic, Result};

use crate::ir::FaultKind;
use crate::ir::{
    Argument, Binding, Block, BufferId, Expr, ExprKind, Function, FunctionId, Scalar, StmtKind, VarId,
};

use crate::parse::{ItemId, NameKind};

/// A helper that the kernel names.
pub struct Instance<'a> {
    params: Vec<Ty>,
    result: Ty,
    /// Whether it never gives the result that it declares, which is a fault only where that is used.
    lacks_result: bool,
    state: Reach<'a>,
}

/// What a helper knows of one of its arguments. It is lowered once for each list of these.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Passed<'a> {
    /// A value that is known at run time.
    Value,
    Function(Callee<'a>),
    /// A string literal, which may be a format. Only a helper that takes a variable list is told.
    Text(BufferId),
    /// One of the values of that list.
    Variadic(Scalar),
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
                Value::Pointer(pointer, Ty { kind: Kind::Function(prototype), .. }) => {
                    return self.call_through(pointer, &prototype.result, &call.arguments);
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
        self.check_lists(callee.name, arguments)?;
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
                self.call_helper(id, callee, values)
            }
            Some(_) => {
                let message =
                    format!("the body of `{}` is unknown, so a call of it cannot be made safe", callee.name);
                Err(self.undefined(message, callee.name).into())
            }
            None => Err(self.unknown_name(callee.name).into()),
        }
    }

    pub fn wrong_count<T>(&self, name: &str, expected: usize, given: usize) -> Result<T> {
        let plural = if expected == 1 { "" } else { "s" };
        Err(self.error(format!("`{name}` takes {expected} argument{plural}, not {given}")).token(name).into())
    }

    fn call_helper(
        &mut self,
        item: ItemId,
        callee: Callee<'a>,
        mut values: Vec<Value<'a>>,
    ) -> Result<Value<'a>> {
        let (name, (passed, fixed)) = (callee.name, self.passed(callee, &mut values)?);
        let given = fixed.unwrap_or(values.len());
        let key = (item, passed);
        let mut instance = match self.instances.remove(&key) {
            Some(instance) => instance,
            None => self.instantiate(item, &key.1, fixed)?,
        };
        let function = self.reach(&mut instance, name);
        let (params, result, lacks_result) =
            (instance.params.clone(), instance.result.clone(), instance.lacks_result);
        self.instances.insert(key.clone(), instance);
        if params.len() != given {
            return self.wrong_count(name, params.len(), given);
        }
        let mut arguments = Vec::new();
        for (position, (value, passed)) in values.into_iter().zip(key.1).enumerate() {
            let value = match passed {
                Passed::Value => self.convert(value, &params[position])?,
                Passed::Variadic(_) => value,
                Passed::Function(_) | Passed::Text(_) => continue,
            };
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

    /// What a helper is told of each value and, if it takes a variable list, how many come before that.
    /// One that takes a `va_list` is passed this function's list as well.
    fn passed(
        &mut self,
        callee: Callee<'a>,
        values: &mut Vec<Value<'a>>,
    ) -> Result<(Vec<Passed<'a>>, Option<usize>)> {
        let prototype = self.prototype(callee)?;
        let params = prototype.params.as_deref().unwrap_or_default();
        let lists = params.iter().filter(|param| param.is_named(&[VA_LIST])).count();
        let fixed = match (prototype.is_variadic, lists, &self.frame.variadic_values) {
            (true, 0, _) => Some(params.len().min(values.len())),
            (false, 1, Some(own)) => {
                let given = values.len();
                values.extend(own.iter().cloned());
                Some(given)
            }
            (true, ..) => {
                values.truncate(params.len());
                None
            }
            _ => None,
        };
        let mut passed = Vec::new();
        for (position, value) in values.iter_mut().enumerate() {
            let is_variadic = fixed.is_some_and(|fixed| position >= fixed);
            passed.push(match value {
                Value::Pointer(pointer, _) if fixed.is_some() && self.constant_text(pointer).is_some() => {
                    let ExprKind::Address(buffer) = *pointer.kind() else { unreachable!("it is a table's") };
                    Passed::Text(buffer)
                }
                Value::Function(function) if !is_variadic => Passed::Function(*function),
                _ if !is_variadic => Passed::Value,
                Value::Number(one, _) | Value::Pointer(one, _) if !one.ty().is_vector() => {
                    Passed::Variadic(one.scalar())
                }
                // No format can print it, and `va_arg` is refused.
                _ => {
                    *value = Value::int(0);
                    Passed::Variadic(Scalar::I32)
                }
            });
        }
        Ok((passed, fixed))
    }

    /// Lowers a helper's head, and binds each parameter to what is known of it.
    fn instantiate(
        &mut self,
        item: ItemId,
        passed: &[Passed<'a>],
        fixed: Option<usize>,
    ) -> Result<Instance<'a>> {
        let (mut params, mut vars) = (Vec::new(), Vec::new());
        let frame = self.function_frame(item, self.parsed.tree(item)?);
        let ((), mut frame) = self.within(frame, |this| {
            this.function_head(|this, Parameter { name, ty, .. }| {
                match passed.get(params.len()) {
                    Some(Passed::Function(given)) => this.define(name, &ty, Value::Function(*given))?,
                    Some(Passed::Text(text)) => this.receive_text(name, &ty, *text)?,
                    _ => vars.extend(this.receive_in_vars(name, &ty)?),
                }
                params.push(ty);
                Ok(())
            })?;
            let variadic = fixed.map(|fixed| {
                passed[fixed..].iter().map(|passed| this.receive_variadic(*passed, &mut vars)).collect()
            });
            this.frame.variadic_values = variadic;
            Ok(())
        })?;
        let result = frame.result.clone();
        let lacks_result = !result.is_void() && !frame.usage.returns_value;
        if lacks_result {
            frame.result = Ty::void();
        }
        Ok(Instance { params, result, lacks_result, state: Reach::Named(Box::new(frame), vars) })
    }

    fn receive_text(&mut self, name: &'a str, ty: &Ty, text: BufferId) -> Result<()> {
        let value = self.convert(Value::Pointer(address(text), self.char_type()), ty)?;
        if self.frame.usage.may_change(name) {
            return self.define(name, ty, value);
        }
        self.bind(name, Symbol::Object(Place::constant(value, ty.clone())));
        Ok(())
    }

    /// One value of a variable list. Unless it is a literal, it arrives in a new one of `vars`.
    fn receive_variadic(&mut self, passed: Passed<'a>, vars: &mut Vec<VarId>) -> Value<'a> {
        let value = match passed {
            Passed::Text(text) => address(text),
            Passed::Variadic(scalar) => {
                vars.push(self.program.new_var("variadic", scalar));
                self.read(vars[vars.len() - 1])
            }
            Passed::Value | Passed::Function(_) => unreachable!("only a named parameter is passed so"),
        };
        if value.scalar() == Scalar::Pointer {
            Value::Pointer(value, self.char_type())
        } else {
            Value::number(value)
        }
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
