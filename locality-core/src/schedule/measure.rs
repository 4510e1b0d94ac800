//! How long loops are, as expressions that can stand outside them.

use super::polyhedron::Polyhedron;
use crate::analysis::dependence::assigned_scalars;
use crate::analysis::poly::Poly;
use crate::ir::{Expr, For, Stmt, StmtKind, VarId, assigned_vars};

/// How many times a loop from `start` to `end` runs with this step; not positive if never.
pub fn trips(start: &Expr, end: &Expr, step: i64) -> Expr {
    (Poly::of(end) - Poly::of(start) + i128::from(step - 1)).to_expr().floor_div(Expr::index(step))
}

/// A bound on `end - start` in every iteration of the loops `around`, none of which is over `var`.
pub fn longest_run(around: &[&For], var: VarId, start: &Expr, end: &Expr) -> Option<Expr> {
    let outer: Vec<VarId> = around.iter().rev().map(|counted| counted.var).collect();
    let length = Poly::of(end) - Poly::of(start);
    if !outer.iter().any(|&own| length.uses(own)) {
        return Some(length.to_expr());
    }
    // Moved to start at 0, the counter's shadow is as long as its longest run.
    let passed = Polyhedron::of(around.iter().copied()).within(var, Poly::default(), length);
    let steady = passed.bounds().filter(|bound| !outer.iter().any(|&own| bound.uses(own)));
    Some(passed.range(var, &outer).or_else(|| steady.cloned().collect::<Polyhedron>().range(var, &[]))?.1)
}

/// Whether `expr` has one value throughout `block`.
pub fn is_invariant(expr: &Expr, block: &[Stmt]) -> bool {
    !expr.reads_memory() && !expr.uses_any(&assigned_vars(block))
}

/// `expr` halfway through a loop.
pub fn at_middle(expr: &Expr, counted: &For) -> Expr {
    expr.substitute(counted.var, &(counted.start.clone() + counted.end.clone()).floor_div(Expr::index(2)))
}

/// About how many statements `block` runs, up to `limit`. A loop whose length is not known before
/// `region` begins counts as one iteration.
pub fn work(block: &[Stmt], region: &[Stmt], limit: i64) -> Expr {
    let capped = |count: Expr| count.lesser(Expr::index(limit));
    let unknown = assigned_scalars(region);
    let is_known = |bound: &Expr| !bound.may_fail() && !bound.uses_any(&unknown);
    let each = block.iter().map(|stmt| match &stmt.kind {
        StmtKind::For(counted) if is_known(&counted.start) && is_known(&counted.end) => {
            let count = trips(&counted.start, &counted.end, counted.step).greater(Expr::index(0));
            capped(capped(count) * at_middle(&work(&counted.body, region, limit), counted))
        }
        StmtKind::For(counted) => work(&counted.body, region, limit).substitute(counted.var, &Expr::index(0)),
        StmtKind::If { then, otherwise, .. } => {
            work(then, region, limit).greater(work(otherwise, region, limit))
        }
        _ => Expr::index(1),
    });
    capped(each.fold(Poly::default(), |sum, next| sum + Poly::of(&next)).to_expr())
}
