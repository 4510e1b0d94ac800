//! Recognises sums, products and the like, whose terms may change places.

use super::{Access, Place};
use crate::ir::{BinaryOp, Expr, ExprKind, Stmt, StmtKind};

/// For a statement such as `s = s + x`, what marks the write of `s` and its one read.
pub(super) fn reduction(
    stmt: &Stmt,
    accesses: &[Access],
) -> Option<impl Fn(&Access) -> Option<BinaryOp> + use<>> {
    use BinaryOp::*;
    let (StmtKind::Assign(_, value) | StmtKind::Store { value, mask: None, .. }) = &stmt.kind else {
        return None;
    };
    let (place, offset) = accesses.last().map(|write| (write.place, write.offset.clone()))?;
    let op = match value.kind() {
        _ if value.ty().is_vector() => return None,
        ExprKind::Binary(Add | Sub, ..) => Add,
        ExprKind::Binary(Mul, ..) => Mul,
        ExprKind::Binary(op @ (Min | Max | And | Or | Xor), ..) if value.scalar().is_integer() => *op,
        _ => return None,
    };
    let is_own = move |access: &Access| access.place == place && access.offset == offset;
    let own: Vec<&Access> = accesses.iter().filter(|access| is_own(access)).collect();
    let is_read_once = matches!(own[..], [read, _] if !read.is_repeated);
    (is_read_once && accumulates(value, op, accesses.last()?))
        .then_some(move |access: &Access| is_own(access).then_some(op))
}

/// Whether what `write` overwrites is one of the operands that `op` combines into `value`.
fn accumulates(value: &Expr, op: BinaryOp, write: &Access) -> bool {
    match value.kind() {
        ExprKind::Var(var) => write.place == Place::Var(*var),
        ExprKind::Load(buffer, offset) => write.is_of(*buffer, offset),
        ExprKind::Binary(BinaryOp::Sub, left, _) if op == BinaryOp::Add => accumulates(left, op, write),
        ExprKind::Binary(own, left, right) if *own == op => {
            accumulates(left, op, write) || accumulates(right, op, write)
        }
        _ => false,
    }
}
