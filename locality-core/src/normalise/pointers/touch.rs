//! What each statement does to memory, while it still has its pointers.

use super::points_to::{Pointee, PointsTo, extent};
use super::reach::ENDLESS;
use crate::ir::{Expr, ExprKind, Loc, Scalar, Stmt, StmtKind, Type, walk_stmts};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Effect {
    Read,
    Write,
    Free,
}

pub struct Touch {
    pub at: Pointee,
    pub bytes: i64,
    /// `None` for a copy or a fill.
    pub ty: Option<Type>,
    pub effect: Effect,
    pub loc: Loc,
}

pub fn touches(block: &[Stmt], points_to: &PointsTo) -> Vec<Touch> {
    let mut found = Vec::new();
    walk_stmts(block, &mut |stmt| {
        let mut add = |pointer: &Expr, bytes: i64, ty: Option<Type>, effect: Effect| {
            found.push(Touch { at: points_to.of(pointer), bytes, ty, effect, loc: stmt.loc });
        };
        match &stmt.kind {
            StmtKind::StoreThrough { pointer, value } => {
                add(pointer, value.ty().bytes().into(), Some(value.ty()), Effect::Write);
            }
            StmtKind::CopyBytes { to, from, bytes } => {
                add(from, extent(bytes), None, Effect::Read);
                add(to, extent(bytes), None, Effect::Write);
            }
            StmtKind::FillBytes { to, bytes, .. } => add(to, extent(bytes), None, Effect::Write),
            StmtKind::FreePointer(pointer) => add(pointer, ENDLESS, None, Effect::Free),
            StmtKind::Allocate { buffer, .. } => {
                add(
                    &Expr::new(ExprKind::Address(*buffer), Scalar::Pointer, stmt.loc),
                    ENDLESS,
                    None,
                    Effect::Free,
                );
            }
            _ => {}
        }
        for expr in stmt.exprs() {
            expr.walk(&mut |part| {
                if let ExprKind::Deref(pointer) = part.kind() {
                    add(pointer, part.ty().bytes().into(), Some(part.ty()), Effect::Read);
                }
            });
        }
    });
    found
}
