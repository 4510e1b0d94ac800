//! Intrinsics that the IR's own operators express, so that later stages see through them.

use super::{Intrinsic, as_lanes, pick};
use crate::ir::{BinaryOp, Expr, ExprKind, Scalar, UnaryOp};

/// The result's bytes, in lanes of any type.
pub fn in_operators(call: &Intrinsic) -> Option<Expr> {
    if let ("cvtss" | "cvtsd", "f32" | "f64", [from]) = (call.operation, call.suffix, &call.operands[..]) {
        return Some(from.clone().lane(0));
    }
    if let Some(converted) = scalar_conversion(call) {
        return Some(converted);
    }
    if let (true, [from], Some(result)) =
        (call.operation.starts_with("cast"), &call.operands[..], call.result)
    {
        // The lanes that a widening cast leaves undefined are zero.
        let (own, lanes) = (from.ty().lanes, result.bytes() / from.scalar().bytes());
        return Some(if lanes == own {
            from.clone()
        } else {
            pick(from.clone(), (0..lanes).map(|lane| lane.min(own)))
        });
    }
    let (lane, result) = (call.lane()?, call.result.filter(|result| result.is_vector())?);
    let ty = lane.lanes(result.bytes() / lane.bytes());
    let scalars = || call.operands.iter().map(|operand| operand.clone().cast(lane));
    let is_packed = !matches!(call.suffix, "ss" | "sd");
    Some(match (call.operation, &call.operands[..]) {
        ("setzero" | "undefined", []) => Expr::zero(result),
        ("set" | "setr", [high, _]) if high.ty().is_vector() => return None,
        ("set", [_]) if !is_packed => {
            Expr::vector(scalars().chain(vec![Expr::zero(lane); ty.lanes as usize - 1]).collect())
        }
        ("set1" | "set", [only]) => only.clone().cast(lane).splat(ty.lanes),
        ("set", _) => Expr::vector(scalars().rev().collect()),
        ("setr", _) => Expr::vector(scalars().collect()),
        ("cvtepi32", [from]) if lane == Scalar::F32 => as_lanes(from, Scalar::I32).cast(lane),
        (_, [a]) if is_packed && a.ty() == result => unary(call.operation, as_lanes(a, lane))?,
        (_, [a, count]) if a.ty() == result && !count.ty().is_vector() => {
            shift(call, a, lane, count.as_int()?)?
        }
        (_, [a, b]) if is_packed && a.ty() == result && b.ty() == result => {
            binary(call.operation, as_lanes(a, lane), as_lanes(b, lane))?
        }
        ("shuffle", [a, b, choice]) if lane == Scalar::F32 => {
            let choice = choice.as_int()? as u32;
            let from =
                |at: u32| at / 4 * 4 + (choice >> (at % 4 * 2) & 3) + if at % 4 < 2 { 0 } else { ty.lanes };
            Expr::shuffle(a.clone(), b.clone(), (0..ty.lanes).map(from))
        }
        _ => return None,
    })
}

/// A float that is put in a vector only to become an `int`, as in `_mm_cvtss_si32(_mm_set_ss(x))`.
fn scalar_conversion(call: &Intrinsic) -> Option<Expr> {
    let rounds = match (call.operation, call.suffix) {
        ("cvtss" | "cvtsd", "si32") | ("cvt", "ss2si") => true,
        ("cvttss" | "cvttsd", "si32") | ("cvtt", "ss2si") => false,
        _ => return None,
    };
    let value = lane_of(call.operands.first()?, 0)?;
    let whole = if rounds { Expr::unary(UnaryOp::RoundEven, value.clone()) } else { value.clone() };
    // The instruction gives the least `int` for NaN and for all that is out of range.
    let limit = Expr::float(value.scalar(), -f64::from(i32::MIN) - if rounds { 0.5 } else { 0.0 });
    Some(Expr::select(value.less(limit), whole.cast(Scalar::I32), Expr::int(Scalar::I32, i32::MIN)))
}

/// The scalar that was put in a lane.
fn lane_of(vector: &Expr, lane: u32) -> Option<Expr> {
    match vector.kind() {
        ExprKind::Splat(value) => Some(value.clone()),
        ExprKind::Vector(values) => Some(values[lane as usize].clone()),
        ExprKind::Shuffle(a, b, lanes) => {
            let (from, count) = (lanes[lane as usize], a.ty().lanes);
            lane_of(if from < count { a } else { b }, from % count)
        }
        _ => None,
    }
}

fn unary(operation: &str, operand: Expr) -> Option<Expr> {
    match operation {
        "sqrt" => Some(Expr::unary(UnaryOp::Sqrt, operand)),
        "abs" => Some(Expr::unary(UnaryOp::Abs, operand)),
        _ => None,
    }
}

/// A count past the width gives zeros, which the IR's shifts do not, so that stays a call.
fn shift(call: &Intrinsic, operand: &Expr, lane: Scalar, count: i128) -> Option<Expr> {
    let (op, signed) = match call.operation {
        _ if !call.suffix.starts_with("epi") || !(0..lane.bits().into()).contains(&count) => return None,
        "slli" => (BinaryOp::Shl, false),
        "srli" => (BinaryOp::Shr, false),
        "srai" => (BinaryOp::Shr, true),
        _ => return None,
    };
    let operand = as_lanes(operand, Scalar::integer(lane.bytes(), signed));
    let count = Expr::int(operand.scalar(), count).splat(operand.ty().lanes);
    Some(Expr::binary(op, operand, count))
}

fn binary(operation: &str, a: Expr, b: Expr) -> Option<Expr> {
    use BinaryOp::*;
    let ty = a.ty();
    let bits = |operand: Expr| operand.bitcast(ty.mask());
    let (op, left, right) = match operation {
        "add" => (Add, a, b),
        "sub" => (Sub, a, b),
        "mul" if ty.scalar.is_float() => (Mul, a, b),
        "mullo" => (Mul, a, b),
        "div" if ty.scalar.is_float() => (Div, a, b),
        "min" => (Min, a, b),
        "max" => (Max, a, b),
        "and" => (And, bits(a), bits(b)),
        "andnot" => (And, !bits(a), bits(b)),
        "or" => (Or, bits(a), bits(b)),
        "xor" => (Xor, bits(a), bits(b)),
        "cmpeq" => (Eq, a, b),
        "cmpneq" => (Ne, a, b),
        "cmplt" => (Lt, a, b),
        "cmple" => (Le, a, b),
        "cmpgt" => (Lt, b, a),
        "cmpge" => (Le, b, a),
        _ => return None,
    };
    Some(Expr::binary(op, left, right))
}
