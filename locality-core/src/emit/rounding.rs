//! Vectors of floats rounded to whole numbers.

use super::Emitter;
use super::expr::Code;
use crate::ir::{Expr, Scalar, UnaryOp};
use crate::target::Family;

/// In the order of x86's immediate operand.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Rounding {
    Even,
    Down,
    Up,
    TowardZero,
}

/// `size` with the sign bit of `sign`.
pub fn with_sign(size: Expr, sign: Expr) -> Expr {
    let (ty, bits) = (size.ty(), size.ty().mask());
    let sign_bit = Expr::whole(bits, bits.scalar.range().0);
    ((size.bitcast(bits) & Expr::whole(bits, bits.scalar.range().1)) | (sign.bitcast(bits) & sign_bit))
        .bitcast(ty)
}

/// Adding a power of two with no fraction bits left rounds as the CPU does: to even.
fn round_even(value: &Expr) -> Expr {
    let ty = value.ty();
    let (size, whole) = (
        Expr::unary(UnaryOp::Abs, value.clone()),
        Expr::whole(ty, 1i64 << if ty.scalar == Scalar::F32 { 23 } else { 52 }),
    );
    let rounded = with_sign(size.clone() + whole.clone() - whole.clone(), value.clone());
    Expr::select(size.less(whole), rounded, value.clone())
}

fn by_arithmetic(rounding: Rounding, value: Expr) -> Expr {
    let negated = |value| Expr::unary(UnaryOp::Neg, value);
    match rounding {
        Rounding::Even => round_even(&value),
        Rounding::Down => {
            let (nearest, one) = (Expr::unary(UnaryOp::RoundEven, value.clone()), Expr::whole(value.ty(), 1));
            Expr::select(value.less(nearest.clone()), nearest.clone() - one, nearest)
        }
        Rounding::Up => negated(by_arithmetic(Rounding::Down, negated(value))),
        Rounding::TowardZero => {
            with_sign(by_arithmetic(Rounding::Down, Expr::unary(UnaryOp::Abs, value.clone())), value)
        }
    }
}

impl Emitter<'_> {
    /// `None` where the compiler does better with a call for each lane.
    pub fn rounded(&mut self, rounding: Rounding, operand: &Expr) -> Option<Code> {
        self.x86_round(rounding, operand).or_else(|| {
            let stem = format!("round_{rounding:?}").to_lowercase();
            (rounding == Rounding::Even || self.isa.table().family == Family::X86).then(|| {
                self.formula(&stem, operand.ty(), &[operand], |_, p| by_arithmetic(rounding, p[0].clone()))
            })
        })
    }
}
