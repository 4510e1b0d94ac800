//! The test for accesses that all move by one step: they meet only if that divides their distance.
//! A distance that is not a constant, as between the halves of an FFT's stage, is left for run time.

use std::collections::{BTreeMap, BTreeSet};

use crate::analysis::effects::changed_buffers;
use crate::analysis::poly::Poly;
use crate::ir::{Access, For, Program, VarId, accesses, assigned_vars};

const MOST_ACCESSES: usize = 200;

/// How two accesses to one buffer lie, of which one is a store.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Gap {
    /// From the offset of the one that comes first in the body to that of the other.
    pub distance: Poly,
    /// How far both move in an iteration.
    pub step: Poly,
}

/// When two accesses touch one element, if their step is not zero.
#[derive(Clone, Copy, PartialEq)]
pub enum Meeting {
    Never,
    /// The second in the body does so this many iterations before the first.
    Ahead(i128),
    Unknown,
}

impl Gap {
    /// `None` unless both move alike through one buffer.
    pub fn between(first: &Access, second: &Access, var: VarId) -> Option<Gap> {
        let step = first.slope(var).filter(|step| !step.is_zero())?;
        let is_alike = first.buffer == second.buffer && second.slope(var)? == step;
        is_alike.then(|| Gap { distance: Poly::of(&second.offset) - Poly::of(&first.offset), step })
    }

    pub fn meeting(&self) -> Meeting {
        let (steps, rest) = self.distance.divide(&self.step);
        match (steps.as_constant(), rest.as_constant(), self.step.as_constant()) {
            (Some(steps), Some(0), _) => Meeting::Ahead(steps),
            (_, Some(rest), Some(_)) if rest != 0 => Meeting::Never,
            _ => Meeting::Unknown,
        }
    }
}

/// Whether no iteration touches an element that another writes.
pub fn are_apart(program: &Program, counted: &For) -> bool {
    let is_harmless = |gap: &Gap| {
        gap.step.as_constant().is_some() && matches!(gap.meeting(), Meeting::Never | Meeting::Ahead(0))
    };
    gaps(program, counted).is_some_and(|gaps| gaps.iter().all(is_harmless))
}

/// How each store lies to each access of its buffer, itself too. `None` unless that tells whether
/// two iterations meet.
pub fn gaps(program: &Program, counted: &For) -> Option<BTreeSet<Gap>> {
    gaps_by(program, counted, &|first, second| Gap::between(first, second, counted.var))
}

/// The same for a loop whose statements keep their order. A store that trails a load at another
/// pace, as in `x[i] = x[2 * i]`, counts as one that follows it by an iteration.
pub fn gaps_in_order(program: &Program, counted: &For) -> Option<BTreeSet<Gap>> {
    gaps_by(program, counted, &|first, second| {
        Gap::between(first, second, counted.var).or_else(|| trailing(first, second, counted))
    })
}

/// Holds if no later iteration loads what this one stores.
fn trailing(load: &Access, store: &Access, counted: &For) -> Option<Gap> {
    let var = counted.var;
    let (step, pace) = (load.slope(var)?.as_constant()?, store.slope(var)?.as_constant()?);
    let is_plain = counted.step == 1 && load.buffer == store.buffer && !load.is_store && step * pace > 0;
    // The lead of the next load is linear, so it is least at one end.
    let nearest = if step.abs() > pace.abs() { Poly::of(&counted.start) } else { Poly::of(&counted.end) - 2 };
    let lead = (Poly::of(&load.offset) + step - Poly::of(&store.offset)).substitute(var, &nearest);
    (is_plain && lead.as_constant()? * step > 0)
        .then(|| Gap { distance: Poly::constant(-step), step: Poly::constant(step) })
}

fn gaps_by(
    program: &Program,
    For { body, .. }: &For,
    between: &dyn Fn(&Access, &Access) -> Option<Gap>,
) -> Option<BTreeSet<Gap>> {
    let (changed, assigned) = (changed_buffers(program, body), assigned_vars(body));
    // The first and the last place of each in the body.
    let mut places = BTreeMap::<Access, (usize, usize)>::new();
    for (at, access) in accesses(body).into_iter().filter(|it| changed.contains(&it.buffer)).enumerate() {
        if !access.is_predictable(&assigned) || places.len() > MOST_ACCESSES {
            return None;
        }
        places.entry(access).or_insert((at, at)).1 = at;
    }
    let mut found = BTreeSet::new();
    for (first, (earliest, _)) in &places {
        for (second, _) in places.iter().filter(|(_, (_, latest))| earliest <= latest) {
            if (first.is_store || second.is_store) && program.may_alias(first.buffer, second.buffer) {
                found.insert(between(first, second)?);
            }
        }
    }
    Some(found)
}
