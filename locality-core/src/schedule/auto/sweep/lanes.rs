//! Chooses the loop that runs in vector lanes.

use super::rows::rows_side_by_side;
use super::{CHAINS, Jam, LEAST_LANES, ROWS, streaming_outer};
use crate::analysis::stride::Stride;
use crate::ir::{Access, LoopMode, LoopName, distinct_accesses};
use crate::request::steps::{Block, ScalarReplace, Split, Vectorize};
use crate::schedule::Outcome;
use crate::schedule::auto::Planner;
use crate::schedule::auto::inner::{Inner, Loop};
use crate::schedule::formula::formula_of;

/// Marks the loop that is to run in lanes, and returns the one that is worth jamming.
pub fn choose_vectors(plan: &mut Planner, inner: &Inner) -> Option<Jam> {
    let last = inner.loops.len() - 1;
    let parent = inner.loops.get(last.checked_sub(1)?)?;
    let program = &plan.session.program;
    if inner.loops.iter().any(|own| own.site.counted(program).mode != LoopMode::Plain) {
        return None;
    }
    let is_short = inner.last().is_shorter_than(LEAST_LANES);
    let is_free = inner.sums() == 0 && inner.streams(last) && !is_short;
    if is_free && (!inner.may_recur() || is_independent(plan, inner.last()) || split_at_pivot(plan, inner)) {
        let shares_result = inner.updates().any(|store| !store.moves(parent.var));
        return shares_result.then(|| (parent.name.clone(), ROWS));
    }
    // Narrow integers have instructions for their sums, and the length of a window decides at run time.
    let is_narrow_sum = inner.widest.is_integer()
        && inner.widest.bytes() <= 2
        && !inner.carried.is_empty()
        && inner.carried.iter().all(|var| plan.session.program[*var].ty.scalar.is_integer());
    if is_narrow_sum
        && !is_short
        && inner.streams(last)
        && streaming_outer(inner).is_some()
        && inner.updates().next().is_none()
    {
        return None;
    }
    if let Some(level) = streaming_outer(inner).or_else(|| over_windows(plan, inner))
        && let Some(jam) = plan.attempt("an outer vector loop", |plan| vectorize_outer(plan, inner, level))
    {
        return jam;
    }
    let walks_columns = inner.sums() > 0 && inner.walks(last, Stride::is_far) && inner.streams(last - 1);
    if walks_columns
        && inner.last().depends_on(parent)
        && !inner.is_in_strip()
        && !plan.small.contains(&parent.name)
    {
        return pass_results_on(plan, inner);
    }
    if parent.is_shorter_than(CHAINS) || is_short || inner.walks(last, Stride::is_irregular) {
        return None;
    }
    if inner.streams(last) {
        return rows_side_by_side(plan, inner);
    }
    keep_sums_in_registers(plan, inner, last - 1);
    None
}

/// The loop that moves a window of two or more dimensions by a stride, as in pooling. Its rows are
/// too short for lanes of their own.
fn over_windows(plan: &Planner, inner: &Inner) -> Option<usize> {
    let program = &plan.session.program;
    let depth = inner.loops.iter().rev().take_while(|own| own.is_perfect).count();
    let level =
        inner.loops.len().checked_sub(depth + 1).filter(|_| depth > 1 && !inner.carried.is_empty())?;
    let var = inner.loops[level].var;
    let all = distinct_accesses(inner.loops[level].site.stmts(program));
    let is_short =
        |own: &Access| own.slope(var).is_some_and(|stride| stride.degree() <= usize::from(!own.is_store));
    // Integers may be summed in any order, and long rows of them have instructions of their own.
    let needs_company = inner.widest.is_float() || inner.last().is_shorter_than(LEAST_LANES);
    (needs_company && all.iter().all(is_short) && !inner.loops[level].is_shorter_than(LEAST_LANES))
        .then_some(level)
}

fn vectorize_outer(plan: &mut Planner, inner: &Inner, level: usize) -> Outcome<Option<Jam>> {
    let own = &inner.loops[level];
    let is_shared = |outer: &&Loop| {
        let reuses = inner.operands().any(|load| load.moves(own.var) && !load.moves(outer.var));
        let is_rectangle = inner.loops[level..].iter().all(|inside| !inside.depends_on(outer));
        reuses && is_rectangle && inner.sums() > 0 && !outer.is_shorter_than(ROWS) && outer.is_perfect
    };
    let rows = inner.loops[..level].last().filter(is_shared).filter(|outer| is_independent(plan, outer));
    let budget = i64::from(plan.session.isa().table().registers) / 2 / (inner.sums() as i64).max(1);
    let registers = match rows {
        // Each lane then follows a long row of its own, and the cache holds only so many of those.
        _ if inner.walks(level, Stride::is_far) && !inner.last().is_tap && inner.last().count.is_none() => 1,
        _ if plan.small.contains(&own.name) => 2,
        Some(_) => budget / ROWS,
        None if inner.sums() == 0 || inner.last().count.is_some() => ROWS.min(budget),
        None => CHAINS.min(budget),
    };
    if inner.is_triangular(level) {
        keep_short_runs_apart(plan, &own.name, LEAST_LANES);
    }
    plan.apply(Vectorize { target: own.name.clone(), registers: 1 << registers.max(1).ilog2() })?;
    let program = &plan.session.program;
    let inside = plan.session.find(&own.name)?.body(program).loops(program);
    for name in inside.iter().map(|site| plan.name(site)).collect::<Vec<_>>() {
        if let Some(inner) = plan.inner(&name) {
            keep_sums_in_registers(plan, &inner, level);
        }
    }
    Ok(rows.filter(|outer| !plan.small.contains(&outer.name)).map(|outer| (outer.name.clone(), ROWS)))
}

/// Where each result of a row is a term of the later ones, a few finished results at a time can
/// update all the later ones in lanes.
fn pass_results_on(plan: &mut Planner, inner: &Inner) -> Option<Jam> {
    let target = inner.loops[inner.loops.len() - 2].name.clone();
    let made = plan.attempt("passing results on", |plan| {
        keep_short_runs_apart(plan, &target, 2 * CHAINS);
        plan.apply(Block { target, by: CHAINS, early: false })
    })?;
    for name in made.iter().chain([&inner.last().name]) {
        if let Some(part) =
            plan.inner(name).filter(|part| !part.last().depends_on(&part.loops[part.loops.len() - 2]))
        {
            choose_vectors(plan, &part);
        }
        plan.settled.insert(name.clone());
    }
    None
}

/// Keeps the tip of a triangle scalar, since a partial vector there waits on the last.
pub fn keep_short_runs_apart(plan: &mut Planner, name: &LoopName, least: i64) {
    for name in plan.keep_short_apart(&[name], least).unwrap_or_default() {
        let site = plan.session.find(&name).ok();
        if let Some(inner) = site.and_then(|site| Inner::new(&site, &plan.session.program)) {
            keep_sums_in_registers(plan, &inner, inner.loops.len() - 2);
        }
    }
}

fn is_independent(plan: &Planner, own: &Loop) -> bool {
    // Asking may add a requirement, and only steps may change the program.
    plan.session.clone().carried(&own.site).is_ok_and(|carried| carried.is_none())
}

/// Where a row is updated from one of its own elements, as in shortest paths, only the iteration
/// that overwrites that element stands between two free loops.
fn split_at_pivot(plan: &mut Planner, inner: &Inner) -> bool {
    let own = inner.last();
    let Some(pivot) = inner.pivot() else { return false };
    let split = |plan: &mut Planner| {
        for at in [pivot.clone() + 1, pivot.clone()] {
            let at = formula_of(&plan.session.program, &at.to_expr())?;
            let made = plan.apply(Split { target: own.name.clone(), at })?;
            plan.settled.extend(made);
        }
        Ok(())
    };
    plan.attempt("a split at the pivot", split).is_some()
}

/// Moves sums in memory to variables, over as many of the loops inside `level` as are perfect.
pub fn keep_sums_in_registers(plan: &mut Planner, inner: &Inner, level: usize) {
    let is_summed = |own: &&Loop| own.is_perfect && inner.updates().any(|store| !store.moves(own.var));
    if let Some(outermost) = inner.loops[level + 1..].iter().rev().take_while(is_summed).last() {
        // Without this the sums are merely slower.
        let _ = plan.apply(ScalarReplace(outermost.name.clone()));
    }
}
