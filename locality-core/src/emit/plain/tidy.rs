//! Takes out of a program what would only clutter C that people are to read.

use crate::ir::{BinaryOp, Expr, ExprKind, Program, Scalar, StmtKind, rewrite_exprs, rewrite_stmts};

/// Spells the program as a person would.
pub fn tidy(program: &mut Program) {
    program.edit_bodies(|_, mut body| {
        rewrite_exprs(&mut body, &mut as_written);
        rewrite_exprs(&mut body, &mut without_implied_casts);
        rewrite_stmts(body, &mut |mut stmt, out| {
            if let StmtKind::Store { offset, .. } = &mut stmt.kind {
                *offset = unwidened(offset, 8).clone();
            }
            out.push(stmt);
        })
    });
}

/// C's own operators in place of helpers. No index is negative, so a division may truncate.
fn as_written(expr: &Expr) -> Option<Expr> {
    let ExprKind::Binary(op, left, right) = expr.kind() else { return None };
    let is_simple =
        |operand: &Expr| !operand.contains(&mut |part| matches!(part.kind(), ExprKind::Select(..)));
    let (a, b) = (left.clone(), right.clone());
    let choice = |test: Expr| Expr::new(ExprKind::Select(test, a.clone(), b.clone()), expr.ty(), expr.loc());
    match op {
        _ if expr.ty().is_vector() => None,
        BinaryOp::FloorDiv if right.as_int().is_none() => Some(Expr::binary(BinaryOp::Div, a, b)),
        BinaryOp::FloorMod if right.as_int().is_none() => Some(Expr::binary(BinaryOp::Rem, a, b)),
        BinaryOp::Min if is_simple(left) && is_simple(right) => Some(choice(a.clone().less(b.clone()))),
        BinaryOp::Max if is_simple(left) && is_simple(right) => Some(choice(b.clone().less(a.clone()))),
        _ => None,
    }
}

/// Leaves out the conversions that C makes anyway. Only `emit` may see the result, whose operands
/// need not have one type.
fn without_implied_casts(expr: &Expr) -> Option<Expr> {
    let kind = match expr.kind() {
        ExprKind::Load(buffer, offset) => ExprKind::Load(*buffer, unwidened(offset, 8).clone()),
        ExprKind::Binary(
            op @ (BinaryOp::Mul | BinaryOp::Div | BinaryOp::Rem | BinaryOp::Add),
            left,
            right,
        ) => match (left.as_int(), right.as_int(), unwidened(right, 4)) {
            (None, None, bare) if bare != right => ExprKind::Binary(*op, left.clone(), bare.clone()),
            (None, None, _) => ExprKind::Binary(*op, unwidened(left, 4).clone(), right.clone()),
            _ => return None,
        },
        _ => return None,
    };
    Some(Expr::new(kind, expr.ty(), expr.loc()))
}

/// The integer of at most `bytes` that `expr` makes an offset of, or else `expr`.
fn unwidened(expr: &Expr, bytes: u32) -> &Expr {
    match expr.kind() {
        ExprKind::Cast(inner)
            if is_offset(expr) && inner.scalar().is_integer() && inner.ty().bytes() <= bytes =>
        {
            unwidened(inner, bytes)
        }
        _ => expr,
    }
}

fn is_offset(expr: &Expr) -> bool {
    [Scalar::Index.into(), Scalar::I64.into()].contains(&expr.ty())
}
