//! Nests that hand whole frames to one another. Those that are cheaper to work out where they are
//! read go, and the others run together through line buffers.

use crate::analysis::stride::MOST_NEAR;
use std::collections::{BTreeMap, BTreeSet};

use super::planner::Planner;
use super::{MOST_STATEMENTS, product, sweep, tabulate};
use crate::analysis::cost::instructions;
use crate::analysis::poly::Poly;
use crate::analysis::stride::Stride;
use crate::ir::{
    Access, BufferId, Expr, For, LoopMode, LoopName, Site, accesses, count_nodes, count_stmts,
    distinct_accesses, has_loop, loaded_buffers, stored_buffers,
};
use crate::request::steps::{
    Distribute, Interchange, LineBuffer, Recompute, Unflatten, Unroll, UnrollAndJam, Vectorize,
};
use crate::schedule::formula::formula_of;
use crate::schedule::frames::{drop_needless_clears, is_temporary, needless_clears};
use crate::schedule::frames::{has_rows, suits_lanes};
use crate::schedule::steps::Producer;
use crate::schedule::{Outcome, Refusal};
use crate::target::Isa;

/// A longer pipeline is cut after so many stages.
const MOST_STAGES: usize = 16;

/// A loop that repeats stages is written out up to this many times.
const MOST_REPEATS: i128 = 4;

/// A larger body runs out of registers.
const MOST_INLINED_NODES: usize = 600;

/// A narrower strip would read too little of each row at a time.
const LEAST_STRIP: i64 = 512;

/// Plans the pipelines that no loop is around.
pub fn plan_outermost(plan: &mut Planner) {
    each_block(plan, true);
}

/// Plans those in the loops that no other plan has taken.
pub fn plan_repeated(plan: &mut Planner) {
    each_block(plan, false);
}

fn each_block(plan: &mut Planner, is_outermost: bool) {
    let program = &plan.session.program;
    let mut blocks: BTreeMap<Site, Vec<LoopName>> = BTreeMap::new();
    for site in plan.session.loops() {
        if site.outer_loops(program).is_empty() == is_outermost && plan.session.may_allocate() {
            blocks.entry(site.with_range(0..0)).or_default().push(plan.name(&site));
        }
    }
    for names in blocks.into_values() {
        let nests = open_nests(plan, &names);
        if has_frames(plan, &nests, is_outermost) {
            plan.attempt("a pipeline", |plan| pipeline(plan, &names, is_outermost));
        }
    }
}

/// Those of these loops that no other plan has, or would do more for.
fn open_nests(plan: &Planner, names: &[LoopName]) -> Vec<Site> {
    let (program, clears) = (&plan.session.program, needless_clears(&plan.session.program));
    let is_open = |site: &Site| {
        !clears.contains(site)
            && count_stmts(site.stmts(program)) <= MOST_STATEMENTS
            && plan.names(site).iter().all(|name| !plan.settled.contains(name) && !plan.small.contains(name))
            && !product::is_in(plan, site)
    };
    names.iter().filter_map(|name| plan.session.find(name).ok()).filter(is_open).collect()
}

/// Whether one nest reads what another wrote. Inside a loop, only a temporary is worth the search.
fn has_frames(plan: &Planner, nests: &[Site], is_outermost: bool) -> bool {
    let (program, mut written) = (&plan.session.program, BTreeSet::<BufferId>::new());
    nests.iter().any(|site| {
        let stmts = site.stmts(program);
        let is_frame =
            |buffer: &BufferId| is_temporary(program, *buffer) || (is_outermost && has_rows(program, site));
        let reads = loaded_buffers(stmts).intersection(&written).any(is_frame);
        written.extend(stored_buffers(stmts));
        reads
    })
}

fn pipeline(plan: &mut Planner, names: &[LoopName], is_outermost: bool) -> Outcome {
    let mut names: Vec<LoopName> = open_nests(plan, names).iter().map(|site| plan.name(site)).collect();
    names = names.into_iter().flat_map(|name| written_out(plan, name)).collect();
    names = names.iter().flat_map(|name| ends_apart(plan, &names, name)).collect();
    names.iter_mut().for_each(|name| by_rows(plan, name));
    unflatten(plan, &mut names);
    for name in names
        .iter()
        .filter_map(|name| plan.session.find(name).ok())
        .flat_map(|it| plan.names(&it))
        .collect::<Vec<_>>()
    {
        tabulate(plan, name);
    }
    let count = names.len();
    names.retain(|name| !is_cheaper_again(plan, name) || plan.apply(Recompute(name.clone())).is_err());
    let mut gained = names.len() < count;
    let all = names.clone();
    names.retain(|name| is_border(plan, &all, name) || choose_lanes(plan, name));
    let (mut rest, mut refusal) = (&names[..], None);
    while rest.len() > 1 {
        let mut tries = (2..=rest.len().min(MOST_STAGES)).rev();
        let fused = tries.find(|count| {
            let outcome = line_buffer(plan, &rest[..*count], is_outermost);
            outcome.map_err(|new| refusal.get_or_insert(new)).is_ok()
        });
        gained |= fused.is_some();
        rest = &rest[fused.unwrap_or(1)..];
    }
    match refusal {
        Some(refusal) if gained => plan.reject("one pipeline of all stages", &refusal),
        _ if gained => {}
        _ => {
            return Err(refusal
                .unwrap_or_else(|| Refusal::because("fewer than two nests go down their rows in step")));
        }
    }
    Ok(())
}

/// Unrolls a loop that runs some stages a few times, and returns the nests that take its place.
fn written_out(plan: &mut Planner, name: LoopName) -> Vec<LoopName> {
    let (Ok(site), program) = (plan.session.find(&name), &plan.session.program) else { return Vec::new() };
    let counted = site.counted(program);
    let repeats = counted.body.iter().filter(|stmt| stmt.is_loop()).count() > 1
        && accesses(&counted.body).iter().all(|access| !access.is_store || !access.moves(counted.var));
    let Some(by @ 2..=MOST_REPEATS) = counted.constant_trips().filter(|_| repeats) else { return vec![name] };
    let (inside, depth) = (plan.names(&site), site.outer_loops(program).len());
    let Ok(made) = plan.apply(Unroll { target: name.clone(), by: by as i64 }) else { return vec![name] };
    let nests =
        plan.session.loops().into_iter().filter(|it| it.outer_loops(&plan.session.program).len() == depth);
    nests.map(|it| plan.name(&it)).filter(|it| inside.contains(it) || made.contains(it)).collect()
}

/// Whether a loop goes along single rows of a temporary frame.
fn is_border(plan: &Planner, names: &[LoopName], name: &LoopName) -> bool {
    let program = &plan.session.program;
    let Some(site) = plan.session.find(name).ok().filter(|site| !has_rows(program, site)) else {
        return false;
    };
    let own = accesses(site.stmts(program));
    let shares_a_frame = |nest: Site| {
        let is_shared =
            |it: &Access| own.iter().any(|mine| mine.buffer == it.buffer) && is_temporary(program, it.buffer);
        let var = nest.counted(program).var;
        accesses(nest.stmts(program)).iter().any(|access| access.stride(var).is_far() && is_shared(access))
    };
    names.iter().filter_map(|other| plan.session.find(other).ok()).any(shares_a_frame)
}

/// Parts a loop that sets both the top and the bottom border, and returns the loops that take its place.
fn ends_apart(plan: &mut Planner, names: &[LoopName], name: &LoopName) -> Vec<LoopName> {
    let (Ok(site), program) = (plan.session.find(name), &plan.session.program) else { return Vec::new() };
    let body = &site.counted(program).body;
    let is_wanted = body.len() > 1
        && !has_loop(body)
        && is_border(plan, names, name)
        && Poly::of(&site.counted(program).end).degree() < 2;
    let made = if is_wanted { plan.apply(Distribute(name.clone())).unwrap_or_default() } else { Vec::new() };

    plan.session.loop_names().into_iter().filter(|it| it == name || made.contains(it)).collect()
}

/// Turns a nest that walks down columns, and names its new outermost loop.
fn by_rows(plan: &mut Planner, name: &mut LoopName) {
    let (Ok(site), program) = (plan.session.find(name), &plan.session.program) else { return };
    let Some(inner) = site.only_inner(program) else { return };
    let (outer, next) = (site.counted(program).var, inner.counted(program).var);
    let mut stores = accesses(site.stmts(program)).into_iter().filter(|own| own.is_store && own.moves(next));
    let rows = plan.name(&inner);
    if stores.any(|store| store.stride(outer).is_near() && store.stride(next).is_far())
        && plan.apply(Interchange(vec![rows.clone(), name.clone()])).is_ok()
    {
        *name = rows;
    }
}

/// Gives each flat pass the rows of a frame that it shares with a nest that has some.
fn unflatten(plan: &mut Planner, names: &mut [LoopName]) {
    let mut left: BTreeSet<usize> = (0..names.len()).collect();
    while let Some((at, width)) =
        left.iter().find_map(|at| Some((*at, shared_width(plan, names, &names[*at])?)))
    {
        left.remove(&at);
        let step = formula_of(&plan.session.program, &width.to_expr())
            .map(|width| Unflatten { target: names[at].clone(), width });
        if let Ok(made) = step.and_then(|step| plan.apply(step)) {
            names[at] = made[0].clone();
        }
    }
}

/// The iterations of a flat loop that make one row of some other nest's.
fn shared_width(plan: &Planner, names: &[LoopName], name: &LoopName) -> Option<Poly> {
    let program = &plan.session.program;
    let site = plan.session.find(name).ok().filter(|site| !has_rows(program, site))?;
    let flat = site.counted(program);
    let own = distinct_accesses(&flat.body);
    let nests = names.iter().filter_map(|other| plan.session.find(other).ok()).filter(|it| *it != site);
    let widths = |nest: Site| {
        let rows = nest.counted(program);
        let shared = distinct_accesses(&rows.body)
            .into_iter()
            .filter(|it| has_loop(&rows.body) && !it.stride(rows.var).is_near());
        let width = |other: Access| {
            let step = own.iter().find(|it| it.buffer == other.buffer)?.slope(flat.var)?;
            let offset = Poly::of(&other.offset);
            let pitch = offset.divide(&Poly::of(offset.atoms().find(|atom| atom.uses(rows.var))?)).0;
            let (width, rest) = pitch.divide(&step);
            let (height, left) = Poly::of(&flat.end).divide(&width);
            let is_whole =
                rest.is_zero() && left.is_zero() && height.as_constant().is_none_or(|rows| rows > 1);
            Some(width).filter(|width| is_whole && width.as_constant().is_none_or(|columns| columns > 1))
        };
        shared.filter_map(width).collect::<Vec<_>>()
    };
    nests.flat_map(widths).min_by_key(Poly::content)
}

/// Whether the copies of a nest's body would take no more than storing and loading its results.
fn is_cheaper_again(plan: &Planner, name: &LoopName) -> bool {
    let mut session = plan.session.clone();
    drop_needless_clears(&mut session.program);
    let Ok(producer) = session.find(name).and_then(|site| Producer::new(&session, &site)) else {
        return false;
    };
    let (program, mut points) = (&session.program, BTreeMap::new());
    for reading in &producer.readings {
        let (depth, reader) = (reading.point.len(), reading.nest.stmts(program));
        let moves_along = |(at, counted): (&Expr, &For)| {
            matches!(Stride::of(at, counted.var, &Default::default()), Stride::Near(1..))
        };
        let Some(taps) = reading.loops.get(depth..) else { return false };
        let size = count_nodes(reader) + count_nodes(&producer.body);
        if !reading.point.iter().zip(&reading.loops).all(moves_along)
            || !suits_lanes(reader)
            || size > MOST_INLINED_NODES
        {
            return false;
        }
        let fixed = taps.iter().map(For::expected_trips).product::<f64>();
        points.insert((reading.nest.clone(), reading.point.clone()), fixed);
    }
    let stores = 2.0 * distinct_accesses(&producer.body).iter().filter(|it| it.is_store).count() as f64;
    let (copies, work) = (points.values().sum::<f64>(), instructions(&producer.body, Isa::Portable) - stores);
    let nest = session.find(name).map(|site| site.stmts(program).to_vec()).unwrap_or_default();
    suits_lanes(&nest) && (copies - 1.0) * work <= stores + copies
}

/// Marks the vector loops of a stage while its subscripts are plain. A nest that would rather run
/// several rows together is no stage.
fn choose_lanes(plan: &mut Planner, name: &LoopName) -> bool {
    let Some(site) = plan.session.find(name).ok().filter(|site| has_rows(&plan.session.program, site)) else {
        return false;
    };
    let mut trial = plan.clone();
    let mut jams = Vec::new();
    for own in plan.names(&site) {
        let Some(inner) = trial.inner(&own) else { continue };
        jams.extend(sweep::choose_vectors(&mut trial, &inner));
        // In a ring, two rows can no longer be told apart.
        let stores = || inner.accesses.iter().filter(|access| access.is_store);
        let is_mixed = stores()
            .any(|store| inner.accesses.iter().any(|it| it.buffer == store.buffer && apart(it, store)));
        let is_plain = |site: Site| {
            site.ancestors()
                .map(|it| it.0)
                .chain([site.clone()])
                .all(|it| it.as_loop(&trial.session.program).is_none_or(|it| it.mode == LoopMode::Plain))
        };
        if is_mixed && own != *name && trial.session.find(&own).is_ok_and(is_plain) {
            let _ = trial.apply(Vectorize { target: own, registers: 1 });
        }
    }
    let is_plain =
        trial.session.find(name).is_ok_and(|it| it.counted(&trial.session.program).mode == LoopMode::Plain);
    if !is_plain || jams.iter().any(|(target, _)| target == name) {
        return false;
    }
    for (target, by) in jams {
        let _ = trial.apply(UnrollAndJam { target, by });
    }
    *plan = trial;
    true
}

/// Whether two accesses are more than a few elements apart.
fn apart(a: &Access, b: &Access) -> bool {
    Poly::of(&a.offset).exceeds(&Poly::of(&b.offset)).is_none_or(|gap| gap.abs() > MOST_NEAR)
}

/// Fuses these stages, in strips if whole rows might not fit the cache.
fn line_buffer(plan: &mut Planner, loops: &[LoopName], is_outermost: bool) -> Outcome {
    let session = &plan.session;
    let whole = LineBuffer {
        loops: loops.to_vec(),
        rows: 1,
        strip: 0,
        join: true,
        parallel: session.variant.threads,
    };
    let bytes = whole.bytes_per_column(session)?;
    if bytes == 0 && !is_outermost {
        return Err(Refusal::because("no temporary would be folded"));
    }
    let strip = (session.target.machine.l2 as i64 / 2 / bytes.max(1)).max(session.scaled(LEAST_STRIP));
    let step = LineBuffer { strip: 1 << strip.ilog2(), ..whole.clone() };
    let is_wide = bytes > 0 && strip < session.scaled(WIDEST_IMAGE);
    let inside: Vec<LoopName> =
        loops.iter().filter_map(|it| session.find(it).ok()).flat_map(|it| plan.names(&it)).collect();
    let made = match is_wide.then(|| plan.session.apply(step)) {
        Some(Ok(made)) => made,
        _ => plan.session.apply(whole)?,
    };
    plan.settled.extend(inside.into_iter().chain(made));
    Ok(())
}

/// Strips that are wider than this would never cut a row.
const WIDEST_IMAGE: i64 = 8192;
