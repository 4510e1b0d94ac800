//! Finds the lengths that go with a recipe's scalars, by asking the safe original what it needs.

use std::fmt;
use std::ops::Range;

use locality_core::ir::{FaultKind, ParamKind};

use super::arguments::{Argument, Arguments};
use super::buffer::Placement;
use super::call::Fault;
use super::element;
use super::function::Function;
use super::recipe::Recipe;
use super::reference::{Link, Staging, all_of};

const MOST_ROUNDS: usize = 200;

/// Why no call could be made of a recipe.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Refusal {
    /// The original fails on these scalars and data, whatever the lengths.
    Fault(Fault),
    /// A view reaches before its slice or has empty blocks, or a `len()` does not fit its parameter.
    Undefined,
    /// Two indices of a written view reach one element.
    Overlap,
    TooLarge,
}

/// Arguments, and for each view a range of indices that the original stays within.
pub(super) fn probe(function: &Function, recipe: &Recipe) -> Result<(Arguments, Vec<Range<i64>>), Refusal> {
    let values = function.sizes.iter().chain(&recipe.values).cloned().collect();
    let recipe = &Recipe { values, ..recipe.clone() };
    let views = &function.reference.plan.views;
    let plan = &function.reference.plan;
    let is_given = |slice: usize| {
        plan.measured.iter().any(|it| it.slice == slice)
            || function.contents.contains_key(&plan.params[slice].name)
    };
    let extents =
        views.iter().map(|view| 0..if is_given(view.slice) { 0 } else { recipe.least_length }).collect();
    let mut probe = Probe { function, recipe, extents };
    let mut times_short = vec![0; views.len()];
    for _ in 0..MOST_ROUNDS {
        let arguments = probe.arguments()?;
        let Err(fault) = probe.call_original(&arguments) else { return Ok((arguments, probe.extents)) };
        let short = views.iter().position(|view| view.name == fault.subject);
        match short.filter(|_| fault.kind == FaultKind::OutOfBounds) {
            Some(view) if fault.needed > 0 => {
                // A check that is made where the access happens asks for one more element at a time.
                let least = if times_short[view] > 0 { 2 * probe.extents[view].end } else { 0 };
                probe.extents[view].end = fault.needed.max(least);
                times_short[view] += 1;
            }
            Some(view) if views[view].read.iter().any(|link| matches!(link, Link::Offset(_))) => {
                return probe.reach_backwards();
            }
            _ => return Err(Refusal::Fault(fault)),
        }
    }
    Err(Refusal::TooLarge)
}

struct Probe<'a> {
    function: &'a Function,
    recipe: &'a Recipe,
    extents: Vec<Range<i64>>,
}

impl Probe<'_> {
    /// Arguments that hold the extents. A pitch or a table bears on the lengths after it, so this
    /// goes round until nothing changes.
    fn arguments(&self) -> Result<Arguments, Refusal> {
        let (reference, plan) = (&self.function.reference, &self.function.reference.plan);
        if self.extents.iter().any(|extent| extent.end > self.recipe.most_bytes as i64) {
            return Err(Refusal::TooLarge);
        }
        let contents = |k: usize| self.function.contents.get(&plan.params[k].name);
        let make = |k: usize, least| {
            let mut argument = self.recipe.argument(&plan.params[k], plan.roles[k], least);
            if let (Argument::Slice(buffer) | Argument::Aggregate(buffer), Some(numbers)) =
                (&mut argument, contents(k))
            {
                let mut numbers = numbers.iter().cycle();
                buffer.fill(usize::MAX, |_| numbers.next().copied().unwrap_or_default());
            }
            argument
        };
        let chosen_length = |k: usize| {
            let ParamKind::Slice { element, .. } = &plan.params[k].kind else { return 0 };
            let given =
                contents(k).map(|numbers| numbers.len().div_ceil(element::parts(element).len().max(1)));
            let measured = plan.measured.iter().filter(|it| it.slice == k).map(|it| self.recipe.length(it));
            given.or(measured.max()).unwrap_or(0)
        };
        let traffic: Vec<_> = self.extents.iter().map(all_of).collect();
        let mut arguments = Arguments::new(&self.function.entry.signature);
        let mut made: Vec<usize> = (0..plan.params.len()).map(chosen_length).collect();
        if made.iter().any(|length| *length > self.recipe.most_bytes / 8) {
            return Err(Refusal::TooLarge);
        }
        for (k, (_, argument)) in arguments.values.iter_mut().enumerate() {
            *argument = make(k, made[k]);
        }
        for _ in 0..MOST_ROUNDS {
            let needs = reference.needs(&arguments, &traffic).ok_or(Refusal::Undefined)?;
            let needs: Vec<usize> =
                needs.iter().enumerate().map(|(k, need)| chosen_length(k).max(*need)).collect();
            if needs == made {
                return Ok(arguments);
            }
            for (k, (_, argument)) in arguments.values.iter_mut().enumerate() {
                if let Argument::Slice(buffer) = argument
                    && needs[k] > self.recipe.most_bytes / buffer.element().bytes()
                {
                    return Err(Refusal::TooLarge);
                }
                if needs[k] != made[k] {
                    *argument = make(k, needs[k]);
                }
            }
            made = needs;
        }
        Err(Refusal::TooLarge)
    }

    fn call_original(&self, arguments: &Arguments) -> Result<(), Fault> {
        let mut staging = Staging::gathered(&self.function.reference, arguments, &self.extents);
        // SAFETY: this is the safe original.
        unsafe { staging.call(self.function.original.safe) }
    }

    /// Under `offset` a kernel may use negative indices, for which the safe original has no room.
    /// Each view is then copied from as far back as it goes, and the variant says what is enough.
    fn reach_backwards(mut self) -> Result<(Arguments, Vec<Range<i64>>), Refusal> {
        for view in 0..self.extents.len() {
            for step in (0..16).rev().map(|power| 1 << power) {
                self.extents[view].start -= step;
                if self.arguments().is_err() {
                    self.extents[view].start += step;
                }
            }
        }
        loop {
            let arguments = self.arguments()?;
            match self.function.call(self.function.isas()[0], &mut arguments.placed(Placement::Start)) {
                Ok(()) => return Ok((arguments, self.extents)),
                Err(fault) if fault.kind == FaultKind::OutOfBounds && fault.needed > 0 => {
                    self.extents.iter_mut().for_each(|extent| extent.end = 2 * extent.end + 8);
                }
                Err(fault) => return Err(Refusal::Fault(fault)),
            }
        }
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Refusal::Fault(fault) => fault.fmt(f),
            Refusal::Undefined => {
                write!(f, "a view reaches before its slice or has empty blocks, or a length does not fit")
            }
            Refusal::Overlap => write!(f, "two indices of a written view reach one element"),
            Refusal::TooLarge => write!(f, "a slice would be too large"),
        }
    }
}
