//! Nests that pass over their data with little reuse. They gain from walking memory along rows,
//! from a vector loop that is not the one that sums, and from running several rows together.

use super::inner::{Inner, Loop};
use super::{Plan, rivals, transpose};
use crate::analysis::poly::Poly;
use crate::ir::{BufferId, LoopMode};
use crate::request::Math;
use crate::schedule::reference::{Reference, Walk};
use crate::schedule::steps::{
    Block, Distribute, Fuse, Interchange, ScalarReplace, Split, UnrollAndJam, Vectorize,
};
use crate::schedule::{Outcome, Refusal};

/// Independent chains that keep the adders busy despite their latency.
const CHAINS: i64 = 8;
/// Rows that share one pass over a vector.
const ROWS: i64 = 4;
/// A loop with a smaller constant count is no place for vectors.
const LEAST_LANES: i64 = 8;

/// A loop to unroll and jam, and by how much.
type Jam = (String, i64);

pub fn plan(plan: &mut Plan) {
    let original = plan.clone();
    for name in plan.session.loop_names() {
        if let Some(inner) = plan.inner(&name) {
            reorder(plan, &inner);
        }
        if let Some(inner) = plan.inner(&name) {
            transpose::plan(plan, &inner);
        }
    }
    fuse_passes(plan);
    rivals::consider(plan, &original);

    // Jamming copies loops, so it waits until each has been marked.
    let mut jams: Vec<Jam> = Vec::new();
    for name in plan.session.loop_names() {
        let wish = plan.inner(&name).and_then(|inner| choose_vectors(plan, &inner));
        jams.extend(wish);
    }
    jams.sort_by_key(|(_, by)| -by);
    let mut jammed: Vec<String> = Vec::new();
    for (target, by) in jams {
        let inside = plan.session.find(&target).map(|site| plan.names(&site)).unwrap_or_default();
        if !inside.iter().any(|name| jammed.contains(name)) && plan.apply(UnrollAndJam { target, by }).is_ok()
        {
            jammed.extend(inside);
        }
    }
}

/// The nearest outer loop along which the accesses stream.
fn streaming_outer(inner: &Inner) -> Option<usize> {
    let is_long = |level: &usize| !inner.loops[*level].is_shorter_than(LEAST_LANES);
    let is_summed = |level: usize| inner.updates().any(|store| !store.moves(inner.loops[level].var));
    (0..inner.loops.len() - 1).rev().filter(is_long).find(|&level| inner.streams(level) && !is_summed(level))
}

/// The loop that moves a window of two or more dimensions by a stride, as in pooling. Its rows are
/// too short for lanes of their own.
fn over_windows(plan: &Plan, inner: &Inner) -> Option<usize> {
    let program = &plan.session.program;
    let depth = inner.loops.iter().rev().take_while(|own| own.is_perfect).count();
    let level =
        inner.loops.len().checked_sub(depth + 1).filter(|_| depth > 1 && !inner.carried.is_empty())?;
    let var = inner.loops[level].var;
    let all = Reference::all(inner.loops[level].site.stmts(program));
    let is_short =
        |own: &Reference| own.stride(var).is_some_and(|stride| stride.degree() <= usize::from(!own.is_write));
    // Integers may be summed in any order, and long rows of them have instructions of their own.
    let needs_company = inner.widest.is_float() || inner.last().is_shorter_than(LEAST_LANES);
    (needs_company && all.iter().all(is_short) && !inner.loops[level].is_shorter_than(LEAST_LANES))
        .then_some(level)
}

/// Turns a walk down columns into one along rows, where no outer loop would reuse a strip of them.
fn reorder(plan: &mut Plan, inner: &Inner) {
    let last = inner.loops.len() - 1;
    if !inner.walks(last, Walk::Far) {
        return;
    }
    let Some(level) = streaming_outer(inner) else { return sum_innermost(plan, inner) };
    if inner.is_triangular(level) && plan.small.contains(&inner.last().name) {
        return;
    }
    let is_reused = |outer: &Loop| {
        let mut far = inner.accesses.iter().filter(|access| Walk::of(access, inner.last().var) == Walk::Far);
        far.all(|access| !access.moves(outer.var))
    };
    let program = &plan.session.program;
    let is_only_loop = inner.loops[level].site.loops(program).len() == last - level + 1;
    let is_strip_reused = inner.sums() > 0 && inner.loops[..level].iter().any(is_reused);
    if !inner.carried.is_empty()
        || !is_only_loop
        || is_strip_reused
        || inner.last().is_shorter_than(LEAST_LANES)
    {
        return;
    }
    let name = &inner.last().name;
    plan.attempt(&format!("running `{}` inside `{name}`", inner.loops[level].name), |plan| {
        for own in inner.loops[level..last].iter().rev().filter(|own| !own.is_perfect) {
            plan.apply(Distribute(own.name.clone()))?;
        }
        let Some(inner) = plan.inner(name) else { return Ok(()) };
        let mut order: Vec<String> = inner.loops[level..].iter().map(|own| own.name.clone()).collect();
        order.rotate_left(1);
        plan.apply(Interchange(order)).map(drop)
    });
}

/// Where only the summed loop walks along rows, it goes inside.
fn sum_innermost(plan: &mut Plan, inner: &Inner) {
    let [.., parent, own] = &inner.loops[..] else { return };
    let is_summed = inner.updates().any(|store| !store.moves(parent.var));
    if is_summed && parent.is_perfect && inner.sums() == 0 && inner.streams(inner.loops.len() - 2) {
        let _ = plan.apply(Interchange(vec![own.name.clone(), parent.name.clone()]));
    }
}

/// The matrices that a nest of two loops walks a row at a time, each with its step between rows.
fn rows_walked(plan: &Plan, name: &str) -> Vec<(BufferId, Poly)> {
    let inners = plan.session.find(name).map(|site| plan.inners(&site)).unwrap_or_default();

    let rows = |inner: Inner| {
        let (row, column) = (inner.loops[0].var, inner.loops[1].var);
        let walked = inner
            .accesses
            .into_iter()
            .filter(move |a| Walk::of(a, row) == Walk::Far && Walk::of(a, column) == Walk::Near);
        walked.filter_map(move |access| Some((access.buffer, access.stride(row)?)))
    };
    inners.into_iter().filter(|inner| inner.loops.len() == 2).flat_map(rows).collect()
}

/// Whether a nest multiplies by a vector, unlike the passes of an image filter.
fn has_sum(plan: &Plan, name: &str) -> bool {
    let inners = plan.session.find(name).map(|site| plan.inners(&site)).unwrap_or_default();
    let sums =
        |inner: Inner| inner.sums() > 0 || inner.updates().any(|store| !store.moves(inner.loops[0].var));
    inners.into_iter().any(sums)
}

/// Fuses neighbours that pass over one matrix, so that each row comes from memory once.
fn fuse_passes(plan: &mut Plan) {
    let mut names = plan.session.outermost().into_iter();
    let Some(mut first) = names.next() else { return };
    for second in names {
        let walked = rows_walked(plan, &first);
        let shares = rows_walked(plan, &second).iter().any(|rows| walked.contains(rows));
        let pays = shares && (has_sum(plan, &first) || has_sum(plan, &second));
        if !pays || plan.apply(Fuse(vec![first.clone(), second.clone()])).is_err() {
            first = second;
        }
    }
}

/// Marks the loop that is to run in lanes, and returns the one that is worth jamming.
fn choose_vectors(plan: &mut Plan, inner: &Inner) -> Option<Jam> {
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
    if let Some(level) = streaming_outer(inner).or_else(|| over_windows(plan, inner))
        && let Some(jam) = plan.attempt("an outer vector loop", |plan| vectorize_outer(plan, inner, level))
    {
        return jam;
    }
    let walks_columns = inner.sums() > 0 && inner.walks(last, Walk::Far) && inner.streams(last - 1);
    if walks_columns
        && inner.last().depends_on(parent)
        && !inner.is_in_strip()
        && !plan.small.contains(&parent.name)
    {
        return pass_results_on(plan, inner);
    }
    if parent.is_shorter_than(CHAINS) || is_short || inner.walks(last, Walk::Irregular) {
        return None;
    }
    if inner.streams(last) {
        return rows_side_by_side(plan, inner);
    }
    keep_sums_in_registers(plan, inner, last - 1);
    None
}

/// Where each result of a row is a term of the later ones, a few finished results at a time can
/// update all the later ones in lanes.
fn pass_results_on(plan: &mut Plan, inner: &Inner) -> Option<Jam> {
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
fn keep_short_runs_apart(plan: &mut Plan, name: &str, least: i64) {
    for name in plan.keep_short_apart(&[name], least).unwrap_or_default() {
        let site = plan.session.find(&name).ok();
        if let Some(inner) = site.and_then(|site| Inner::new(&site, &plan.session.program)) {
            keep_sums_in_registers(plan, &inner, inner.loops.len() - 2);
        }
    }
}

fn is_independent(plan: &Plan, own: &Loop) -> bool {
    // Asking may add a requirement, and only steps may change the program.
    plan.session.clone().carried(&own.site).is_ok_and(|carried| carried.is_none())
}

/// Where a row is updated from one of its own elements, as in shortest paths, only the iteration
/// that overwrites that element stands between two free loops.
fn split_at_pivot(plan: &mut Plan, inner: &Inner) -> bool {
    let own = inner.last();
    let Some(pivot) = inner.pivot() else { return false };
    let split = |plan: &mut Plan| {
        for at in [pivot.clone() + 1, pivot.clone()] {
            let at = plan.session.program.show(&at.to_expr());
            let made = plan.apply(Split { target: own.name.clone(), at })?;
            plan.settled.extend(made);
        }
        Ok(())
    };
    plan.attempt("a split at the pivot", split).is_some()
}

/// Moves sums in memory to variables, over as many of the loops inside `level` as are perfect.
fn keep_sums_in_registers(plan: &mut Plan, inner: &Inner, level: usize) {
    let is_summed = |own: &&Loop| own.is_perfect && inner.updates().any(|store| !store.moves(own.var));
    if let Some(outermost) = inner.loops[level + 1..].iter().rev().take_while(is_summed).last() {
        // Without this the sums are merely slower.
        let _ = plan.apply(ScalarReplace(outermost.name.clone()));
    }
}

fn vectorize_outer(plan: &mut Plan, inner: &Inner, level: usize) -> Outcome<Option<Jam>> {
    let own = &inner.loops[level];
    let is_shared = |outer: &&Loop| {
        let reuses = inner.operands().any(|load| load.moves(own.var) && !load.moves(outer.var));
        let is_rectangle = inner.loops[level..].iter().all(|inside| !inside.depends_on(outer));
        reuses && is_rectangle && inner.sums() > 0 && !outer.is_shorter_than(ROWS) && outer.is_perfect
    };
    let rows = inner.loops[..level].last().filter(is_shared).filter(|outer| is_independent(plan, outer));
    let budget = i64::from(plan.session.isa().vector_registers()) / 2 / (inner.sums() as i64).max(1);
    let registers = match rows {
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

/// Sums or recurrences along rows: each is a chain of dependent operations, so several run at once.
fn rows_side_by_side(plan: &mut Plan, inner: &Inner) -> Option<Jam> {
    let last = inner.loops.len() - 1;
    let (parent, own) = (&inner.loops[last - 1], inner.last());
    if inner.sums() > 0 && inner.accesses.iter().any(|access| access.is_write && access.moves(own.var)) {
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
    let in_lanes = inner.sums() > 0 && !own.depends_on(parent) && !is_small;
    if in_lanes && rows_in_lanes(plan, inner) {
        return None;
    }
    // In the rest of a strip the sums are so short that the CPU overlaps them by itself.
    let chains = if own.depends_on(parent) { ROWS } else { CHAINS };
    (!inner.is_in_strip() && !is_small)
        .then(|| (parent.name.clone(), (chains / (inner.sums() as i64).max(1)).max(2)))
}

/// Gives each row's sum a lane. What the rows gather from their sums, such as the greatest, moves to
/// a loop of its own.
fn rows_in_lanes(plan: &mut Plan, inner: &Inner) -> bool {
    let [.., parent, own] = &inner.loops[..] else { return false };
    let vectorize = |plan: &mut Plan| plan.apply(Vectorize { target: parent.name.clone(), registers: 1 });
    let apart = |plan: &mut Plan| {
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
