//! Brings a nest back to its textbook form, which the other plans look for.

use super::Planner;
use crate::analysis::poly::Poly;
use crate::ir::{BinaryOp, Expr, ExprKind, LoopName, Program, Site, distinct_accesses, walk_exprs};
use crate::request::Formula;
use crate::request::steps::{Distribute, Unflatten, Untile};
use crate::schedule::auto::inner::Inner;
use crate::schedule::formula::formula_of;

/// Removes the kernel's own tiles, if they all can go.
pub fn remove_tiles(plan: &mut Planner, nest: &Site) {
    let program = &plan.session.program;
    let tiled = nest.loops(program).into_iter().filter(|site| Untile::applies(program, site));
    let tiled: Vec<LoopName> = tiled.map(|site| plan.name(&site)).collect();
    plan.attempt("removing the tiles", |plan| {
        tiled.into_iter().try_for_each(|name| plan.apply(Untile(name)).map(drop))
    });
}

/// Gives rows and columns to each loop that divides its counter into them around an inner loop.
pub fn unflatten_indices(plan: &mut Planner, nest: &Site) {
    for name in plan.names(nest) {
        let (Ok(site), program) = (plan.session.find(&name), &plan.session.program) else { continue };
        if let Some(width) =
            divisor(program, &site).filter(|_| !site.is_innermost(program) && !holds_planes(plan, &site))
        {
            let _ =
                formula_of(program, &width).and_then(|width| plan.apply(Unflatten { target: name, width }));
        }
    }
}

/// Whether each iteration only maps whole planes, a row at a time. Its divisions then cost nothing,
/// and the short loops that they would become would draw the lanes away from the rows.
fn holds_planes(plan: &Planner, site: &Site) -> bool {
    let (inners, depth) = (plan.inners(site), site.outer_loops(&plan.session.program).len());
    let maps_a_row = |inner: &Inner| {
        let own = inner.last().var;
        inner.loops.len() > depth + 2
            && inner.sums() == 0
            && inner.accesses.iter().all(|access| access.moves(own))
            && inner.accesses.iter().any(|access| access.is_along(own))
    };
    !inners.is_empty() && inners.iter().all(maps_a_row)
}

/// What the body divides the loop's counter by, where that is not a constant.
fn divisor(program: &Program, site: &Site) -> Option<Expr> {
    let (counted, mut found) = (site.counted(program), None);
    walk_exprs(&counted.body, &mut |part| {
        if let ExprKind::Binary(BinaryOp::FloorDiv | BinaryOp::FloorMod, left, right) = part.kind()
            && left.as_var() == Some(counted.var)
            && right.as_int().is_none()
        {
            found = Some(right.clone());
        }
    });
    found
}

/// Gives each flat pass in a loop over time, such as a `memcpy`, the shape of the deepest sweep.
pub fn unflatten_passes(plan: &mut Planner, time: &Site) {
    let program = &plan.session.program;
    let body = time.body(program);
    let sweeps = body.each().filter(|site| site.as_loop(program).is_some());
    let (flat, nests): (Vec<Site>, Vec<Site>) = sweeps.partition(|site| site.is_innermost(program));
    let deepest = nests.iter().map(|nest| nest.perfect_nest(program)).max_by_key(Vec::len);
    let Some(widths) = deepest.and_then(|loops| widths(program, &loops)) else { return };
    let is_whole = |site: &&Site| Poly::of(&site.counted(program).end).degree() > widths.len();
    let names: Vec<LoopName> = flat.iter().filter(is_whole).map(|site| plan.name(site)).collect();
    for mut target in names {
        for width in &widths {
            let Ok(made) = plan.apply(Unflatten { target, width: width.clone() }) else { break };
            target = made[0].clone();
        }
    }
}

/// Gives each border a loop of its own, where one in a loop over time sets both ends of the grid.
pub fn part_borders(plan: &mut Planner, time: &LoopName) {
    let Ok(time) = plan.session.find(time) else { return };
    let (program, body) = (&plan.session.program, time.body(&plan.session.program));
    let sets_both_ends = |site: &Site| {
        let mut stores = distinct_accesses(site.stmts(program)).into_iter().filter(|own| own.is_store);
        let Some(first) = stores.next() else { return false };
        stores.any(|own| {
            own.buffer == first.buffer && Poly::of(&own.offset).exceeds(&Poly::of(&first.offset)).is_none()
        })
    };
    let loops = body.each().filter(|site| site.as_loop(program).is_some() && sets_both_ends(site));
    let nests: Vec<Vec<LoopName>> = loops.map(|site| plan.names(&site)).collect();
    for nest in nests {
        let _ = nest.into_iter().rev().try_for_each(|name| plan.apply(Distribute(name)).map(drop));
    }
}

/// The lengths of a row, of a plane in rows, and so on, of what a perfect nest stores to.
fn widths(program: &Program, loops: &[Site]) -> Option<Vec<Formula>> {
    let store = distinct_accesses(loops.last()?.stmts(program)).into_iter().find(|own| own.is_store)?;
    let strides = loops.iter().rev().map(|site| store.slope(site.counted(program).var));
    let strides: Vec<Poly> = strides.collect::<Option<_>>()?;
    strides.windows(2).map(|pair| formula_of(program, &pair[1].divide(&pair[0]).0.to_expr()).ok()).collect()
}
