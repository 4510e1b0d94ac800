//! Side effects and sequence points: assignments, increments, `&&`, `||`, `?:` and the comma.
//!
//! A postfix increment of a variable waits for the next sequence point, so `*d++ = *s++` needs no
//! temporary. An operand that has no side effect stays inside a lazy `Select`, `And` or `Or`.

use lang_c::ast::{
    BinaryOperator, BinaryOperatorExpression, BlockItem, ConditionalExpression, Expression, Statement,
    UnaryOperator, UnaryOperatorExpression,
};
use lang_c::span::Node;

use super::convert::{common, negate};
use super::expr::Ast;
use super::names::Symbol;
use super::operator::assignment_operator;
use super::state::Lowerer;
use super::types::Ty;
use super::value::{Place, Storage, Value};
use crate::diagnostic::Result;
use crate::ir::{BinaryOp, Block, Expr, ExprKind, Stmt, StmtKind, VarId, assigned_vars};
use crate::parse::OMITTED;

impl<'a> Lowerer<'a> {
    /// Runs `work`, and gives apart the increments that it leaves waiting.
    pub fn with_deferred<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<(T, Block)> {
        let outer = std::mem::take(&mut self.frame.deferred);
        let result = work(self);
        let own = std::mem::replace(&mut self.frame.deferred, outer);
        Ok((result?, own))
    }

    /// The value of an expression that a sequence point follows.
    pub fn sequenced(&mut self, node: &'a Ast) -> Result<Value<'a>> {
        let (value, increments) = self.with_deferred(|this| this.value(node))?;
        let changed: Vec<VarId> = increments.iter().flat_map(Stmt::defined_vars).copied().collect();
        let value = self.save_where(value, |expr| changed.iter().any(|var| expr.uses(*var)));
        self.frame.out.extend(increments);
        Ok(value)
    }

    pub fn condition(&mut self, node: &'a Ast) -> Result<Expr> {
        let value = self.sequenced(node)?;
        self.at(node.span, |this| this.truth(value))
    }

    /// Runs `work` up to a sequence point.
    pub fn completing(&mut self, work: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        let ((), increments) = self.with_deferred(work)?;
        self.frame.out.extend(increments);
        Ok(())
    }

    /// An expression whose value is not used.
    pub fn effect(&mut self, node: &'a Ast) -> Result<()> {
        use UnaryOperator::*;
        let lower = |this: &mut Self| match &node.node {
            Expression::Comma(list) => list.iter().try_for_each(|one| this.effect(one)),
            Expression::UnaryOperator(unary)
                if matches!(
                    unary.node.operator.node,
                    PostIncrement | PostDecrement | PreIncrement | PreDecrement
                ) =>
            {
                this.increment(&unary.node, false).map(drop)
            }
            Expression::BinaryOperator(binary) => match assignment_operator(&binary.node.operator.node) {
                Some(op) => this.assignment(op, &binary.node, false).map(drop),
                None => this.value(node).map(drop),
            },
            _ => this.value(node).map(drop),
        };
        self.at(node.span, |this| this.completing(lower))
    }

    /// Runs `work` for its types alone.
    pub fn unevaluated<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let outer = std::mem::replace(&mut self.frame.is_unevaluated, true);
        let result = self.nested(|this| this.with_deferred(work));
        self.frame.is_unevaluated = outer;
        Ok(result?.0.0)
    }

    /// Lowers the next operand. The `earlier` ones keep the values that they had before its side effects.
    pub fn value_after(&mut self, earlier: &mut [Value<'a>], next: &'a Ast) -> Result<Value<'a>> {
        let (next, effects) = self.nested(|this| this.value(next))?;
        let may_store = effects.iter().any(|stmt| !matches!(stmt.kind, StmtKind::Assign(..)));
        let assigned = assigned_vars(&effects);
        let changes = |part: &Expr| match part.kind() {
            ExprKind::Var(var) => assigned.contains(var),
            kind => may_store && matches!(kind, ExprKind::Deref(_)),
        };
        for value in earlier.iter_mut().filter(|_| !effects.is_empty()) {
            *value = self.save_where(value.clone(), |expr| expr.contains(&mut |part| changes(part)));
        }
        self.frame.out.extend(effects);
        Ok(next)
    }

    /// An increment that waits must not undo this, as it would in `i = f(i++)`.
    pub fn assign(&mut self, var: VarId, value: Expr) {
        self.frame.deferred.retain(|increment| increment.defined_vars() != [var]);
        self.emit(StmtKind::Assign(var, value));
    }

    pub fn assignment(
        &mut self,
        op: Option<BinaryOp>,
        binary: &'a BinaryOperatorExpression,
        is_used: bool,
    ) -> Result<Value<'a>> {
        let place = self.place(&binary.lhs)?;
        let mut value = self.value(&binary.rhs)?;
        if let Some(op) = op {
            let old = self.load(&place)?;
            value = self.binary(op, old, value)?;
        }
        self.update(&place, value, is_used)
    }

    /// Converts and stores a value, and gives what the place then holds.
    pub fn update(&mut self, place: &Place<'a>, value: Value<'a>, is_used: bool) -> Result<Value<'a>> {
        let mut value = self.convert(value, &place.ty)?;
        let is_in_memory = matches!(place.storage, Storage::Memory(_));
        if is_used && is_in_memory {
            value = self.save_where(value, |expr| expr.as_var().is_none());
        }
        self.store(place, value.clone())?;
        if is_in_memory { Ok(value) } else { self.load(place) }
    }

    pub fn increment(&mut self, unary: &'a UnaryOperatorExpression, is_used: bool) -> Result<Value<'a>> {
        use UnaryOperator::*;
        let operator = &unary.operator.node;
        let op = if matches!(operator, PostIncrement | PreIncrement) { BinaryOp::Add } else { BinaryOp::Sub };
        let place = self.place(&unary.operand)?;
        let old = self.load(&place)?;
        let step = |this: &mut Self, old: Value<'a>, is_used| {
            let new = this.binary(op, old, Value::int(1))?;
            this.update(&place, new, is_used)
        };
        if !is_used || matches!(operator, PreIncrement | PreDecrement) {
            return step(self, old, is_used);
        }
        if let Storage::Var(_) = place.storage {
            let ((_, increment), _) =
                self.with_deferred(|this| this.nested(|this| step(this, old.clone(), false)))?;
            self.frame.deferred.extend(increment);
            return Ok(old);
        }
        let old = self.save_where(old, |_| true);
        step(self, old.clone(), false)?;
        Ok(old)
    }

    pub fn comma(&mut self, list: &'a [Ast]) -> Result<Value<'a>> {
        let Some((last, first)) = list.split_last() else { return Ok(Value::Void) };
        first.iter().try_for_each(|one| self.effect(one))?;
        self.value(last)
    }

    /// `&&` or `||`.
    pub fn logical(&mut self, binary: &'a BinaryOperatorExpression) -> Result<Value<'a>> {
        let is_and = binary.operator.node == BinaryOperator::LogicalAnd;
        let left = self.condition(&binary.lhs)?;
        if left == Expr::bool(!is_and) {
            return Ok(Value::from_truth(left));
        }
        let (right, mut effects) = self.nested(|this| this.condition(&binary.rhs))?;
        if effects.is_empty() {
            return Ok(Value::from_truth(if is_and { left & right } else { left | right }));
        }
        let result = self.program.new_var("holds", left.ty());
        self.emit(StmtKind::Assign(result, left));
        effects.push(Stmt::assign(result, right, self.frame.loc));
        self.branch(
            if is_and { self.read(result) } else { negate(self.read(result)) },
            effects,
            Block::new(),
        );
        Ok(Value::from_truth(self.read(result)))
    }

    pub fn conditional(&mut self, node: &'a ConditionalExpression) -> Result<Value<'a>> {
        if !matches!(&node.then_expression.node, Expression::Identifier(name) if name.node.name == OMITTED) {
            let condition = self.condition(&node.condition)?;
            return self.choose(condition, node);
        }
        let value = self.sequenced(&node.condition)?;
        let value = self.save_where(value, |_| true);
        self.scoped(|this| {
            this.bind(OMITTED, Symbol::Value(value.clone()));
            this.choose(this.truth(value)?, node)
        })
    }

    fn choose(&mut self, mut condition: Expr, node: &'a ConditionalExpression) -> Result<Value<'a>> {
        let mut arms = [&*node.then_expression, &*node.else_expression];
        if let Some(constant) = condition.as_int() {
            arms.rotate_left(usize::from(constant == 0));
            return self.decided_conditional(arms[0], arms[1]);
        }
        let (then, mut then_effects) = self.nested(|this| this.sequenced(arms[0]))?;
        let (otherwise, mut otherwise_effects) = self.nested(|this| this.sequenced(arms[1]))?;
        let ty = arm_type(&then, &otherwise);
        let (mut result, mut otherwise) = (self.convert(then, &ty)?, self.convert(otherwise, &ty)?);
        if matches!(result, Value::Function(_)) || matches!(otherwise, Value::Function(_)) {
            return self.variable_function_pointer();
        }
        if let Ty::Unsupported(what) = ty {
            return self.unsupported(what);
        }
        let is_pure = then_effects.is_empty() && otherwise_effects.is_empty();
        if is_pure && matches!(ty, Ty::Complex(_)) {
            condition = self.share(condition);
        }
        for (then, otherwise) in result.exprs_mut().into_iter().zip(otherwise.exprs_mut()) {
            if is_pure {
                *then = Expr::select(condition.clone(), then.clone(), otherwise.clone());
                continue;
            }
            let chosen = self.program.new_var("chosen", then.ty());
            then_effects.push(Stmt::assign(chosen, then.clone(), self.frame.loc));
            otherwise_effects.push(Stmt::assign(chosen, otherwise.clone(), self.frame.loc));
            *then = self.read(chosen);
        }
        if !is_pure {
            self.branch(condition, then_effects, otherwise_effects);
        }
        Ok(result)
    }

    /// Type-generic macros choose by a constant, and their other arm may be C that is not taken.
    fn decided_conditional(&mut self, chosen: &'a Ast, other: &'a Ast) -> Result<Value<'a>> {
        let value = self.sequenced(chosen)?;
        match self.unevaluated(|this| this.value(other)) {
            Ok(other) => self.convert(value.clone(), &arm_type(&value, &other)),
            Err(_) => Ok(value),
        }
    }

    /// GNU C's `({ ...; value; })`.
    pub fn statement_expression(&mut self, statement: &'a Node<Statement>) -> Result<Value<'a>> {
        if let Statement::Compound(items) = &statement.node
            && let Some((last, first)) = items.split_last()
            && let BlockItem::Statement(Node { node: Statement::Expression(Some(value)), .. }) = &last.node
        {
            return self.scoped(|this| this.items(first).and_then(|()| this.sequenced(value)));
        }
        self.statement(statement).map(|()| Value::Void)
    }
}

/// The type of a `?:` with these arms.
fn arm_type(a: &Value, b: &Value) -> Ty {
    use Value::*;
    match (a, b) {
        (Void, _) | (_, Void) => Ty::Void,
        (Number(x), Number(y)) if !x.ty().is_vector() => common(x.scalar(), y.scalar()).into(),
        (Complex(x, _) | Number(x), Complex(y, _)) | (Complex(x, _), Number(y)) => {
            Ty::Complex(common(x.scalar(), y.scalar()))
        }
        (Pointer(_, Ty::Void) | Number(_), Pointer(..)) | (_, Extended(_)) => b.ty(),
        _ => a.ty(),
    }
}
