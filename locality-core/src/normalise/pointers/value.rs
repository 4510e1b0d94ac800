//! A pointer's value as a buffer and an offset, and what can be asked of it.

use super::Lowering;
use super::offset::Bytes;
use super::points_to::{Pointee, is_global};
use crate::ir::{BinaryOp, BufferId, BufferKind, Expr, ExprKind, Loc, Scalar};

/// NULL is this offset in bytes, which lies outside every buffer. An access through it then fails
/// without a test of its own.
pub const NULL_OFFSET: i64 = -(1 << 46);
/// In memory, a pointer is its offset from NULL above this many bits that number its buffer.
const NUMBER_BITS: u32 = 16;
pub const MOST_BUFFERS: usize = (1 << NUMBER_BITS) - 1;
/// What each allocation adds to the identity of its storage.
pub const GENERATION: i64 = 1 << NUMBER_BITS;

#[derive(Clone, Debug)]
pub struct Place {
    pub buffer: BufferId,
    pub offset: Bytes,
    /// Whether it is NULL, in which case the offset is [`NULL_OFFSET`] or it is no member.
    pub is_null: Expr,
    /// An `I64` that tells this storage from any other. Its low bits number its buffer from 1.
    pub identity: Expr,
    /// Its number, where the buffer is a family. Such a place can only be assigned to a variable.
    pub member: Option<Expr>,
}

#[derive(Clone, Debug)]
pub enum Pointer {
    Null,
    At(Place),
    Choice(Expr, Box<Pointer>, Box<Pointer>),
}

impl Pointer {
    pub fn choice(condition: Expr, then: Pointer, otherwise: Pointer) -> Pointer {
        Pointer::Choice(condition, Box::new(then), Box::new(otherwise))
    }

    pub fn advance(self, count: &Expr, size: u32) -> Pointer {
        match self {
            Pointer::Null => Pointer::Null,
            Pointer::At(place) => {
                Pointer::At(Place { offset: place.offset.plus(count.clone(), size), ..place })
            }
            Pointer::Choice(condition, then, otherwise) => {
                Pointer::choice(condition, then.advance(count, size), otherwise.advance(count, size))
            }
        }
    }

    /// Selects among what `leaf` gives for each place, or for NULL.
    pub fn select(&self, leaf: &mut dyn FnMut(Option<&Place>) -> Expr) -> Expr {
        match self {
            Pointer::Null => leaf(None),
            Pointer::At(place) => leaf(Some(place)),
            Pointer::Choice(condition, then, otherwise) => {
                Expr::select(condition.clone(), then.select(leaf), otherwise.select(leaf))
            }
        }
    }
}

pub fn number(buffer: BufferId) -> Expr {
    Expr::long(buffer.number())
}

/// The number of the buffer whose storage has this identity.
pub fn number_in(identity: &Expr) -> Expr {
    identity.clone() & Expr::long(GENERATION - 1)
}

impl Lowering<'_> {
    pub fn start_of(&mut self, buffer: BufferId) -> Place {
        let identity = match is_global(self.program, buffer) {
            true => number(buffer),
            false => {
                let var = self.identity_of(buffer);
                self.program.read(var)
            }
        };
        Place {
            buffer,
            offset: self.latest_segment(buffer),
            is_null: Expr::bool(false),
            identity,
            member: None,
        }
    }

    pub fn is_null(&self, place: Option<&Place>) -> Expr {
        let Some(place) = place else { return Expr::bool(true) };
        let is_optional = self.program.targets(place.buffer).iter().any(|it| self.program.is_optional(*it));
        let is_absent =
            is_optional.then(|| !Expr::new(ExprKind::Present(place.buffer), Scalar::Bool, Loc::NONE));
        Expr::any(is_absent.into_iter().chain([place.is_null.clone()]))
    }

    pub fn offset_in(&self, place: &Place, unit: u32) -> Expr {
        place.offset.in_units(unit, self.points_to)
    }

    /// The widest unit, up to an element, in which both offsets are whole.
    pub fn common_unit(&self, a: &Place, b: &Place) -> u32 {
        let element = self.program[a.buffer].element.bytes();
        b.offset.alignment(a.offset.alignment(element, self.points_to), self.points_to)
    }

    /// Distinct buffers are ordered by their identities, and none touches another.
    pub fn compare(&self, op: BinaryOp, a: Option<&Place>, b: Option<&Place>) -> Expr {
        if op == BinaryOp::Ne {
            return !self.compare(BinaryOp::Eq, a, b);
        }
        let (Some(a), Some(b)) = (a, b) else {
            // NULL is the least pointer.
            return match op {
                BinaryOp::Eq => self.is_null(a) & self.is_null(b),
                BinaryOp::Lt => self.is_null(a) & !self.is_null(b),
                _ => self.is_null(a),
            };
        };
        let unit = self.common_unit(a, b);
        let within = Expr::binary(op, self.offset_in(a, unit), self.offset_in(b, unit));
        if a.buffer == b.buffer {
            return within;
        }
        let is_alias = |place: &Place| matches!(self.program[place.buffer].kind, BufferKind::Alias(_));
        let (first, second) = match is_alias(a) || is_alias(b) {
            true => (a.identity.clone(), b.identity.clone()),
            false => (number(a.buffer), number(b.buffer)),
        };
        let across = match op {
            BinaryOp::Eq => self.is_null(Some(a)) & self.is_null(Some(b)),
            _ => first.clone().less(second.clone()),
        };
        Expr::select(first.equals(second), within, across)
    }

    pub fn distance(&self, a: Option<&Place>, b: Option<&Place>, size: u32) -> Expr {
        let (Some(a), Some(b)) = (a, b) else { return Expr::long(0) };
        let unit = self.common_unit(a, b).min(1 << size.max(1).trailing_zeros());
        let difference = self.offset_in(a, unit) - self.offset_in(b, unit);
        Expr::binary(BinaryOp::Div, difference, Expr::long(size / unit))
    }

    /// An address as if every buffer were aligned and far from the others, so that no result
    /// depends on where the caller's memory lies.
    pub fn address_bits(&self, place: Option<&Place>) -> Expr {
        let address = place.map_or(Expr::long(0), |place| {
            number_in(&place.identity) * Expr::long(1i64 << 40) + self.offset_in(place, 1)
        });
        Expr::select(self.is_null(place), Expr::long(0), address).cast(Scalar::U64)
    }

    /// A pointer as the `U64` that stands for it in memory, which is 0 for NULL.
    pub fn pack(&self, pointer: &Pointer) -> Expr {
        let word = |value: i64| Expr::int(Scalar::U64, value);
        pointer.select(&mut |place| {
            place.map_or(word(0), |place| {
                let offset = self.offset_in(place, 1).cast(Scalar::U64) + word(-NULL_OFFSET);
                let packed = offset * word(GENERATION) + number_in(&place.identity).cast(Scalar::U64);
                let is_absent = self.is_null(Some(place));
                let packed = if is_absent == place.is_null {
                    packed
                } else {
                    Expr::select(is_absent, word(0), packed)
                };
                self.pack_member(place, packed)
            })
        })
    }

    /// A pointer that is so many steps of `unit` bytes into a buffer, or NULL.
    pub fn stepped(&mut self, buffer: BufferId, steps: Expr, unit: u32) -> Pointer {
        let is_null = steps.clone().equals(Expr::long(NULL_OFFSET / i64::from(unit)));
        Pointer::At(Place { offset: Bytes::of(steps, unit), is_null, ..self.start_of(buffer) })
    }

    pub fn unpack(&mut self, word: &Expr, pointee: &Pointee) -> Pointer {
        let mut pointer = Pointer::Null;
        let (families, others): (Vec<BufferId>, _) =
            pointee.buffers.iter().partition(|it| self.is_family(**it));
        for buffer in others {
            let unit = pointee.alignment.min(self.program[buffer].element.bytes());
            // Flipping the bias leaves a small number for `bound`, and the shifts restore the sign.
            let bias = Expr::int(Scalar::U64, -NULL_OFFSET * GENERATION);
            let flipped = Expr::binary(BinaryOp::Xor, word.clone(), bias);
            let doubled = flipped.clone() * Expr::int(Scalar::U64, 2);
            let steps = Expr::binary(
                BinaryOp::Shr,
                doubled.cast(Scalar::I64),
                Expr::long(NUMBER_BITS + 1 + unit.ilog2()),
            );
            let place = self.stepped(buffer, steps, unit);
            let is_here = number_in(&flipped.cast(Scalar::I64)).equals(number(buffer));
            pointer = if matches!(pointer, Pointer::Null) {
                place
            } else {
                Pointer::choice(is_here, place, pointer)
            };
        }
        families
            .into_iter()
            .fold(pointer, |otherwise, family| self.unpack_member(word, family, pointee, otherwise))
    }
}
