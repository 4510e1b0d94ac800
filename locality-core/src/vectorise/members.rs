//! Numbers in a record of mixed types, which is a buffer of bytes.
//!
//! ```text
//! for i  f(float(p[4 * i + 8 .. 4 * i + 12]))   =>   for i by 8  f(floats(p[4 * i + 8 .. 4 * i + 40]))
//! ```

use super::Obstacle;
use super::widen::Widener;
use crate::analysis::stride::Stride;
use crate::ir::{BufferId, Expr, ExprKind, Scalar, Stmt, Type};

/// The offset of the bytes that this very node reads as one number.
pub fn member_offset(expr: &Expr) -> Option<&Expr> {
    let ExprKind::Bitcast(bytes) = expr.kind() else { return None };
    let ExprKind::Load(_, offset) = bytes.kind() else { return None };
    (bytes.ty().is_vector() && !expr.ty().is_vector() && expr.scalar() != Scalar::Bool).then_some(offset)
}

impl Widener<'_> {
    /// Whether all lanes access their `bytes`, and those lie end to end.
    fn is_array(&self, offset: &Expr, bytes: Type) -> bool {
        self.stride(offset) == Stride::Near(bytes.lanes as i32)
            && self.guard().is_none()
            && self.remaining.is_none()
    }

    pub fn load_member(&mut self, member: &Expr, bytes: &Expr) -> Result<Expr, Obstacle> {
        let (ExprKind::Load(buffer, offset), scalar) = (bytes.kind(), member.scalar()) else {
            return Err(Obstacle::Other("it is vector code already"));
        };
        if !self.is_array(offset, bytes.ty()) {
            return self.each_lane(member);
        }
        self.before_reading(member)?;
        let all = Expr::load(
            *buffer,
            self.in_lane(offset, 0),
            bytes.scalar().lanes(bytes.ty().lanes * self.lanes),
            self.loc,
        );
        Ok(all.bitcast(scalar.lanes(self.lanes)).cast(self.holder(scalar).scalar))
    }

    pub fn store_member(
        &mut self,
        buffer: BufferId,
        offset: &Expr,
        member: &Expr,
        bytes: Type,
    ) -> Result<(), Obstacle> {
        if self.guard().is_some() || self.remaining.is_some() {
            return Err(Obstacle::Other("a condition guards a store to a record of mixed types"));
        }
        let value = self.value(member)?;
        let value = self.named("stored", value.cast(member.scalar()));
        self.settle()?;
        if self.is_array(offset, bytes) {
            let at = self.in_lane(offset, 0);
            self.out.push(Stmt::store(
                buffer,
                at,
                value.bitcast(bytes.scalar.lanes(bytes.lanes * self.lanes)),
                self.loc,
            ));
            return Ok(());
        }
        for (lane, at) in (0..).zip(self.scalars(offset)?) {
            self.out.push(Stmt::store(buffer, at, value.clone().lane(lane).bitcast(bytes), self.loc));
        }
        Ok(())
    }
}
