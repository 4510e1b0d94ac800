//! Whether staging pays: what a view adds to each access, and how often an element is accessed.

use std::collections::BTreeSet;

use super::window::slope;
use crate::analysis::cost::USUAL_TRIPS;
use crate::analysis::poly::Poly;
use crate::analysis::reduction::reduction;
use crate::analysis::uses::Use;
use crate::ir::{BinaryOp, Expr, ExprKind, For, Program, Stmt, StmtKind, any_stmt};
use crate::mapping::{Step, Viewed, divides};

// Costs are in units of one contiguous access in vector code.
const OPERATION: f64 = 0.5;
const STRIDE: f64 = 3.0;
const DIVISION: f64 = 2.5;
const PERMUTATION: f64 = 8.0;
/// The price of a copy through scratch that stays in cache.
pub const STRIP: f64 = 2.0;
/// The price of a copy through scratch of any size.
pub const WHOLE: f64 = 4.0;

const SMALLEST_TILE: i64 = 16;

/// The accesses that take the time: not those in a remainder loop, in a version for small sizes,
/// or beside a loop with accesses of its own.
pub fn hot(sites: Vec<Use<'_>>) -> Vec<Use<'_>> {
    let outer = sites.iter().flat_map(|site| site.loops.iter().rev().skip(1).flatten());
    let outer: BTreeSet<_> = outer.map(|counted| counted.var).collect();
    let is_remainder = |counted: &&For| {
        let mut rounds = |part: &Expr| part.as_division().is_some_and(|(_, by)| by.as_int().is_some());
        counted.start.contains(&mut rounds) && !counted.end.contains(&mut rounds)
    };
    let is_hot = |site: &&Use| {
        let is_beside = site.innermost().is_some_and(|counted| outer.contains(&counted.var));
        !site.is_alternative && !is_beside && !site.innermost().as_ref().is_some_and(is_remainder)
    };
    let hot: Vec<Use> = sites.iter().filter(is_hot).cloned().collect();
    if hot.is_empty() { sites } else { hot }
}

/// Whether permuted elements are accessed where no counted loop lets them be fetched ahead.
pub fn waits_for_memory(viewed: &Viewed, sites: &[Use]) -> bool {
    let mut paths = viewed.stack.iter().flat_map(|view| view.reaches()).map(|reach| &reach.path);
    paths.any(|path| path.tables().next().is_some())
        && sites.iter().any(|site| site.loops.last().is_some_and(Option::is_none))
}

/// What fusing costs beyond one trip through the view, for each element.
pub fn repeated(program: &Program, viewed: &Viewed, sites: &[Use]) -> f64 {
    (accesses_per_element(sites) - 1.0).max(0.0) * per_access(program, viewed, sites)
}

/// What fusing costs, even for one trip through the view, where that keeps a loop from the vector
/// code that a copy would have.
pub fn hindrance<'a>(program: &Program, viewed: &Viewed, sites: &'a [Use<'a>]) -> f64 {
    let is_scalar = |site: &Use| {
        site.innermost().is_some_and(|counted| !counted.independent || adds_in_order(program, counted))
    };
    // Each subscript that is divided ends the pieces of a loop at other places.
    let has_neighbour = |pair: &[Use<'a>]| {
        pair[0].offset != pair[1].offset
            && pair[0].innermost().map(|own| own.var) == pair[1].innermost().map(|own| own.var)
    };
    if sites.iter().any(|site| runs_rows_side_by_side(program, site)) {
        per_access(program, viewed, sites)
    } else if sites.iter().any(|site| site.lanes == 1 && is_scalar(site)) {
        f64::from(program[viewed.memory()].element != program[viewed.buffer].element) * STRIDE
    } else {
        f64::from(sites.windows(2).any(has_neighbour) && is_divided(program, viewed, sites)) * DIVISION
    }
}

/// Whether an access is in a long sum for each row, which only several rows at once can vectorise.
pub fn runs_rows_side_by_side(program: &Program, site: &Use) -> bool {
    let [.., Some(_), Some(inner)] = site.loops.as_slice() else { return false };
    inner.constant_trips().is_none_or(|trips| trips > SMALLEST_TILE.into()) && adds_in_order(program, inner)
}

fn adds_in_order(program: &Program, counted: &For) -> bool {
    let is_float =
        |stmt: &Stmt| matches!(&stmt.kind, StmtKind::Assign(_, value) if value.scalar().is_float());
    any_stmt(&counted.body, &mut |stmt| is_float(stmt) && reduction(stmt, program) == Some(BinaryOp::Add))
}

fn is_divided(program: &Program, viewed: &Viewed, sites: &[Use]) -> bool {
    sites
        .iter()
        .any(|site| site.offset.as_ref().is_none_or(|offset| divides(program, viewed, offset, &site.facts)))
}

fn per_access(program: &Program, viewed: &Viewed, sites: &[Use]) -> f64 {
    let is_divided = is_divided(program, viewed, sites);
    let step = |step: &Step| match step {
        Step::Offset(_) => 0.0,
        Step::Stride(_) => STRIDE,
        Step::Permute { .. } => PERMUTATION,
        Step::Grid(grid) => f64::from(!grid.stride.is(1)) * STRIDE + f64::from(is_divided) * DIVISION,
    };
    let mut total = 0.0;
    for side in viewed.stack.iter().filter_map(|view| view.read.as_ref()) {
        total += side.reaches.iter().flat_map(|reach| &reach.path.steps).map(step).sum::<f64>();
        total += side.reaches.len().saturating_sub(1) as f64;
        side.value.walk(&mut |part| {
            total += match part.kind() {
                ExprKind::Call(..) => PERMUTATION,
                ExprKind::Binary(..) if part.scalar().is_float() => OPERATION,
                ExprKind::Cast(_) if part.scalar() == program[viewed.buffer].element => 2.0 * OPERATION,
                _ => 0.0,
            };
        });
    }
    total
}

/// An estimate of how often the kernel accesses one element.
pub fn accesses_per_element(sites: &[Use]) -> f64 {
    let mut seen = BTreeSet::new();
    let distinct = sites.iter().filter(|site| {
        let innermost = site.innermost().map(|counted| counted.var);
        site.offset.is_none() || seen.insert((site.offset.clone(), site.is_store, innermost))
    });
    let (looped, straight): (Vec<&Use>, Vec<&Use>) = distinct.partition(|site| !site.loops.is_empty());
    // A load and a store of one element are one trip each way.
    let count = |is_store: bool| {
        looped.iter().filter(|site| site.is_store == is_store).map(|site| visits(site)).sum::<f64>()
    };
    count(false).max(count(true)).max(f64::from(!straight.is_empty()))
}

fn is_over_tiles(counted: &For, site: &Use) -> bool {
    let loops = || site.loops.iter().flatten();
    let marks_tile = |part: &Expr| match part.as_var() {
        Some(var) if var == counted.var => counted.step > 1,
        Some(var) => !site.facts.is_known_at_entry(part) && loops().all(|other| other.var != var),
        None => false,
    };
    let mut inner = loops().skip_while(|other| other.var != counted.var).skip(1);
    counted.step >= SMALLEST_TILE || inner.any(|inner| inner.start.contains(&mut |part| marks_tile(part)))
}

/// How often one access reaches an element, on average over the elements that its loops sweep.
fn visits(site: &Use) -> f64 {
    let Some(offset) = &site.offset else { return USUAL_TRIPS };
    let (mut visits, mut slopes) = (f64::from(site.lanes), Vec::new());
    for counted in &site.loops {
        let Some(counted) = counted else {
            visits *= if site.loops.len() > 1 { USUAL_TRIPS } else { 1.0 };
            continue;
        };
        let own = slope(offset, counted.var);

        // A loop over tiles repeats an access seldom, beside the work that each tile does.
        if own.is_zero() && is_over_tiles(counted, site) {
            continue;
        }
        if own.is_zero() || slopes.contains(&own) || slopes.contains(&-own.clone()) {
            visits *= counted.constant_trips().map_or(USUAL_TRIPS, |trips| trips.max(1) as f64);
        } else {
            let is_tile_start = site.loops.iter().flatten().any(|inner| inner.start.uses(counted.var));
            visits /= if is_tile_start { 1.0 } else { counted.step as f64 };
            slopes.push(own);
        }
    }
    let spacing = slopes.iter().filter_map(Poly::as_constant).map(i128::abs).min().unwrap_or(1);
    visits / spacing as f64
}
