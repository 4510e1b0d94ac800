//! Recognises sums, products and the like, whose terms may change places.

use crate::ir::{BinaryOp, Expr, ExprKind, Program, Stmt, StmtKind};

/// For a statement such as `s = s + x`, its operator.
pub(super) fn reduction(stmt: &Stmt, program: &Program) -> Option<BinaryOp> {
    let (StmtKind::Assign(_, value) | StmtKind::Store { value, mask: None, .. }) = &stmt.kind else {
        return None;
    };
    let op = operator(value).filter(|_| !value.ty().is_vector())?;
    let own = match &stmt.kind {
        StmtKind::Store { buffer, offset, .. } => Expr::load(*buffer, offset.clone(), value.ty(), stmt.loc),
        _ => program.read(stmt.defined_vars()[0]),
    };
    accumulates(value, op, &own).then_some(op)
}

fn operator(value: &Expr) -> Option<BinaryOp> {
    use BinaryOp::*;
    match value.kind() {
        ExprKind::Binary(Add | Sub, ..) => Some(Add),
        ExprKind::Binary(Mul, ..) => Some(Mul),
        ExprKind::Binary(op @ (Min | Max | And | Or | Xor), ..) if value.scalar().is_integer() => Some(*op),
        ExprKind::Select(_, then, otherwise) => operator(then).or_else(|| operator(otherwise)),
        _ => None,
    }
}

/// Whether `value` is `own`, combined by `op` with terms that do not read it.
fn accumulates(value: &Expr, op: BinaryOp, own: &Expr) -> bool {
    let is_term = |expr: &Expr| !expr.contains(&mut |part| part == own);
    let onto = |sum: &Expr, term: &Expr| is_term(term) && accumulates(sum, op, own);
    match value.kind() {
        ExprKind::Binary(BinaryOp::Sub, left, right) if op == BinaryOp::Add => onto(left, right),
        ExprKind::Binary(found, left, right) if *found == op => onto(left, right) || onto(right, left),
        ExprKind::Select(condition, then, otherwise) => onto(then, condition) && onto(otherwise, condition),
        _ => value == own,
    }
}
