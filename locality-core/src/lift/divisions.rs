//! Lifts divisions out of the loops that do not change them.
//!
//! Subscripts are expanded into polynomials, which copies a division to each of its uses. C
//! compilers leave it there, since for all they know it may trap.

use std::collections::{BTreeMap, BTreeSet};

use crate::ir::{BinaryOp, Block, Expr, ExprKind, Loc, Program, Scalar, VarId, assigned_vars, rewrite_exprs};

pub fn lift_divisions(program: &mut Program) {
    program.edit_bodies(lift_in);
}

/// Outer loops come first, so that each division goes as far out as it can.
fn lift_in(program: &mut Program, block: Block) -> Block {
    let mut out = Block::with_capacity(block.len());
    for mut stmt in block {
        if stmt.is_loop() {
            let whole = std::slice::from_mut(&mut stmt);
            let (changed, mut lifted) = (assigned_vars(whole), BTreeMap::new());
            rewrite_exprs(whole, &mut |expr| {
                let define = || program.define("divided", expr.clone(), Loc::NONE, &mut out);
                is_liftable(expr, &changed).then(|| lifted.entry(expr.clone()).or_insert_with(define).clone())
            });
        }
        for inner in stmt.blocks_mut() {
            *inner = lift_in(program, std::mem::take(inner));
        }
        out.push(stmt);
    }
    out
}

/// A scalar division by a variable, whose operands cannot fail and use none of `changed`.
fn is_liftable(expr: &Expr, changed: &BTreeSet<VarId>) -> bool {
    let ExprKind::Binary(BinaryOp::FloorDiv | BinaryOp::FloorMod, _, divisor) = expr.kind() else {
        return false;
    };
    let must_stay = &mut |part: &Expr| match part.kind() {
        ExprKind::Var(var) => changed.contains(var),
        ExprKind::Binary(op, ..) => matches!(op, BinaryOp::Div | BinaryOp::Rem),
        ExprKind::Int(_) | ExprKind::Cast(_) | ExprKind::Unary(..) | ExprKind::Select(..) => false,
        _ => true,
    };
    expr.ty() == Scalar::Index.into() && divisor.as_int().is_none() && !expr.contains(must_stay)
}
