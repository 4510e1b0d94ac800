//! Expressions that compute on data: they stay as they are, but for the addressing inside them.

use super::Walker;
use crate::analysis::poly::Poly;
use crate::bound::addressing::is_whole;
use crate::ir::{BinaryOp, Expr, ExprKind, Scalar, UnaryOp};

impl Walker<'_> {
    pub(super) fn expr(&mut self, expr: &Expr) -> Expr {
        match expr.kind() {
            ExprKind::Var(var) => match self.scope.values.get(var) {
                Some(value) => value.to_expr().cast(expr.scalar()),
                None => self.scope.tests.get(var).unwrap_or(expr).clone(),
            },
            _ if expr.ty() == Scalar::Index.into() => self.value(expr).to_expr(),
            ExprKind::Select(test, then, otherwise) if !test.ty().is_vector() => {
                let test = self.expr(test);
                match test.as_int() {
                    Some(holds) => self.expr(if holds != 0 { then } else { otherwise }),
                    None => {
                        let then = self.only_if(&test, |walker| walker.expr(then));
                        let otherwise = self.only_if(&!test.clone(), |walker| walker.expr(otherwise));
                        Expr::select(test, then, otherwise)
                    }
                }
            }
            _ if expr.ty() == Scalar::Bool.into() => self.test(expr),
            _ => self.with_new_operands(expr),
        }
    }

    pub(super) fn with_new_operands(&mut self, expr: &Expr) -> Expr {
        expr.map_operands(&mut |operand| self.expr(operand))
    }

    /// Translates an operand that is evaluated only where `condition` holds.
    pub(super) fn only_if<T>(&mut self, condition: &Expr, translate: impl FnOnce(&mut Self) -> T) -> T {
        let was_lazy = std::mem::replace(&mut self.is_lazy, true);
        let (result, _) = self.apart(|walker| {
            walker.scope.assume(condition);
            translate(walker)
        });
        self.is_lazy = was_lazy;
        result
    }

    fn test(&mut self, test: &Expr) -> Expr {
        if let ExprKind::Binary(op @ (BinaryOp::And | BinaryOp::Or), left, right) = test.kind() {
            let left = self.expr(left);
            let goes_on = if *op == BinaryOp::And { left.clone() } else { !left.clone() };
            return match goes_on.as_int() {
                Some(0) => left,
                Some(_) => self.expr(right),
                None => Expr::binary(*op, left, self.only_if(&goes_on, |walker| walker.expr(right))),
            };
        }
        let translated = match self.unsigned_range_test(test) {
            Some(both) => both,
            None => match self.comparison(test) {
                Some((op, left, right)) => compared(op, &left, &right),
                None => return self.with_new_operands(test),
            },
        };
        let decided = if self.is_trial { None } else { self.scope.facts.decide(&translated) };
        decided.map_or(translated, Expr::bool)
    }

    /// A comparison of addressing values, with its operands' exact values.
    pub(super) fn comparison(&mut self, test: &Expr) -> Option<(BinaryOp, Poly, Poly)> {
        use BinaryOp::{Eq, Le, Lt, Ne};
        let (op, left, right) = match test.kind() {
            ExprKind::Binary(op @ (Eq | Ne | Lt | Le), left, right) => (*op, left, right.clone()),
            ExprKind::Cast(operand) => (Ne, operand, Expr::zero(operand.ty())),
            _ => return None,
        };
        if !is_whole(left) || !self.is_addressing(test) {
            return None;
        }
        Some((op, self.exact(left)?, self.exact(&right)?))
    }

    /// `(unsigned)a < (unsigned)b`, the short way to write `0 <= a && a < b`.
    fn unsigned_range_test(&mut self, test: &Expr) -> Option<Expr> {
        let ExprKind::Binary(op @ (BinaryOp::Lt | BinaryOp::Le), left, right) = test.kind() else {
            return None;
        };
        if !is_whole(left) || !left.scalar().is_unsigned() || !self.is_addressing(test) {
            return None;
        }
        // `b <= a` is the denial of `a < b`.
        let (value, limit) = if *op == BinaryOp::Lt { (left, right) } else { (right, left) };
        let ExprKind::Cast(inner) = value.kind() else { return None };
        if !inner.scalar().is_signed() || inner.scalar().bytes() > value.scalar().bytes() {
            return None;
        }
        let (value, limit_value) = (self.exact(inner)?, self.exact(limit)?);
        let signed = Scalar::integer(limit.scalar().bytes(), true);
        if self.scope.facts.proves(&value) || !self.fits(&limit_value, signed) {
            return None;
        }
        let inside =
            compared(BinaryOp::Le, &Poly::default(), &value) & compared(BinaryOp::Lt, &value, &limit_value);
        Some(if *op == BinaryOp::Lt { inside } else { Expr::unary(UnaryOp::Not, inside) })
    }

    /// Whether `expr` reads nothing but addressing values.
    pub(super) fn is_addressing(&self, expr: &Expr) -> bool {
        let mut all = true;
        match expr.kind() {
            ExprKind::Var(var) => {
                return self.addressing.vars.contains(var) || self.scope.facts.is_known_at_entry(expr);
            }
            ExprKind::Load(..) => return self.addressing.loads.contains(expr),
            _ => expr.for_each_operand(&mut |operand| all = all && self.is_addressing(operand)),
        }
        all
    }
}

fn compared(op: BinaryOp, left: &Poly, right: &Poly) -> Expr {
    let (left, right) = (left.to_expr(), right.to_expr());
    by_its_tests(op, &left, &right).unwrap_or_else(|| Expr::binary(op, left, right))
}

/// A flag or a choice of buffer that was stored in an integer is its tests again.
fn by_its_tests(op: BinaryOp, left: &Expr, right: &Expr) -> Option<Expr> {
    let ExprKind::Select(test, then, otherwise) = left.kind() else {
        return left.as_int().and(right.as_int()).map(|_| Expr::binary(op, left.clone(), right.clone()));
    };
    let (test, then, otherwise) =
        (test.clone(), by_its_tests(op, then, right)?, by_its_tests(op, otherwise, right)?);
    Some(match (then.as_int(), otherwise.as_int()) {
        _ if then == otherwise => then,
        (Some(0), _) => !test & otherwise,
        (Some(_), _) => test | otherwise,
        (_, Some(0)) => test & then,
        (_, Some(_)) => !test | then,
        _ => return None,
    })
}
