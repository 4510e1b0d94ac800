//! Chooses the loop that goes innermost.

use super::{LEAST_LANES, streaming_outer};
use crate::analysis::stride::Stride;
use crate::ir::any_stmt;
use crate::request::steps::{Distribute, Interchange, Reverse};
use crate::schedule::auto::Planner;
use crate::schedule::auto::inner::{Inner, Loop};

/// Turns a walk down columns into one along rows.
pub fn reorder(plan: &mut Planner, inner: &Inner) {
    let last = inner.loops.len() - 1;
    if !inner.walks(last, Stride::is_far) {
        return;
    }
    let Some(level) = streaming_outer(inner) else { return sum_innermost(plan, inner) };

    if !gains_from_rows(plan, inner, level) {
        return;
    }
    let name = &inner.last().name;
    plan.attempt(&format!("running `{}` inside `{name}`", inner.loops[level].name), |plan| {
        for own in inner.loops[level..last].iter().rev().filter(|own| !own.is_perfect) {
            plan.apply(Distribute(own.name.clone()))?;
        }
        let Some(inner) = plan.inner(name) else { return Ok(()) };
        plan.apply(innermost(&inner.loops[level..])).map(drop)
    });
}

/// Whether the loop at `level` is better innermost than in lanes where it stands.
fn gains_from_rows(plan: &Planner, inner: &Inner, level: usize) -> bool {
    let (program, own) = (&plan.session.program, inner.last());
    let is_reused = |outer: &Loop| {
        let mut far = inner.accesses.iter().filter(|access| access.stride(own.var).is_far());
        far.all(|access| !access.moves(outer.var))
    };
    // A store under a condition is slow to read back.
    let is_guarded = any_stmt(&own.site.counted(program).body, &mut |stmt| !stmt.blocks().is_empty());
    let sums_in_registers = inner.sums() > 0 && (is_guarded || inner.loops[..level].iter().any(is_reused));
    let is_only_loop = inner.loops[level].site.loops(program).len() == inner.loops.len() - level;
    let is_short =
        own.is_shorter_than(LEAST_LANES) || (inner.is_triangular(level) && plan.small.contains(&own.name));
    inner.carried.is_empty() && is_only_loop && !sums_in_registers && !is_short
}

/// Where only the summed loop walks along rows, it goes inside.
fn sum_innermost(plan: &mut Planner, inner: &Inner) {
    let [.., parent, own] = &inner.loops[..] else { return };
    let is_summed = inner.updates().any(|store| !store.moves(parent.var));
    if is_summed && parent.is_perfect && inner.sums() == 0 && inner.streams(inner.loops.len() - 2) {
        let _ = plan.apply(Interchange(vec![own.name.clone(), parent.name.clone()]));
    }
}

/// Where each input is spread over a window of outputs, the loop over a row of inputs goes inside
/// the taps. An output meets the last tap first, so these run backwards.
pub fn spread_along_rows(plan: &mut Planner, inner: &Inner) {
    let (Some(store), taps) = (inner.updates().next(), inner.last()) else { return };
    let Some(level) = inner.loops.iter().position(|own| store.is_along(own.var)) else { return };
    if taps.is_tap && store.is_along(taps.var) && !inner.loops[level].is_tap {
        plan.attempt("rows inside the taps", |plan| {
            plan.apply(Reverse(taps.name.clone()))?;
            plan.apply(innermost(&inner.loops[level..]))
        });
    }
}

/// The step that makes the first of these loops the last.
fn innermost(loops: &[Loop]) -> Interchange {
    Interchange(loops[1..].iter().chain(&loops[..1]).map(|own| own.name.clone()).collect())
}
