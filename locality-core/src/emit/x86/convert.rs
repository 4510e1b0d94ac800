//! Conversions between types of lanes.

use super::{packed, size_letter};
use crate::emit::Emitter;
use crate::emit::expr::{Binds, Code};
use crate::emit::prelude::tag;
use crate::emit::vector::is_clamped;
use crate::ir::{BinaryOp, Expr, ExprKind, Scalar, Type};
use crate::target::Isa;

/// The instruction that widens integer lanes.
fn extension(from: Scalar, to: Scalar) -> String {
    format!("pmov{}x{}{}", if from.is_signed() { 's' } else { 'z' }, size_letter(from), size_letter(to))
}

impl Emitter<'_> {
    /// A conversion of values that all fit in the new type. Floats become integers by truncation,
    /// or with `rounded`, by rounding to even.
    pub fn x86_convert(&mut self, operand: &Expr, to: Type, rounded: bool) -> Option<Code> {
        use Scalar::*;
        let from = operand.ty();
        let is_widening = from.scalar.is_integer() && to.scalar.is_integer() && from.bytes() < to.bytes();
        if let (ExprKind::Load(buffer, offset), true) = (operand.kind(), is_widening && self.is_register(to))
            && !offset.ty().is_vector()
        {
            let address = self.address(*buffer, offset).0;
            return self.extending_load(&address, from, to);
        }
        if !self.is_register(from) || !self.is_register(to) {
            return None;
        }
        let mnemonic = match (from.scalar, to.scalar) {
            (F32 | F64, I32) => format!("cvt{}{}2dq", if rounded { "" } else { "t" }, packed(from.scalar)),
            (F32, F64) => "cvtps2pd".to_owned(),
            (F64, F32) => "cvtpd2ps".to_owned(),
            (I32, F64) => "cvtdq2pd".to_owned(),
            (I64 | U64, I32 | U32) if self.isa == Isa::Avx512 => "pmovqd".to_owned(),
            _ if is_widening => extension(from.scalar, to.scalar),
            _ => return None,
        };
        Some(self.instruction(&mnemonic, None, to, &[operand]))
    }

    /// Floats as 64-bit integers, with the scalar instruction's result for those that do not fit.
    pub fn x86_to_long(&mut self, rounded: bool, operand: &Expr, to: Type) -> Option<Code> {
        let mnemonic = format!("cvt{}{}2qq", if rounded { "" } else { "t" }, packed(operand.scalar()));
        let is_possible = self.isa == Isa::Avx512
            && to.scalar == Scalar::I64
            && self.is_register(to)
            && self.is_register(operand.ty());
        is_possible.then(|| self.instruction(&mnemonic, None, to, &[operand]))
    }

    fn extending_load(&mut self, address: &str, from: Type, to: Type) -> Option<Code> {
        let (name, ty) = (format!("lc_load_{}_as_{}", tag(from), tag(to)), self.prelude.ty(to));
        let body = if self.has_avx() {
            let (mnemonic, bytes) = (extension(from.scalar, to.scalar), from.bytes());
            format!(
                r#"{ty} r; __asm__("v{mnemonic} %1, %0" : "=v"(r) : "m"(LC_BYTES(p, {bytes}))); return r;"#
            )
        } else if to.scalar == Scalar::I32 {
            // Each value is copied all over its lane, and then shifted down.
            let load = if from.bytes() == 4 { r"movd %1, %0\n\tpunpcklbw %0, %0" } else { "movq %1, %0" };
            let shift = format!(
                "psr{}d ${}",
                if from.scalar.is_signed() { 'a' } else { 'l' },
                32 - from.scalar.bits()
            );
            let (text, bytes) = (format!(r"{load}\n\tpunpcklwd %0, %0\n\t{shift}, %0"), from.bytes());
            format!(r#"{ty} r; __asm__("{text}" : "=v"(r) : "m"(LC_BYTES(p, {bytes}))); return r;"#)
        } else {
            return None;
        };
        self.define(&name, &format!("{ty} {name}(const void *p)"), &body);
        Some(Code(format!("{name}({address})"), Binds::Atom))
    }

    /// Keeps the low bytes of four 32-bit lanes, on a CPU with no byte shuffle.
    pub fn sse2_narrow(&mut self, operand: &Expr, to: Type) -> Option<Code> {
        if self.isa != Isa::Sse2 || operand.ty() != Scalar::I32.lanes(4) || to.scalar.bytes() >= 4 {
            return None;
        }
        let fits = matches!(operand.kind(), ExprKind::Cast(float) if is_clamped(float, 0.0, 255.0));
        let stem = format!("{}_{}", if fits { "pack" } else { "narrow" }, to.scalar.name());
        Some(self.formula(&stem, to, &[operand], |this, p| {
            let spare = Expr::int(Scalar::I32, 32 - to.scalar.bits()).splat(4);
            let shifted = |op, value| Expr::binary(op, value, spare.clone());
            let mut value = if fits {
                p[0].clone()
            } else {
                shifted(BinaryOp::Shr, shifted(BinaryOp::Shl, p[0].clone()))
            };
            let packs = ["packssdw", if fits { "packuswb" } else { "packsswb" }];
            let (ty, zero) = (value.ty(), Expr::zero(value.ty()));
            for mnemonic in &packs[..3 - to.scalar.bytes() as usize] {
                value = Self::verbatim(&this.instruction(mnemonic, None, ty, &[&value, &zero]).0, ty);
            }
            let whole = Scalar::integer(to.bytes(), false);
            value.bitcast(whole.lanes(16 / to.bytes())).lane(0).bitcast(to)
        }))
    }
}
