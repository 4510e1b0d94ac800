//! Loads and stores of bit-fields, by the bytes that hold them.

use super::state::Lowerer;
use super::value::displace;
use crate::ir::{BinaryOp, Expr, Scalar};

/// Some consecutive bits of memory, from a byte on.
#[derive(Clone, Copy, Debug)]
pub struct Bits {
    /// How many bits of that byte come before them.
    pub first: u32,
    pub width: u32,
    /// The type that the field is declared with.
    pub declared: Scalar,
}

/// The share of one byte in a bit-field.
pub struct Share {
    pub byte: u32,
    width: u32,
    /// How many bits lie below it in the byte.
    in_byte: u32,
    /// How many bits lie below it in the field's value.
    in_value: u32,
}

impl Bits {
    /// How many bytes they touch.
    pub fn bytes(self) -> u32 {
        (self.first + self.width).div_ceil(8)
    }
}

fn shifted(op: BinaryOp, value: Expr, by: u32) -> Expr {
    Expr::binary(op, value.clone(), Expr::int(value.scalar(), by))
}

impl Share {
    /// The byte `old`, with this share of the field's `value` in it.
    pub fn merged(&self, old: Expr, value: &Expr) -> Expr {
        let unsigned = value.clone().cast(Scalar::integer(value.ty().bytes().max(4), false));
        let moved = shifted(BinaryOp::Shl, shifted(BinaryOp::Shr, unsigned, self.in_value), self.in_byte);
        let mask = Expr::int(Scalar::U8, ((1 << self.width) - 1) << self.in_byte);
        match self.width {
            8 => moved.cast(Scalar::U8),
            _ => (old & !mask.clone()) | (moved.cast(Scalar::U8) & mask),
        }
    }
}

impl Lowerer<'_> {
    pub fn shares(&self, bits: Bits) -> Vec<Share> {
        let share = |byte: u32| {
            let (start, end) = (bits.first.max(8 * byte), (bits.first + bits.width).min(8 * byte + 8));
            let (layout, width) = (&self.target.layout, end - start);
            let in_value = layout.shift_of(start - bits.first, width, bits.width);
            Share { byte, width, in_byte: layout.shift_of(start % 8, width, 8), in_value }
        };
        (0..bits.bytes()).map(share).collect()
    }

    /// A field that is narrower than `int` is promoted to it.
    pub fn load_bits(&mut self, pointer: &Expr, bits: Bits) -> Expr {
        let pointer = self.repeatable(pointer.clone());
        let [unsigned, wide] =
            [false, bits.declared.is_signed()].map(|sign| Scalar::integer(bits.width.div_ceil(32) * 4, sign));
        let part = |share: Share| {
            let byte = self.deref(displace(pointer.clone(), share.byte), Scalar::U8).cast(unsigned);
            let own =
                shifted(BinaryOp::Shr, byte, share.in_byte) & Expr::int(unsigned, (1 << share.width) - 1);
            shifted(BinaryOp::Shl, own, share.in_value)
        };
        let value =
            self.shares(bits).into_iter().map(part).fold(Expr::zero(unsigned), |all, next| all | next);
        let spare = if wide.is_signed() { wide.bits() - bits.width } else { 0 };
        let value = shifted(BinaryOp::Shr, shifted(BinaryOp::Shl, value, spare).cast(wide), spare);
        value.cast(if bits.width < 32 { Scalar::I32 } else { wide })
    }

    pub fn store_bits(&mut self, pointer: &Expr, bits: Bits, value: Expr) {
        let (pointer, value) = (self.share(pointer.clone()), self.share(value));
        for share in self.shares(bits) {
            let byte = displace(pointer.clone(), share.byte);
            self.store_through(byte.clone(), share.merged(self.deref(byte, Scalar::U8), &value));
        }
    }
}
