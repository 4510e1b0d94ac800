//! What the proofs have asked of the arguments, and the code that tests it at the entry.

use crate::ir::VarId;
use std::collections::{BTreeMap, BTreeSet};

use super::addressing::is_whole;
use crate::analysis::facts::{Condition, Facts, OverflowTests};
use crate::analysis::poly::Poly;
use crate::ir::{Block, BufferId, BufferKind, Expr, ExprKind, Fault, Loc, Program, Scalar, Stmt};

/// Past this many tests at the entry, further checks stay where they are.
const MOST_GUARDS: usize = 200;

/// What a guard is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Purpose {
    /// Integers have their mathematical values, and assertions hold.
    Arithmetic,
    /// Accesses stay inside this buffer.
    Range(BufferId),
}

/// An access that is sure to happen, given the arithmetic guards and `conditions`.
#[derive(Clone, Debug)]
pub struct Witness {
    pub buffer: BufferId,
    pub conditions: Vec<Expr>,
    /// One past its offset.
    pub end: Poly,
    pub loc: Loc,
}

#[derive(Clone, Debug, Default)]
pub struct Guards {
    /// Each condition matters only where its premises, the branches that lead to it, hold.
    conditions: BTreeMap<(Purpose, Vec<Expr>), Conjunction>,
    witnesses: Vec<Witness>,
    /// Variables that the conditions read, and that the prologue must first define.
    pub definitions: BTreeMap<VarId, Expr>,
    /// They stand before one loop, and say nothing of the lengths that a call needs.
    pub is_local: bool,
    /// Nothing may be asked of the arguments.
    pub is_closed: bool,
    /// The proofs ran out of their budget, so that more checks are left than need be.
    pub is_cut_short: bool,
}

/// Conditions of which none is known to imply another. Each has what is known of the arguments
/// wherever a proof relies on it.
#[derive(Clone, Debug, Default)]
struct Conjunction(Vec<(Condition, Facts)>);

impl Conjunction {
    /// Among more conditions than this, only those that differ by a constant are merged.
    const MOST_COMPARED: usize = 24;

    fn add(&mut self, new: Condition, mut facts: Facts) {
        let may_prove = self.0.len() <= Self::MOST_COMPARED;
        let implies = |a: &Condition, b: &Condition, facts: &Facts| {
            if let (Condition::AtLeastZero(a), Condition::AtLeastZero(b)) = (a, b)
                && let Some(by) = b.exceeds(a)
            {
                return by >= 0;
            }
            a == b || (may_prove && is_limit(a) && is_limit(b) && a.implies(b, facts))
        };
        if let Some((_, its_facts)) = self.0.iter_mut().find(|(old, _)| implies(old, &new, &facts)) {
            return its_facts.meet(&facts);
        }
        let mut place = self.0.len();
        for at in (0..self.0.len()).rev() {
            if implies(&new, &self.0[at].0, &self.0[at].1) {
                facts.meet(&self.0.remove(at).1);
                place = at;
            }
        }
        self.0.insert(place, (new, facts));
    }

    fn parts(&self) -> impl Iterator<Item = &Condition> {
        self.0.iter().map(|(condition, _)| condition)
    }
}

/// Whether a condition is about a length or about overflow. Later stages read the others, such as
/// the sign of a size, as they stand.
fn is_limit(condition: &Condition) -> bool {
    match condition {
        Condition::AtLeastZero(poly) => {
            poly.constant_term() >= 1 << 29
                || poly.atoms().any(|atom| matches!(atom.kind(), ExprKind::End(_)))
        }
        Condition::All(parts) | Condition::Any(parts) => parts.iter().all(is_limit),
        _ => false,
    }
}

impl Guards {
    pub fn local() -> Guards {
        Guards { is_local: true, ..Guards::default() }
    }

    pub fn closed() -> Guards {
        Guards { is_closed: true, ..Guards::default() }
    }

    /// Adds a condition for a place where `facts` hold, unless it is `Never` or there are too many.
    /// Tells whether it did.
    pub fn add(&mut self, purpose: Purpose, premises: &[Expr], facts: &Facts, condition: Condition) -> bool {
        match condition {
            Condition::Always => true,
            Condition::Never => false,
            _ if self.is_closed
                || self.conditions.values().map(|all| all.0.len()).sum::<usize>() >= MOST_GUARDS =>
            {
                false
            }
            _ => {
                let all = self.conditions.entry((purpose, premises.to_vec())).or_default();
                let facts = facts.about_arguments().shallow();
                condition.into_parts(true).into_iter().for_each(|part| all.add(part, facts.clone()));
                true
            }
        }
    }

    pub fn add_witness(&mut self, new: Witness) {
        for old in self
            .witnesses
            .iter_mut()
            .filter(|old| old.buffer == new.buffer && old.conditions == new.conditions)
        {
            match new.end.exceeds(&old.end) {
                Some(1..) => return *old = new,
                Some(_) => return,
                None => {}
            }
        }
        if self.witnesses.len() < MOST_GUARDS {
            self.witnesses.push(new);
        }
    }

    fn tests_for(
        &self,
        facts: &Facts,
        overflow: &mut OverflowTests,
        wanted: impl Fn(Purpose) -> bool,
    ) -> Vec<Expr> {
        let mut tests: Vec<Expr> = Vec::new();
        for ((_, premises), condition) in self.conditions.iter().filter(|((purpose, _), _)| wanted(*purpose))
        {
            let applies = Expr::all(premises.iter().cloned());
            overflow.cover(&applies, facts);
            let parts: Vec<Expr> = condition.parts().map(|part| part.to_expr(facts, overflow)).collect();
            tests.extend(overflow.take_tests());
            let parts = if premises.is_empty() { parts } else { vec![!applies | Expr::all(parts)] };
            for part in parts {
                if !tests.contains(&part) {
                    tests.push(part);
                }
            }
        }
        tests
    }

    /// The guards as tests that must run in order.
    pub fn tests(&self, facts: &Facts) -> Vec<Expr> {
        with_shortcut(self.tests_for(facts, &mut OverflowTests::default(), |_| true), facts)
    }

    /// Code that refuses a short slice at once, and with the length that it needs.
    pub fn length_checks(&self, program: &mut Program, facts: &Facts) -> Block {
        let mut overflow = OverflowTests::default();
        let mut tests = self.tests_for(facts, &mut overflow, |purpose| purpose == Purpose::Arithmetic);
        let mut checks = Block::new();
        for buffer in self.witnesses.iter().map(|witness| witness.buffer).collect::<BTreeSet<_>>() {
            let witnesses: Vec<&Witness> =
                self.witnesses.iter().filter(|witness| witness.buffer == buffer).collect();
            let ends = witnesses.iter().map(|witness| {
                let happens = Expr::all(witness.conditions.iter().cloned());
                Expr::select(happens, witness.end.to_expr(), Expr::end(buffer))
            });
            let Some(greatest) = ends.inspect(|end| overflow.cover(end, facts)).reduce(Expr::greater) else {
                continue;
            };
            let var = program.new_var(format!("{}_needed", program[buffer].name), Scalar::Index);
            let (needed, loc) = (program.read(var), witnesses[0].loc);
            let fault = Fault::out_of_bounds(buffer, needed.clone() - Expr::index(1));
            checks.extend([
                Stmt::assign(var, greatest, loc),
                Stmt::check(needed.at_most(Expr::end(buffer)), fault, loc),
            ]);
        }
        tests.extend(overflow.take_tests());
        if checks.is_empty() || tests.is_empty() {
            return checks;
        }
        vec![Stmt::branch(Expr::all(tests), checks, Block::new(), Loc::NONE)]
    }

    /// The length that the guards ask of each slice but those that are still `checked`.
    pub fn needs(&self, program: &Program, checked: &BTreeSet<BufferId>) -> Vec<(BufferId, Expr)> {
        let slices = program
            .buffer_ids()
            .filter(|buffer| program[*buffer].kind == BufferKind::Slice && !checked.contains(buffer));
        let need = |buffer: BufferId| {
            let mut needs = Vec::new();
            for ((_, premises), condition) in
                self.conditions.iter().filter(|(key, _)| key.0 == Purpose::Range(buffer))
            {
                if let Some(need) =
                    condition.parts().filter_map(|part| least_end(part, buffer)).reduce(Expr::greater)
                {
                    needs.push(Expr::select(Expr::all(premises.iter().cloned()), need, Expr::index(0)));
                }
            }
            let need = needs.into_iter().reduce(Expr::greater).unwrap_or(Expr::index(0));
            need.rewrite(&mut |part| self.definitions.get(&part.as_var()?).cloned())
        };
        slices.map(|buffer| (buffer, need(buffer))).collect()
    }
}

/// Most tests only rule out overflow. One look at the arguments' sizes takes the place of them
/// all, so that a call on little data does not pay for them.
fn with_shortcut(tests: Vec<Expr>, facts: &Facts) -> Vec<Expr> {
    let mut arguments = BTreeSet::new();
    for test in &tests {
        test.walk(&mut |part| {
            if part.as_var().is_some() && is_whole(part) && part.scalar().bytes() > 2 {
                arguments.insert(part.clone());
            }
        });
    }
    let evident_below = |bits: u32| {
        let mut facts = facts.clone();
        arguments.iter().filter_map(Expr::as_var).for_each(|var| facts.confine(var, (0, (1 << bits) - 1)));
        (tests.iter().map(|test| facts.is_evident(test)).collect::<Vec<bool>>(), bits)
    };
    let count = |evident: &[bool]| evident.iter().filter(|evident| **evident).count();
    let (evident, bits) = [7, 10, 15, 30]
        .map(evident_below)
        .into_iter()
        .max_by_key(|(evident, _)| count(evident))
        .unwrap_or_default();
    if count(&evident) < 3 || arguments.is_empty() {
        return tests;
    }
    let unsigned = |argument: &Expr| argument.clone().cast(Scalar::U64);
    let together = arguments.iter().map(unsigned).fold(Expr::zero(Scalar::U64), |all, next| all | next);
    let those = |wanted: bool| {
        tests
            .iter()
            .zip(&evident)
            .filter(move |(_, evident)| **evident == wanted)
            .map(|(test, _)| test.clone())
    };
    [together.less(Expr::int(Scalar::U64, 1 << bits)) | Expr::all(those(true))]
        .into_iter()
        .chain(those(false))
        .collect()
}

/// The least end of `buffer` that keeps a true condition true; `None` if any does.
fn least_end(condition: &Condition, buffer: BufferId) -> Option<Expr> {
    let end = Expr::end(buffer);
    match condition {
        Condition::AtLeastZero(poly) => {
            let (slope, rest) = poly.divide(&Poly::of(&end));
            match slope.as_constant() {
                _ if !poly.atoms().any(|atom| atom.contains(&mut |part| *part == end)) => None,
                Some(scale @ 1..) if rest.atoms().all(|atom| !matches!(atom.kind(), ExprKind::End(_))) => {
                    Some((-rest + (scale - 1)).to_expr().floor_div(Expr::int(Scalar::Index, scale)))
                }
                _ => Some(end),
            }
        }
        Condition::All(parts) => {
            parts.iter().filter_map(|part| least_end(part, buffer)).reduce(Expr::greater)
        }
        Condition::Any(parts) if parts.iter().any(|part| least_end(part, buffer).is_some()) => {
            let alternatives = parts.iter().map(|part| {
                let need = least_end(part, buffer);
                match (part, need) {
                    (Condition::AtLeastZero(_), Some(need)) => need,
                    (_, need) => {
                        let holds = part.to_expr(&Facts::default(), &mut OverflowTests::default());
                        Expr::select(holds, need.unwrap_or(Expr::index(0)), end.clone())
                    }
                }
            });
            alternatives.reduce(Expr::lesser)
        }
        _ => None,
    }
}
