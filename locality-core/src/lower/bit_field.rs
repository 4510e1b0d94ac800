//! Bit-fields, laid out as on System V: from the low bits up, and never across a unit of their type.

use super::state::Lowerer;
use crate::ir::{BinaryOp, Expr, Scalar};

/// Some bits of an integer.
#[derive(Clone, Copy, Debug)]
pub struct Bits {
    pub unit: Scalar,
    pub shift: u32,
    pub width: u32,
}

impl Bits {
    /// The first place at or after the bit `from` of a struct: the offset of its unit, and its bits there.
    pub fn placed(unit: Scalar, width: u32, from: u64) -> (u64, Bits) {
        let size = u64::from(unit.bits());
        let fits = width > 0 && from % size + u64::from(width) <= size;
        let first = if fits { from } else { from.next_multiple_of(size) };
        (first / size * size / 8, Bits { unit, shift: (first % size) as u32, width })
    }

    /// The bytes of its unit that it touches.
    pub fn bytes(self) -> std::ops::Range<u32> {
        self.shift / 8..(self.shift + self.width).div_ceil(8)
    }

    /// `value` in these bits of a `U64`.
    pub fn spread(self, value: Expr) -> Expr {
        let mask = Expr::int(Scalar::U64, (1i128 << self.width) - 1);
        Expr::binary(BinaryOp::Shl, value.cast(Scalar::U64) & mask, Expr::int(Scalar::U64, self.shift))
    }

    fn in_memory(self) -> Scalar {
        Scalar::integer(self.unit.bytes(), false)
    }
}

impl Lowerer<'_> {
    /// A field that is narrower than `int` is promoted to it.
    pub fn load_bits(&self, unit: &Expr, bits: Bits) -> Expr {
        let wide = Scalar::integer(bits.unit.bytes().max(4), bits.unit.is_signed());
        let shifted = |op, value, by: u32| Expr::binary(op, value, Expr::int(wide, by));
        let whole = self.deref(unit.clone(), bits.in_memory()).cast(wide);
        let at_top = shifted(BinaryOp::Shl, whole, wide.bits() - bits.width - bits.shift);
        let value = shifted(BinaryOp::Shr, at_top, wide.bits() - bits.width);
        value.cast(if bits.width < 32 {
            Scalar::I32
        } else {
            Scalar::integer(bits.width / 8, wide.is_signed())
        })
    }

    pub fn store_bits(&mut self, unit: &Expr, bits: Bits, value: Expr) {
        let (unit, scalar) = (self.repeatable(unit.clone()), bits.in_memory());
        let others = self.deref(unit.clone(), scalar) & !bits.spread(Expr::long(-1)).cast(scalar);
        self.store_through(unit, others | bits.spread(value).cast(scalar));
    }
}
