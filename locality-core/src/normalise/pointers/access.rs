//! Accesses of any type, as loads and stores of a buffer's own elements. Memory is little-endian.

use super::Lowering;
use super::offset::Bytes;
use super::value::Place;
use crate::ir::FaultKind;
use crate::ir::{BinaryOp, Block, BufferKind, Expr, Loc, Scalar, Stmt, Type};
use crate::normalise::bits::{reinterpret, retype};

/// How an access lies among its buffer's elements.
enum Fit {
    /// It covers whole elements from this offset.
    Whole(Expr),
    /// It lies inside the element at this offset, above this many bits.
    Inside(Expr, Expr),
    /// It covers whole elements from this offset if the condition holds.
    WholeIf(Expr, Expr),
    /// It must be taken apart.
    Across,
}

impl Lowering<'_> {
    fn fit(&self, place: &Place, ty: Type) -> Fit {
        let element = self.program[place.buffer].element;
        let size = element.bytes();
        let rest = place.offset.split(size, self.points_to).1 & Expr::long(size - 1);
        let offset = self.offset_in(place, size);
        let alignment = place.offset.alignment(size, self.points_to);
        match () {
            _ if element == Scalar::Bool && ty.bytes() > 1 => Fit::Across,
            _ if ty.bytes() < size && alignment >= ty.bytes() => {
                let below =
                    if self.layout.is_big_endian { Expr::long(size - ty.bytes()) - rest } else { rest };
                Fit::Inside(offset, below * Expr::long(8))
            }
            _ if ty.bytes() < size => Fit::Across,
            _ if alignment == size => Fit::Whole(offset),
            _ => Fit::WholeIf(rest.equals(Expr::long(0)), offset),
        }
    }

    /// A simpler place for a typed access, with the check that must come before it.
    pub fn checked(&mut self, place: &Place, ty: Type, loc: Loc) -> Option<(Block, Place)> {
        self.in_pool(place, ty, loc).or_else(|| self.aligned(place, ty, loc))
    }

    /// For an access of the buffer's own type at a run-time count of bytes, as through a row pitch:
    /// the check that it is aligned, as C requires, and its place in whole elements.
    fn aligned(&self, place: &Place, ty: Type, loc: Loc) -> Option<(Block, Place)> {
        let element = self.program[place.buffer].element;
        match self.fit(place, ty) {
            Fit::WholeIf(is_aligned, offset) if ty.scalar == element && is_aligned.as_int().is_none() => {
                let place = Place { offset: Bytes::of(offset, element.bytes()), ..place.clone() };
                Some((vec![Stmt::check(is_aligned, FaultKind::InvalidPointer, loc)], place))
            }
            _ => None,
        }
    }

    /// The widest pieces, with their places, into which an access that does not fit is cut.
    fn pieces(&self, place: &Place, ty: Type) -> (Type, Vec<Place>) {
        let element = self.program[place.buffer].element.bytes();
        let size = place.offset.alignment(element.min(ty.bytes()), self.points_to);
        let count = ty.bytes() / size;
        let at = |piece: u32| Place {
            offset: place.offset.clone().plus(Expr::long(piece), size),
            ..place.clone()
        };
        (Scalar::integer(size, false).lanes(count), (0..count).map(at).collect())
    }

    pub fn load(&self, place: &Place, ty: Type, loc: Loc) -> Expr {
        let element = self.program[place.buffer].element;
        let whole = |offset: Expr| {
            let lanes = ty.bytes() / element.bytes();
            retype(Expr::load(place.buffer, offset, element.lanes(lanes), loc), ty)
        };
        let in_pieces = || {
            let (pieces, places) = self.pieces(place, ty);
            let lanes = places.iter().map(|place| self.load(place, pieces.scalar.into(), loc)).collect();
            Expr::vector(lanes).bitcast(ty)
        };
        match self.fit(place, ty) {
            Fit::Whole(offset) => whole(offset),
            Fit::Inside(offset, shift) => {
                let bits = as_bits(Expr::load(place.buffer, offset, element, loc));
                let shifted = Expr::binary(BinaryOp::Shr, bits.clone(), shift.cast(bits.scalar()));
                retype(shifted.cast(Scalar::integer(ty.bytes(), false)), ty)
            }
            Fit::WholeIf(is_aligned, offset) => Expr::select(is_aligned, whole(offset), in_pieces()),
            Fit::Across => in_pieces(),
        }
    }

    pub fn store(&mut self, place: &Place, value: Expr, loc: Loc) -> Block {
        let (buffer, ty) = (place.buffer, value.ty());
        let element = self.program[buffer].element;
        let mut targets = self.program.targets(buffer).into_iter().map(|target| &self.program[target]);
        if let Some(table) = targets.find(|target| matches!(target.kind, BufferKind::Table(_))) {
            let message = format!("this may write to `{}`, which is constant or static", table.name);
            self.refuse(
                loc,
                &message,
                "a kernel keeps no state between calls: use a parameter or a local array",
            );
        }
        let whole = |offset: Expr, value: Expr| {
            let value = retype(value, element.lanes(ty.bytes() / element.bytes()));
            vec![Stmt::store(buffer, offset, value, loc)]
        };
        let mut out = Block::new();
        match self.fit(place, ty) {
            Fit::Whole(offset) => out.extend(whole(offset, value)),
            Fit::Inside(offset, shift) => {
                let old = as_bits(Expr::load(buffer, offset.clone(), element, loc));
                let bits = old.scalar();
                let shifted = |value: Expr| Expr::binary(BinaryOp::Shl, value, shift.clone().cast(bits));
                let kept = old & !shifted(Expr::int(bits, (1i128 << (ty.bytes() * 8)) - 1));
                let new = reinterpret(kept | shifted(as_bits(value).cast(bits)), element);
                out.push(Stmt::store(buffer, offset, new, loc));
            }
            Fit::WholeIf(is_aligned, offset) => {
                let value = self.temporary("value", value, loc, &mut out);
                let in_pieces = self.store_pieces(place, value.clone(), loc);
                out.push(Stmt::branch(is_aligned, whole(offset, value), in_pieces, loc));
            }
            Fit::Across => out.extend(self.store_pieces(place, value, loc)),
        }
        out
    }

    fn store_pieces(&mut self, place: &Place, value: Expr, loc: Loc) -> Block {
        let mut out = Block::new();
        let place = self.settled(place, loc, &mut out);
        let (pieces, places) = self.pieces(&place, value.ty());
        let value = self.temporary("pieces", value.bitcast(pieces), loc, &mut out);
        for (lane, place) in places.iter().enumerate() {
            out.extend(self.store(place, value.clone().lane(lane as u32), loc));
        }
        out
    }

    /// The same place, with an offset that no store can change.
    pub fn settled(&mut self, place: &Place, loc: Loc, out: &mut Block) -> Place {
        let unit = place.offset.alignment(self.program[place.buffer].element.bytes(), self.points_to);
        let offset = self.offset_in(place, unit);
        if !offset.reads_memory() {
            return place.clone();
        }
        let offset = Bytes::of(self.temporary("start", offset, loc, out), unit);
        Place { offset, ..place.clone() }
    }
}

fn as_bits(value: Expr) -> Expr {
    let bits = Scalar::integer(value.ty().bytes(), false);
    reinterpret(value, bits)
}
