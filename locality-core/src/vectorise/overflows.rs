//! Results that fit a narrow lane although a step on the way to them does not.
//!
//! ```text
//! min(a + b, 255)   =>   add_saturated(a, b)          (a + b + 1) >> 1   =>   mean(a, b)
//! abs(a - b)        =>   max(a, b) - min(a, b)        (a * b) >> 16      =>   mul_high(a, b)
//! ```

use super::demote::Demoter;
use super::idioms::difference;
use crate::ir::{BinaryOp, Expr, ExprKind, Scalar, UnaryOp};

impl Demoter<'_> {
    /// The low bits of `expr`, where an operand of its last operation has more.
    pub fn despite_overflow(&self, expr: &Expr) -> Option<Expr> {
        match expr.kind() {
            ExprKind::Binary(BinaryOp::Min | BinaryOp::Max, ..) => {
                let mut lanes =
                    self.lane_types().into_iter().filter(|lane| lane.holds(self.ranges.range(expr)));
                lanes.find_map(|lane| self.saturated(expr, lane))
            }
            ExprKind::Unary(UnaryOp::Abs, inner) => {
                let inner = self.exact(inner)?;
                let (a, b) = difference(&inner).and_then(|(a, b)| self.whole(a, b))?;
                Some(a.clone().greater(b.clone()) - a.lesser(b))
            }
            ExprKind::Binary(BinaryOp::Shr, sum, by) => {
                let by = u32::try_from(by.as_int()?)
                    .ok()
                    .filter(|by| (1..sum.scalar().bits().min(32)).contains(by))?;
                let mut terms = Vec::new();
                self.add_terms(&self.exact(sum)?, &mut terms);
                let constant: i128 = terms
                    .extract_if(.., |term| term.as_int().is_some())
                    .filter_map(|term| term.as_int())
                    .sum();
                let rounds = (constant == 0 || constant == 1 << (by - 1)).then_some(constant != 0)?;
                match &terms[..] {
                    [a, b] if by == 1 => self.mean(a, b, rounds),
                    [product] => self.shifted_product(&self.exact(product)?, by, rounds),
                    _ => None,
                }
            }
            _ => None,
        }
    }

    /// The operation that gives `expr` its value, if that does not wrap.
    fn exact(&self, expr: &Expr) -> Option<Expr> {
        match expr.kind() {
            ExprKind::Var(var) => self.exact(self.values.get(var)?),
            ExprKind::Cast(inner)
                if inner.scalar().is_integer() && expr.scalar().holds(self.ranges.range(inner)) =>
            {
                self.exact(inner)
            }
            _ => {
                (expr.is_extreme() || self.ranges.range(expr) != expr.scalar().range()).then(|| expr.clone())
            }
        }
    }

    fn add_terms(&self, sum: &Expr, terms: &mut Vec<Expr>) {
        match sum.kind() {
            ExprKind::Binary(BinaryOp::Add, a, b) if self.exact(sum).is_some() => {
                [a, b].into_iter().for_each(|term| self.add_terms(term, terms))
            }
            _ => terms.push(sum.clone()),
        }
    }

    /// The value of the type `lane` that is nearest to `expr`.
    fn nearest(&self, expr: &Expr, lane: Scalar) -> Option<Expr> {
        let (own, limits) = (self.ranges.range(expr), lane.range());
        match () {
            _ if lane.holds(own) => Some(self.low_bits(expr)?.cast(lane)),
            _ if !self.is_varying(expr) => {
                let held = expr.scalar().range();
                Some(expr.clone().clamped((limits.0.max(held.0), limits.1.min(held.1))).cast(lane))
            }
            _ => self.saturated(&self.exact(expr)?, lane),
        }
    }

    /// The same, by the last operation of `expr`.
    fn saturated(&self, expr: &Expr, lane: Scalar) -> Option<Expr> {
        use BinaryOp::{Add, AddSaturated, Max, Min, Sub, SubSaturated};
        let saturates = self.plan.isa.table().saturates;
        let whole = |value: &Expr| {
            (saturates && lane.holds(self.ranges.range(value))).then(|| self.nearest(value, lane))?
        };
        let negated = |value: Expr| Expr::binary(SubSaturated, Expr::zero(lane), value);
        Some(match expr.kind() {
            ExprKind::Binary(op @ (Min | Max), a, b) => {
                let (a, b) = (self.nearest(a, lane)?, self.nearest(b, lane)?);
                let idle = Some(if *op == Min { lane.range().1 } else { lane.range().0 });
                if a.as_int() == idle {
                    b
                } else if b.as_int() == idle {
                    a
                } else {
                    Expr::binary(*op, a, b)
                }
            }
            ExprKind::Binary(Add, a, b) => Expr::binary(AddSaturated, whole(a)?, whole(b)?),
            ExprKind::Binary(Sub, a, b) => Expr::binary(SubSaturated, whole(a)?, whole(b)?),
            ExprKind::Unary(UnaryOp::Neg, a) => negated(whole(a)?),
            ExprKind::Unary(UnaryOp::Abs, a) => whole(a).map(|a| a.clone().greater(negated(a)))?,
            _ => return None,
        })
    }

    fn mean(&self, a: &Expr, b: &Expr, rounds_up: bool) -> Option<Expr> {
        let (a, b) = self.whole(a, b)?;
        let differing = Expr::binary(BinaryOp::Xor, a.clone(), b.clone());
        Some(match (a.scalar().is_unsigned() && self.plan.isa.table().saturates, rounds_up) {
            (true, true) => Expr::binary(BinaryOp::Mean, a, b),
            (true, false) => Expr::binary(BinaryOp::Mean, a, b) - (differing & Expr::int(self.low, 1)),
            (false, true) => (a | b) - differing.shifted(BinaryOp::Shr, 1),
            (false, false) => (a & b) + differing.shifted(BinaryOp::Shr, 1),
        })
    }

    fn shifted_product(&self, product: &Expr, by: u32, rounds: bool) -> Option<Expr> {
        let ExprKind::Binary(BinaryOp::Mul, a, b) = product.kind() else { return None };
        let (a, b) =
            self.whole(a, b).filter(|_| self.low == Scalar::U16 && self.plan.isa.table().saturates)?;
        let (high, low) = (Expr::binary(BinaryOp::MulHigh, a.clone(), b.clone()), (a * b).cast(self.low));
        let from_bit = |first: u32| match first {
            16.. => high.clone().shifted(BinaryOp::Shr, first - 16).cast(self.low),
            _ => low.clone().shifted(BinaryOp::Shr, first),
        };
        let mut value = from_bit(by);
        if by < 16 {
            value = value | high.clone().shifted(BinaryOp::Shl, 16 - by).cast(self.low);
        }
        Some(if rounds { value + (from_bit(by - 1) & Expr::int(self.low, 1)) } else { value })
    }
}
