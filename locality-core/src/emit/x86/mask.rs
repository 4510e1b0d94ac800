//! Masks, and what is done under them.

use super::{packed, size_letter};
use crate::emit::Emitter;
use crate::emit::expr::{Binds, Code};
use crate::emit::prelude::tag;
use crate::ir::{BinaryOp, Expr, ExprKind, Scalar, Type, UnaryOp};

/// The integer with one bit for each lane.
fn bits_type(ty: Type) -> Scalar {
    Scalar::integer((ty.lanes / 8).max(1), false)
}

fn is_test(expr: &Expr) -> bool {
    matches!(expr.kind(), ExprKind::Binary(op, ..) if op.is_test())
}

impl Emitter<'_> {
    /// A mask as AVX-512 wants it, with one bit for each lane. Bits past the last lane mean nothing.
    pub(super) fn mask_bits(&mut self, mask: &Expr) -> Code {
        let (ty, result) = (mask.ty(), bits_type(mask.ty()).into());
        let name = self.prelude.ty(result);
        let numbers = |vector: &Expr| match vector.kind() {
            ExprKind::Vector(lanes) => lanes.iter().map(Expr::as_int).collect::<Option<Vec<i128>>>(),
            _ => None,
        };
        if let Some(lanes) = numbers(mask) {
            let bits = lanes.iter().rev().fold(0u64, |bits, lane| bits << 1 | u64::from(*lane != 0));
            return Code(format!("{bits:#x}u"), Binds::Atom);
        }
        match mask.kind() {
            ExprKind::Binary(op @ (BinaryOp::And | BinaryOp::Or), a, b) => {
                let [a, b] = [a, b].map(|part| self.mask_bits(part).within(Binds::Prefix));
                Code(format!("{a} {} {b}", if *op == BinaryOp::And { '&' } else { '|' }), Binds::Bitwise)
            }
            ExprKind::Unary(UnaryOp::Not, inverse) => {
                Code(format!("~{}", self.mask_bits(inverse).within(Binds::Prefix)), Binds::Prefix)
            }
            ExprKind::Cast(other)
                if other.scalar().is_signed() && self.is_register(other.ty()) && is_test(other) =>
            {
                self.mask_bits(other)
            }
            ExprKind::Binary(BinaryOp::Lt, steps, count)
                if matches!(count.kind(), ExprKind::Splat(_))
                    && numbers(steps).is_some_and(|steps| steps.into_iter().eq(0..ty.lanes.into())) =>
            {
                let body = "return count <= 0 ? 0 : count >= 64 ? UINT64_MAX : (UINT64_C(1) << count) - 1;";
                self.define("lc_first_lanes", "uint64_t lc_first_lanes(int64_t count)", body);
                Code(format!("lc_first_lanes({})", self.loose(&count.clone().lane(0))), Binds::Atom)
            }
            ExprKind::Binary(op, a, b) if op.is_test() => self.compared_bits(*op, a, b),
            _ => {
                let text =
                    format!(r#"__asm__("vpmov{}2m %1, %0" : "=k"(r) : "v"(a));"#, size_letter(ty.scalar));
                self.helper("bits", result, &[mask], |_, _| format!("{name} r; {text} return r;"))
            }
        }
    }

    fn compared_bits(&mut self, op: BinaryOp, a: &Expr, b: &Expr) -> Code {
        let (test, scalar) = (format!("{op:?}").to_lowercase().replace("ne", "neq"), a.scalar());
        let mnemonic = match scalar {
            _ if scalar.is_float() => format!("vcmp{test}{}", packed(scalar)),
            _ if scalar.is_signed() => format!("vpcmp{test}{}", size_letter(scalar)),
            _ => format!("vpcmp{test}u{}", size_letter(scalar)),
        };
        let result = bits_type(a.ty()).into();
        let name = self.prelude.ty(result);
        let text = format!(r#"__asm__("{mnemonic} %2, %1, %0" : "=k"(r) : "v"(a), "v"(b));"#);
        self.helper(&test, result, &[a, b], |_, _| format!("{name} r; {text} return r;"))
    }

    pub fn x86_any_lane(&mut self, mask: &Expr) -> Option<Code> {
        match self.has_evex() {
            _ if !self.is_register(mask.ty()) => None,
            true => {
                let (bits, all) =
                    (self.mask_bits(mask).within(Binds::Prefix), u64::MAX >> (64 - mask.ty().lanes));
                Some(Code(format!("({bits} & {all:#x}u) != 0"), Binds::Comparison))
            }
            _ => {
                let prefix = if self.has_avx() { "v" } else { "" };
                let body =
                    format!(r#"int r; __asm__("{prefix}pmovmskb %1, %0" : "=r"(r) : "v"(a)); return r;"#);
                Some(self.helper("any_lane", Scalar::Bool.into(), &[mask], |_, _| body))
            }
        }
    }

    /// The type and value of a mask operand, where this ISA can load and store `ty` under `mask`.
    fn mask_operand(&mut self, mask: &Expr, ty: Type) -> Option<(String, String)> {
        match self.has_evex() {
            _ if !self.is_register(ty) || !self.isa.table().masks(ty) || mask.ty().bytes() != ty.bytes() => {
                None
            }
            true => Some((self.prelude.ty(bits_type(ty).into()), self.mask_bits(mask).0)),
            false => Some((self.prelude.ty(mask.ty()), self.loose(mask))),
        }
    }

    pub fn x86_masked_load(&mut self, address: &str, mask: &Expr, ty: Type) -> Option<Code> {
        let (mask_type, mask) = self.mask_operand(mask, ty)?;
        let (name, vector, bytes) = (format!("lc_load_masked_{}", tag(ty)), self.prelude.ty(ty), ty.bytes());
        let (text, place) = match self.has_evex() {
            true => (format!("vmovdqu{} %1, %0%{{%2%}}%{{z%}}", ty.scalar.bits()), "Yk"),
            _ => (format!("vmaskmov{} %1, %2, %0", packed(ty.scalar)), "v"),
        };
        let body = format!(
            r#"{vector} r; __asm__("{text}" : "=v"(r) : "m"(LC_BYTES(p, {bytes})), "{place}"(mask)); return r;"#
        );
        self.define(&name, &format!("{vector} {name}(const void *p, {mask_type} mask)"), &body);
        Some(Code(format!("{name}({address}, {mask})"), Binds::Atom))
    }

    pub fn x86_masked_store(&mut self, address: &str, value: &Expr, mask: &Expr) -> Option<String> {
        let ty = value.ty();
        let (mask_type, mask) = self.mask_operand(mask, ty)?;
        let (name, vector, bytes) = (format!("lc_store_masked_{}", tag(ty)), self.prelude.ty(ty), ty.bytes());
        let (text, place) = match self.has_evex() {
            true => (format!("vmovdqu{} %1, %0%{{%2%}}", ty.scalar.bits()), "Yk"),
            _ => (format!("vmaskmov{} %1, %2, %0", packed(ty.scalar)), "v"),
        };
        let body =
            format!(r#"__asm__("{text}" : "+m"(LC_BYTES(p, {bytes})) : "v"(value), "{place}"(mask));"#);
        self.define(&name, &format!("void {name}(void *p, {vector} value, {mask_type} mask)"), &body);
        Some(format!("{name}({address}, {}, {mask})", self.loose(value)))
    }

    pub fn x86_blend(&mut self, mask: &Expr, then: &Expr, otherwise: &Expr) -> Option<Code> {
        let ty = then.ty();
        let (mask_type, mask) = self.mask_operand(mask, ty)?;
        let (name, vector) = (format!("lc_select_{}", tag(ty)), self.prelude.ty(ty));
        let (text, place) = match self.has_evex() {
            true => (format!("vpblendm{} %2, %3, %0%{{%1%}}", size_letter(ty.scalar)), "Yk"),
            _ => (format!("vblendv{} %1, %2, %3, %0", packed(ty.scalar)), "v"),
        };
        let body = format!(
            r#"{vector} r; __asm__("{text}" : "=v"(r) : "{place}"(mask), "v"(a), "v"(b)); return r;"#
        );
        self.define(&name, &format!("{vector} {name}({mask_type} mask, {vector} a, {vector} b)"), &body);
        Some(Code(format!("{name}({mask}, {}, {})", self.loose(then), self.loose(otherwise)), Binds::Atom))
    }
}
