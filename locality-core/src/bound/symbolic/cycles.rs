//! Finds the variables that go round a ring, whichever way the wrap is written.
//!
//! ```text
//! for i in 0..n                               =>   require 0 <= p < m
//!     f(x[p]); p = p + 1 < m ? p + 1 : 0           for i in 0..n  f(x[(p + i) % m])
//! ```

use std::collections::BTreeSet;

use super::Walker;
use super::statements::is_older;
use crate::analysis::facts::Facts;
use crate::analysis::poly::Poly;
use crate::ir::{BinaryOp, Scalar, VarId};

/// How a variable moves through `0..length`.
#[derive(Clone)]
pub struct Cycle {
    /// 1 or -1.
    step: i128,
    length: Poly,
}

impl Cycle {
    /// Guesses the cycle of a variable that goes from `symbol` to `next`. Its length is older than `first_inner`.
    pub fn guess(facts: &Facts, symbol: VarId, next: &Poly, first_inner: VarId) -> Option<Cycle> {
        const LARGEST_WRAP: usize = 40;
        let (value, at) = (next.to_expr(), Poly::var(symbol));
        if !next.uses(symbol) || next.linear_in(symbol).is_some() || value.is_larger_than(LARGEST_WRAP) {
            return None;
        }
        let mut lengths = BTreeSet::new();
        value.walk(&mut |part| {
            if part.ty() == Scalar::Index.into() && !part.uses(symbol) {
                lengths.extend([Poly::of(part), Poly::of(part) + 1]);
            }
        });
        lengths
            .retain(|length| is_older(length, first_inner) && length.as_constant().is_none_or(|it| it > 2));
        let mut cycles =
            lengths.into_iter().flat_map(|length| [1, -1].map(|step| Cycle { step, length: length.clone() }));
        cycles.find(|cycle| {
            let mut facts = facts.clone().shallow();
            cycle.holds(&at).into_iter().for_each(|fact| facts.assume_at_least_zero(fact));
            cycle.leads(&facts, &at, next)
        })
    }

    /// What is at least zero where `value` is on the ring.
    fn holds(&self, value: &Poly) -> [Poly; 3] {
        [value.clone(), self.length.clone() - 1 - value.clone(), self.length.clone() - 1]
    }

    /// Whether `next` is the place after `at`, which is on the ring.
    pub fn leads(&self, facts: &Facts, at: &Poly, next: &Poly) -> bool {
        let ends = [Poly::default(), self.length.clone() - 1];
        let (again, edge) = if self.step > 0 { (&ends[0], &ends[1]) } else { (&ends[1], &ends[0]) };
        let room = (edge.clone() - at.clone()) * self.step;
        let is = |case: Poly, expected: Poly| {
            let mut facts = facts.clone();
            facts.assume_at_least_zero(case);
            let gap = facts.simplify_poly(&(next.clone() - expected));
            facts.proves(&gap) && facts.proves(&-gap)
        };
        is(room.clone() - 1, at.clone() + self.step) && is(-room, again.clone())
    }
}

impl Walker<'_> {
    /// Whether `first` is on the ring, with a guard if need be.
    pub(super) fn starts_on(&mut self, cycle: &Cycle, first: &Poly) -> bool {
        let goals = cycle.holds(first);
        let is_stable = goals.iter().flat_map(Poly::atoms).all(|atom| self.scope.facts.is_stable(atom));
        let holds = is_stable && self.fits(&cycle.length, Scalar::I64) && self.ensure_any_size(&goals);
        goals.into_iter().filter(|_| holds).for_each(|goal| self.scope.facts.assume_at_least_zero(goal));
        holds
    }

    /// The place after so many iterations.
    pub(super) fn place_on(&self, cycle: &Cycle, first: &Poly, count: &Poly) -> Poly {
        self.atom(BinaryOp::FloorMod, &(first.clone() + count.clone() * cycle.step), &cycle.length)
    }
}
