//! Whether the iterations of one loop depend on each other.

use super::exact::Pair;
use super::guard::has_long_bounds;
use super::quick::{Quick, nonzero_step};
use super::{Dependence, Exact, Place, Region, Subscripts};
use crate::analysis::dependence::Gap;
use crate::analysis::dependence::Meeting;
use crate::analysis::dependence::gaps;
use crate::analysis::facts::Facts;
use crate::analysis::isl::{Answer, Failure, Isl};
use crate::analysis::poly::Poly;
use crate::ir::{Expr, For, FunctionId, LoopMode, Program, Site};
use crate::request::IslUse;

/// A loop with more accesses than this is left unmarked, which keeps generated kernels linear.
const MOST_ACCESSES: usize = 600;
const DEEPEST_WINDOW: usize = 2;

/// The answer for one loop, which holds if the arguments meet the assumptions.
pub struct Carried {
    /// A reduction only if there is no other.
    pub dependence: Option<Dependence>,
    pub assumptions: Vec<Expr>,
}

/// Sets `For::independent` on the loops that could run in lanes. For an innermost loop, it may
/// require that rows do not overlap or that an increment is not zero.
pub fn mark_independent(program: &mut Program, usage: IslUse, budget: u32) {
    let mut at_entry = Facts::at_entry(program);
    for function in (0..program.functions.len() as u32).map(FunctionId) {
        // Inner loops go first, so that outer ones gain from what they require.
        for site in Site::body_of(program, function).loops(program).into_iter().rev() {
            if site.counted(program).independent || !may_run_in_lanes(program, &site) {
                continue;
            }
            let assumptions = touches_own_memory(program, &site, &at_entry, Isl::new(usage, budget).ok());
            site.counted_mut(program).independent = assumptions.is_some();
            for assumption in assumptions.unwrap_or_default() {
                at_entry.assume(&assumption);
                program.require(assumption, super::APART);
            }
        }
    }
}

/// Whether the loops inside could run in lockstep, and have no lanes of their own. Other loops have
/// no use for the mark.
fn may_run_in_lanes(program: &Program, site: &Site) -> bool {
    let var = site.counted(program).var;
    let inside = site.body(program).loops(program);
    if !inside.is_empty() && has_long_bounds(site.counted(program)) {
        return false;
    }
    // A window that slides with the loop has a fixed length, once any clamped borders are split off.
    let is_window = inside.iter().all(|inner| site.loops_around(inner, program).len() <= DEEPEST_WINDOW);
    let is_fixed = |For { start, end, .. }: &For| {
        let slides = !(Poly::of(end) - Poly::of(start)).uses(var)
            || start.contains(&mut Expr::is_extreme)
            || end.contains(&mut Expr::is_extreme);
        !(start.uses(var) || end.uses(var)) || (is_window && slides)
    };
    inside
        .iter()
        .map(|inner| inner.counted(program))
        .all(|inner| !matches!(inner.mode, LoopMode::Vector { .. }) && is_fixed(inner))
}

/// The assumptions under which no iteration touches memory that another writes.
fn touches_own_memory(
    program: &Program,
    site: &Site,
    at_entry: &Facts,
    isl: Option<Isl>,
) -> Option<Vec<Expr>> {
    let mut region = Region::of_memory(program, site, at_entry);
    region.accesses.retain(|access| matches!(access.place, Place::Buffer(_)));
    if region.obstacles.iter().any(|obstacle| obstacle.hides_accesses)
        || region.accesses.len() > MOST_ACCESSES
    {
        return None;
    }

    let (pairs, subscripts) = sift(&region, site.is_innermost(program), isl.as_ref()).ok()?;
    // Whether `x[i * step + a]` is a column of rows or one of several planes is left for the loop to test.
    let is_open = |gap: &Gap| {
        gap.meeting() == Meeting::Unknown
            && gap.step.as_constant().is_none()
            && program.is_known_at_entry(&gap.distance.to_expr())
    };
    let guesses = !subscripts.assumptions.is_empty()
        && gaps(program, site.counted(program)).is_some_and(|gaps| gaps.iter().any(is_open));
    (pairs.is_empty() && !guesses).then_some(subscripts.assumptions)
}

/// A dependence between two iterations of the loop that `region` consists of.
pub fn carried(region: &Region, isl: Option<&Isl>) -> Answer<Carried> {
    let (pairs, subscripts) = sift(region, true, isl)?;
    let dependence = match pairs.first() {
        Some(pair) => Exact::new(isl.ok_or(Failure::Missing)?, region, &subscripts).dependence(*pair, 0)?,
        None => None,
    };
    Ok(Carried { dependence, assumptions: subscripts.assumptions })
}

/// The pairs of accesses from the first that may meet in two iterations, with reductions last, and
/// the subscripts that showed it. It assumes nothing unless it has to.
fn sift(region: &Region, may_assume: bool, isl: Option<&Isl>) -> Answer<(Vec<Pair>, Subscripts)> {
    let accesses = &region.accesses;
    let is_shared = |at: usize| accesses[at].private_depth == 0;
    let in_body = |at: usize| !accesses[at].loops.is_empty();
    let mut pairs: Vec<Pair> =
        region.pairs().filter(|&(a, b)| in_body(a) && in_body(b) && (is_shared(a) || is_shared(b))).collect();
    pairs.sort_by_key(|&(a, b)| accesses[a].reduces_with(&accesses[b]));
    let mut quick = Quick::new(region);
    let mut narrow = |pairs: &mut Vec<Pair>, subscripts: &Subscripts| {
        pairs.retain(|pair| !quick.plainly_apart(subscripts, *pair));
        let mut exact = isl.map(|isl| Exact::new(isl, region, subscripts));
        while let Some(&pair) = pairs.first() {
            let may_meet = match &mut exact {
                Some(exact) => exact.is_carried_at(pair, 0)?,
                None => !quick.provably_apart(subscripts, pair),
            };
            if may_meet {
                break;
            }
            pairs.remove(0);
        }
        Ok(())
    };
    let mut flat = Subscripts::flat(region);
    narrow(&mut pairs, &flat)?;
    let steps = pairs.iter().map(|pair| nonzero_step(region, &flat, *pair).filter(|_| may_assume));
    if let Some(steps) = steps.collect() {
        flat.assumptions = steps;
        return Ok((Vec::new(), flat));
    }
    // No rows can part the accesses to a variable, or to all of a buffer.
    let is_settled = |&(a, b): &Pair| {
        (flat.of_access[a].is_empty() || flat.of_access[b].is_empty())
            && !accesses[a].reduces_with(&accesses[b])
    };
    if pairs.first().is_some_and(is_settled) {
        return Ok((pairs, flat));
    }
    let subscripts = Subscripts::of(region, may_assume, isl);
    narrow(&mut pairs, &subscripts)?;
    Ok((pairs, subscripts))
}
