//! Runs rows together, where each is a chain of dependent operations.

use super::lanes::{choose_vectors, keep_short_runs_apart, keep_sums_in_registers};
use super::{CHAINS, Jam, ROWS};
use crate::analysis::cost::{SLOW, slowest_operation};
use crate::analysis::reduction::reduction;
use crate::analysis::stride::Stride;
use crate::ir::StmtKind;
use crate::ir::Vars;
use crate::ir::walk_stmts;
use crate::ir::{BinaryOp, Expr, ExprKind, Stmt, any_expr, any_stmt};
use crate::request::Math;
use crate::request::steps::UnrollAndJam;
use crate::request::steps::{Distribute, Vectorize};
use crate::schedule::Refusal;
use crate::schedule::auto::LoopName;
use crate::schedule::auto::Planner;
use crate::schedule::auto::inner::{Inner, Loop};

/// More stages at a time are bound by their arithmetic.
const STAGES: i64 = 3;

/// Gives rows of sums or recurrences a lane each, or else returns the jam that overlaps them.
pub fn rows_side_by_side(plan: &mut Planner, inner: &Inner) -> Option<Jam> {
    let last = inner.loops.len() - 1;
    let (parent, own) = (&inner.loops[last - 1], inner.last());
    let stores = inner.accesses.iter().any(|access| access.is_store && access.moves(own.var));
    // In a triangle, rows that are split can no longer be jammed, which gains more unless terms are slow.
    let is_filter = stores_recurrence(plan, inner);
    if inner.sums() > 0
        && stores
        && !is_filter
        && !only_totals_integers(plan, inner)
        && (!own.depends_on(parent) || has_slow_terms(plan, own))
    {
        if own.depends_on(parent) && !inner.is_in_strip() {
            keep_short_runs_apart(plan, &parent.name, 2 * CHAINS);
        }
        // The part that is not a sum can then run in lanes.
        if let Ok(made) = plan.apply(Distribute(own.name.clone())) {
            let parts = made.iter().chain([&own.name]);
            let jams = parts.filter_map(|name| plan.inner(name).and_then(|part| choose_vectors(plan, &part)));
            return jams.collect::<Vec<_>>().into_iter().max_by_key(|(_, by)| *by);
        }
    }
    keep_sums_in_registers(plan, inner, last - 1);
    let is_small = plan.small.contains(&parent.name);
    let may_reorder = plan.session.variant.math == Math::Fast || !inner.widest.is_float();
    let is_shared = inner.operands().any(|load| load.moves(own.var) && !load.moves(parent.var));
    if may_reorder && inner.sums() > 0 && !inner.may_recur() {
        return (is_shared && !is_small).then(|| (parent.name.clone(), ROWS));
    }
    if is_filter && !is_small && !inner.is_in_strip() && inner.updates().any(|store| !store.moves(parent.var))
    {
        return cascade(plan, &parent.name);
    }
    let in_lanes = inner.sums() > 0 && !own.depends_on(parent) && !is_small;
    // Rows that start anywhere would be gathered term by term. `vectorise` queues their sums instead.
    let is_scattered = inner.walks(last - 1, Stride::is_irregular) && inner.sums() == 1;
    if in_lanes && (is_scattered && !has_slow_terms(plan, own) || rows_in_lanes(plan, inner)) {
        return None;
    }
    // In the rest of a strip the sums are so short that the CPU overlaps them by itself.
    let chains = if own.depends_on(parent) { ROWS } else { CHAINS };
    (!inner.is_in_strip() && !is_small && !is_banded(plan, own, parent))
        .then(|| (parent.name.clone(), (chains / (inner.sums() as i64).max(1)).max(2)))
}

/// Whether all that the loop carries are integer reductions, which keep nothing beside them from lanes.
fn only_totals_integers(plan: &Planner, inner: &Inner) -> bool {
    let program = &plan.session.program;
    let is_otherwise = &mut |stmt: &Stmt| {
        let mut carried = inner.carried.iter().filter(|var| stmt.exprs().iter().any(|expr| expr.uses(**var)));
        carried.any(|var| {
            stmt.defined_vars() != [*var]
                || program[*var].ty.scalar.is_float()
                || reduction(stmt, program).is_none()
        })
    };
    inner.sums() == inner.carried.len()
        && plan
            .session
            .find(&inner.last().name)
            .is_ok_and(|site| !any_stmt(site.stmts(program), is_otherwise))
}

/// Whether a test of both counters picks a part of each row. A row on its own can skip the rest.
fn is_banded(plan: &Planner, own: &Loop, parent: &Loop) -> bool {
    let mut picks = |part: &Expr| {
        matches!(part.kind(), ExprKind::Binary(BinaryOp::Lt | BinaryOp::Le, ..))
            && part.uses(own.var)
            && part.uses(parent.var)
            && !part.reads_memory()
    };
    let program = &plan.session.program;
    plan.session.find(&own.name).is_ok_and(|site| any_expr(&site.counted(program).body, &mut picks))
}

/// Whether the loop is a recursive filter: cheap arithmetic that stores what it hands to the next iteration.
fn stores_recurrence(plan: &Planner, inner: &Inner) -> bool {
    let body = &inner.last().site.counted(&plan.session.program).body;
    let mut recurring: Vars = inner.carried.iter().copied().collect();
    let mut is_stored = true;
    walk_stmts(body, &mut |stmt| match &stmt.kind {
        StmtKind::Assign(var, value) if value.uses_any(&recurring) => _ = recurring.insert(*var),
        StmtKind::Store { value, .. } => is_stored &= value.uses_any(&recurring),
        _ => {}
    });
    is_stored && !inner.carried.is_empty() && !has_slow_terms(plan, inner.last())
}

/// Sends each sample through several stages of a cascade, whose chains then overlap.
fn cascade(plan: &mut Planner, stages: &LoopName) -> Option<Jam> {
    let rest = plan.apply(UnrollAndJam { target: stages.clone(), by: STAGES }).ok()?;
    plan.settled.extend(rest.clone());
    rest.into_iter().next().map(|name| (name, 2))
}

fn has_slow_terms(plan: &Planner, own: &Loop) -> bool {
    let is_slow = &mut |stmt: &Stmt| stmt.exprs().into_iter().any(|expr| slowest_operation(expr) >= SLOW);
    plan.session.find(&own.name).is_ok_and(|site| any_stmt(site.stmts(&plan.session.program), is_slow))
}

/// Gives each row's sum a lane. What the rows gather from their sums, such as the greatest, moves to
/// a loop of its own.
fn rows_in_lanes(plan: &mut Planner, inner: &Inner) -> bool {
    let [.., parent, own] = &inner.loops[..] else { return false };
    let vectorize = |plan: &mut Planner| plan.apply(Vectorize { target: parent.name.clone(), registers: 1 });
    let apart = |plan: &mut Planner| {
        keep_short_runs_apart(plan, &parent.name, 2 * CHAINS);
        plan.apply(Distribute(parent.name.clone()))?;
        let sums = plan.inner(&own.name).ok_or_else(|| Refusal::because("the sum has gone"))?;
        plan.apply(Vectorize { target: sums.loops[sums.loops.len() - 2].name.clone(), registers: 1 })
    };
    // Other loops beside the sum pass over the same row, and are best left with it.
    let (program, rows) = (&plan.session.program, plan.session.find(&parent.name));
    let gathers = !parent.is_perfect && rows.is_ok_and(|rows| rows.loops(program).len() == 2);
    vectorize(plan).is_ok() || (gathers && plan.attempt("the sums of rows apart", apart).is_some())
}
