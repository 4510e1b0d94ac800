//! Constant bounds on floats, which tell when a conversion to an integer need not saturate.

use crate::analysis::facts::Facts;
use crate::ir::{BinaryOp, Expr, ExprKind, Scalar, UnaryOp};

/// What each lane of an expression may be.
#[derive(Clone, Copy)]
pub struct FloatRange {
    pub least: f64,
    pub greatest: f64,
    pub may_be_nan: bool,
}

const ANY: FloatRange = FloatRange { least: f64::NEG_INFINITY, greatest: f64::INFINITY, may_be_nan: true };
/// More than one rounding of a `float` moves a value, as a share of its size.
const ROUNDING: f64 = 1e-6;

impl FloatRange {
    /// From the types and constants in `expr` alone.
    pub fn of(expr: &Expr) -> FloatRange {
        match expr.kind() {
            _ if !expr.scalar().is_float() => {
                let (least, greatest) = Facts::default().range(expr);
                FloatRange::around(&[least as f64, greatest as f64], false)
            }
            ExprKind::Float(bits) if f64::from_bits(*bits).is_finite() => FloatRange {
                least: f64::from_bits(*bits),
                greatest: f64::from_bits(*bits),
                may_be_nan: false,
            },
            ExprKind::Splat(inner) => FloatRange::of(inner),
            ExprKind::Cast(inner) => FloatRange::of(inner).map(|value| value),
            ExprKind::Unary(UnaryOp::Neg, inner) => FloatRange::of(inner).map(|value| -value),
            ExprKind::Unary(UnaryOp::RoundEven, inner) => {
                let inner = FloatRange::of(inner);
                FloatRange { least: inner.least.floor(), greatest: inner.greatest.ceil(), ..inner }
            }
            ExprKind::Select(_, then, otherwise) => FloatRange::of(then).join(FloatRange::of(otherwise)),
            ExprKind::Binary(op, a, b) => FloatRange::of(a).combine(*op, FloatRange::of(b)),
            _ => ANY,
        }
    }

    pub fn is_within(self, least: f64, greatest: f64) -> bool {
        !self.may_be_nan && least <= self.least && self.greatest <= greatest
    }

    /// Whether every value is a number whose whole part is well inside an integer type.
    pub fn fits(self, scalar: Scalar) -> bool {
        let (least, greatest) = scalar.range();
        self.is_within(least as f64, (greatest / 2) as f64)
    }

    /// All that these exact results may be rounded to.
    fn around(values: &[f64], may_be_nan: bool) -> FloatRange {
        if values.iter().any(|value| value.is_nan() || value.abs() > f64::from(f32::MAX) / 2.0) {
            return ANY;
        }
        let slack = |value: f64| {
            value.abs() * ROUNDING + if value == 0.0 { 0.0 } else { f64::from(f32::MIN_POSITIVE) }
        };
        let least = values.iter().map(|value| value - slack(*value)).fold(f64::INFINITY, f64::min);
        let greatest = values.iter().map(|value| value + slack(*value)).fold(f64::NEG_INFINITY, f64::max);
        FloatRange { least, greatest, may_be_nan }
    }

    fn map(self, apply: fn(f64) -> f64) -> FloatRange {
        FloatRange::around(&[apply(self.least), apply(self.greatest)], self.may_be_nan)
    }

    fn join(self, other: FloatRange) -> FloatRange {
        let may_be_nan = self.may_be_nan || other.may_be_nan;
        FloatRange {
            least: self.least.min(other.least),
            greatest: self.greatest.max(other.greatest),
            may_be_nan,
        }
    }

    fn combine(self, op: BinaryOp, other: FloatRange) -> FloatRange {
        let corners = |apply: fn(f64, f64) -> f64| {
            let values =
                [self.least, self.greatest].map(|a| [apply(a, other.least), apply(a, other.greatest)]);
            FloatRange::around(values.as_flattened(), self.may_be_nan || other.may_be_nan)
        };
        // An extreme is its second operand wherever either is NaN.
        let extreme = |pick: fn(f64, f64) -> f64| {
            let (least, greatest) = (pick(self.least, other.least), pick(self.greatest, other.greatest));
            let numbers = FloatRange { least, greatest, may_be_nan: other.may_be_nan };
            if self.may_be_nan { numbers.join(other) } else { numbers }
        };
        match op {
            BinaryOp::Add => corners(|a, b| a + b),
            BinaryOp::Sub => corners(|a, b| a - b),
            BinaryOp::Mul => corners(|a, b| a * b),
            BinaryOp::Div if other.least > 0.0 || other.greatest < 0.0 => corners(|a, b| a / b),
            BinaryOp::Min => extreme(f64::min),
            BinaryOp::Max => extreme(f64::max),
            _ => ANY,
        }
    }
}
