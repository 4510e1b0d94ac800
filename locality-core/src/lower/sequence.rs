//! Side effects and sequence points: assignments, increments and the comma.
//!
//! A postfix increment of a variable waits for the next sequence point, so `*d++ = *s++` needs no
//! temporary.

use lang_c::ast::{
    BinaryOperatorExpression, BlockItem, Expression, Statement, UnaryOperator, UnaryOperatorExpression,
};
use lang_c::span::Node;

use super::expr::Ast;
use super::operator::assignment_operator;
use super::state::Lowerer;
use super::value::{Place, Storage, Value};
use crate::diagnostic::Result;
use crate::ir::{BinaryOp, Block, Expr, Stmt, StmtKind, VarId, assigned_vars};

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
            Expression::Call(call) => this.call_for_effect(&call.node),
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
        self.at(node.span, |this| this.apart(|this| this.completing(lower)))
    }

    /// Runs `work` for its types alone.
    pub fn unevaluated<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let outer = std::mem::replace(&mut self.frame.is_unevaluated, true);
        let result = self.nested(|this| this.with_deferred(work));
        self.frame.is_unevaluated = outer;
        Ok(result?.0.0)
    }

    /// Adds `effects`, once each of the `earlier` values that they could change is saved.
    pub fn run_after<'v>(&mut self, earlier: impl Iterator<Item = &'v mut Value<'a>>, effects: Block)
    where
        'a: 'v,
    {
        if !effects.is_empty() {
            self.run_after_exprs(earlier.flat_map(Value::exprs_mut).collect(), effects);
        }
    }

    pub fn run_after_exprs(&mut self, earlier: Vec<&mut Expr>, effects: Block) {
        let may_store = effects.iter().any(|stmt| !matches!(stmt.kind, StmtKind::Assign(..)));
        let assigned = assigned_vars(&effects);
        for expr in
            earlier.into_iter().filter(|expr| expr.uses_any(&assigned) || (may_store && expr.reads_memory()))
        {
            self.reopen_order_in(expr);
            *expr = self.save(expr.clone());
        }
        self.frame.out.extend(effects);
    }

    /// An increment that waits must not undo this, as it would in `i = f(i++)`.
    pub fn assign(&mut self, var: VarId, value: Expr) {
        self.frame.deferred.retain(|increment| increment.defined_vars() != [var]);
        self.note_origin(var, &value);
        self.emit(StmtKind::Assign(var, value));
    }

    pub fn assignment(
        &mut self,
        op: Option<BinaryOp>,
        binary: &'a BinaryOperatorExpression,
        is_used: bool,
    ) -> Result<Value<'a>> {
        let (place, mut value) = self.sides_of_assignment(op, binary)?;
        if let Some(op) = op {
            let old = self.load(&place)?;
            value = self.binary(op, old, value)?;
        }
        self.update(&place, value, is_used)
    }

    /// Converts and stores a value, and gives what the place then holds.
    fn update(&mut self, place: &Place<'a>, value: Value<'a>, is_used: bool) -> Result<Value<'a>> {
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
