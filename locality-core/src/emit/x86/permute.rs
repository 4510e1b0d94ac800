//! Rearrangements of lanes that the generic shuffles cannot say, or that gcc expands badly.

use crate::emit::Emitter;
use crate::emit::expr::{Binds, Code};
use crate::emit::x86::packed;
use crate::ir::ExprKind;
use crate::ir::{BinaryOp, Expr, Scalar};

impl Emitter<'_> {
    /// Bytes that stay within their 16, among zeros.
    pub fn x86_shuffle_bytes(&mut self, bytes: &Expr, zeros: &Expr, lanes: &[u32]) -> Option<Code> {
        let ty = bytes.ty();
        let stays = (0..).zip(lanes).all(|(to, from)| *from >= ty.lanes || from / 16 == to / 16);
        let fits = ty.scalar == Scalar::U8 && *zeros == Expr::zero(ty) && lanes.len() == ty.lanes as usize;
        (stays && fits && self.has_avx() && self.is_register(ty)).then(|| {
            let source = |from: &u32| Expr::int(Scalar::U8, if *from < ty.lanes { from % 16 } else { 0x80 });
            self.instruction("pshufb", None, ty, &[bytes, &Expr::vector(lanes.iter().map(source).collect())])
        })
    }

    /// Consecutive lanes from the middle of two registers that have halves.
    pub fn x86_slide(&mut self, a: &Expr, b: &Expr, lanes: &[u32]) -> Option<Code> {
        let (ty, first) = (a.ty(), lanes[0]);
        let slides = (1..ty.lanes).contains(&first) && lanes.iter().copied().eq(first..first + ty.lanes);
        (slides && self.is_x86() && self.isa.table().has_halves() && ty.bytes() == 32).then(|| {
            self.formula(&format!("slide_{first}"), ty, &[a, b], |this, p| {
                let middle =
                    Self::verbatim(&this.instruction("perm2i128", Some(0x21), ty, &[&p[0], &p[1]]).0, ty);
                let bytes = first * ty.scalar.bytes();
                let operands = if bytes < 16 { [&middle, &p[0]] } else { [&p[1], &middle] };
                Self::verbatim(&this.instruction("palignr", Some(bytes % 16), ty, &operands).0, ty)
            })
        })
    }

    /// The low or the high words of each 16 bytes in turn. gcc would load an operand once for each of the two.
    pub fn x86_interleave_words(&mut self, a: &Expr, b: &Expr, lanes: &[u32]) -> Option<Code> {
        let (ty, first) = (a.ty(), lanes[0]);
        let in_turn = (0..ty.lanes).map(|at| at % 2 * ty.lanes + at / 8 * 8 + first + at % 8 / 2);
        let fits = ty.scalar.bytes() == 2 && [0, 4].contains(&first) && lanes.iter().copied().eq(in_turn);
        (fits && self.has_avx() && self.is_register(ty)).then(|| {
            let held = r#"__asm__("" : "+v"(a)); return a;"#;
            let [a, b] = [a, b]
                .map(|row| Self::verbatim(&self.helper("held", ty, &[row], |_, _| held.to_owned()).0, ty));
            self.instruction(if first == 0 { "punpcklwd" } else { "punpckhwd" }, None, ty, &[&a, &b])
        })
    }

    pub fn x86_look_up(&mut self, table: &Expr, numbers: &Expr) -> Code {
        let entry = |lane: u32| match table.kind() {
            ExprKind::Vector(entries) => entries[lane as usize % 16].clone(),
            _ => table.clone().lane(lane % 16),
        };
        let repeated = Expr::vector((0..numbers.ty().lanes).map(entry).collect());
        self.instruction("pshufb", None, numbers.ty(), &[&repeated, numbers])
    }

    /// The top bit of each 4 bytes, or with `Scalar::I64` of each 8.
    fn sign_bits(&mut self, mask: &Expr, lane: Scalar) -> Code {
        let suffix = packed(lane);
        let body = format!(r#"uint32_t r; __asm__("vmovmsk{suffix} %1, %0" : "=r"(r) : "x"(a)); return r;"#);
        self.helper(&format!("signs_{suffix}"), Scalar::U32.into(), &[mask], |_, _| body)
    }

    pub fn x86_count_lanes(&mut self, mask: &Expr) -> Code {
        let bits = if self.isa.table().has_mask_registers {
            format!(
                "{} & {:#x}u",
                self.mask_bits(mask).within(Binds::Prefix),
                u64::MAX >> (64 - mask.ty().lanes)
            )
        } else {
            self.sign_bits(mask, mask.scalar()).0
        };
        Code(format!("(int64_t)__builtin_popcount({bits})"), Binds::Prefix)
    }

    pub fn x86_compress(&mut self, mask: &Expr, value: &Expr) -> Code {
        let (ty, vector) = (value.ty(), self.prelude.ty(value.ty()));
        if self.isa.table().has_mask_registers {
            let bits = Self::verbatim(&self.mask_bits(mask).0, Scalar::U16.into());
            let text = format!("vcompress{} %0, %0%{{%1%}}", packed(ty.scalar));
            return self.helper("compress", ty, &[&bits, value], |_, _| {
                format!(r#"__asm__("{text}" : "+v"(b) : "Yk"(a)); return b;"#)
            });
        }
        // For each mask, the numbers of its lanes, in 4 bits each.
        let chosen = |bits: u32| {
            (0..8).rev().filter(|lane| bits >> lane & 1 == 1).fold(0u32, |all, lane| all << 4 | lane)
        };
        let rows = (0..32)
            .map(|row| (0..8).map(|at| format!(" {:#010x},", chosen(8 * row + at))).collect::<String>());
        let rows: String = rows.map(|row| format!("   {row}\n")).collect();
        self.prelude.declare("lc_chosen", &format!("static const uint32_t lc_chosen[256] = {{\n{rows}}};"));
        let words = Scalar::U32.lanes(ty.bytes() / 4);
        let packed = Self::verbatim(
            &format!("lc_chosen[{}]", self.sign_bits(mask, Scalar::I32).0),
            Scalar::U32.into(),
        );
        let shifts = Expr::vector((0..words.lanes).map(|lane| Expr::int(Scalar::U32, 4 * lane)).collect());
        let places = Expr::binary(BinaryOp::Shr, packed.splat(words.lanes), shifts);
        let text = if words.lanes == 8 { "vpermps %2, %1, %0" } else { "vpermilps %1, %2, %0" };
        let body = format!(r#"{vector} r; __asm__("{text}" : "=x"(r) : "x"(a), "x"(b)); return r;"#);
        self.helper("compress", ty, &[&places, value], |_, _| body)
    }
}
