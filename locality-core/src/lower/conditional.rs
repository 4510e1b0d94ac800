//! `&&`, `||` and `?:`. An operand that has no side effect stays inside a lazy `And`, `Or` or `Select`.

use lang_c::ast::{BinaryOperator, BinaryOperatorExpression, ConditionalExpression, Expression};

use super::convert::{common, common_nominal, negate};
use super::expr::Ast;
use super::names::Symbol;
use super::state::Lowerer;
use super::types::{Kind, Ty};
use super::value::Value;
use crate::diagnostic::Result;
use crate::ir::{Block, Expr, ExprKind, Stmt, StmtKind};
use crate::parse::OMITTED;

impl<'a> Lowerer<'a> {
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
        let (then, otherwise) = (self.decayed(then)?, self.decayed(otherwise)?);
        let ty = arm_type(&then, &otherwise);
        let (mut result, mut otherwise) = (self.convert(then, &ty)?, self.convert(otherwise, &ty)?);

        if let Kind::Unsupported(what) = ty.kind {
            return self.unsupported(what);
        }
        let is_pure = then_effects.is_empty() && otherwise_effects.is_empty();
        if is_pure && matches!(ty.kind, Kind::Complex(_)) {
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
            Ok(Value::Function(_)) | Err(_) => Ok(value),
            Ok(other) => {
                let value = self.decayed(value)?;
                self.convert(value.clone(), &arm_type(&value, &other))
            }
        }
    }
}

/// The type of a `?:` with these arms.
fn arm_type(a: &Value, b: &Value) -> Ty {
    use Value::*;
    let is_null = |pointer: &Expr, pointee: &Ty| *pointer.kind() == ExprKind::Null && pointee.is_void();
    match (a, b) {
        (Void, _) | (_, Void) => Ty::void(),
        (Number(x, a), Number(y, b)) if !x.ty().is_vector() => {
            let nominal = common_nominal([(x.scalar(), *a), (y.scalar(), *b)]);
            Kind::Number(common(x.scalar(), y.scalar()).into(), nominal).into()
        }
        (Complex(x, _) | Number(x, _), Complex(y, _)) | (Complex(x, _), Number(y, _)) => {
            Kind::Complex(common(x.scalar(), y.scalar())).into()
        }
        (Pointer(x, pointee), Pointer(..)) if is_null(x, pointee) => b.ty(),
        (Pointer(_, x), Pointer(pointer, y)) if !is_null(pointer, y) => {
            let pointee = if y.is_void() { y } else { x };
            pointee.clone().qualified(x.innermost().qualifiers | y.innermost().qualifiers).pointer()
        }
        (Number(..), Pointer(..)) | (_, Extended(_)) => b.ty(),
        _ => a.ty(),
    }
}
