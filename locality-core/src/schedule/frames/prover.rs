//! Proves facts about the accesses of stages, and collects what that asks of the arguments.

use std::collections::BTreeMap;

use super::{Stages, Touch};
use crate::analysis::facts::Facts;
use crate::analysis::poly::Poly;
use crate::ir::{Expr, Program, VarId};

/// An ordinary call has sides like this, rows with room to spare, and few taps and channels.
const USUAL_SIDE: i64 = 1 << 10;
const USUAL_PITCH: i64 = 1 << 14;
const USUAL_COUNT: i64 = 3;

#[derive(Clone)]
pub struct Prover {
    at_entry: Facts,
    /// The variables that are not small in an ordinary call.
    usual: BTreeMap<VarId, i64>,
    /// Those of the conditions that are single inequalities, which later proofs may use.
    assumed: Vec<Poly>,
    conditions: Vec<Expr>,
}

impl Prover {
    pub fn new(program: &Program, stages: &Stages) -> Prover {
        let mut usual = BTreeMap::new();
        let mut note = |expr: &Expr, value: i64| {
            expr.walk(&mut |part| usual.extend(part.as_var().map(|var| (var, value))));
        };
        for touch in &stages.touches {
            let slope = touch.loops.first().and_then(|rows| touch.access.slope(rows.var));
            slope.iter().flat_map(Poly::atoms).for_each(|atom| note(atom, USUAL_PITCH));
        }
        let loops = |depths: std::ops::Range<usize>| {
            stages
                .touches
                .iter()
                .flat_map(move |touch| touch.loops.iter().take(depths.end).skip(depths.start))
        };
        // A loop inside the one over columns counts channels or taps, unless it is over columns itself.
        loops(2..usize::MAX).for_each(|inner| note(&inner.end, USUAL_COUNT));
        for side in loops(0..2).map(|outer| Poly::of(&outer.end)) {
            let rising = side.terms().filter(|(_, factor)| *factor > 0);
            rising.filter_map(|(atoms, _)| atoms.first()).for_each(|atom| note(atom, USUAL_SIDE));
        }
        Prover { at_entry: Facts::at_entry(program), usual, assumed: Vec::new(), conditions: Vec::new() }
    }

    /// The value of an integer or a condition in an ordinary call.
    pub fn usual_value(&self, expr: &Expr) -> Option<i128> {
        let value = |var: VarId| *self.usual.get(&var).unwrap_or(&USUAL_COUNT);
        let mut sample = |part: &Expr| {
            let var = part.as_var().filter(|_| part.scalar().is_integer())?;
            Some(Expr::int(part.scalar(), value(var)))
        };
        expr.rewrite(&mut sample).as_int()
    }

    fn with_assumptions(&self, facts: &Facts) -> Facts {
        let mut facts = facts.clone();
        self.assumed.iter().for_each(|fact| facts.assume_at_least_zero(fact.clone()));
        facts
    }

    /// Whether `goal >= 0` whenever the access is made.
    pub fn proves(&self, touch: &Touch, goal: &Poly) -> bool {
        self.with_assumptions(&touch.facts).proves(goal)
    }

    /// The same, if need be for ordinary calls only.
    pub fn ensures(&mut self, touch: &Touch, goal: &Poly) -> bool {
        self.proves(touch, goal) || self.asks(self.with_assumptions(&touch.facts).sufficient(goal))
    }

    /// Asks of the arguments that `goal >= 0`, if that holds in an ordinary call.
    pub fn assumes(&mut self, goal: &Poly) -> bool {
        let holds = self.asks(self.with_assumptions(&self.at_entry).sufficient(goal));
        if holds && goal.as_constant().is_none() && !self.assumed.contains(goal) {
            self.assumed.push(goal.clone());
        }
        holds
    }

    fn asks(&mut self, condition: Option<Expr>) -> bool {
        let condition = condition.filter(|condition| self.usual_value(condition) == Some(1));
        condition.map(|condition| self.conditions.push(condition)).is_some()
    }

    /// The greatest of some values that stay the same throughout the stages.
    pub fn greatest(&self, values: impl IntoIterator<Item = Poly>) -> Option<Poly> {
        let facts = self.with_assumptions(&self.at_entry);
        let is_above = |a: &Poly, b: &Poly| facts.proves(&(a.clone() - b.clone()));
        let mut kept: Vec<Poly> = Vec::new();
        for value in values {
            if !kept.iter().any(|other| is_above(other, &value)) {
                kept.retain(|other| !is_above(&value, other));
                kept.push(value);
            }
        }
        // What they share stays outside the maximum, where it can cancel.
        let first = kept.first()?.clone();
        let excess = kept.into_iter().map(|value| (value - first.clone()).to_expr()).reduce(Expr::greater)?;
        Some(first + Poly::of(&excess))
    }

    pub fn least(&self, values: impl IntoIterator<Item = Poly>) -> Option<Poly> {
        self.greatest(values.into_iter().map(|value| -value)).map(|value| -value)
    }

    /// Leaves the calls that the proofs do not cover to the general version.
    pub fn require(self, program: &mut Program) {
        for condition in self.conditions {
            program.require(condition, "rows are not empty and do not overlap, and filters are short");
        }
    }
}
