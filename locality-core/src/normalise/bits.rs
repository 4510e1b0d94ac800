//! Values read as another type.

use crate::ir::{Expr, Scalar, Type};

/// The bits of `value` as `scalar`, folded where it is a constant that is not NaN.
pub fn reinterpret(value: Expr, scalar: Scalar) -> Expr {
    let folded = match (value.as_int(), scalar) {
        (Some(bits), Scalar::F32) => Expr::float(scalar, f32::from_bits(bits as u32).into()),
        (Some(bits), Scalar::F64) => Expr::float(scalar, f64::from_bits(bits as u64)),
        _ if scalar == Scalar::Bool || value.scalar() == Scalar::Bool => return value.cast(scalar),
        _ if scalar.is_integer() && value.scalar().is_integer() && !value.ty().is_vector() => {
            return value.cast(scalar);
        }
        _ => return value.bitcast(scalar),
    };
    if folded.as_float().is_some_and(f64::is_nan) { value.bitcast(scalar) } else { folded }
}

/// The `scalar` whose every byte is `byte`.
pub fn repeat_byte(byte: Expr, scalar: Scalar) -> Expr {
    let bits = Scalar::integer(scalar.bytes(), false);
    reinterpret(byte.cast(bits) * Expr::int(bits, u64::MAX / 255), scalar)
}

/// The bits of `value` as a scalar or a vector.
pub fn retype(value: Expr, ty: Type) -> Expr {
    if ty.is_vector() { value.bitcast(ty) } else { reinterpret(value, ty.scalar) }
}
