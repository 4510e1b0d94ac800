//! Operations on single lanes.

use crate::ir::{BinaryOp, Scalar, UnaryOp};

/// The value of one lane: an integer extended to 64 bits, or the bits of a float. Its type is that
/// of the expression or buffer that it comes from.
pub type Bits = u64;

/// A lane as callers give and take it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Number {
    Int(i128),
    Float(f64),
}

impl Number {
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

    /// Converted to `scalar` as a `Cast` converts it.
    pub(super) fn to_bits(self, scalar: Scalar) -> Bits {
        match self {
            Number::Int(value) => {
                cast(value as u64, if value < 0 { Scalar::I64 } else { Scalar::U64 }, scalar)
            }
            Number::Float(value) => cast(value.to_bits(), Scalar::F64, scalar),
        }
    }

    pub(super) fn from_bits(bits: Bits, scalar: Scalar) -> Number {
        match scalar {
            Scalar::F32 | Scalar::F64 => Number::Float(float(bits, scalar)),
            Scalar::U64 => Number::Int(bits.into()),
            _ => Number::Int((bits as i64).into()),
        }
    }
}

/// The low bits of `bits` as a lane of this type.
pub fn wrap(bits: Bits, scalar: Scalar) -> Bits {
    match scalar {
        Scalar::I32 => bits as i32 as u64,
        Scalar::U32 | Scalar::F32 => bits as u32 as u64,
        Scalar::I16 => bits as i16 as u64,
        Scalar::U16 => bits as u16 as u64,
        Scalar::I8 => bits as i8 as u64,
        Scalar::U8 | Scalar::Bool => bits as u8 as u64,
        _ => bits,
    }
}

pub fn float(bits: Bits, scalar: Scalar) -> f64 {
    if let Scalar::F32 = scalar { f32::from_bits(bits as u32) as f64 } else { f64::from_bits(bits) }
}

/// `f64` has enough digits that rounding twice gives the correctly rounded `f32`. All NaNs are one,
/// since C does not say which an operation gives.
pub fn rounded(value: f64, scalar: Scalar) -> Bits {
    let value = if value.is_nan() { f64::NAN } else { value };
    if let Scalar::F32 = scalar { (value as f32).to_bits() as u64 } else { value.to_bits() }
}

pub fn cast(bits: Bits, from: Scalar, to: Scalar) -> Bits {
    use Scalar::{Bool, F32, F64, U64};
    match (from, to) {
        (F32 | F64, F32 | F64) => rounded(float(bits, from), to),
        (F32 | F64, Bool) => (float(bits, from) != 0.0) as u64,
        (F32 | F64, _) => (float(bits, from) as i128).clamp(to.range().0, to.range().1) as u64,
        (U64, F32) => (bits as f32).to_bits() as u64,
        (_, F32) => (bits as i64 as f32).to_bits() as u64,
        (U64, F64) => (bits as f64).to_bits(),
        (_, F64) => (bits as i64 as f64).to_bits(),
        (_, Bool) => (bits != 0) as u64,
        _ => wrap(bits, to),
    }
}

pub fn unary(op: UnaryOp, scalar: Scalar, bits: Bits) -> Bits {
    let sign = 1 << (scalar.bits() - 1);
    match op {
        UnaryOp::Neg if scalar.is_float() => bits ^ sign,
        UnaryOp::Abs if scalar.is_float() => bits & !sign,
        UnaryOp::Abs if !scalar.is_signed() || bits as i64 >= 0 => bits,
        UnaryOp::Neg | UnaryOp::Abs => wrap(bits.wrapping_neg(), scalar),
        UnaryOp::Not if scalar == Scalar::Bool => bits ^ 1,
        UnaryOp::Not => wrap(!bits, scalar),
        UnaryOp::Sqrt => rounded(float(bits, scalar).sqrt(), scalar),
        UnaryOp::RoundEven => rounded(float(bits, scalar).round_ties_even(), scalar),
    }
}

/// `None` for a division that fails. A test gives 0 or 1.
pub fn binary(op: BinaryOp, scalar: Scalar, left: Bits, right: Bits) -> Option<Bits> {
    let exact = |bits: Bits| if let Scalar::U64 = scalar { bits as i128 } else { bits as i64 as i128 };
    Some(match (op, scalar) {
        (_, Scalar::F32 | Scalar::F64) => float_binary(op, scalar, left, right),
        (BinaryOp::Add, _) => wrap(left.wrapping_add(right), scalar),
        (BinaryOp::Sub, _) => wrap(left.wrapping_sub(right), scalar),
        (BinaryOp::Mul, _) => wrap(left.wrapping_mul(right), scalar),
        _ => op.on_integers(scalar, exact(left), exact(right))? as u64,
    })
}

fn float_binary(op: BinaryOp, scalar: Scalar, left: Bits, right: Bits) -> Bits {
    use BinaryOp::*;
    let (a, b) = (float(left, scalar), float(right, scalar));
    match op {
        Add => rounded(a + b, scalar),
        Sub => rounded(a - b, scalar),
        Mul => rounded(a * b, scalar),
        Div => rounded(a / b, scalar),
        Min if a < b => left,
        Max if a > b => left,
        Min | Max => right,
        Eq => (a == b) as u64,
        Ne => (a != b) as u64,
        Lt => (a < b) as u64,
        Le => (a <= b) as u64,
        _ => unreachable!("{op:?} takes integers"),
    }
}

/// The functions of libm whose results C fixes, and which stages may therefore rewrite.
pub fn exact_function(name: &str, operands: &[f64]) -> Option<f64> {
    let name = name.trim_start_matches("__builtin_");
    Some(match (name.strip_suffix('f').unwrap_or(name), operands) {
        ("floor", [x]) => x.floor(),
        ("ceil", [x]) => x.ceil(),
        ("round" | "lround" | "llround", [x]) => x.round(),
        ("lrint" | "llrint", [x]) => x.round_ties_even(),
        ("trunc", [x]) => x.trunc(),
        ("copysign", [x, y]) => x.copysign(*y),
        ("fmin", [x, y]) => *if y.is_nan() || x < y { x } else { y },
        ("fmax", [x, y]) => *if y.is_nan() || x > y { x } else { y },
        ("fma", [x, y, z]) => x.mul_add(*y, *z),
        _ => return None,
    })
}

/// The builtins that count the bits of an unsigned integer.
pub fn bit_count(name: &str, bits: Bits, scalar: Scalar) -> Option<Bits> {
    Some(Bits::from(match name.strip_prefix("__builtin_")?.trim_end_matches("ll") {
        "popcount" => bits.count_ones(),
        "clz" => bits.leading_zeros() + scalar.bits() - 64,
        "ctz" => bits.trailing_zeros().min(scalar.bits()),
        _ => return None,
    }))
}

/// Mixes `value` into a well-spread hash.
pub fn mix(hash: u64, value: u64) -> u64 {
    let mixed = (hash ^ value).wrapping_add(1).wrapping_mul(0x9E37_79B9_7F4A_7C15);
    let mixed = (mixed ^ (mixed >> 29)).wrapping_mul(0xBF58_476D_1CE4_E5B9);
    mixed ^ (mixed >> 32)
}
