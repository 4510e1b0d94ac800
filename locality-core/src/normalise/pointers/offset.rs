//! Offsets in bytes, kept as sums so that the size of an element cancels.

use super::points_to::{PointsTo, power_of_two};
use crate::ir::{BinaryOp, Expr, ExprKind, Scalar};

/// A constant plus `I64` counts of items, each with its item's size.
#[derive(Clone, Debug, Default)]
pub struct Bytes {
    terms: Vec<(Expr, i64)>,
    constant: i64,
}

impl Bytes {
    pub fn of(count: Expr, size: u32) -> Bytes {
        Bytes::default().plus(count, size)
    }

    pub fn plus(mut self, count: Expr, size: u32) -> Bytes {
        let bytes = count.as_int().and_then(|count| i64::try_from(count * i128::from(size)).ok());
        match bytes.and_then(|bytes| self.constant.checked_add(bytes)) {
            Some(sum) => self.constant = sum,
            None => self.terms.push((count, size.into())),
        }
        self
    }

    /// The first term, which is the offset of the pointer that was advanced, and all the others.
    pub fn base_and_index(&self) -> [Bytes; 2] {
        let (base, index) = self.terms.split_at(self.terms.len().min(1));
        [
            Bytes { terms: base.to_vec(), constant: 0 },
            Bytes { terms: index.to_vec(), constant: self.constant },
        ]
    }

    /// `(whole, rest)` such that the offset is `whole * unit + rest` bytes. `rest` has the terms
    /// that are not known to be multiples of `unit`, a power of two.
    pub fn split(&self, unit: u32, points_to: &PointsTo) -> (Expr, Expr) {
        let (mut whole, mut rest) = (Expr::long(0), Expr::long(0));
        for (count, size) in &self.terms {
            let shared = power_of_two((*size).into()).min(unit);
            let missing = unit / shared;
            if missing == 1 || points_to.factor(count) >= missing {
                whole = whole + divide(count, missing, points_to) * Expr::long(size / i64::from(shared));
            } else {
                rest = rest + count.clone() * Expr::long(*size);
            }
        }
        let unit = i64::from(unit);
        (
            whole + Expr::long(self.constant.div_euclid(unit)),
            rest + Expr::long(self.constant.rem_euclid(unit)),
        )
    }

    /// The offset in units, rounded down.
    pub fn in_units(&self, unit: u32, points_to: &PointsTo) -> Expr {
        let (whole, rest) = self.split(unit, points_to);
        whole + Expr::binary(BinaryOp::Shr, rest, Expr::long(unit.ilog2()))
    }

    /// The greatest power of two, up to `most`, that is known to divide the offset.
    pub fn alignment(&self, most: u32, points_to: &PointsTo) -> u32 {
        let terms =
            self.terms.iter().map(|(count, size)| power_of_two((*size).into()) * points_to.factor(count));
        terms.fold(most.min(power_of_two(self.constant.into())), u32::min)
    }
}

/// A signed or `U64` multiple of `divisor`, divided by it. Where a product in it would wrap, the
/// quotient is too large for any buffer, so the call fails.
fn divide(multiple: &Expr, divisor: u32, points_to: &PointsTo) -> Expr {
    let scalar = multiple.scalar();
    let part = |part: &Expr| divide(part, divisor, points_to);
    let divides = |part: &Expr| points_to.factor(part) >= divisor;
    match multiple.kind() {
        _ if divisor == 1 => multiple.clone(),
        ExprKind::Binary(BinaryOp::Mul, a, b) if divides(b) => a.clone() * part(b),
        ExprKind::Binary(BinaryOp::Mul, a, b) if divides(a) => part(a) * b.clone(),
        ExprKind::Binary(op @ (BinaryOp::Add | BinaryOp::Sub), a, b) => Expr::binary(*op, part(a), part(b)),
        ExprKind::Binary(BinaryOp::Shl, a, count) if count.as_int() == Some(divisor.ilog2().into()) => {
            a.clone()
        }
        ExprKind::Cast(operand)
            if scalar.bytes() == 8 && (operand.scalar().is_signed() || operand.scalar() == Scalar::U64) =>
        {
            part(operand).cast(scalar)
        }
        _ => {
            Expr::binary(BinaryOp::Div, multiple.clone().cast(Scalar::I64), Expr::long(divisor)).cast(scalar)
        }
    }
}
