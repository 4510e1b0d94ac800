//! Makes one loop of two where the rows of every buffer lie end to end, so that short rows, such as
//! the channels of a pixel, fill whole vectors.
//!
//! ```text
//! for i in 0..m, for j in 0..n  f(x[i * n + j])   =>   for j in 0..m * n  f(x[j])
//! ```

use crate::analysis::dependence::are_apart;
use crate::analysis::effects::{Effects, sure_accesses};
use crate::analysis::poly::{Poly, canonical};
use crate::ir::{
    Block, BufferId, Expr, For, LoopMode, Program, Scalar, Stmt, StmtKind, VarId, any_stmt, rewrite_stmts,
    substitute,
};
use crate::rewrite::MOST_UNROLLED_TRIPS;

pub fn collapse_rows(program: &Program, block: Block) -> Block {
    rewrite_stmts(block, &mut |stmt, out| match &stmt.kind {
        StmtKind::For(outer) => {
            let one = collapsed(program, outer).map(|one| one.at(outer.body[0].loc));
            out.push(one.unwrap_or(stmt));
        }
        _ => out.push(stmt),
    })
}

fn collapsed(program: &Program, outer: &For) -> Option<For> {
    let [Stmt { kind: StmtKind::For(inner), .. }] = outer.body.as_slice() else { return None };
    let is_plain =
        outer.mode == LoopMode::Plain && matches!(inner.mode, LoopMode::Plain | LoopMode::Vector { .. });
    let is_rectangle = !inner.start.uses(outer.var) && !inner.end.uses(outer.var);
    // Vector code unrolls a short row of known length.
    if !is_plain
        || outer.step != 1
        || inner.step != 1
        || !is_rectangle
        || inner.constant_trips().is_some_and(|count| count <= MOST_UNROLLED_TRIPS)
    {
        return None;
    }
    let length = Poly::of(&inner.end) - Poly::of(&inner.start);
    // One step on in the outer loop is a whole row on in the inner one.
    let next_row = |offset: &Poly| offset.substitute(outer.var, &(Poly::var(outer.var) + 1));
    let past_row = |offset: &Poly| offset.substitute(inner.var, &(Poly::var(inner.var) + length.clone()));
    let is_flat = |offset: &Expr| {
        let offset = Poly::of(offset);
        let is_linear = [outer.var, inner.var].iter().all(|var| offset.linear_in(*var).is_some());
        is_linear && next_row(&offset) == past_row(&offset)
    };
    let is_uneven =
        |stmt: &Stmt| !stmt.exprs().into_iter().all(|expr| flat(expr, [outer.var, inner.var], &is_flat));
    // An access in each iteration keeps their number from overflowing.
    let sweeps = |(_, offset): &(BufferId, Expr)| {
        Poly::of(offset)
            .linear_in(inner.var)
            .and_then(|(slope, _)| slope.as_constant())
            .is_some_and(|slope| slope != 0)
    };
    let effects = Effects::of(&inner.body);
    if effects.escapes
        || effects.checks
        || any_stmt(&inner.body, &mut |stmt| is_uneven(stmt))
        || !sure_accesses(&inner.body).iter().any(sweeps)
    {
        return None;
    }
    let mut body = inner.body.clone();
    substitute(&mut body, outer.var, &outer.start);
    let count =
        |counted: &For| canonical(&(counted.end.clone() - counted.start.clone())).greater(Expr::index(0));
    let end = inner.start.clone() + count(outer) * count(inner);
    let mut one = For { end, body, ..inner.clone() };
    one.independent &= outer.independent || are_apart(program, &one);
    // Rows that depend on one another can still have lanes, one by one.
    (one.independent == inner.independent).then_some(one)
}

/// Whether each outermost `Index` expression that uses `vars` passes the test.
fn flat(expr: &Expr, vars: [VarId; 2], is_flat: &dyn Fn(&Expr) -> bool) -> bool {
    if expr.ty() == Scalar::Index.into() {
        return !vars.iter().any(|var| expr.uses(*var)) || is_flat(expr);
    }
    let mut all = true;
    expr.for_each_operand(&mut |operand| all = all && flat(operand, vars, is_flat));
    all
}
