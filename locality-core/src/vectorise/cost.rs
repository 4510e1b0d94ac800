//! Whether lanes pay.

use super::plan::Plan;
use super::stages::Stage;
use super::{Obstacle, has_loop};
use crate::analysis::cost::instructions;
use crate::analysis::effects::has_open_loop;
use crate::analysis::stride::Stride;
use crate::ir::any_stmt;
use crate::ir::stored_buffers;
use crate::ir::{Access, Program, Stmt, accesses, any_expr};
use crate::vectorise::StmtKind;

/// The cost of waiting for one step of a recurrence.
const RECURRENCE_COST: f64 = 9.0;
/// How much longer than the average lane the slowest stays in a loop that may end early.
const DIVERGENCE: f64 = 1.5;
/// Vector code must promise at most this share of the scalar time.
const WORTHWHILE: f64 = 0.8;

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
        && plan.carried.delays.is_empty()
        && plan.carried.searches.is_empty()
        && !any_stmt(&plan.body, &mut |stmt| is_branch(stmt))
}

/// Refuses lanes that lose even where a step asks for them. SSE2 has no extending load and no
/// product of 32-bit lanes, and the C compiler does without both by unpacking whole vectors.
pub fn check_isa(program: &Program, plan: &Plan) -> Result<(), Obstacle> {
    if !plan.isa.table().has_int_lanes && only_extends(program, plan) && suits_compiler(plan) {
        Err(Obstacle::CompilerDoesBetter)
    } else {
        Ok(())
    }
}

/// Refuses vector code that the `scalar` body, or the C compiler's own vectoriser, would match.
pub fn check_worth(program: &Program, plan: &Plan, scalar: &[Stmt], vector: &Stage) -> Result<(), Obstacle> {
    let is_plain = |access: &Access| {
        matches!(Stride::of(&access.offset, plan.var, &plan.varying), Stride::Zero | Stride::Near(1))
    };
    let is_contiguous = !has_loop(&plan.body) && accesses(&plan.body).iter().all(is_plain);
    let is_wasteful =
        only_extends(program, plan) && is_contiguous && plan.widest >= 4 && suits_compiler(plan);
    let least_bytes = if plan.widest < 4 && !plan.kept.is_empty() { 8 } else { 16 };
    if is_wasteful || vector.traits.narrowest * vector.iterations < least_bytes {
        return Err(Obstacle::CompilerDoesBetter);
    }
    let floor = if plan.carried.in_order.is_empty() { 0.0 } else { RECURRENCE_COST };
    let scalar = (1.0 + instructions(scalar, plan.isa)).max(floor);
    let idle = if has_open_loop(&plan.body) { DIVERGENCE } else { 1.0 };
    let vector =
        (idle * (1.0 + instructions(&vector.body, plan.isa)) / f64::from(vector.iterations)).max(floor);
    if vector <= WORTHWHILE * scalar { Ok(()) } else { Err(Obstacle::Other("lanes would gain too little")) }
}
