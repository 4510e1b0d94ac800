//! Nests that read along one loop and write along another.

use crate::analysis::stride::Stride;
use crate::ir::{Access, LoopName};
use crate::request::Named;
use crate::request::steps::{Interchange, KeepScalar, Tile, Vectorize};
use crate::schedule::Outcome;
use crate::schedule::auto::Planner;
use crate::schedule::auto::inner::{Inner, Loop};

/// The side of a tile whose loads are transposed in registers.
const TILE: i64 = 64;
/// The side of a tile that moves an element at a time. Its rows fit one set of the cache.
const SCALAR_TILE: i64 = 8;
/// With a shorter side, the nest is quickest as it is written.
const LEAST_SIDE: i64 = 12;

pub fn plan(plan: &mut Planner, inner: &Inner) {
    let last = inner.loops.len() - 1;
    if inner.sums() > 0 || !inner.walks(last, Stride::is_far) || inner.last().is_shorter_than(SCALAR_TILE) {
        return;
    }
    let perfect = (0..last).rev().take_while(|level| inner.loops[*level].is_perfect);
    if let Some(level) = perfect.into_iter().find(|level| crosses(inner, *level)) {
        plan.attempt("a tiled transposition", |plan| transpose(plan, inner, level));
    }
}

/// Whether every access streams along the innermost loop or that at `level`, and some only along each.
fn crosses(inner: &Inner, level: usize) -> bool {
    let (outer, own) = (&inner.loops[level], inner.last());
    let streams = |access: &Access| [outer, own].iter().any(|along| access.stride(along.var).is_near());
    inner.accesses.iter().all(|access| streams(access) || !access.moves(own.var))
        && inner.updates().all(|store| store.moves(outer.var))
        && inner.walks(level, Stride::is_far)
        && !outer.is_shorter_than(SCALAR_TILE)
}

/// Tiles both loops and stores whole vectors; `vectorise` transposes the loads in registers.
fn transpose(plan: &mut Planner, inner: &Inner, level: usize) -> Outcome {
    let (outer, own) = (&inner.loops[level], inner.last());
    let stores_along = |along: &Loop| {
        let mut stores = inner.accesses.iter().filter(|access| access.is_store);
        stores.all(|store| store.stride(along.var).is_near())
    };
    let lanes = [outer, own].into_iter().find(|along| stores_along(along) && !own.depends_on(outer));
    let side = if lanes.is_some() { plan.session.scaled(TILE).max(16) } else { SCALAR_TILE };
    if lanes.is_some() {
        let small = plan.keep_small_apart([outer, own].map(|it| (it.name.clone(), LEAST_SIDE)).to_vec())?;
        plan.settled.extend(small);
    } else {
        plan.keep_short_apart(&[&outer.name, &own.name], plan.session.scaled(TILE))?;
    }
    let mut order: Vec<LoopName> =
        inner.loops[level..inner.loops.len() - 1].iter().map(|it| it.name.clone()).collect();
    if order.len() > 1 {
        order.rotate_left(1);
        plan.apply(Interchange(order))?;
    }
    plan.apply(Tile(Named([outer, own].map(|it| (it.name.clone(), side)).to_vec())))?;
    plan.settled.insert(own.name.clone());
    let Some(lanes) = lanes else { return plan.apply(KeepScalar(outer.name.clone())).map(drop) };
    if lanes.var == own.var {
        plan.apply(Interchange(vec![own.name.clone(), outer.name.clone()]))?;
    }
    plan.apply(Vectorize { target: lanes.name.clone(), registers: 1 }).map(drop)
}
