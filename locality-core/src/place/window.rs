//! The part of a buffer that one loop has in use, and when scratch can follow it along.

use super::copy::Scratch;
use super::cost::runs_rows_side_by_side;
use super::replay::replay;
use crate::analysis::bounds::{Interval, interval_of};
use crate::analysis::effects::Effects;
use crate::analysis::facts::Facts;
use crate::analysis::poly::Poly;
use crate::analysis::uses::{Use, uses, uses_in};
use crate::ir::{BufferId, Expr, For, LoopMode, Program, Scalar, Stmt, StmtKind, VarId, assigned_vars};

/// What the accesses to a buffer reach in one loop.
pub struct Window {
    pub buffer: BufferId,
    /// About how far it moves as the loop variable moves by 1.
    pub slope: Poly,
    /// Whether vector code takes one iteration of the loop in each lane.
    pub is_in_lanes: bool,
}

/// An outermost counted loop, with what is known where it starts.
pub struct Nest<'a> {
    pub program: &'a Program,
    pub stmt: &'a Stmt,
    pub counted: &'a For,
    pub facts: &'a Facts,
}

/// How far `offset` moves with `var`, away from any edge that it is clamped at.
pub fn slope(offset: &Poly, var: VarId) -> Poly {
    let unclamped = offset.map_atoms(&mut |atom| {
        let mut inner = None;
        atom.for_each_operand(&mut |operand| {
            if inner.is_none() && operand.uses(var) && operand.ty() == Scalar::Index.into() {
                inner = Some(slope(&Poly::of(operand), var) * Poly::var(var));
            }
        });
        inner
    });
    unclamped.divide(&Poly::var(var)).0
}

/// What the accesses of `stmt` reach, in terms of what is defined outside it.
pub fn reach(program: &Program, stmt: &Stmt, buffer: BufferId, facts: &Facts) -> Option<Interval> {
    let block = std::slice::from_ref(stmt);
    let assigned = assigned_vars(block);
    let is_available = |expr: &Expr| facts.is_stable(expr) && !expr.uses_any(&assigned);
    interval_of(&uses_in(program, block, buffer, facts), 0, &is_available)
}

/// Visits each counted loop that no loop holds.
pub fn each_nest(program: &Program, block: &[Stmt], facts: &Facts, visit: &mut dyn FnMut(&Nest)) {
    for stmt in block {
        match &stmt.kind {
            StmtKind::For(counted) => visit(&Nest { program, stmt, counted, facts }),
            StmtKind::Loop(_) => {}
            _ => {
                for (position, inner) in stmt.blocks().into_iter().enumerate() {
                    each_nest(program, inner, &facts.inside(stmt, position), visit);
                }
            }
        }
    }
}

impl<'a> Nest<'a> {
    pub fn sites(&self, buffer: BufferId) -> Vec<Use<'a>> {
        uses_in(self.program, std::slice::from_ref(self.stmt), buffer, self.facts)
    }

    /// The window of `buffer`, if the loop sweeps through it from one end to the other.
    pub fn window(&self, buffer: BufferId) -> Option<Window> {
        let (sites, var) = (self.sites(buffer), self.counted.var);
        let own = slope(sites.first()?.offset.as_ref()?, var);
        let size =
            |slope: &Poly| (slope.degree(), slope.terms().map(|(_, coefficient)| coefficient.abs()).max());
        let leads = |site: &Use| {
            let Some(offset) = &site.offset else { return false };
            let mut inner = site.loops.iter().skip(1).flatten().map(|inner| slope(offset, inner.var));
            !site.loops.is_empty()
                && slope(offset, var) == own
                && inner.all(|inner| size(&inner) <= size(&own))
        };
        let is_invariant = own.atoms().all(|atom| self.facts.is_known_at_entry(atom));
        reach(self.program, self.stmt, buffer, self.facts)?;
        let is_fine = own.as_constant().is_some_and(|slope| slope.abs() <= 8);
        let is_in_lanes = is_fine
            || sites.iter().any(|site| {
                site.loops.len() == 2 && site.lanes == 1 && runs_rows_side_by_side(self.program, site)
            });
        (!own.is_zero() && is_invariant && sites.iter().all(leads)).then_some(Window {
            buffer,
            slope: own,
            is_in_lanes,
        })
    }

    /// The accesses to `buffer` before the nest and after it, if it has some of its own.
    fn around(&self, buffer: BufferId) -> Option<(Vec<Use<'a>>, Vec<Use<'a>>)> {
        let is_own = |site: &Use| {
            site.loops.first().copied().flatten().is_some_and(|outer| std::ptr::eq(outer, self.counted))
        };
        let mut before = uses(self.program, buffer);
        let mut after = before.split_off(before.iter().position(is_own)?);
        after.retain(|site| !is_own(site));
        Some((before, after))
    }

    /// Whether the window of `buffer` only moves up, in order, so that no element is gathered twice,
    /// and nothing but loads comes before the nest or needs the scratch after it.
    fn rolls(&self, buffer: BufferId) -> bool {
        let rises =
            |site: &Use| site.hull(1).is_some_and(|hull| hull.rises_with(self.counted.var, &site.facts));
        let is_alone = self
            .around(buffer)
            .is_some_and(|(before, after)| after.is_empty() && before.iter().all(|site| !site.is_store));
        self.counted.mode != LoopMode::Parallel
            && is_alone
            && self.window(buffer).is_some()
            && self.sites(buffer).iter().all(rises)
    }

    /// Whether each element of `source` is gathered before a store to `destination` replaces it.
    pub fn stays_ahead(&self, source: BufferId, destination: BufferId) -> bool {
        let hulls: Vec<_> = self.sites(source).iter().filter_map(|load| load.hull(1)).collect();
        let is_behind = |store: &Use| {
            let is_covered = |stored: &Poly| {
                hulls.iter().any(|hull| store.facts.proves(&(hull.high.clone() - stored.clone())))
            };
            !store.is_store || store.hull(1).is_some_and(|stored| is_covered(&stored.high))
        };
        let is_first =
            self.around(destination).is_some_and(|(before, _)| before.iter().all(|site| !site.is_store));
        is_first && self.rolls(source) && self.sites(destination).iter().all(is_behind)
    }

    /// Whether a buffer that is read and written can be written back after each strip.
    pub fn can_write_back(&self, buffer: BufferId) -> bool {
        let block = std::slice::from_ref(self.stmt);
        let leaves = Effects::of(block).escapes;
        let mut trial = self.program.clone();
        let scratch = Scratch::new(&mut trial, buffer, Expr::index(0), self.stmt.loc);
        !leaves && self.rolls(buffer) && replay(block, &[buffer], self.facts, &scratch, &mut trial).is_some()
    }
}
