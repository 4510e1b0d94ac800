//! Pointers into the members of a family.
//!
//! In memory such a pointer has, from the top: a set bit, its family's tag, its signed offset in
//! bytes, and its member's number. The handles of the generated Rust read the last two as well.

use super::Lowering;
use super::offset::Bytes;
use super::points_to::Pointee;
use super::value::{GENERATION, Place, Pointer, number, number_in};
use crate::ir::{BinaryOp, BufferId, BufferKind, Expr, Scalar};

const NUMBER_BITS: u32 = 24;
const OFFSET_BITS: u32 = 35;
const TAGS: usize = 16;

fn shifted(op: BinaryOp, value: Expr, bits: u32) -> Expr {
    Expr::binary(op, value.clone(), Expr::int(value.scalar(), bits))
}

impl Lowering<'_> {
    pub fn is_family(&self, buffer: BufferId) -> bool {
        self.program[buffer].kind == BufferKind::Family
    }

    /// The top bits of a pointer into this family.
    fn tag(&self, family: BufferId) -> usize {
        TAGS + self
            .program
            .buffer_ids()
            .take_while(|id| *id < family)
            .filter(|id| self.is_family(*id))
            .count()
            % TAGS
    }

    /// Whether two of the families could not be told apart in memory.
    pub fn share_a_tag(&self, pointee: &Pointee) -> bool {
        let mut tags = std::collections::BTreeSet::new();
        !pointee.buffers.iter().filter(|it| self.is_family(**it)).all(|it| tags.insert(self.tag(*it)))
    }

    pub fn member(&self, family: BufferId, member: Expr) -> Place {
        let identity = member.clone() * Expr::long(GENERATION) + number(family);
        Place {
            buffer: family,
            offset: Bytes::default(),
            is_null: Expr::bool(false),
            identity,
            member: Some(member),
        }
    }

    /// The word for `place`, which is `otherwise` where that is in no family.
    pub fn pack_member(&self, place: &Place, otherwise: Expr) -> Expr {
        let targets = self.program.targets(place.buffer);
        let families: Vec<BufferId> = targets.iter().copied().filter(|it| self.is_family(*it)).collect();
        if families.is_empty() {
            return otherwise;
        }
        let word = |value: u64| Expr::int(Scalar::U64, value);
        let member = shifted(BinaryOp::Shr, place.identity.clone(), GENERATION.ilog2()).cast(Scalar::U64);
        let offset = self.offset_in(place, 1).cast(Scalar::U64) & word((1 << OFFSET_BITS) - 1);
        let low = shifted(BinaryOp::Shl, offset, NUMBER_BITS) | (member & word((1 << NUMBER_BITS) - 1));
        let packed = families.iter().fold(otherwise, |otherwise, family| {
            let own = low.clone() | word((self.tag(*family) as u64) << (NUMBER_BITS + OFFSET_BITS));
            let is_here = number_in(&place.identity).equals(number(*family));
            if targets.len() == 1 { own } else { Expr::select(is_here, own, otherwise) }
        });
        Expr::select(place.is_null.clone(), word(0), packed)
    }

    /// What a word stands for, which is `otherwise` where it is not in this family.
    pub fn unpack_member(
        &self,
        word: &Expr,
        family: BufferId,
        pointee: &Pointee,
        otherwise: Pointer,
    ) -> Pointer {
        let tag = shifted(BinaryOp::Shr, word.clone(), NUMBER_BITS + OFFSET_BITS);
        let is_here = tag.equals(Expr::int(Scalar::U64, self.tag(family) as u64));
        // Without its tag it is a small number, which `bound` can reason about.
        let own_tag = Expr::int(Scalar::U64, (self.tag(family) as u64) << (NUMBER_BITS + OFFSET_BITS));
        let word = Expr::binary(BinaryOp::Xor, word.clone(), own_tag);
        let member = (word.clone() & Expr::int(Scalar::U64, (1 << NUMBER_BITS) - 1)).cast(Scalar::I64);
        let unit = pointee.alignment.min(self.program[family].element.bytes());
        let at_top = shifted(BinaryOp::Shl, word.clone(), 64 - NUMBER_BITS - OFFSET_BITS).cast(Scalar::I64);
        let offset = match pointee.may_be_moved {
            true => Bytes::of(shifted(BinaryOp::Shr, at_top, 64 - OFFSET_BITS + unit.ilog2()), unit),
            false => Bytes::default(),
        };
        if !matches!(otherwise, Pointer::Null) {
            return Pointer::choice(
                is_here,
                Pointer::At(Place { offset, ..self.member(family, member) }),
                otherwise,
            );
        }
        let member = Expr::select(is_here.clone(), member, Expr::long(-1));
        Pointer::At(Place { offset, is_null: !is_here, ..self.member(family, member) })
    }
}
