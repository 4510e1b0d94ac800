//! A `float` beside a constant such as `0.5` makes C work in `double`. Where that cannot show, it is
//! done in `float`, with twice the lanes. A `double` has digits enough for one operation on floats to
//! round twice and come out the same.
//!
//! ```text
//! f32(f64(x) * 0.5)   =>   x * 0.5f          f64(x) < 0.1   =>   x < the least float above 0.1
//! ```

use crate::analysis::reduction::unextended;
use crate::ir::{BinaryOp, Expr, ExprKind, Scalar, UnaryOp};

/// This very node without doubles, if it needs none.
pub fn in_single_precision(expr: &Expr) -> Option<Expr> {
    use BinaryOp::{Add, Div, Le, Lt, Mul, Sub};
    match expr.kind() {
        ExprKind::Binary(op, a, b) if op.is_test() && a.scalar() == Scalar::F64 => {
            // No float lies between a constant and the next one on the side that the test leaves out.
            let side = |operand: &Expr, rounds_up: bool| match operand
                .as_float()
                .filter(|_| matches!(op, Lt | Le))
            {
                Some(constant) => Some(Expr::float(Scalar::F32, rounded(constant, rounds_up).into())),
                None => exactly(operand),
            };
            let is_constant = a.as_float().and(b.as_float()).is_some();
            Some(Expr::binary(*op, side(a, *op == Le)?, side(b, *op == Lt)?)).filter(|_| !is_constant)
        }
        ExprKind::Cast(wide) if wide.scalar() == Scalar::F64 => match (wide.kind(), expr.scalar()) {
            (ExprKind::Binary(op @ (Add | Sub | Mul | Div), a, b), Scalar::F32) => {
                Some(Expr::binary(*op, exactly(a)?, exactly(b)?))
            }
            (ExprKind::Unary(UnaryOp::Sqrt, a), Scalar::F32) => Some(Expr::unary(UnaryOp::Sqrt, exactly(a)?)),
            (_, to) => Some(exactly(wide)?.cast(to)),
        },
        _ => None,
    }
}

fn rounded(value: f64, is_up: bool) -> f32 {
    match value as f32 {
        near if is_up && f64::from(near) < value => near.next_up(),
        near if !is_up && f64::from(near) > value => near.next_down(),
        near => near,
    }
}

/// The `float` that has the same value as a `double`.
fn exactly(wide: &Expr) -> Option<Expr> {
    Some(match wide.kind() {
        ExprKind::Float(_) => wide
            .as_float()
            .filter(|value| f64::from(*value as f32) == *value)
            .map(|value| Expr::float(Scalar::F32, value))?,
        ExprKind::Cast(narrow) if narrow.scalar() == Scalar::F32 => narrow.clone(),
        ExprKind::Cast(whole) if whole.scalar().is_integer() && unextended(whole).ty().bytes() <= 2 => {
            whole.clone().cast(Scalar::I32).cast(Scalar::F32)
        }
        ExprKind::Unary(op @ (UnaryOp::Neg | UnaryOp::Abs | UnaryOp::RoundEven), a) => {
            Expr::unary(*op, exactly(a)?)
        }
        ExprKind::Binary(op, a, b) if wide.is_extreme() => Expr::binary(*op, exactly(a)?, exactly(b)?),
        ExprKind::Select(test, a, b) => Expr::select(test.clone(), exactly(a)?, exactly(b)?),
        _ => return None,
    })
}
