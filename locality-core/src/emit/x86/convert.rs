//! Conversions between types of lanes.

use super::{packed, size_letter};
use crate::emit::Emitter;
use crate::emit::expr::{Binds, Code};
use crate::emit::prelude::tag;
use crate::ir::{Expr, ExprKind, Scalar, Type};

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
        if from.scalar == F64 && to == I32.lanes(2) && self.is_register(from) {
            let mnemonic = if rounded { "cvtpd2dq" } else { "cvttpd2dq" };
            let words = U64.lanes(2);
            let padded = Self::verbatim(&self.instruction(mnemonic, None, words, &[operand]).0, words);
            return Some(self.expr(&padded.lane(0).bitcast(to)));
        }
        if from == F32.lanes(2) && to.scalar == F64 && self.is_register(to) {
            let padded = Expr::vector(vec![operand.clone().bitcast(U64), Expr::zero(U64)]);
            return Some(self.instruction("cvtps2pd", None, to, &[&padded]));
        }
        if !self.is_register(from) || !self.is_register(to) {
            return None;
        }
        let mnemonic = match (from.scalar, to.scalar) {
            (F32 | F64, I32) => format!("cvt{}{}2dq", if rounded { "" } else { "t" }, packed(from.scalar)),
            (F32, F64) => "cvtps2pd".to_owned(),
            (F64, F32) => "cvtpd2ps".to_owned(),
            (I32, F64) => "cvtdq2pd".to_owned(),
            (I64 | U64, I32 | U32) if self.has_evex() => "pmovqd".to_owned(),
            (I64 | U64, I32 | U32) => return Some(self.low_halves(operand, to)),
            _ if is_widening => extension(from.scalar, to.scalar),
            _ => return None,
        };
        Some(self.instruction(&mnemonic, None, to, &[operand]))
    }

    /// One shuffle of the register's two halves, where gcc takes four.
    fn low_halves(&mut self, operand: &Expr, to: Type) -> Code {
        const EVEN_LANES: u32 = 0x88;
        self.formula("low_halves", to, &[operand], |this, p| {
            let words = p[0].clone().bitcast(to.scalar.lanes(2 * to.lanes));
            let [low, high] =
                [0, to.lanes].map(|at| Expr::shuffle(words.clone(), words.clone(), at..at + to.lanes));
            Self::verbatim(&this.instruction("shufps", Some(EVEN_LANES), to, &[&low, &high]).0, to)
        })
    }

    /// Floats as 64-bit integers, with the scalar instruction's result for those that do not fit.
    pub fn x86_to_long(&mut self, rounded: bool, operand: &Expr, to: Type) -> Option<Code> {
        let mnemonic = format!("cvt{}{}2qq", if rounded { "" } else { "t" }, packed(operand.scalar()));
        let is_possible = self.isa.table().converts_longs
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
}
