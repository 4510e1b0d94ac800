//! Products that pass each row through one buffer, as layers and attention do. With a copy of the
//! buffer for each of a strip of rows, those rows can share their operands.

use super::inner::Inner;
use super::{Planner, product};
use crate::ir::{BufferId, LoopName, Site, StmtKind, distinct_accesses, stored_buffers};
use crate::request::Named;
use crate::request::steps::{Distribute, Privatize, StripMine, Version};
use crate::schedule::{Outcome, Refusal};

/// The rows that are held at once. With fewer, packing the other operand would show.
const ROWS: i64 = 192;
/// Fewer rows are quicker one by one.
const LEAST_ROWS: i64 = 12;

/// Says whether it has tiled a product in this nest.
pub fn plan(plan: &mut Planner, name: &LoopName) -> bool {
    let (Ok(nest), true) = (plan.session.find(name), plan.session.may_allocate()) else { return false };
    let program = &plan.session.program;
    let mut candidates = nest.loops(program).into_iter().rev().filter(|rows| shares_a_matrix(plan, rows));
    let Some((rows, shared)) =
        candidates.find_map(|rows| Some((plan.name(&rows), row_buffers(plan, &rows)?)))
    else {
        return false;
    };
    plan.attempt(&format!("a strip of `{rows}` at a time"), |plan| in_strips(plan, &rows, shared)).is_some()
}

/// Whether every iteration runs through the same operand in two loops.
fn shares_a_matrix(plan: &Planner, rows: &Site) -> bool {
    let var = rows.counted(&plan.session.program).var;
    let has_matrix = |inner: &Inner| {
        let inside = || inner.loops.iter().skip_while(|own| own.var != var).skip(1);
        inner
            .operands()
            .any(|load| !load.moves(var) && inside().filter(|own| load.moves(own.var)).count() > 1)
    };
    plan.inners(rows).iter().any(has_matrix)
}

/// If the loop has row buffers, the names of those that outlive an iteration.
fn row_buffers(plan: &Planner, rows: &Site) -> Option<Vec<String>> {
    let program = &plan.session.program;
    let counted = rows.counted(program);
    let references = distinct_accesses(&counted.body);
    let is_reused = |buffer: &BufferId| {
        references.iter().all(|own| own.buffer != *buffer || !own.moves(counted.var))
            && Privatize::applies(program, rows, *buffer)
    };
    let shared = stored_buffers(&counted.body).into_iter().filter(is_reused);
    let shared: Vec<String> = shared.map(|buffer| program[buffer].name.clone()).collect();
    let has_locals = counted.body.iter().any(|stmt| matches!(stmt.kind, StmtKind::Allocate { .. }));
    (has_locals || !shared.is_empty()).then_some(shared)
}

fn in_strips(plan: &mut Planner, rows: &LoopName, shared: Vec<String>) -> Outcome {
    plan.apply(Version(Named(vec![(rows.clone(), LEAST_ROWS)])))?;
    let strips = plan.apply(StripMine { target: rows.clone(), by: plan.session.scaled(ROWS) })?.remove(0);
    for buffer in shared {
        plan.apply(Privatize { buffer, target: rows.clone() })?;
    }
    plan.apply(Distribute(rows.clone()))?;
    let parts = plan.session.outermost_in(&plan.session.find(&strips)?.body(&plan.session.program));
    let tiled = parts.iter().filter(|part| product::plan(plan, part)).count();
    if tiled == 0 { Err(Refusal::because("there is no product")) } else { Ok(()) }
}
