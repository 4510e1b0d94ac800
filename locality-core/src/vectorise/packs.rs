//! Stores of integers that are narrower than their lanes. Several registers are packed into one, and
//! since packing saturates, a clamp to the stored type costs nothing.
//!
//! ```text
//! y[i] = u8(min(max(v, 0), 255))   =>   y[i..] = pack(pack(v0, v1), pack(v2, v3))
//! ```

use super::Obstacle;
use super::shuffle::{bytes_at, shuffle};
use super::values::wrapped;
use super::widen::Widener;
use crate::analysis::stride::{Stride, split_field};
use crate::ir::UnaryOp;
use crate::ir::{BinaryOp, BufferId, Expr, ExprKind, Scalar, Stmt};

impl Widener<'_> {
    /// How many registers of lanes fill one with these elements, if packs can do that.
    pub fn packing_ratio(&self, element: Scalar) -> Option<u32> {
        let holder = self.holder(element);
        let ratio = holder.scalar.bytes() / element.bytes();
        (self.plan.isa.table().saturates && element.is_integer() && ratio > 1 && holder.bytes() >= 16)
            .then_some(ratio)
    }

    /// Makes the store for all registers, and tells whether it could.
    pub fn store_by_packs(
        &mut self,
        buffer: BufferId,
        offset: &Expr,
        value: &Expr,
    ) -> Result<bool, Obstacle> {
        let element = self.program[buffer].element;
        self.register = 0;
        let is_whole = self.guard().is_none()
            && self.remaining.is_none()
            && value.ty() == element.into()
            && self.stride(offset) == Stride::Near(1);
        let Some(ratio) = self.packing_ratio(element).filter(|_| is_whole) else { return Ok(false) };
        self.traits.packed_registers = self.traits.packed_registers.max(ratio);
        let wide = match value.kind() {
            ExprKind::Cast(wide)
                if wide.scalar().is_integer() && wide.ty().bytes() <= self.holder(element).scalar.bytes() =>
            {
                wide
            }
            _ => value,
        };
        let fits = element.holds(self.plan.ranges.range(wide));
        let source = if fits { self.unclamped(wide, element) } else { wide.clone() };
        let (mut values, mut as_type) = (Vec::new(), element);
        self.each_register(|this| {
            let mut lanes = this.value(&source)?.cast(this.holder(element).scalar);
            if !fits {
                (lanes, as_type) = this.wrapped_for_packs(lanes, element);
            }
            values.push(this.named("stored", lanes));
            this.before_reading(offset)?;
            this.before_writing(&split_field(buffer, offset).0, None, false)
        })?;
        let mut first = 0;
        while first < self.registers {
            let count = ratio.min(1 << (self.registers - first).ilog2());
            let packed = self
                .packed(&values[first as usize..][..count as usize], as_type)
                .bitcast(element.lanes(count * self.lanes));
            self.register = first;
            let at = self.in_lane(offset, 0);
            self.out.push(Stmt::store(buffer, at, packed, self.loc));
            first += count;
        }
        Ok(true)
    }

    /// What gives `value` when it is saturated to `element`, with as few clamps as can be.
    fn unclamped(&self, value: &Expr, element: Scalar) -> Expr {
        let (lane, ranges, (least, greatest)) =
            (self.holder(element).scalar, &self.plan.ranges, element.range());
        let is_idle = |op: &BinaryOp, limit: &Expr| {
            limit.as_int().is_some_and(|it| if *op == BinaryOp::Min { it >= greatest } else { it <= least })
        };
        let inside = std::iter::successors(Some(value), |value| match value.kind() {
            ExprKind::Cast(inner)
                if inner.scalar().is_integer() && value.scalar().holds(ranges.range(inner)) =>
            {
                Some(inner)
            }
            ExprKind::Binary(op, inner, limit) if value.is_extreme() && is_idle(op, limit) => Some(inner),
            ExprKind::Binary(op, limit, inner) if value.is_extreme() && is_idle(op, limit) => Some(inner),
            _ => None,
        });
        let is_held = |value: &&Expr| value.ty().bytes() <= lane.bytes() && lane.holds(ranges.range(value));
        let bare = inside.filter(is_held).last().unwrap_or(value);
        match bare.kind() {
            // A float that cannot be too large is quicker to convert.
            ExprKind::Cast(float)
                if float.scalar().is_float()
                    && (bare.scalar() == Scalar::I32 && ranges.range(bare).1 > greatest
                        || bare.scalar() == element
                            && least < 0
                            && !matches!(float.kind(), ExprKind::Unary(UnaryOp::RoundEven, _))) =>
            {
                let raised =
                    if least == 0 { float.clone().greater(Expr::zero(float.ty())) } else { float.clone() };
                Expr::whole(float.ty(), greatest).lesser(raised).cast(Scalar::I32)
            }
            _ => bare.clone(),
        }
    }

    /// Lanes with the same low bytes, in a type that they need not be saturated to.
    pub fn wrapped_for_packs(&self, lanes: Expr, element: Scalar) -> (Expr, Scalar) {
        let as_type =
            Scalar::integer(element.bytes(), element.bytes() == 2 && !self.plan.isa.table().has_int_lanes);
        (wrapped(lanes, as_type), as_type)
    }

    /// The lanes of so many vectors as fill at most one register, saturated to `element`.
    pub fn packed(&mut self, vectors: &[Expr], element: Scalar) -> Expr {
        let (ty, mut level) = (vectors[0].ty(), vectors.to_vec());
        while level[0].scalar().bytes() > element.bytes() {
            let is_signed = level[0].scalar().bytes() > 2 * element.bytes() || element.is_signed();
            let packs = level
                .chunks(2)
                .map(|pair| Expr::pack(pair[0].clone(), pair[pair.len() - 1].clone(), is_signed));
            level = packs.collect::<Vec<_>>().into_iter().map(|pack| self.named("packed", pack)).collect();
        }
        // Each 16 bytes now hold a piece of every vector.
        let (ratio, blocks) = (ty.scalar.bytes() / element.bytes(), ty.bytes() / 16);
        let pieces = level.remove(0).bitcast(Scalar::integer(16 / ratio, false).lanes(ratio * blocks));
        let in_order =
            shuffle(&pieces, &pieces, (0..ratio * blocks).map(|at| at % blocks * ratio + at / blocks));
        bytes_at(&in_order, 0, element.lanes(vectors.len() as u32 * ty.lanes))
    }
}
