//! Operations on single values.

use crate::ir::pseudo::DOT_PAIRS;
use crate::ir::{BinaryOp, Expr, Scalar, UnaryOp};

/// The value of one lane. Its type is that of the expression or buffer that it comes from.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Number {
    Int(i128),
    Float(f64),
}

impl Number {
    pub fn zero(scalar: Scalar) -> Number {
        Number::Int(0).cast(scalar)
    }

    pub fn as_int(self) -> i128 {
        match self {
            Number::Int(value) => value,
            Number::Float(value) => value as i128,
        }
    }

    pub fn as_float(self) -> f64 {
        match self {
            Number::Int(value) => value as f64,
            Number::Float(value) => value,
        }
    }

    /// Converted as a `Cast` converts it.
    pub fn cast(self, to: Scalar) -> Number {
        match (self, to) {
            (Number::Int(value), Scalar::F32) => Number::Float((value as f32).into()),
            (Number::Float(value), Scalar::F32) => Number::Float((value as f32).into()),
            (_, Scalar::F64) => Number::Float(self.as_float()),
            (Number::Int(value), _) => Number::Int(to.wrap(value)),
            (Number::Float(value), Scalar::Bool) => Number::Int((value != 0.0).into()),
            (Number::Float(_), _) => Number::Int(self.as_int().clamp(to.range().0, to.range().1)),
        }
    }

    pub fn to_bits(self, scalar: Scalar) -> u64 {
        match self {
            Number::Int(value) => value as u64,
            Number::Float(value) if scalar == Scalar::F32 => (value as f32).to_bits().into(),
            Number::Float(value) => value.to_bits(),
        }
    }

    pub fn from_bits(bits: u64, scalar: Scalar) -> Number {
        match scalar {
            Scalar::F32 => Number::Float(f32::from_bits(bits as u32).into()),
            Scalar::F64 => Number::Float(f64::from_bits(bits)),
            _ => Number::Int(scalar.wrap(bits.into())),
        }
    }
}

pub fn unary(op: UnaryOp, scalar: Scalar, operand: Number) -> Number {
    let exact = match (op, operand) {
        (UnaryOp::Neg, Number::Int(value)) => Number::Int(-value),
        (UnaryOp::Neg, Number::Float(value)) => Number::Float(-value),
        (UnaryOp::Abs, Number::Int(value)) => Number::Int(value.abs()),
        (UnaryOp::Abs, Number::Float(value)) => Number::Float(value.abs()),
        (UnaryOp::Not, _) if scalar == Scalar::Bool => Number::Int(1 - operand.as_int()),
        (UnaryOp::Not, _) => Number::Int(!operand.as_int()),
        (UnaryOp::Sqrt, _) => Number::Float(operand.as_float().sqrt()),
        (UnaryOp::RoundEven, _) => Number::Float(operand.as_float().round_ties_even()),
    };
    exact.cast(scalar)
}

/// `None` for a division that fails. A test gives 0 or 1.
pub fn binary(op: BinaryOp, scalar: Scalar, left: Number, right: Number) -> Option<Number> {
    use BinaryOp::*;
    let (Number::Int(a), Number::Int(b)) = (left, right) else {
        return Some(float_binary(op, scalar, left.as_float(), right.as_float()));
    };
    let value = match op {
        Add => a + b,
        Sub => a - b,
        Mul => a.wrapping_mul(b),
        // Folding gives every result but those that wrap.
        _ => Expr::binary(op, Expr::int(scalar, a), Expr::int(scalar, b)).as_int()?,
    };
    Some(Number::Int(scalar.wrap(value)))
}

/// `f64` has enough digits that rounding twice gives the correctly rounded `f32`.
fn float_binary(op: BinaryOp, scalar: Scalar, a: f64, b: f64) -> Number {
    use BinaryOp::*;
    let value = match op {
        Add => a + b,
        Sub => a - b,
        Mul => a * b,
        Div => a / b,
        Min if a < b => a,
        Max if a > b => a,
        Min | Max => b,
        Eq => return Number::Int((a == b).into()),
        Ne => return Number::Int((a != b).into()),
        Lt => return Number::Int((a < b).into()),
        Le => return Number::Int((a <= b).into()),
        _ => unreachable!("{op:?} takes integers"),
    };
    Number::Float(value).cast(scalar)
}

/// The common functions of libm. The last bits may differ from the C library's.
pub fn library(name: &str, operands: &[f64]) -> Option<f64> {
    Some(match (name.strip_suffix('f').unwrap_or(name), operands) {
        (DOT_PAIRS, [a, b]) => {
            let product =
                |shift: u32| i32::from((*a as i32 >> shift) as i16) * i32::from((*b as i32 >> shift) as i16);
            product(0).wrapping_add(product(16)).into()
        }
        ("exp", [x]) => x.exp(),
        ("log", [x]) => x.ln(),
        ("log2", [x]) => x.log2(),
        ("log10", [x]) => x.log10(),
        ("sin", [x]) => x.sin(),
        ("cos", [x]) => x.cos(),
        ("tan", [x]) => x.tan(),
        ("tanh", [x]) => x.tanh(),
        ("floor", [x]) => x.floor(),
        ("ceil", [x]) => x.ceil(),
        ("round", [x]) => x.round(),
        ("trunc", [x]) => x.trunc(),
        ("pow", [x, y]) => x.powf(*y),
        ("atan2", [x, y]) => x.atan2(*y),
        ("hypot", [x, y]) => x.hypot(*y),
        ("fmin", [x, y]) => x.min(*y),
        ("fmax", [x, y]) => x.max(*y),
        ("fma", [x, y, z]) => x.mul_add(*y, *z),
        _ => return None,
    })
}
