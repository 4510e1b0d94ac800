//! Whether lanes pay.

use super::plan::Plan;
use super::stages::Stage;
use super::{Obstacle, saturates_floats};
use crate::analysis::cost::{instructions, is_inline};
use crate::analysis::effects::has_open_loop;
use crate::ir::BufferId;
use crate::ir::BufferKind;
use crate::ir::any_stmt;
use crate::ir::distinct_accesses;
use crate::ir::stored_buffers;
use crate::ir::{Program, Stmt, accesses, any_expr, walk_exprs};
use crate::target::Isa;
use crate::vectorise::ExprKind;
use crate::vectorise::StmtKind;

/// The cost of waiting for one step of a recurrence.
const RECURRENCE_COST: f64 = 9.0;
/// The cost of waiting for stores to reach the cache.
const STALL_COST: f64 = 50.0;
/// The cost of keeping vectors across a call.
const SPILL_COST: f64 = 8.0;
/// How much longer than the average lane the slowest stays in a loop that may end early.
const DIVERGENCE: f64 = 1.5;
/// Vector code must promise at most this share of the scalar time.
pub const WORTHWHILE: f64 = 0.8;

/// Whether the loop has no floats, and holds narrow integers in lanes that are wider than they.
fn only_extends(program: &Program, plan: &Plan) -> bool {
    !any_expr(&plan.body, &mut |part| part.scalar().is_float())
        && accesses(&plan.body)
            .iter()
            .any(|access| program[access.buffer].element.bytes() < plan.widest.min(4))
}

/// Whether the C compiler's own vectoriser takes such a loop.
fn suits_compiler(plan: &Plan) -> bool {
    let is_branch = |stmt: &Stmt| {
        matches!(stmt.kind, StmtKind::Exit(_))
            || (matches!(stmt.kind, StmtKind::If { .. })
                && !stored_buffers(std::slice::from_ref(stmt)).is_empty())
    };
    let is_plain =
        plan.probe.is_empty() && plan.order.is_none() && plan.packed.is_none() && plan.readable.is_empty();
    is_plain
        && !accesses(&plan.body).iter().any(|access| plan.stride(&access.offset).is_irregular())
        && plan.carried.delays.is_empty()
        && plan.carried.searches.is_empty()
        && !any_stmt(&plan.body, &mut |stmt| is_branch(stmt))
}

/// Refuses lanes that lose even where a step asks for them. SSE2 has no extending load and no
/// product of 32-bit lanes, and the C compiler does without both by unpacking whole vectors.
pub fn check_isa(program: &Program, plan: &Plan) -> Result<(), Obstacle> {
    let chooses =
        plan.widest < 4 && any_expr(&plan.body, &mut |part| matches!(part.kind(), ExprKind::Select(..)));
    if !plan.isa.table().has_int_lanes && only_extends(program, plan) && suits_compiler(plan) && !chooses {
        Err(Obstacle::CompilerDoesBetter)
    } else {
        Ok(())
    }
}

/// Refuses vector code that the `scalar` body, or the C compiler's own vectoriser, would match.
pub fn check_worth(plan: &Plan, scalar: &[Stmt], vector: &Stage, cost: f64) -> Result<(), Obstacle> {
    let least_bytes = if plan.widest < 4 && !plan.kept.is_empty() { 8 } else { 16 };
    if vector.traits.narrowest * vector.iterations < least_bytes && !saturates_floats(&plan.body) {
        return Err(Obstacle::CompilerDoesBetter);
    }
    // No vector register outlives a call, so each call for a lane saves and restores them.
    let mut calls = 0.0;
    walk_exprs(&plan.body, &mut |part| {
        calls += f64::from(
            matches!(part.kind(), ExprKind::Call(name, _) if !is_inline(name))
                && part.uses_any(&plan.varying),
        )
    });
    let cost = cost + SPILL_COST * calls;
    let scalar = (1.0 + instructions(scalar, plan.isa)).max(latency(plan));
    if cost <= WORTHWHILE * scalar { Ok(()) } else { Err(Obstacle::Other("lanes would gain too little")) }
}

/// About how many instructions each iteration takes, where `body` does so many.
pub fn cost_of_iteration(plan: &Plan, body: &[Stmt], iterations: u32) -> f64 {
    let idle = if has_open_loop(&plan.body) { DIVERGENCE } else { 1.0 };
    (idle * (1.0 + instructions(body, plan.isa)) / f64::from(iterations)).max(latency(plan))
}

fn latency(plan: &Plan) -> f64 {
    if plan.carried.in_order == plan.carried.running_sums { 0.0 } else { RECURRENCE_COST }
}

/// The same for one run through `block`, with the waits of vectors that are loaded from a local array
/// while its elements are still on their way there.
pub fn cost_with_stalls(program: &Program, block: &[Stmt], isa: Isa) -> f64 {
    let all = accesses(block);
    let is_piecemeal = |buffer: BufferId| {
        program[buffer].kind == BufferKind::Local
            && all.iter().any(|it| it.buffer == buffer && it.is_store && !it.ty.is_vector())
    };
    let stalls = distinct_accesses(block)
        .into_iter()
        .filter(|it| !it.is_store && it.ty.is_vector() && is_piecemeal(it.buffer));
    instructions(block, isa) + STALL_COST * stalls.count() as f64
}
