//! Single x86 instructions, for what the generic vector extensions lack or gcc expands badly.
//!
//! They are inline assembly because that is the same in every gcc and clang, whose builtins differ
//! and come and go, and because the intrinsics' header takes longer to read than a kernel to compile.

mod convert;
mod mask;
mod permute;

use super::Emitter;
use super::expr::Code;
use super::prelude::tag;
use super::rounding::Rounding;
use crate::analysis::facts::Facts;
use crate::ir::ExprKind;
use crate::ir::{BinaryOp, BufferId, Expr, Scalar, Type};
use crate::target::Family;

/// The letter for a lane's size in the name of an integer instruction.
fn size_letter(scalar: Scalar) -> char {
    ['b', 'w', 'd', 'q'][scalar.bytes().ilog2() as usize]
}

/// `ps` or `pd`.
pub fn packed(scalar: Scalar) -> &'static str {
    if scalar.bytes() == 4 { "ps" } else { "pd" }
}

impl Emitter<'_> {
    /// Whether one x86 register holds exactly this type.
    pub fn is_register(&self, ty: Type) -> bool {
        self.is_x86() && (16..=self.isa.vector_bytes()).contains(&ty.bytes())
    }

    fn is_x86(&self) -> bool {
        self.isa.table().family == Family::X86
    }

    /// Whether instructions have their three-operand forms, which must not be mixed with the old ones.
    pub(super) fn has_avx(&self) -> bool {
        let implies_avx = |name: &String| name.starts_with("avx") || name == "fma" || name == "f16c";
        (self.is_x86() && self.isa.vector_bytes() > 16) || self.program.features.iter().any(implies_avx)
    }

    /// Whether instructions have the encoding that came with mask registers.
    fn has_evex(&self) -> bool {
        self.isa.table().has_mask_registers
    }

    /// A function that is one instruction on registers, with an optional immediate operand.
    pub fn instruction(
        &mut self,
        mnemonic: &str,
        immediate: Option<u32>,
        result: Type,
        operands: &[&Expr],
    ) -> Code {
        let stem = immediate.map_or(mnemonic.to_owned(), |value| format!("{mnemonic}_{value}"));
        let stem = if result == operands[0].ty() { stem } else { format!("{stem}_{}", result.scalar.name()) };
        let immediate = immediate.map(|value| format!("${value}, ")).unwrap_or_default();
        let (prefix, has_avx) = (if self.has_avx() { "v" } else { "" }, self.has_avx());
        self.helper(&stem, result, operands, |this, _| {
            let ty = this.prelude.ty(result);
            let (places, inputs) = match operands.len() {
                1 => ("%1, %0", r#""v"(a)"#.to_owned()),
                _ if has_avx => ("%2, %1, %0", r#""v"(a), "v"(b)"#.to_owned()),
                // clang wants one type for an input and the output that shares its register.
                _ => ("%2, %0", format!(r#""0"(({ty})a), "v"(b)"#)),
            };
            format!(
                r#"{ty} r; __asm__("{prefix}{mnemonic} {immediate}{places}" : "=v"(r) : {inputs}); return r;"#
            )
        })
    }

    /// `Min` and `Max`, which are defined as these instructions behave.
    pub fn x86_extreme(&mut self, op: BinaryOp, left: &Expr, right: &Expr) -> Option<Code> {
        let (ty, name) = (left.ty(), if op == BinaryOp::Min { "min" } else { "max" });
        let mnemonic = match ty.scalar {
            Scalar::F32 | Scalar::F64 if !ty.is_vector() && self.is_x86() => {
                format!("{name}s{}", &packed(ty.scalar)[1..])
            }
            _ if !self.is_register(ty) => return None,
            Scalar::F32 | Scalar::F64 => format!("{name}{}", packed(ty.scalar)),
            Scalar::U8 | Scalar::I16 => {
                format!("p{name}{}", if ty.scalar == Scalar::U8 { "ub" } else { "sw" })
            }
            scalar if self.has_evex() || (self.isa.table().has_int_lanes && scalar.bytes() < 8) => {
                format!("p{name}{}{}", if scalar.is_signed() { 's' } else { 'u' }, size_letter(scalar))
            }
            _ => return None,
        };
        Some(self.instruction(&mnemonic, None, ty, &[left, right]))
    }

    pub fn x86_round(&mut self, rounding: Rounding, operand: &Expr) -> Option<Code> {
        const QUIETLY: u32 = 8;
        let (ty, name) = (operand.ty(), if self.has_evex() { "rndscale" } else { "round" });
        let mnemonic = format!("{name}{}", packed(ty.scalar));
        (self.is_register(ty) && self.has_avx())
            .then(|| self.instruction(&mnemonic, Some(QUIETLY | rounding as u32), ty, &[operand]))
    }

    pub fn x86_fused(&mut self, operands: &[&Expr]) -> Option<Code> {
        let ty = operands[0].ty();
        let body = format!(
            r#"__asm__("vfmadd231{} %1, %2, %0" : "+v"(c) : "v"(a), "v"(b)); return c;"#,
            packed(ty.scalar)
        );
        (self.isa.table().has_fma && self.is_register(ty))
            .then(|| self.helper("fma", ty, operands, |_, _| body))
    }

    /// Two registers end to end.
    pub fn x86_join(&mut self, low: &Expr, high: &Expr, ty: Type) -> Option<Code> {
        if !self.is_register(low.ty()) || !self.is_register(ty) {
            return None;
        }
        let (mnemonic, size) = match (ty.bytes(), self.has_evex()) {
            (64, _) => ("vinsertf64x4", 'g'),
            (_, true) => ("vinsertf32x4", 't'),
            _ => ("vinsertf128", 't'),
        };
        Some(self.helper("join", ty, &[low, high], |this, _| {
            let lanes: String = (0..ty.lanes).map(|lane| format!(", {lane}")).collect();
            let insert =
                format!(r#"__asm__("{mnemonic} $1, %2, %{size}1, %0" : "=v"(r) : "v"(a), "vm"(b));"#);
            let ty = this.prelude.ty(ty);
            let shuffle = format!("return __builtin_shufflevector(a, b{lanes});");
            format!("#ifdef __clang__\n{shuffle}\n#else\n{ty} r; {insert} return r;\n#endif")
        }))
    }

    /// A store that bypasses the caches. The function then needs a fence before it ends.
    pub fn x86_stream(&mut self, buffer: BufferId, offset: &Expr, value: &Expr) -> String {
        self.frame.needs.fence = true;
        let (name, vector) = (format!("lc_stream_{}", tag(value.ty())), self.prelude.ty(value.ty()));
        let body = format!(r#"__asm__("vmovntps %1, %0" : "=m"(*({vector} *)p) : "v"(value));"#);
        self.define(&name, &format!("void {name}(void *p, {vector} value)"), &body);
        format!("{name}({}, {})", self.address(buffer, offset).0, self.loose(value))
    }

    /// `call`, whose status is returned once its streamed stores are visible to other threads.
    pub fn x86_fenced(&mut self, call: &str) -> String {
        let body = r#"__asm__ volatile("sfence" ::: "memory"); return status;"#;
        self.define("lc_fence", "int lc_fence(int status)", body);
        format!("lc_fence({call})")
    }

    /// A product of 64-bit lanes that were widened from 32 bits, which gcc takes for any such product.
    fn widening_product(&mut self, left: &Expr, right: &Expr) -> Option<Code> {
        let range = |factor: &Expr| match factor.kind() {
            ExprKind::Splat(value) => Facts::default().range(value),
            ExprKind::Cast(narrow) if narrow.scalar().is_integer() => narrow.scalar().range(),
            _ => factor.scalar().range(),
        };
        let is_long = left.ty().mask().scalar == Scalar::I64
            && left.scalar().is_integer()
            && self.has_avx()
            && self.is_register(left.ty());
        let fits =
            |(half, _): &(Scalar, &str)| is_long && half.holds(range(left)) && half.holds(range(right));
        let (_, mnemonic) = [(Scalar::I32, "pmuldq"), (Scalar::U32, "pmuludq")].into_iter().find(fits)?;
        Some(self.instruction(mnemonic, None, left.ty(), &[left, right]))
    }

    /// The operations on narrow integers that C has no sign for.
    pub fn x86_integer(&mut self, op: BinaryOp, left: &Expr, right: &Expr) -> Option<Code> {
        let ty = left.ty();
        let (sign, size) = (if ty.scalar.is_signed() { "" } else { "u" }, size_letter(ty.scalar));
        let mnemonic = match op {
            BinaryOp::AddSaturated => format!("padd{sign}s{size}"),
            BinaryOp::SubSaturated => format!("psub{sign}s{size}"),
            BinaryOp::Mean => format!("pavg{size}"),
            BinaryOp::MulHigh => format!("pmulh{sign}w"),
            BinaryOp::MulHalves => format!("pmul{sign}dq"),
            BinaryOp::DotPairs => "pmaddwd".to_owned(),
            _ => "psadbw".to_owned(),
        };
        self.is_register(ty).then(|| self.instruction(&mnemonic, None, ty, &[left, right]))
    }

    pub fn x86_pack(&mut self, first: &Expr, second: &Expr, to: Type) -> Option<Code> {
        let sign = if to.scalar.is_signed() { 's' } else { 'u' };
        let mnemonic = format!("pack{sign}s{}{}", size_letter(first.scalar()), size_letter(to.scalar));
        let exists = self.is_register(to) && (to.scalar != Scalar::U16 || self.isa.table().has_int_lanes);
        exists.then(|| self.instruction(&mnemonic, None, to, &[first, second]))
    }

    pub fn x86_absolute(&mut self, operand: &Expr) -> Option<Code> {
        let ty = operand.ty();
        let has_instruction =
            ty.scalar.is_signed() && ty.scalar.bytes() < 8 && self.has_avx() && self.is_register(ty);
        has_instruction
            .then(|| self.instruction(&format!("pabs{}", size_letter(ty.scalar)), None, ty, &[operand]))
    }

    /// gcc makes a long chain of shifts and additions of a product by a constant.
    pub fn x86_multiply(&mut self, left: &Expr, right: &Expr) -> Option<Code> {
        if let Some(code) = self.widening_product(left, right) {
            return Some(code);
        }
        let (mnemonic, most_ones) = match left.ty().mask().scalar {
            Scalar::I16 => ("pmullw", 1),
            Scalar::I32 if self.has_avx() => ("pmulld", 2),
            _ => return None,
        };
        let is_awkward = |factor: &Expr| {
            factor.clone().lane(0).as_int().is_some_and(|value| value.unsigned_abs().count_ones() > most_ones)
        };
        (self.is_register(left.ty()) && (is_awkward(left) || is_awkward(right)))
            .then(|| self.instruction(mnemonic, None, left.ty(), &[left, right]))
    }
}
