//! How the types that cross to C lie in memory.

use locality_core::ir::CType;
use locality_core::ir::Scalar;

/// Every scalar in one value of `ty`, with its offset in bytes.
pub fn parts(ty: &CType) -> Vec<(usize, Scalar)> {
    let row = |scalar: Scalar, count| (0..count).map(|k| ((k * scalar.bytes()) as usize, scalar)).collect();
    match ty {
        CType::Scalar(scalar) | CType::Usize(scalar) | CType::Isize(scalar) => row(*scalar, 1),
        CType::Complex(part) => row(*part, 2),
        CType::Vector(vector) => row(vector.scalar, vector.lanes),
        CType::Record(record) => record.scalars.iter().map(|&(at, scalar)| (at as usize, scalar)).collect(),
    }
}

/// `value` as a `scalar` in the low bits of a word. Integers saturate and are sign-extended.
pub fn encode(scalar: Scalar, value: f64) -> u64 {
    match scalar {
        Scalar::F32 => (value as f32).to_bits().into(),
        Scalar::F64 => value.to_bits(),
        _ => (value as i128).clamp(scalar.range().0, scalar.range().1) as u64,
    }
}

/// The value of the `scalar` in the low bits of `word`.
pub fn decode(scalar: Scalar, word: u64) -> f64 {
    match scalar {
        Scalar::F32 => f32::from_bits(word as u32).into(),
        Scalar::F64 => f64::from_bits(word),
        _ => scalar.wrap(word.into()) as f64,
    }
}

/// The same value as text, with no digit lost.
pub fn show(scalar: Scalar, word: u64) -> String {
    match scalar {
        Scalar::F32 => format!("{:?}", f32::from_bits(word as u32)),
        Scalar::F64 => format!("{:?}", f64::from_bits(word)),
        _ => scalar.wrap(word.into()).to_string(),
    }
}
