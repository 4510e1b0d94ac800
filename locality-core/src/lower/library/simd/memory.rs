//! Intrinsics that load or store. None needs alignment, and each touches only its own lanes.

use super::{Intrinsic, as_lanes, pick, with_lane};
use crate::ir::{Block, Expr, Scalar, Stmt, StmtKind, Type};
use crate::lower::convert::is_nonzero;
use crate::lower::state::Lowerer;
use crate::lower::value::{Value, advance};

/// The operands of a gather. Without a mask, every lane is read.
pub struct Gather<'e> {
    pub ty: Type,
    pub base: &'e Expr,
    pub indices: Expr,
    pub scale: &'e Expr,
    /// The values of the lanes that are not read, and the mask.
    pub masked: Option<(&'e Expr, &'e Expr)>,
}

/// Whether a lane of a vector has its top bit set, or an AVX-512 mask has that lane's bit.
fn is_chosen(mask: &Expr, lane: Scalar, position: u32) -> Expr {
    if !mask.ty().is_vector() {
        return is_nonzero(mask.clone() & Expr::int(mask.scalar(), 1u64 << position));
    }
    let bits = Scalar::integer(lane.bytes(), true);
    as_lanes(mask, bits).lane(position).less(Expr::zero(bits))
}

/// Whether a mask is known to choose every lane. Only AVX-512's are cheap to test.
fn chooses_all(mask: &Expr, lanes: u32) -> Expr {
    if mask.ty().is_vector() {
        return Expr::bool(false);
    }
    let all = Expr::int(mask.scalar(), u64::MAX >> (64 - lanes));
    (mask.clone() & all.clone()).equals(all)
}

impl Intrinsic<'_> {
    /// Whether it moves the lowest lane alone.
    fn is_single(&self) -> bool {
        matches!(self.suffix, "ss" | "sd" | "si16" | "si32" | "si64")
            || (self.suffix == "epi64" && matches!(self.operation, "loadl" | "storel"))
    }
}

impl<'a> Lowerer<'a> {
    pub(super) fn simd_access(&mut self, call: &Intrinsic) -> Option<Value<'a>> {
        let lane = call.lane()?;
        match call.result {
            Some(result) => {
                let loaded = self.simd_load(call, lane.lanes(result.bytes() / lane.bytes()))?;
                Some(Value::number(loaded.bitcast(result)))
            }
            None => self.simd_store(call, lane).map(|()| Value::Void),
        }
    }

    fn simd_load(&mut self, call: &Intrinsic, ty: Type) -> Option<Expr> {
        let (lane, lanes) = (ty.scalar, ty.lanes);
        let read = |pointer: &Expr, lanes| self.deref(pointer.clone(), lane.lanes(lanes));
        let index_type = if call.operation.contains("i64") { Scalar::I64 } else { Scalar::I32 };
        Some(match (call.operation, &call.operands[..]) {
            ("load" | "loadu" | "loadl", [from]) if call.is_single() => {
                with_lane(Expr::zero(ty), 0, read(from, 1))
            }
            ("load", [from]) if call.suffix.ends_with('1') => read(from, 1).splat(lanes),
            ("load" | "loadu" | "lddqu" | "stream_load", [from]) => read(from, lanes),
            ("broadcast", [from]) if !call.is_single() => {
                pick(read(from, lanes / 2), (0..lanes).map(|at| at % (lanes / 2)))
            }
            ("load1" | "loaddup" | "broadcast", [from]) => read(from, 1).splat(lanes),
            ("loadr", [from]) => pick(read(from, lanes), (0..lanes).rev()),
            ("loadu2", [high, low]) => Expr::shuffle(read(low, lanes / 2), read(high, lanes / 2), 0..lanes),
            ("loadl" | "loadh", [rest, from]) => {
                let half = read(from, lanes / 2);
                let twice = if lanes == 2 { half.splat(2) } else { pick(half, [0, 1, 0, 1]) };
                let is_loaded = |at: u32| (at < lanes / 2) == (call.operation == "loadl");
                Expr::shuffle(
                    rest.clone(),
                    twice,
                    (0..lanes).map(|at| if is_loaded(at) { at + lanes } else { at }),
                )
            }
            ("maskload", [from, mask]) => self.masked_load(from, mask, Expr::zero(ty)),
            ("maskz_load" | "maskz_loadu", [mask, from]) if !call.is_single() => {
                self.masked_load(from, mask, Expr::zero(ty))
            }
            ("mask_load" | "mask_loadu", [rest, mask, from]) if !call.is_single() => {
                self.masked_load(from, mask, as_lanes(rest, lane))
            }
            ("i32gather" | "i64gather", [base, indices, scale]) if base.scalar() == Scalar::Pointer => {
                self.gather(Gather { ty, base, indices: as_lanes(indices, index_type), scale, masked: None })?
            }
            ("mask_i32gather" | "mask_i64gather", [rest, base, indices, mask, scale])
                if base.scalar() == Scalar::Pointer =>
            {
                let indices = as_lanes(indices, index_type);
                self.gather(Gather { ty, base, indices, scale, masked: Some((rest, mask)) })?
            }
            _ => return None,
        })
    }

    /// The lanes that the mask leaves out are those of `rest`.
    fn masked_load(&mut self, from: &Expr, mask: &Expr, rest: Expr) -> Expr {
        let (from, mask, rest) = (self.share(from.clone()), self.share(mask.clone()), self.share(rest));
        let (ty, lane) = (rest.ty(), rest.scalar());
        let element = |at: u32| self.deref(advance(from.clone(), Expr::long(at), lane.bytes()), lane);
        let lanes = (0..ty.lanes)
            .map(|at| Expr::select(is_chosen(&mask, lane, at), element(at), rest.clone().lane(at)));
        Expr::select(
            chooses_all(&mask, ty.lanes),
            self.deref(from.clone(), ty),
            Expr::vector(lanes.collect()),
        )
    }

    pub(super) fn gather(&mut self, gather: Gather) -> Option<Expr> {
        let Gather { ty, .. } = gather;
        let scale = u32::try_from(gather.scale.as_int()?).ok()?;
        let (base, indices) = (self.share(gather.base.clone()), self.share(gather.indices));
        let masked = gather
            .masked
            .map(|(rest, mask)| (self.share(as_lanes(rest, ty.scalar)), self.share(mask.clone())));
        let lanes = (0..ty.lanes).map(|at| {
            if at >= indices.ty().lanes {
                return Expr::zero(ty.scalar);
            }
            let pointer = advance(base.clone(), indices.clone().lane(at).cast(Scalar::I64), scale);
            let element = self.deref(pointer, ty.scalar);
            match &masked {
                Some((rest, mask)) => {
                    Expr::select(is_chosen(mask, ty.scalar, at), element, rest.clone().lane(at))
                }
                None => element,
            }
        });
        Some(Expr::vector(lanes.collect()))
    }

    fn simd_store(&mut self, call: &Intrinsic, lane: Scalar) -> Option<()> {
        let (to, value) = match (call.operation, &call.operands[..]) {
            ("maskmoveu", [value, mask, to])
            | ("maskstore" | "mask_store" | "mask_storeu", [to, mask, value])
                if !call.is_single() =>
            {
                let lane = if call.operation == "maskmoveu" { Scalar::I8 } else { lane };
                self.masked_store(to, mask, as_lanes(value, lane));
                return Some(());
            }
            ("storeu2", [high, low, value]) => {
                let (high, value) = (self.share(high.clone()), self.share(value.clone()));
                let half = value.ty().lanes / 2;
                self.store_through(low.clone(), pick(value.clone(), 0..half));
                (high, pick(value, half..2 * half))
            }
            (operation, [to, value]) => {
                let value = as_lanes(value, lane);
                let lanes = value.ty().lanes;
                let part = match operation {
                    "store" | "storeu" | "storel" | "stream" if call.is_single() => value.lane(0),
                    "store" if call.suffix.ends_with('1') => value.lane(0).splat(lanes),
                    "store" | "storeu" | "stream" => value,
                    "store1" => value.lane(0).splat(lanes),
                    "storer" => pick(value, (0..lanes).rev()),
                    "storel" | "storeh" if lanes == 2 => value.lane((operation == "storeh").into()),
                    "storel" => pick(value, 0..2),
                    "storeh" => pick(value, 2..4),
                    _ => return None,
                };
                (to.clone(), part)
            }
            _ => return None,
        };
        self.store_through(to, value);
        Some(())
    }

    fn masked_store(&mut self, to: &Expr, mask: &Expr, value: Expr) {
        let (to, mask, value) = (self.share(to.clone()), self.share(mask.clone()), self.share(value));
        let lane = value.scalar();
        let loc = self.frame.loc;
        let store = |pointer, value| vec![StmtKind::StoreThrough { pointer, value }.at(loc)];
        let lanes = (0..value.ty().lanes).map(|at| {
            let chosen = store(advance(to.clone(), Expr::long(at), lane.bytes()), value.clone().lane(at));
            Stmt::branch(is_chosen(&mask, lane, at), chosen, Block::new(), loc)
        });
        self.branch(chooses_all(&mask, value.ty().lanes), store(to.clone(), value.clone()), lanes.collect());
    }
}
