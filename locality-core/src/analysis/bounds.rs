//! The bounds of a subscript while loops run.

use super::uses::Use;
use crate::analysis::facts::Facts;
use crate::analysis::poly::Poly;
use crate::ir::{BinaryOp, Expr, ExprKind, For, Program, VarId};

/// The offsets from `low` to `high`, both included.
#[derive(Clone)]
pub struct Hull {
    pub low: Poly,
    pub high: Poly,
}

/// The offsets from `begin` up to `end`.
#[derive(Clone)]
pub struct Interval {
    pub begin: Expr,
    pub end: Expr,
}

impl Use<'_> {
    /// What the access reaches while all but the outermost `depth` of its loops run.
    pub fn hull(&self, depth: usize) -> Option<Hull> {
        let offset = self.offset.clone()?;
        let loops: Vec<&For> = self.loops[depth..].iter().flatten().copied().collect();
        let high = greatest(&(offset.clone() + i128::from(self.lanes - 1)), &loops, &self.facts)?;
        Some(Hull { low: least(&offset, &loops, &self.facts)?, high })
    }
}

/// A bound on `poly` from above, in all iterations of nested loops, that has none of their variables.
pub fn greatest(poly: &Poly, loops: &[&For], facts: &Facts) -> Option<Poly> {
    loops.iter().rev().try_fold(poly.clone(), |bound, counted| {
        extreme(&bound, counted.var, &values_of(counted), true, facts)
    })
}

pub fn least(poly: &Poly, loops: &[&For], facts: &Facts) -> Option<Poly> {
    loops.iter().rev().try_fold(poly.clone(), |bound, counted| {
        extreme(&bound, counted.var, &values_of(counted), false, facts)
    })
}

/// A bound on `end - start` in all iterations of the loops `around`, which is a constant if one is known.
pub fn longest_run(start: &Expr, end: &Expr, around: &[&For]) -> Option<Poly> {
    let length = Poly::of(end) - Poly::of(start);
    // A strip is `min(end, start + 64) - start` long.
    constant_limits(&length).map(Poly::constant).or_else(|| greatest(&length, around, &Facts::default()))
}

/// The least constant that `poly` is below by its own minima and maxima.
fn constant_limits(poly: &Poly) -> Option<i128> {
    poly.as_constant().or_else(|| poly.sides()?.iter().filter_map(constant_limits).min())
}

impl Hull {
    /// Whether neither end falls as `var` rises.
    pub fn rises_with(&self, var: VarId, facts: &Facts) -> bool {
        let later = Hull { low: Poly::var(var), high: Poly::var(var) + 1 };
        [&self.low, &self.high]
            .into_iter()
            .all(|edge| extreme(edge, var, &later, false, facts).as_ref() == Some(edge))
    }
}

fn values_of(counted: &For) -> Hull {
    let (low, step) = (Poly::of(&counted.start), Poly::constant(counted.step));
    let steps = crate::analysis::facts::floor_div(&(Poly::of(&counted.end) - 1 - low.clone()), &step);
    Hull { high: low.clone() + steps * step, low }
}

/// A bound on `poly`, from above if `greatest`, while `var` takes `values`.
fn extreme(poly: &Poly, var: VarId, values: &Hull, greatest: bool, facts: &Facts) -> Option<Poly> {
    let Some(atom) = poly.atoms().find(|atom| atom.uses(var)) else {
        return Some(poly.clone());
    };
    let (slope, rest) = poly.divide(&Poly::of(atom));
    if slope.uses(var) {
        return None;
    }
    let term = |upper: bool| Some(slope.clone() * extreme_of_atom(atom, var, values, upper, facts)?);
    let bound = if facts.proves(&slope) {
        term(greatest)?
    } else if facts.proves(&-slope.clone()) {
        term(!greatest)?
    } else {
        let pick = if greatest { Expr::greater } else { Expr::lesser };
        Poly::of(&pick(term(true)?.to_expr(), term(false)?.to_expr()))
    };
    Some(bound + extreme(&rest, var, values, greatest, facts)?)
}

fn extreme_of_atom(atom: &Expr, var: VarId, values: &Hull, upper: bool, facts: &Facts) -> Option<Poly> {
    let of = |operand: &Expr| Some(extreme(&Poly::of(operand), var, values, upper, facts)?.to_expr());
    Some(match atom.kind() {
        ExprKind::Var(_) if upper => values.high.clone(),
        ExprKind::Var(_) => values.low.clone(),
        ExprKind::Binary(op @ (BinaryOp::Min | BinaryOp::Max), a, b) => {
            Poly::of(&Expr::binary(*op, of(a)?, of(b)?))
        }
        ExprKind::Binary(BinaryOp::FloorDiv, a, by) if !by.uses(var) => {
            Poly::of(&of(a)?.floor_div(by.clone()))
        }
        ExprKind::Binary(BinaryOp::FloorMod, _, by) if !by.uses(var) && upper => Poly::of(by) - 1,
        ExprKind::Binary(BinaryOp::FloorMod, ..) if !upper => Poly::default(),
        _ => return None,
    })
}

/// What `sites` reach while all but their outermost `depth` loops run, if that can be said with
/// only what `is_available`.
pub fn interval_of(sites: &[Use], depth: usize, is_available: &dyn Fn(&Expr) -> bool) -> Option<Interval> {
    const MOST_BOUNDS: usize = 16;
    let (mut lows, mut highs) = (Vec::new(), Vec::new());
    for site in sites {
        let hull = site.hull(depth)?;
        keep_greatest(&mut lows, -hull.low);
        keep_greatest(&mut highs, hull.high + 1);
        if lows.len().max(highs.len()) > MOST_BOUNDS {
            return None;
        }
    }
    let begin = lows.into_iter().map(|low| (-low).to_expr()).reduce(Expr::lesser)?;
    let end = highs.iter().map(Poly::to_expr).reduce(Expr::greater)?;
    (is_available(&begin) && is_available(&end)).then_some(Interval { begin, end })
}

/// Adds a value to those whose maximum is wanted, unless one of them is a constant above it.
pub fn keep_greatest(kept: &mut Vec<Poly>, new: Poly) {
    let lead = |old: &Poly| (new.clone() - old.clone()).as_constant();
    match kept.iter().position(|old| lead(old).is_some()) {
        Some(similar) if lead(&kept[similar]) > Some(0) => kept[similar] = new,
        Some(_) => {}
        None => kept.push(new),
    }
}

/// A condition on the arguments under which a region of the whole program is computed exactly. Its
/// corners need not be accessed, so nothing else keeps them from overflowing.
pub fn is_exact(region: &Interval, program: &Program) -> Option<Expr> {
    const FURTHEST: i128 = 1 << 61;
    let facts = Facts::at_entry(program);
    let mut conditions = Vec::new();
    for edge in [&region.begin, &region.end] {
        let edge = Poly::of(edge);
        conditions.push(facts.sufficient(&(edge.clone() + FURTHEST))?);
        conditions.push(facts.sufficient(&(-edge + FURTHEST))?);
    }
    Some(Expr::all(conditions))
}
