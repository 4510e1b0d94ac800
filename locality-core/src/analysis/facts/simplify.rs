//! Removes the comparisons, extremes and divisions that the facts decide.

use super::Facts;
use crate::analysis::poly::Poly;
use crate::ir::{BinaryOp, Expr, ExprKind, Scalar, UnaryOp};

/// `poly >= 0` as a comparison with each term on the side where it is positive.
pub fn at_least_zero(poly: &Poly) -> Expr {
    if let Some(value) = poly.as_constant() {
        return Expr::bool(value >= 0);
    }
    let strict = poly.constant_term() == -1;
    let poly = poly.clone() + i128::from(strict);
    let side = |sign: i128| {
        let terms = poly.terms().filter(|(_, coefficient)| coefficient.signum() == sign);
        terms.fold(Poly::default(), |sum, (product, coefficient)| {
            sum + Poly::term(product.to_vec(), coefficient * sign)
        })
    };
    Expr::binary(if strict { BinaryOp::Lt } else { BinaryOp::Le }, side(-1).to_expr(), side(1).to_expr())
}

/// The quotient by a positive divisor, with the terms that it divides taken out.
pub fn floor_div(dividend: &Poly, divisor: &Poly) -> Poly {
    match split_off(dividend, divisor) {
        (whole, rest) if matches!(rest.as_constant(), Some(-1 | 0)) => whole + rest,
        (whole, rest) => whole + Poly::of(&rest.to_expr().floor_div(divisor.to_expr())),
    }
}

/// [`Poly::divide`], unless the rest alone could overflow where the sum does not.
fn split_off(dividend: &Poly, divisor: &Poly) -> (Poly, Poly) {
    let (whole, rest) = dividend.divide(divisor);
    let weight: i128 = rest.terms().filter(|(product, _)| !product.is_empty()).map(|(_, by)| by.abs()).sum();
    if rest.degree() <= 1 && weight <= 3 { (whole, rest) } else { (Poly::default(), dividend.clone()) }
}

impl Facts {
    /// An equal expression, with its `Index` arithmetic in canonical form.
    pub fn simplify(&self, expr: &Expr) -> Expr {
        if expr.ty() == Scalar::Index.into() {
            return self.simplify_poly(&Poly::of(expr)).to_expr();
        }
        let expr = expr.map_operands(&mut |operand| self.simplify(operand));
        match expr.kind() {
            ExprKind::Binary(op, ..) if op.is_test() => self.decide(&expr).map_or(expr, Expr::bool),
            _ => expr,
        }
    }

    pub fn simplify_poly(&self, poly: &Poly) -> Poly {
        poly.map_atoms(&mut |atom| {
            let new = atom.map_operands(&mut |operand| self.simplify(operand));
            self.simplify_atom(&new).or_else(|| (!new.is_same(atom)).then(|| Poly::of(&new)))
        })
    }

    /// A simpler form of an atom whose operands are simple.
    pub fn simplify_atom(&self, atom: &Expr) -> Option<Poly> {
        let ExprKind::Binary(op, left, right) = atom.kind() else { return None };
        let (left, right) = (Poly::of(left), Poly::of(right));
        match op {
            BinaryOp::Min | BinaryOp::Max => {
                let gap = (right.clone() - left.clone()) * if *op == BinaryOp::Min { 1 } else { -1 };
                if self.proves(&gap) { Some(left) } else { self.proves(&-gap).then_some(right) }
            }
            BinaryOp::FloorDiv | BinaryOp::FloorMod => {
                let (whole, rest) = left.divide(&right);
                match (self.within_one_divisor(&rest, &right), *op == BinaryOp::FloorDiv) {
                    (Some((carry, _)), true) => Some(whole + carry),
                    (Some((_, rest)), false) => Some(rest),
                    (None, true)
                        if rest.degree() == 2 && !whole.is_zero() && self.is_far_from_overflow(&rest) =>
                    {
                        Some(whole + Poly::of(&rest.to_expr().floor_div(right.to_expr())))
                    }
                    (None, _) if split_off(&left, &right).0.is_zero() => None,
                    (None, true) => Some(floor_div(&left, &right)),
                    (None, false) => Some(Poly::of(&rest.to_expr().floor_mod(right.to_expr()))),
                }
            }
            _ => None,
        }
    }

    fn is_far_from_overflow(&self, value: &Poly) -> bool {
        const LIMIT: i128 = 1 << 62;
        self.proves(&(value.clone() + LIMIT)) && self.proves(&(-value.clone() + LIMIT))
    }

    /// The quotient and remainder of a value that is known to lie within one divisor's length of
    /// `0..divisor`, as what [`Poly::divide`] leaves often does.
    pub fn within_one_divisor(&self, value: &Poly, divisor: &Poly) -> Option<(i128, Poly)> {
        let mut near = [0, -1, 1].into_iter().map(|carry| (carry, value.clone() - divisor.clone() * carry));
        near.find(|(_, rest)| {
            rest.is_zero() || (self.proves(rest) && self.proves(&(divisor.clone() - 1 - rest.clone())))
        })
    }

    /// The value of a `Bool` condition, if the facts settle it.
    pub fn decide(&self, condition: &Expr) -> Option<bool> {
        let (op, left, right) = match condition.kind() {
            ExprKind::Int(value) => return Some(*value != 0),
            ExprKind::Unary(UnaryOp::Not, inner) => return self.decide(inner).map(|holds| !holds),
            ExprKind::Binary(op, left, right) => (*op, left, right),
            _ => return None,
        };
        if let BinaryOp::And | BinaryOp::Or = op {
            let (decisive, both) = (Some(op == BinaryOp::Or), [self.decide(left), self.decide(right)]);
            return if both.contains(&decisive) { decisive } else { both[0].and(both[1]) };
        }
        if left.ty() != Scalar::Index.into() {
            return None;
        }
        let gap = Poly::of(right) - Poly::of(left) - i128::from(op == BinaryOp::Lt);
        let is_negative = |poly: &Poly| self.proves(&(-poly.clone() - 1));
        match op {
            BinaryOp::Lt | BinaryOp::Le if self.proves(&gap) => Some(true),
            BinaryOp::Lt | BinaryOp::Le if is_negative(&gap) => Some(false),
            BinaryOp::Eq | BinaryOp::Ne if is_negative(&gap) || is_negative(&-gap.clone()) => {
                Some(op == BinaryOp::Ne)
            }
            BinaryOp::Eq | BinaryOp::Ne if self.proves(&gap) && self.proves(&-gap.clone()) => {
                Some(op == BinaryOp::Eq)
            }
            _ => None,
        }
    }
}
