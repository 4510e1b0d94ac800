//! Whether the iterations of one loop depend on each other.

use super::quick::Quick;
use super::{Dependence, Exact, Place, Region, Site, Subscripts};
use crate::analysis::facts::Facts;
use crate::analysis::isl::{Answer, BUDGET, Isl};
use crate::ir::{Expr, FunctionId, Program};
use crate::request::IslUse;

/// A loop with more accesses than this is left unmarked, which keeps generated kernels linear.
const MOST_ACCESSES: usize = 600;
/// Marking asks isl about this many pairs of accesses of one loop at most.
const MOST_EXACT_PAIRS: usize = 150;

/// The answer for one loop, which holds if the arguments meet the assumptions.
pub struct Carried {
    /// A reduction only if there is no other.
    pub dependence: Option<Dependence>,
    pub assumptions: Vec<Expr>,
}

/// Sets `For::independent` on each loop where it holds. To do so for an innermost loop, it may require that rows
/// do not overlap or that an increment is not zero.
pub fn mark_independent(program: &mut Program, usage: IslUse) {
    let mut at_entry = Facts::at_entry(program);
    for function in (0..program.functions.len() as u32).map(FunctionId) {
        // Inner loops go first, so that outer ones gain from what they require.
        for site in Site::body_of(program, function).loops(program).into_iter().rev() {
            if site.counted(program).independent {
                continue;
            }
            let assumptions = touches_own_memory(program, &site, &at_entry, usage);
            site.counted_mut(program).independent = assumptions.is_some();
            for assumption in assumptions.unwrap_or_default() {
                at_entry.assume(&assumption);
                program.require(assumption);
            }
        }
    }
}

/// The assumptions under which no iteration touches memory that another writes.
fn touches_own_memory(program: &Program, site: &Site, at_entry: &Facts, usage: IslUse) -> Option<Vec<Expr>> {
    let mut region = Region::of_memory(program, site, at_entry);
    region.accesses.retain(|access| matches!(access.place, Place::Buffer(_)));
    if region.obstacles.iter().any(|obstacle| obstacle.hides_accesses)
        || region.accesses.len() > MOST_ACCESSES
    {
        return None;
    }
    let is_innermost = site.body(program).loops(program).is_empty();
    let (pairs, subscripts) = sift(&region, is_innermost);
    if pairs.is_empty() {
        return Some(subscripts.assumptions);
    }
    let isl = Isl::new(usage, BUDGET).ok().filter(|_| is_innermost && pairs.len() <= MOST_EXACT_PAIRS)?;
    let mut exact = Exact::new(&isl, &region, &subscripts);
    let is_free = pairs.into_iter().all(|pair| exact.is_carried_at(pair, 0) == Ok(false));
    is_free.then(|| subscripts.assumptions.clone())
}

/// A dependence between two iterations of the loop that `region` consists of.
pub fn carried(region: &Region, usage: IslUse) -> Answer<Carried> {
    let (mut pairs, subscripts) = sift(region, true);
    let mut dependence = None;
    if !pairs.is_empty() {
        let isl = Isl::new(usage, BUDGET)?;
        let mut exact = Exact::new(&isl, region, &subscripts);
        pairs.sort_by_key(|&(a, b)| region.accesses[a].reduces_with(&region.accesses[b]));
        dependence = pairs.into_iter().find_map(|pair| exact.dependence(pair, 0).transpose()).transpose()?;
    }
    Ok(Carried { dependence, assumptions: subscripts.assumptions })
}

/// The pairs of accesses that the quick test cannot keep apart, and the subscripts that it used.
fn sift(region: &Region, may_assume: bool) -> (Vec<(usize, usize)>, Subscripts) {
    let is_shared = |at: usize| region.accesses[at].private_depth == 0;
    let in_body = |at: usize| !region.accesses[at].loops.is_empty();
    let mut pairs: Vec<_> =
        region.pairs().filter(|&(a, b)| in_body(a) && in_body(b) && (is_shared(a) || is_shared(b))).collect();
    let mut quick = Quick::new(region);
    let mut flat = Subscripts::flat(region);
    quick.sift(&mut pairs, &flat);
    let steps: Option<Vec<Expr>> =
        pairs.iter().map(|pair| quick.nonzero_step(&flat, *pair).filter(|_| may_assume)).collect();
    if let Some(steps) = steps {
        flat.assumptions = steps;
        return (Vec::new(), flat);
    }
    let subscripts = Subscripts::of(region, may_assume);
    quick.sift(&mut pairs, &subscripts);
    (pairs, subscripts)
}
