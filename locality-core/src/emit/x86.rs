//! Single x86 instructions, for what the generic vector extensions lack or gcc expands badly.
//!
//! They are inline assembly because that is the same in every gcc and clang, whose builtins differ
//! and come and go, and because the intrinsics' header takes longer to read than a kernel to compile.

use super::Emitter;
use super::expr::{Binds, Code};
use super::prelude::tag;
use super::vector::is_clamped;
use crate::ir::{BinaryOp, BufferId, Expr, ExprKind, Scalar, Type, UnaryOp};
use crate::machine::Isa;

/// The letter for a lane's size in the name of an integer instruction.
fn size_letter(scalar: Scalar) -> char {
    ['b', 'w', 'd', 'q'][scalar.bytes().ilog2() as usize]
}

/// `ps` or `pd`.
pub fn packed(scalar: Scalar) -> &'static str {
    if scalar.bytes() == 4 { "ps" } else { "pd" }
}

/// The instruction that widens integer lanes.
fn extension(from: Scalar, to: Scalar) -> String {
    format!("pmov{}x{}{}", if from.is_signed() { 's' } else { 'z' }, size_letter(from), size_letter(to))
}

/// The integer with one bit for each lane.
fn bits_type(ty: Type) -> Scalar {
    Scalar::integer((ty.lanes / 8).max(1), false)
}

fn is_test(expr: &Expr) -> bool {
    matches!(expr.kind(), ExprKind::Binary(op, ..) if op.is_test())
}

impl Emitter<'_> {
    /// Whether one x86 register holds exactly this type.
    pub fn is_register(&self, ty: Type) -> bool {
        self.isa != Isa::Portable && (16..=self.isa.vector_bytes()).contains(&ty.bytes())
    }

    /// Whether instructions have their three-operand forms, which must not be mixed with the old ones.
    fn has_avx(&self) -> bool {
        self.isa >= Isa::Avx2 || self.program.features.iter().any(|name| !name.starts_with("ss"))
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
            let (places, inputs) = match operands.len() {
                1 => ("%1, %0", r#""v"(a)"#),
                _ if has_avx => ("%2, %1, %0", r#""v"(a), "v"(b)"#),
                _ => ("%2, %0", r#""0"(a), "v"(b)"#),
            };
            let ty = this.prelude.ty(result);
            format!(
                r#"{ty} r; __asm__("{prefix}{mnemonic} {immediate}{places}" : "=v"(r) : {inputs}); return r;"#
            )
        })
    }

    /// `Min` and `Max`, which are defined as these instructions behave.
    pub fn x86_extreme(&mut self, op: BinaryOp, left: &Expr, right: &Expr) -> Option<Code> {
        let (ty, name) = (left.ty(), if op == BinaryOp::Min { "min" } else { "max" });
        let mnemonic = match ty.scalar {
            _ if !self.is_register(ty) => return None,
            Scalar::F32 | Scalar::F64 => format!("{name}{}", packed(ty.scalar)),
            Scalar::U8 | Scalar::I16 => {
                format!("p{name}{}", if ty.scalar == Scalar::U8 { "ub" } else { "sw" })
            }
            scalar if self.isa == Isa::Avx512 || (self.isa == Isa::Avx2 && scalar.bytes() < 8) => {
                format!("p{name}{}{}", if scalar.is_signed() { 's' } else { 'u' }, size_letter(scalar))
            }
            _ => return None,
        };
        Some(self.instruction(&mnemonic, None, ty, &[left, right]))
    }

    /// Rounds to a whole number: to even (0), down (1), up (2) or toward zero (3).
    pub fn x86_round(&mut self, direction: u32, operand: &Expr) -> Option<Code> {
        const QUIETLY: u32 = 8;
        let (ty, name) = (operand.ty(), if self.isa == Isa::Avx512 { "rndscale" } else { "round" });
        let mnemonic = format!("{name}{}", packed(ty.scalar));
        (self.is_register(ty) && self.has_avx())
            .then(|| self.instruction(&mnemonic, Some(QUIETLY | direction), ty, &[operand]))
    }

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

    pub fn x86_fused(&mut self, operands: &[&Expr]) -> Option<Code> {
        let ty = operands[0].ty();
        let body = format!(
            r#"__asm__("vfmadd231{} %1, %2, %0" : "+v"(c) : "v"(a), "v"(b)); return c;"#,
            packed(ty.scalar)
        );
        (self.isa >= Isa::Avx2 && self.is_register(ty)).then(|| self.helper("fma", ty, operands, |_, _| body))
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
            for mnemonic in ["packssdw", if fits { "packuswb" } else { "packsswb" }]
                .into_iter()
                .take(3 - to.scalar.bytes() as usize)
            {
                let zero = Expr::zero(value.ty());
                value = Self::verbatim(
                    &this.instruction(mnemonic, None, value.ty(), &[&value, &zero]).0,
                    value.ty(),
                );
            }
            let whole = Scalar::integer(to.bytes(), false);
            value.bitcast(whole.lanes(16 / to.bytes())).lane(0).bitcast(to)
        }))
    }

    /// Two registers end to end.
    pub fn x86_join(&mut self, low: &Expr, high: &Expr, ty: Type) -> Option<Code> {
        if !self.is_register(low.ty()) || !self.is_register(ty) {
            return None;
        }
        let (mnemonic, size) = match (ty.bytes(), self.isa) {
            (64, _) => ("vinsertf64x4", 'g'),
            (_, Isa::Avx512) => ("vinsertf32x4", 't'),
            _ => ("vinsertf128", 't'),
        };
        Some(self.helper("join", ty, &[low, high], |this, _| {
            let lanes: String = (0..ty.lanes).map(|lane| format!(", {lane}")).collect();
            let insert = format!(r#"__asm__("{mnemonic} $1, %2, %{size}1, %0" : "=v"(r) : "v"(a), "vm"(b));"#);
            let ty = this.prelude.ty(ty);
            format!("#ifdef __clang__\nreturn __builtin_shufflevector(a, b{lanes});\n#else\n{ty} r; {insert} return r;\n#endif")
        }))
    }

    /// A mask as AVX-512 wants it, with one bit for each lane. Bits past the last lane mean nothing.
    fn mask_bits(&mut self, mask: &Expr) -> Code {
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
            ExprKind::Binary(op, a, b) if op.is_test() => {
                let (test, scalar) = (format!("{op:?}").to_lowercase().replace("ne", "neq"), a.scalar());
                let mnemonic = match scalar {
                    _ if scalar.is_float() => format!("vcmp{test}{}", packed(scalar)),
                    _ => format!(
                        "vpcmp{test}{}{}",
                        if scalar.is_signed() { "" } else { "u" },
                        size_letter(scalar)
                    ),
                };
                let text = format!(r#"__asm__("{mnemonic} %2, %1, %0" : "=k"(r) : "v"(a), "v"(b));"#);
                self.helper(&test, result, &[a, b], |_, _| format!("{name} r; {text} return r;"))
            }
            _ => {
                let text =
                    format!(r#"__asm__("vpmov{}2m %1, %0" : "=k"(r) : "v"(a));"#, size_letter(ty.scalar));
                self.helper("bits", result, &[mask], |_, _| format!("{name} r; {text} return r;"))
            }
        }
    }

    pub fn x86_any_lane(&mut self, mask: &Expr) -> Option<Code> {
        match self.isa {
            _ if !self.is_register(mask.ty()) => None,
            Isa::Avx512 => {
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
        match self.isa {
            _ if !self.is_register(ty) || mask.ty().bytes() != ty.bytes() => None,
            Isa::Avx512 => Some((self.prelude.ty(bits_type(ty).into()), self.mask_bits(mask).0)),
            Isa::Avx2 if ty.scalar.bytes() >= 4 => Some((self.prelude.ty(mask.ty()), self.loose(mask))),
            _ => None,
        }
    }

    pub fn x86_masked_load(&mut self, address: &str, mask: &Expr, ty: Type) -> Option<Code> {
        let (mask_type, mask) = self.mask_operand(mask, ty)?;
        let (name, vector, bytes) = (format!("lc_load_masked_{}", tag(ty)), self.prelude.ty(ty), ty.bytes());
        let (text, place) = match self.isa {
            Isa::Avx512 => (format!("vmovdqu{} %1, %0%{{%2%}}%{{z%}}", ty.scalar.bits()), "Yk"),
            _ => (format!("vmaskmov{} %1, %2, %0", packed(ty.scalar)), "v"),
        };
        let body = format!(
            r#"{vector} r; __asm__("{text}" : "=v"(r) : "m"(LC_BYTES(p, {bytes})), "{place}"(mask)); return r;"#
        );
        self.define(&name, &format!("{vector} {name}(const void *p, {mask_type} mask)"), &body);
        Some(Code(format!("{name}({address}, {mask})"), Binds::Atom))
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

    pub fn x86_blend(&mut self, mask: &Expr, then: &Expr, otherwise: &Expr) -> Option<Code> {
        let ty = then.ty();
        let (mask_type, mask) = self.mask_operand(mask, ty)?;
        let (name, vector) = (format!("lc_select_{}", tag(ty)), self.prelude.ty(ty));
        let (text, place) = match self.isa {
            Isa::Avx512 => (format!("vpblendm{} %2, %3, %0%{{%1%}}", size_letter(ty.scalar)), "Yk"),
            _ => (format!("vblendv{} %1, %2, %3, %0", packed(ty.scalar)), "v"),
        };
        let body = format!(
            r#"{vector} r; __asm__("{text}" : "=v"(r) : "{place}"(mask), "v"(a), "v"(b)); return r;"#
        );
        self.define(&name, &format!("{vector} {name}({mask_type} mask, {vector} a, {vector} b)"), &body);
        Some(Code(format!("{name}({mask}, {}, {})", self.loose(then), self.loose(otherwise)), Binds::Atom))
    }

    /// gcc makes a long chain of shifts and additions of a product by a constant.
    pub fn x86_multiply(&mut self, left: &Expr, right: &Expr) -> Option<Code> {
        let is_awkward = |factor: &Expr| {
            factor.clone().lane(0).as_int().is_some_and(|value| value.unsigned_abs().count_ones() > 2)
        };
        let has_instruction =
            self.has_avx() && self.is_register(left.ty()) && left.ty().mask().scalar == Scalar::I32;
        (has_instruction && (is_awkward(left) || is_awkward(right)))
            .then(|| self.instruction("pmulld", None, left.ty(), &[left, right]))
    }

    pub fn x86_masked_store(&mut self, address: &str, value: &Expr, mask: &Expr) -> Option<String> {
        let ty = value.ty();
        let (mask_type, mask) = self.mask_operand(mask, ty)?;
        let (name, vector, bytes) = (format!("lc_store_masked_{}", tag(ty)), self.prelude.ty(ty), ty.bytes());
        let (text, place) = match self.isa {
            Isa::Avx512 => (format!("vmovdqu{} %1, %0%{{%2%}}", ty.scalar.bits()), "Yk"),
            _ => (format!("vmaskmov{} %1, %2, %0", packed(ty.scalar)), "v"),
        };
        let body =
            format!(r#"__asm__("{text}" : "+m"(LC_BYTES(p, {bytes})) : "v"(value), "{place}"(mask));"#);
        self.define(&name, &format!("void {name}(void *p, {vector} value, {mask_type} mask)"), &body);
        Some(format!("{name}({address}, {}, {mask})", self.loose(value)))
    }
}
