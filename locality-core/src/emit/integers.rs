//! The operations on narrow integers that C has no sign for, where the target has no instruction either.

use super::Emitter;
use super::expr::Code;
use crate::ir::{BinaryOp, Expr, Scalar, Type};

fn spelt_out(op: BinaryOp, a: &Expr, b: &Expr) -> Expr {
    use BinaryOp::{Shl, Shr};
    let scalar = a.scalar();
    let doubled =
        |is_signed: bool| [a, b].map(|it| it.clone().cast(Scalar::integer(2 * scalar.bytes(), is_signed)));
    let low_half =
        |value: &Expr| value.clone().shifted(Shl, scalar.bits() / 2).shifted(Shr, scalar.bits() / 2);
    let [x, y] = doubled(scalar.is_signed() || op == BinaryOp::SubSaturated);
    let value = match op {
        BinaryOp::AddSaturated => (x + y).clamped(scalar.range()),
        BinaryOp::SubSaturated => (x - y).clamped(scalar.range()),
        BinaryOp::Mean => (Expr::whole(x.ty(), 1) + x + y).shifted(Shr, 1),
        BinaryOp::MulHigh => (x * y).shifted(Shr, 16),
        BinaryOp::MulHalves => low_half(a) * low_half(b),
        BinaryOp::DotPairs => {
            low_half(a) * low_half(b) + a.clone().shifted(Shr, 16) * b.clone().shifted(Shr, 16)
        }
        _ => unreachable!("only a target that has {op:?} is asked for it"),
    };
    value.cast(scalar)
}

impl Emitter<'_> {
    pub fn integer_operation(&mut self, op: BinaryOp, a: &Expr, b: &Expr) -> Code {
        self.x86_integer(op, a, b).unwrap_or_else(|| {
            self.formula(&format!("{op:?}").to_lowercase(), a.ty(), &[a, b], |_, p| {
                spelt_out(op, &p[0], &p[1])
            })
        })
    }

    pub fn pack(&mut self, a: &Expr, b: &Expr, to: Type) -> Code {
        self.x86_pack(a, b, to).unwrap_or_else(|| {
            self.formula(&format!("pack_{}", to.scalar.name()), to, &[a, b], |_, p| {
                let [a, b] = [0, 1].map(|at| p[at].clone().clamped(to.scalar.range()).cast(to.scalar));
                Expr::shuffle(a, b, 0..to.lanes)
            })
        })
    }
}
