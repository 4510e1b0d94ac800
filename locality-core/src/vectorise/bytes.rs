//! Shifts and masks that only move the bytes of one integer, as one shuffle.
//!
//! ```text
//! (x >> 24) | (x >> 8 & 0xff00) | (x << 8 & 0xff0000) | (x << 24)   =>   shuffle(x, 3, 2, 1, 0, ...)
//! ```

use super::Obstacle;
use super::shuffle::placed;
use super::widen::Widener;
use crate::ir::{BinaryOp, Expr, ExprKind};

/// Fewer operations take no longer than the shuffle.
const FEWEST_OPERATIONS: u32 = 3;

/// A value made of the bytes of `source`.
struct Moved<'a> {
    source: &'a Expr,
    /// For each byte, from the lowest, which one of the source it is. `None` is zero.
    bytes: Vec<Option<u32>>,
    operations: u32,
}

fn moved(expr: &Expr) -> Moved<'_> {
    let size = expr.ty().bytes();
    let combined = || {
        let (op, a, b) = match expr.kind() {
            ExprKind::Cast(same) if same.scalar().is_integer() && same.ty().bytes() == size => {
                return Some(moved(same));
            }
            ExprKind::Binary(op, a, b) => (*op, moved(a), b),
            _ => return None,
        };
        let shift = || {
            b.as_int()
                .filter(|by| by % 8 == 0 && (0..8 * i128::from(size)).contains(by))
                .map(|by| by as usize / 8)
        };
        let is_logical = expr.scalar().is_unsigned() || a.bytes.last() == Some(&None);
        let (places, mut operations) = (0..size as usize, a.operations + 1);
        let bytes = match op {
            BinaryOp::Shl => shift().map(|by| places.map(|at| a.bytes[at.checked_sub(by)?]).collect())?,
            BinaryOp::Shr if is_logical => {
                shift().map(|by| places.map(|at| *a.bytes.get(at + by)?).collect())?
            }
            BinaryOp::And => {
                let kept =
                    |at: usize| Some(b.as_int()? >> (8 * at) & 255).filter(|mask| [0, 255].contains(mask));
                places
                    .map(|at| {
                        Some(a.bytes[at].filter(|_| kept(at) == Some(255))).filter(|_| kept(at).is_some())
                    })
                    .collect::<Option<_>>()?
            }
            BinaryOp::Or | BinaryOp::Add => {
                let b = Some(moved(b)).filter(|b| b.source == a.source)?;
                operations += b.operations;
                places
                    .map(|at| a.bytes[at].and(b.bytes[at]).is_none().then_some(a.bytes[at].or(b.bytes[at])))
                    .collect::<Option<_>>()?
            }
            _ => return None,
        };
        Some(Moved { source: a.source, bytes, operations })
    };
    combined().unwrap_or_else(|| Moved { source: expr, bytes: (0..size).map(Some).collect(), operations: 0 })
}

impl Widener<'_> {
    /// `None` unless `expr` only moves bytes.
    pub fn move_bytes(&mut self, expr: &Expr) -> Result<Option<Expr>, Obstacle> {
        let (ty, size) = (self.holder(expr.scalar()), expr.ty().bytes());
        let fills_lanes = expr.scalar().is_integer()
            && ty.scalar == expr.scalar()
            && (16..=self.plan.isa.vector_bytes()).contains(&ty.bytes());
        let joins = matches!(expr.kind(), ExprKind::Binary(BinaryOp::Or | BinaryOp::Add, ..));
        let found = (fills_lanes && joins && self.plan.isa.table().shuffles_bytes).then(|| moved(expr));
        let Some(Moved { source, bytes, .. }) = found.filter(|found| found.operations >= FEWEST_OPERATIONS)
        else {
            return Ok(None);
        };
        let source = self.value(source)?;
        Ok(placed(&source, |at| Some(at % 16 / size * size + bytes[(at % size) as usize]?))
            .map(|value| value.bitcast(ty)))
    }
}
